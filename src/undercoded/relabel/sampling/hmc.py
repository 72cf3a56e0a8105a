"""Hamiltonian Monte Carlo that follows a Gaussian approximation's orbits exactly.

In coordinates where the approximation is a standard normal, its dynamics are a rotation. Only
the posterior's departure from it is integrated numerically, so a posterior that is nearly
Gaussian needs a single pass over the rows for a nearly independent draw. Any other posterior gets
more and smaller steps, and the Metropolis test keeps the chain exact either way.
"""

import math
from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Array, Floats
from undercoded.compute.jit import kernel
from undercoded.compute.vecmath import F
from undercoded.relabel.sampling.target import Density, Target

MAX_STEPS = 128
QUARTER_TURN = math.pi / 2
_WANTED_ACCEPTANCE = 0.8
_LARGEST_STEP = 4.0


class Metric(NamedTuple):
    """The approximation: position = centre + root @ z for a standard normal z.

    `root` is lower triangular, and float32 since every step reads it twice. The posterior is up
    to `excess` times wider than this.
    """

    centre: Floats
    root: Array
    excess: float


class Trace(NamedTuple):
    """One row an iteration: z, the log posterior's slope along z, and the hidden share."""

    z: Floats
    slope: Floats
    hidden_share: Floats


class Point(NamedTuple):
    """Where a chain is, with the log posterior's height and slope there."""

    z: Floats
    slope: Floats
    height: float
    hidden_share: float


@kernel
def advance(
    density: Density,
    target: Target,
    metric: Metric,
    point: Point,
    step: float,
    gains: Floats,
    trace: Trace,
    rng: np.random.Generator,
) -> tuple[Point, float]:
    """Fill `trace` with the iterations after `point`, and return the last and the step size.

    After iteration i the log step size moves by ``gains[i]`` times the excess acceptance.
    """
    size = len(point.z)
    momentum = np.empty(size)
    for i in range(len(gains)):
        new, log_ratio = point, -point.height
        for a in range(size):
            momentum[a] = rng.standard_normal()
            log_ratio += momentum[a] ** 2 / 2
        # Jitter breaks resonances, and its rare small steps lead out of narrow places.
        duration = QUARTER_TURN * (0.85 + (0.4 + 2 * (metric.excess - 1)) * rng.random())
        steps = math.ceil(duration / (step * min(1.0, 0.2 + 4 * rng.random())))
        angle = duration / steps
        kick, cos, sin = math.tan(angle / 2), math.cos(angle), math.sin(angle)
        for _ in range(min(steps, MAX_STEPS)):
            z = np.empty(size)
            for a in range(size):
                pushed = momentum[a] + kick * (new.slope[a] + new.z[a])
                momentum[a] = cos * pushed - sin * new.z[a]
                z[a] = cos * new.z[a] + sin * pushed
            new = point_at(density, target, metric, z)
            if not math.isfinite(new.height):
                break
            for a in range(size):
                momentum[a] += kick * (new.slope[a] + z[a])
        log_ratio += new.height
        for a in range(size):
            log_ratio -= momentum[a] ** 2 / 2
        acceptance = math.exp(min(log_ratio, 0.0)) if math.isfinite(log_ratio) else 0.0
        if rng.random() < acceptance:
            point = new
        step = min(step * math.exp(gains[i] * (acceptance - _WANTED_ACCEPTANCE)), _LARGEST_STEP)
        trace.hidden_share[i] = point.hidden_share
        for a in range(size):
            trace.z[i, a], trace.slope[i, a] = point.z[a], point.slope[a]
    return point, step


@kernel
def point_at(density: Density, target: Target, metric: Metric, z: Floats) -> Point:
    """Evaluate `density` in the approximation's coordinates."""
    root, size = metric.root, len(z)
    position, gradient, slope = np.empty(size), np.empty(size), np.empty(size)
    single = np.empty(size, np.float32)
    for a in range(size):
        single[a] = z[a]
    for a in range(size):
        total = F(0)
        for b in range(a + 1):
            total += root[a, b] * single[b]
        position[a] = metric.centre[a] + total
    height, share = density(target, position, gradient)
    for a in range(size):
        single[a], pull = 0, F(gradient[a])
        for b in range(a + 1):
            single[b] += root[a, b] * pull
    for a in range(size):
        slope[a] = single[a]
    return Point(z, slope, height, share)
