"""The eleven Gibbs steps of Wang et al. (2023), in the order that leaves the posterior invariant.

Step 2 draws a patient's class with their latent scale integrated out, so the latent scales
(steps 9 and 10) must be drawn again before any step that conditions on them.
"""

import math

import numpy as np

from undercoded.compute.arrays import Array, Floats
from undercoded.compute.jit import kernel
from undercoded.compute.vecmath import F, log32
from undercoded.relabel.sampling.target import SHARE
from undercoded.relabel.student.density import (
    Components,
    Moments,
    Scratch,
    add_moments,
    block_density,
    new_moments,
    new_scratch,
)
from undercoded.relabel.student.position import unpack
from undercoded.relabel.student.posterior import StudentTarget, case_chances, count_labelled
from undercoded.relabel.student.rows import BLOCK, Block, Rows

_METROPOLIS_STEPS = 4
_FARTHEST, _LARGEST_LOG = 1e4, 9.0  # Of any coordinate, and of one that is a root's logarithm.


@kernel
def gibbs(target: StudentTarget, start: Floats, out: Floats, rng: np.random.Generator) -> None:
    """Fill `out`, (sweeps, parameters), with the positions that follow `start`."""
    rows, hyper, at, strata = target.rows, target.hyper, target.at, len(target.group)
    labelled = count_labelled(target).sum()
    for sweep in range(len(out)):
        previous, position = out[sweep - 1] if sweep else start, out[sweep]
        parts = unpack(previous, at)
        latent = _draw_latent(rows, parts, rng)  # Steps 2, 9 and 10.
        # Steps 1, 3 and 4: ratios of gamma draws are Beta and Dirichlet.
        cases = rng.standard_gamma(hyper.alpha + latent.members[0].sum() - labelled)
        position[SHARE] = math.log(cases / rng.standard_gamma(hyper.beta + latent.members[1].sum()))
        for k in range(2):
            first = rng.standard_gamma(hyper.concentration + latent.members[k, 0])
            for j in range(1, strata):
                share = rng.standard_gamma(hyper.concentration + latent.members[k, j])
                position[at.ratios[k, j - 1]] = math.log(share / first)
            for j in range(strata):
                _draw_shape(target, parts, latent, k, j, position, rng)
        # A component with hardly a member follows its vague prior, out to where single precision
        # fails and the chain would end in NaN. Such a sweep is refused.
        is_sound = (np.abs(position) < _FARTHEST).all()
        for a in range(at.root.shape[2]):
            is_sound &= (np.abs(position[at.root[:, :, a, a].flatten()]) < _LARGEST_LOG).all()
        if not is_sound:
            position[:] = previous


@kernel
def _draw_latent(rows: Rows, parts: Components, rng: np.random.Generator) -> Moments:
    _, strata, labs = parts.location.shape
    latent, drawn = new_moments(strata, labs), np.empty(BLOCK, np.int64)
    scratch = new_scratch(rows), new_scratch(rows)
    for block in rows.blocks:
        size, j, seen = block["size"], block["stratum"], labs - block["gaps"]
        for k in range(block["classes"]):
            block_density(rows, block, parts, k, scratch[k])
        if block["classes"] == 2:
            case_chances(size, rows.power[block["start"] :], scratch[0], scratch[1])
        for i in range(size):
            drawn[i] = block["classes"] == 2 and rng.random() >= scratch[0].chance[i]
        for k in range(block["classes"]):
            own, freedom = scratch[k], parts.freedom[k, j]
            weight, distance, members, log_scales = own.weight, own.distance, 0, F(0)
            for i in range(size):
                weight[i] = 0
                if drawn[i] == k:
                    gamma = rng.standard_gamma((freedom + seen) / 2)
                    weight[i] = max(2 * gamma / (freedom + distance[i]), 1e-30)
            for i in range(size):
                members += drawn[i] == k
                log_scales += log32(weight[i]) if drawn[i] == k else F(0)
            latent.members[k, j] += members
            latent.log_scale[k, j] += log_scales
            if block["gaps"]:
                _draw_gaps(rows.gaps[block["first_gap"] :], block, parts.root[k, j], own, rng)
            add_moments(block, k, own, latent)
    return latent


@kernel
def _draw_gaps(
    gaps: Array, block: Block, root: Floats, own: Scratch, rng: np.random.Generator
) -> None:
    """Add noise to the gaps' conditional means: C w has covariance C if w's is the precision."""
    count, patterns, noise = block["gaps"], block["patterns"], np.empty(len(root))
    for i in range(block["size"]):
        if own.weight[i] == 0:
            continue
        lane = i % patterns
        for c in range(len(root)):
            noise[c] = rng.standard_normal() / math.sqrt(own.weight[i])
        for b in range(count):
            w = 0.0
            for c in range(len(root)):
                w += root[c, gaps[b * patterns + lane]] * noise[c]
            for a in range(count):
                own.residual[gaps[a * patterns + lane], i] += own.gap_covariance[a, b, lane] * w


@kernel
def _draw_shape(
    target: StudentTarget,
    parts: Components,
    latent: Moments,
    k: int,
    j: int,
    out: Floats,
    rng: np.random.Generator,
) -> None:
    """Steps 5 to 8 and 11 for one component, written to its places in the position `out`."""
    hyper, at, root = target.hyper, target.at, target.at.root[k, j]
    labs, members = parts.location.shape[2], latent.members[k, j]
    weight, first, precision = latent.weight[k, j], latent.first[k, j], parts.precision[k, j]

    # The location, as a shift from the one that the residuals were taken from.
    matrix, shift = np.empty((labs, labs)), np.empty(labs)
    for a in range(labs):
        shift[a] = -parts.location[k, j, a] / hyper.location_variance
        for b in range(labs):
            matrix[a, b] = weight * precision[a, b] + (a == b) / hyper.location_variance
            shift[a] += precision[a, b] * first[b]
    inverse = _inverse_root(matrix)
    information, shift = shift, np.zeros(labs)
    for a in range(labs):
        z = rng.standard_normal()
        for b in range(a + 1):
            z += inverse[a, b] * information[b]
        for b in range(a + 1):
            shift[b] += inverse[a, b] * z

    # The scatter, by Bartlett's decomposition of its inverse.
    for a in range(labs):
        out[at.location[k, j, a]] = parts.location[k, j, a] + shift[a]
        for b in range(a + 1):
            moved = weight * shift[a] * shift[b] - first[a] * shift[b] - first[b] * shift[a]
            matrix[a, b] = latent.second[k, j, a, b] + moved
        matrix[a, a] += hyper.scatter_scale
    inverse = _inverse_root(matrix)
    for a in range(labs):
        chi = math.sqrt(2 * rng.standard_gamma((members + hyper.extra_freedom + a + 1) / 2))
        for b in range(a + 1):
            out[root[a, b]] = chi * inverse[a, b]
        for c in range(a):
            z = rng.standard_normal()
            for b in range(c + 1):
                out[root[a, b]] += z * inverse[c, b]
        out[root[a, a]] = math.log(out[root[a, a]])

    # The log degrees of freedom, by Metropolis steps; `shape * u` holds the Jacobian.
    excess, log_density = latent.log_scale[k, j] - weight, -math.inf
    current = proposal = math.log(parts.freedom[k, j])
    for _ in range(1 + _METROPOLIS_STEPS):
        half = math.exp(proposal) / 2
        proposed = hyper.shape * proposal + half * (excess - 2 * hyper.rate)
        proposed += members * (half * math.log(half) - math.lgamma(half))
        if math.log(rng.random()) <= proposed - log_density:
            current, log_density = proposal, proposed
        proposal = current + 2.4 * rng.standard_normal() / math.sqrt(members / 2 + hyper.shape)
    out[at.freedom[k, j]] = current


@kernel
def _inverse_root(matrix: Floats) -> Floats:
    """The inverse of the Cholesky factor of a matrix whose lower triangle is given."""
    size = len(matrix)
    factor, inverse = np.zeros((size, size)), np.zeros((size, size))
    for a in range(size):
        for b in range(a + 1):
            rest = matrix[a, b]
            for c in range(b):
                rest -= factor[a, c] * factor[b, c]
            factor[a, b] = math.sqrt(max(rest, 1e-12)) if a == b else rest / factor[b, b]
        inverse[a, a] = 1 / factor[a, a]
        for c in range(a):
            for b in range(c + 1):
                inverse[a, b] -= factor[a, c] * inverse[c, b] / factor[a, a]
    return inverse
