"""The log posterior of the t mixture of Wang et al. (2023).

Each patient's class and latent scale are integrated out.
"""

import math
from dataclasses import astuple
from typing import NamedTuple, Self

import numpy as np

from undercoded.compute.arrays import Array, Floats, Ints
from undercoded.compute.jit import kernel
from undercoded.compute.vecmath import F, exp32, log32
from undercoded.relabel.prior import Prior
from undercoded.relabel.sampling.target import SHARE, beta_prior, register, softplus
from undercoded.relabel.student.density import (
    Components,
    Moments,
    Scratch,
    add_moments,
    block_density,
    new_moments,
    new_scratch,
)
from undercoded.relabel.student.position import Index, lost_in_unpacking, unpack
from undercoded.relabel.student.rows import Block, Rows


class Hyper(NamedTuple):
    """A `Prior` as plain floats, in the order of its fields."""

    alpha: float
    beta: float
    shape: float
    rate: float
    concentration: float
    location_variance: float
    scatter_scale: float
    extra_freedom: float


class StudentTarget(NamedTuple):
    """`group` says, for each stratum, with which strata it shares a rate of coding."""

    rows: Rows
    group: Ints
    hyper: Hyper
    at: Index

    @classmethod
    def of(cls, rows: Rows, group: Ints, prior: Prior) -> Self:
        hyper = Hyper(*map(float, np.hstack(astuple(prior))))
        return cls(rows, group, hyper, Index.of(len(group), len(rows.labs)))


@kernel
def log_joints(rows: Rows, at: Index, positions: Floats, order: Ints, out: Array) -> None:
    """Fill `out`, (positions, 2, `order`), with the log of each class's weight times density."""
    scratch = new_scratch(rows)
    for p in range(len(positions)):
        parts = unpack(positions[p], at)
        for block in rows.blocks:
            places = order[block["start"] :]
            for k in range(2):
                block_density(rows, block, parts, k, scratch)
                for i in range(block["size"]):
                    out[p, k, np.uint64(places[i])] = scratch.log_joint[i]


@kernel
def count_labelled(target: StudentTarget) -> Floats:
    """The labelled patients in each stratum."""
    counts = np.zeros(len(target.group))
    for block in target.rows.blocks:
        if block["classes"] == 1:
            counts[block["stratum"]] += target.rows.power[block["start"] :][: block["size"]].sum()
    return counts


@kernel
def case_chances(size: int, power: Array, cases: Scratch, others: Scratch) -> float:
    """Fill in each class's `chance`, times the row's `power`, and return the log likelihood."""
    total, case, other = F(0), cases.log_joint, others.log_joint
    for i in range(size):
        odds = exp32(-abs(case[i] - other[i]))
        total += power[i] * ((case[i] if case[i] > other[i] else other[i]) + log32(F(1) + odds))
        likelier = power[i] / (F(1) + odds)
        cases.chance[i] = likelier if case[i] > other[i] else likelier * odds
        others.chance[i] = likelier * odds if case[i] > other[i] else likelier
    return float(total)


@kernel
def log_posterior(target: StudentTarget, position: Floats, gradient: Floats) -> tuple[float, float]:
    rows, strata, labs = target.rows, len(target.group), len(target.rows.labs)
    parts, moments = unpack(position, target.at), new_moments(strata, labs)
    scratch, log_density, lost = (new_scratch(rows), new_scratch(rows)), 0.0, np.empty(2)
    for block in rows.blocks:
        size, j, seen = block["size"], block["stratum"], labs - block["gaps"]
        power = rows.power[block["start"] :]
        for k in range(block["classes"]):
            lost[k] = block_density(rows, block, parts, k, scratch[k])
        if block["classes"] == 2:
            log_density += case_chances(size, power, scratch[0], scratch[1])
        else:
            for i in range(size):
                scratch[0].chance[i] = power[i]
                log_density += power[i] * scratch[0].log_joint[i]
        for k in range(block["classes"]):
            own, freedom = scratch[k], parts.freedom[k, j]
            count, tails, top, bottom = F(0), F(0), F(freedom + seen), F(freedom)
            for i in range(size):
                own.weight[i] = own.chance[i] * top / (bottom + own.distance[i])
                count += own.chance[i]
                tails += own.chance[i] * own.log_tail[i]
            # Rounding that all rows share would add up, over millions, to reject good proposals.
            log_density += count * lost[k] - tails * (freedom + seen - top) / 2
            moments.members[k, j] += count
            level = _digamma((freedom + seen) / 2) - math.log(freedom / 2)
            moments.log_scale[k, j] += count * level - tails
            add_moments(block, k, own, moments)
            if block["gaps"]:
                _add_gap_covariance(rows, block, own, moments.second[k, j])
    log_density += _weight_terms(target, position, parts, moments.members, gradient)
    log_density += _shape_terms(target, parts, moments, gradient)
    log_density += lost_in_unpacking(position, target.at, parts, gradient)
    return log_density, math.exp(-softplus(-position[SHARE]))


register(StudentTarget, log_posterior)


@kernel
def _add_gap_covariance(rows: Rows, block: Block, own: Scratch, out: Floats) -> None:
    """Add what the filled gaps lack of the true second moments: their conditional covariance."""
    gaps, patterns, chance = rows.gaps[block["first_gap"] :], block["patterns"], own.chance
    if patterns == 1:
        total = F(0)
        for i in range(block["size"]):
            total += chance[i]
        chance[0] = total
    for a in range(block["gaps"]):
        for b in range(a + 1):
            for i in range(patterns):
                entry = chance[i] * own.gap_covariance[a, b, i]
                out[gaps[a * patterns + i], gaps[b * patterns + i]] += entry


@kernel
def _weight_terms(
    target: StudentTarget, position: Floats, parts: Components, members: Floats, gradient: Floats
) -> float:
    """Fill the gradient for the shares, and return their prior and the labelled rows' correction.

    A labelled row is known to be a case of its group, so its weight is relative to the group's.
    """
    hyper, strata, labelled = target.hyper, len(target.group), count_labelled(target)
    log_density, gradient[SHARE] = beta_prior(position[SHARE], hyper.alpha, hyper.beta)
    group_weight, group_count = np.zeros(strata), np.zeros(strata)
    for j in range(strata):
        group_weight[target.group[j]] += math.exp(parts.log_weight[0, j])
        group_count[target.group[j]] += labelled[j]
    by_weight = np.empty(strata)
    for k in range(2):
        log_class, total = -softplus((2 * k - 1) * position[SHARE]), 0.0
        for j in range(strata):
            by_weight[j] = members[k, j] + hyper.concentration
            log_density += hyper.concentration * (parts.log_weight[k, j] - log_class)
            if k == 0:
                g = target.group[j]
                log_density -= labelled[j] * math.log(group_weight[g])
                by_weight[j] -= group_count[g] * math.exp(parts.log_weight[0, j]) / group_weight[g]
            total += by_weight[j]
        unlabelled = total - strata * hyper.concentration
        gradient[SHARE] += (1 - 2 * k) * unlabelled * (1 - math.exp(log_class))
        for j in range(1, strata):
            share = math.exp(parts.log_weight[k, j] - log_class)
            gradient[target.at.ratios[k, j - 1]] = by_weight[j] - total * share
    return log_density


@kernel
def _shape_terms(
    target: StudentTarget, parts: Components, moments: Moments, gradient: Floats
) -> float:
    """Fill the gradient for locations, roots and freedoms, and return their log prior."""
    _, strata, labs = parts.location.shape
    hyper, at, log_density = target.hyper, target.at, 0.0
    for k in range(2):
        for j in range(strata):
            root, second = parts.root[k, j], moments.second[k, j]
            for a in range(labs):
                derivative = -parts.location[k, j, a] / hyper.location_variance
                log_density += derivative * parts.location[k, j, a] / 2
                for b in range(labs):
                    derivative += parts.precision[k, j, a, b] * moments.first[k, j, b]
                gradient[at.location[k, j, a]] = derivative
                for b in range(a):
                    second[b, a] = second[a, b]
            for a in range(labs):
                for b in range(a + 1):
                    derivative = -hyper.scatter_scale * root[a, b]
                    log_density += derivative * root[a, b] / 2
                    for c in range(a + 1):
                        derivative -= root[a, c] * second[b, c]
                    gradient[at.root[k, j, a, b]] = derivative
                power = hyper.extra_freedom + a + 1  # Wishart's determinant, and the Jacobian.
                log_density += power * math.log(root[a, a])
                i = at.root[k, j, a, a]
                gradient[i] = gradient[i] * root[a, a] + moments.members[k, j] + power
            freedom = parts.freedom[k, j]
            log_density += hyper.shape * math.log(freedom) - hyper.rate * freedom
            level = moments.members[k, j] * (math.log(freedom / 2) + 1 - _digamma(freedom / 2))
            derivative = (level + moments.log_scale[k, j] - moments.weight[k, j]) / 2 - hyper.rate
            gradient[at.freedom[k, j]] = freedom * derivative + hyper.shape
    return log_density


@kernel
def _digamma(x: float) -> float:
    total = 0.0
    while x < 8:
        total -= 1 / x
        x += 1
    square = 1 / (x * x)
    return total + math.log(x) - 0.5 / x - square * (1 / 12 - square * (1 / 120 - square / 252))
