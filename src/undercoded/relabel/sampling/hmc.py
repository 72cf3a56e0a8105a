"""Hamiltonian Monte Carlo that follows a Gaussian approximation's orbits exactly.

In coordinates where the approximation is a standard normal, its dynamics are a rotation. Only
the posterior's departure from it is integrated numerically, so a posterior that is nearly
Gaussian needs a single pass over the rows for a nearly independent draw. Any other posterior gets
more and smaller steps, and the Metropolis test keeps the chain exact either way.
"""

import math
from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Floats
from undercoded.compute.jit import kernel
from undercoded.relabel.sampling.target import Target, log_density

MAX_STEPS = 128
QUARTER_TURN = math.pi / 2
_WANTED_ACCEPTANCE = 0.8
_LARGEST_STEP = 4.0


class Metric(NamedTuple):
    """The approximation: position = centre + root @ z for a standard normal z.

    `root` is lower triangular, and the posterior is up to `excess` times wider than this.
    """

    centre: Floats
    root: Floats
    excess: float


class Trace(NamedTuple):
    """One row an iteration: z, the log posterior's slope along z, and the hidden share."""

    z: Floats
    slope: Floats
    hidden_share: Floats


@kernel
def advance(
    target: Target,
    metric: Metric,
    start: Floats,
    step: float,
    gains: Floats,
    trace: Trace,
    rng: np.random.Generator,
) -> float:
    """Fill `trace` with the iterations after `start`, and return the step size.

    After iteration i the log step size moves by ``gains[i]`` times the excess acceptance.
    """
    size = len(start)
    z, slope, momentum = start.copy(), np.empty(size), np.empty(size)
    height, share = _evaluate(target, metric, z, slope)
    for i in range(len(gains)):
        new_z, new_slope = z.copy(), slope.copy()
        log_ratio = -height
        for a in range(size):
            momentum[a] = rng.standard_normal()
            log_ratio += momentum[a] ** 2 / 2
        # Jitter breaks resonances, and its rare small steps lead out of narrow places.
        duration = QUARTER_TURN * (0.85 + (0.4 + 2 * (metric.excess - 1)) * rng.random())
        steps = math.ceil(duration / (step * min(1.0, 0.2 + 4 * rng.random())))
        angle = duration / steps
        kick, cos, sin = math.tan(angle / 2), math.cos(angle), math.sin(angle)
        new_height, new_share = height, share
        for _ in range(min(steps, MAX_STEPS)):
            for a in range(size):
                pushed = momentum[a] + kick * (new_slope[a] + new_z[a])
                momentum[a] = cos * pushed - sin * new_z[a]
                new_z[a] = cos * new_z[a] + sin * pushed
            new_height, new_share = _evaluate(target, metric, new_z, new_slope)
            if not math.isfinite(new_height):
                break
            for a in range(size):
                momentum[a] += kick * (new_slope[a] + new_z[a])
        log_ratio += new_height
        for a in range(size):
            log_ratio -= momentum[a] ** 2 / 2
        acceptance = math.exp(min(log_ratio, 0.0)) if math.isfinite(log_ratio) else 0.0
        if rng.random() < acceptance:
            z, slope, height, share = new_z, new_slope, new_height, new_share
        step = min(step * math.exp(gains[i] * (acceptance - _WANTED_ACCEPTANCE)), _LARGEST_STEP)
        trace.hidden_share[i] = share
        for a in range(size):
            trace.z[i, a], trace.slope[i, a] = z[a], slope[a]
    return step


@kernel
def _evaluate(target: Target, metric: Metric, z: Floats, slope: Floats) -> tuple[float, float]:
    """`log_density` in the approximation's coordinates."""
    root = metric.root
    position, gradient = np.empty(len(z)), np.empty(len(z))
    for a in range(len(z)):
        total = 0.0
        for b in range(a + 1):
            total += root[a, b] * z[b]
        position[a] = metric.centre[a] + total
    result = log_density(target, position, gradient)
    for a in range(len(z)):
        slope[a], pull = 0.0, gradient[a]
        for b in range(a + 1):
            slope[b] += root[a, b] * pull
    return result
