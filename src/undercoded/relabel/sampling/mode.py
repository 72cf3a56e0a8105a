"""The posterior's peak, and the Gaussian that matches its curvature there."""

import numpy as np
from scipy import linalg, optimize

from undercoded.compute.arrays import Floats, Ints
from undercoded.compute.parallel import parallel_map
from undercoded.relabel.sampling.target import Target, evaluate

_COLUMNS_A_TASK = 16
_NUDGE = 0.1
_HELD_SPREAD = 0.2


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


def approximate(target: Target, start: Floats, scale: Floats) -> tuple[Floats, Floats]:
    """The centre and covariance of the Gaussian that matches the posterior at a peak.

    Held coordinates get a narrow spread, and the others follow them as the peak would.
    """
    _, peak = climb(target, start, scale)
    free, held = np.flatnonzero(scale), np.flatnonzero(scale == 0)
    tasks = np.array_split(free, -(-len(free) // _COLUMNS_A_TASK))
    moved = np.vstack(parallel_map(_gradients, tasks, target, peak, scale * _NUDGE))
    # Minus the Hessian's rows, for free coordinates that are counted in their scales.
    rows = np.nan_to_num(evaluate(target, peak)[1] - moved) / _NUDGE
    curvature = rows[:, free] * scale[free]
    values, vectors = linalg.eigh((curvature + curvature.T) / 2, driver="evd")
    steps = vectors * scale[free, None]
    # Along a flat or saddle direction, the spread is kept to about one unit.
    values = np.maximum(np.abs(values), (steps**2).sum(axis=0))
    root = np.eye(len(start)) * _HELD_SPREAD
    root[np.ix_(free, free)] = steps / np.sqrt(values)
    root[np.ix_(free, held)] = -_HELD_SPREAD * (steps / values) @ (vectors.T @ rows[:, held])
    return peak, root @ root.T


def _gradients(target: Target, position: Floats, nudges: Floats, columns: Ints) -> Floats:
    points = np.tile(position, (len(columns), 1))
    points[np.arange(len(columns)), columns] += nudges[columns]
    return np.array([evaluate(target, point)[1] for point in points])
