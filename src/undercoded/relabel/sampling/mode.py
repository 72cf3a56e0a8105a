"""The posterior's peak, and the Gaussian that matches its curvature there."""

import numpy as np
from scipy import linalg, optimize

from undercoded.compute.arrays import Floats, Ints
from undercoded.compute.parallel import parallel_map
from undercoded.relabel.sampling.target import Target, evaluate

_COLUMNS_A_TASK = 12
_NUDGE = 0.1

Gaussian = tuple[Floats, Floats]
"""A centre and a covariance."""


def climb(target: Target, start: Floats, scale: Floats, steps: int = 300) -> tuple[float, Floats]:
    """The height and position of a peak near `start`.

    `scale` is a rough posterior standard deviation for each coordinate. A coordinate whose scale
    is zero is held where it starts.
    """
    base = evaluate(target, start)[0]

    def depth(shift: Floats) -> tuple[float, Floats]:
        height, gradient = evaluate(target, start + scale * shift)
        if not np.isfinite(height + gradient.sum()):
            return 1e12, np.zeros_like(shift)
        return base - height, -scale * gradient

    options = {"maxiter": steps, "gtol": 0.02, "ftol": 1e-7, "maxls": 8}
    found = optimize.minimize(
        depth, np.zeros_like(start), jac=True, method="L-BFGS-B", options=options
    )
    return base - found.fun, start + scale * found.x


def approximate(
    target: Target, start: Floats, scale: Floats, held_root: Floats | None = None
) -> Gaussian:
    """The Gaussian that matches the posterior at a peak.

    `held_root` is a root of the held coordinates' covariance. The others follow them as the
    peak would.
    """
    _, peak = climb(target, start, scale)
    free, held = np.flatnonzero(scale), np.flatnonzero(scale == 0)
    rows = curvature(target, peak, scale) * scale[free, None]
    square = rows[:, free] * scale[free]  # With the free coordinates counted in their scales.
    values, vectors = linalg.eigh((square + square.T) / 2, driver="evd")
    steps = vectors * scale[free, None]
    # Along a flat or saddle direction, the spread is kept to about one unit.
    values = np.maximum(np.abs(values), (steps**2).sum(axis=0))
    root = np.eye(len(start))
    root[np.ix_(free, free)] = steps / np.sqrt(values)
    root[np.ix_(free, held)] = -(steps / values) @ (vectors.T @ rows[:, held])
    if held_root is not None:
        root[:, held] = root[:, held] @ held_root
    return peak, root @ root.T


def curvature(target: Target, position: Floats, scale: Floats) -> Floats:
    """Minus the Hessian's rows for the coordinates that `scale` does not hold."""
    free, nudges = np.flatnonzero(scale), scale * _NUDGE
    tasks = np.array_split(free, -(-len(free) // _COLUMNS_A_TASK))
    moved = np.vstack(parallel_map(_gradients, tasks, target, position, nudges))
    return np.asarray(np.nan_to_num(evaluate(target, position)[1] - moved) / nudges[free, None])


def _gradients(target: Target, position: Floats, nudges: Floats, columns: Ints) -> Floats:
    points = np.tile(position, (len(columns), 1))
    points[np.arange(len(columns)), columns] += nudges[columns]
    return np.array([evaluate(target, point)[1] for point in points])
