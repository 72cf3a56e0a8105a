"""The flexible family's log posterior.

Any patient's odds of being labelled are u n_P / (pi n_U), times what their gaps and their group
add. This is the likelihood of presence-only data (Ward et al., 2009): that of the labels given the
features, so the classes' own shapes never enter, and only the form of u identifies pi.
"""

import math
from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Array, Floats
from undercoded.compute.jit import kernel
from undercoded.compute.prefetch import LINE, prefetch
from undercoded.compute.vecmath import F, exp32, log32
from undercoded.relabel.flexible.predictor import (
    BLOCK,
    CURVE_TERMS,
    UNIT,
    Index,
    Shape,
    coefficients,
    predict,
    softness,
    term_weights,
)
from undercoded.relabel.sampling.target import SHARE, beta_prior, register, softplus


class FlexibleTarget(NamedTuple):
    """The three tables are (blocks, columns, BLOCK), and hold `size` rows.

    `table` has g's linear terms, starting with the curves' scores. It is int16, in steps of `UNIT`,
    since reading it from memory sets the pace. `labelling` is float32: the log odds of being
    labelled if the features said nothing, the label, and the row's power in the likelihood.
    `members` says which coding rate a row has in each column of groups, and `coded` is the share of
    the labelled who have each rate.
    """

    table: Array
    labelling: Array
    members: Array
    coded: Floats
    size: int
    shape: Shape
    at: Index
    rate_spread: float
    alpha: float
    beta: float


@kernel
def log_posterior(
    target: FlexibleTarget, position: Floats, gradient: Floats
) -> tuple[float, float]:
    """Here by_x is the gradient of the log likelihood with respect to x."""
    shape, at, coded = target.shape, target.at, target.coded
    values, units = coefficients(shape, at, position)
    linear, powers = term_weights(shape, position, values)
    terms, curves = len(linear) - 1, len(powers)
    log_share, k = -softplus(-position[SHARE]), softness(shape, at, position)

    log_density, gradient[SHARE] = beta_prior(position[SHARE], target.alpha, target.beta)
    for standardised in (at.softness, at.scales, at.rates):
        for a in standardised:
            log_density -= position[a] ** 2 / 2
            gradient[a] = -position[a]
    # The rates are taken about their mean among the labelled. The last is for rows that have none.
    rates, offset, by_offset = np.zeros(shape.rates + 1, np.float32), -log_share, 0.0
    by_rate = np.zeros((len(rates), 8))  # Eight sums each, so that no row waits for the last.
    for r in range(shape.rates):
        rates[r] = target.rate_spread * position[at.rates[r]]
        offset -= coded[r] * rates[r]
    by_linear, by_power = np.zeros(terms + 1), np.zeros((curves, CURVE_TERMS))
    work = np.empty((5, BLOCK), np.float32)
    g, added, cases, unlabelled = work[0], work[1], 0.0, 0.0
    for b in range(len(target.table)):  # Iterating would hide that a block is contiguous.
        block, labelling, members = target.table[b], target.labelling[b], target.members[b]
        size = min(BLOCK, target.size - b * BLOCK)
        predict(block, size, linear, powers, g)
        for i in range(size):
            added[i] = labelling[0, i] + F(offset)
        for j in range(len(members)):
            for i in range(size):
                added[i] += rates[members[j, i]]
        sums = _log_likelihood(size, F(k), labelling, work)
        log_density += float(sums[0])
        by_offset += float(sums[1])
        gradient[at.softness[0]] -= sums[2] * k * shape.softness[1]
        by_linear[0] += sums[3]
        cases += float(sums[4])
        unlabelled += float(sums[5])
        for j in range(len(members)):
            for i in range(size):
                by_rate[members[j, i], i & 7] += added[i]
        _add_power_sums(size, g, block, by_linear, by_power)
        for j in range(curves, terms):
            _fetch_from_next(block, j)
            by_linear[1 + j] += _dot(size, g, block[j]) * UNIT
    gradient[SHARE] += by_linear[0] - by_offset * (1 - math.exp(log_share))
    for r in range(shape.rates):
        gradient[at.rates[r]] += target.rate_spread * (by_rate[r].sum() - coded[r] * by_offset)

    for c in range(len(values)):
        if c <= terms:
            by_value = by_linear[c]
        else:
            j, b = divmod(c - terms - 1, CURVE_TERMS)
            by_value = shape.bends[j, 0, b] * by_linear[1 + j]
            for a in range(CURVE_TERMS):
                by_value += shape.bends[j, 1 + a, b] * by_power[j, a]
        by_value -= shape.centre[c] * by_linear[0]
        log_shrink = 0.0  # The prior is standard normal in z, and this is the log Jacobian.
        for h in range(len(at.scales)):
            log_shrink += (shape.carried[c, h] - shape.loading[c, h]) * position[at.scales[h]]
        shrink = math.exp(log_shrink)
        z = position[at.coefficients[c]] * shrink
        log_density += log_shrink - z * z / 2
        gradient[at.coefficients[c]] = by_value * units[c] - z * shrink
        for h in range(len(at.scales)):
            left = shape.carried[c, h] - shape.loading[c, h]
            by_unit = by_value * values[c] * shape.carried[c, h]
            gradient[at.scales[h]] += by_unit + left * (1 - z * z)
    return log_density, cases / unlabelled


register(FlexibleTarget, log_posterior)


@kernel
def _log_likelihood(size: int, k: np.float32, rows: Array, work: Array) -> tuple[np.float32, ...]:
    """Replace g and the offset, the first rows of `work`, by the gradients along them.

    Returns sums of the log likelihood; of its gradients along the offset, along -log k over k,
    and along g; of u over the unlabelled; and of the unlabelled. Short loops let the processor
    overlap more rows than one long loop would.
    """
    total, by_offset, by_softness, by_g, cases, unlabelled = F(0), F(0), F(0), F(0), F(0), F(0)
    g, added, minus_log, small, odds = work[0], work[1], work[2], work[3], work[4]
    inverse, label, power = F(1) / k, rows[1], rows[2]
    for i in range(size):
        g[i] *= inverse
        small[i] = exp32(-abs(g[i]))
    for i in range(size):  # k times this is -log u.
        minus_log[i] = log32(F(1) + small[i]) - (g[i] if g[i] < 0 else F(0))
    for i in range(size):
        odds[i] = exp32(-k * minus_log[i])
        cases += power[i] * (F(1) - label[i]) * odds[i]
        unlabelled += power[i] * (F(1) - label[i])
    for i in range(size):
        odds[i] *= exp32(added[i])
    for i in range(size):
        total += power[i] * (label[i] * (added[i] - k * minus_log[i]) - log32(F(1) + odds[i]))
    for i in range(size):
        rest = (F(1) if g[i] < 0 else small[i]) / (F(1) + small[i])
        added[i] = power[i] * (label[i] - odds[i] / (F(1) + odds[i]))
        by_offset += added[i]
        by_softness += added[i] * (minus_log[i] + g[i] * rest)
        g[i] = added[i] * rest
        by_g += g[i]
    return total, by_offset, by_softness, by_g, cases, unlabelled


@kernel
def _fetch_from_next(block: Array, column: int) -> None:
    """Gradients are summed over a block that is in the cache, so the next can come meanwhile."""
    for i in range(0, BLOCK, LINE * 2):
        prefetch(block, block.size + column * BLOCK + i)


@kernel
def _dot(size: int, one: Array, other: Array) -> np.float32:
    total = F(0)
    for i in range(size):
        total += one[i] * F(other[i])
    return total


@kernel
def _add_power_sums(size: int, weight: Array, block: Array, by_linear: Floats, out: Floats) -> None:
    for j in range(len(out)):
        _fetch_from_next(block, j)
        s1, s2, s3, s4, s5, s6, s7 = F(0), F(0), F(0), F(0), F(0), F(0), F(0)
        for i in range(size):
            z = F(block[j, i]) * UNIT
            square, first = z * z, weight[i] * z
            third = first * square
            fifth = third * square
            s1, s2, s3, s4 = s1 + first, s2 + first * z, s3 + third, s4 + third * z
            s5, s6, s7 = s5 + fifth, s6 + fifth * z, s7 + fifth * square
        by_linear[1 + j] += s1
        for a, total in enumerate((s2, s3, s4, s5, s6, s7)):
            out[j, a] += total
