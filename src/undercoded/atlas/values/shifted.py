"""Shifted imputation: a Gaussian's guess at each gap, moved the way that the gaps lean."""

from typing import NamedTuple

import numpy as np

from undercoded.atlas.gaps.gaussian import Gaussian, complete, fit_gaussian
from undercoded.compute.arrays import Floats, Ints
from undercoded.compute.parallel import parallel_map

K = dict(u=0.5, var=1.0)


class Shifted(NamedTuple):
    mean: Floats
    precision: Floats
    shift: Floats
    scale: Floats


def fit_shifted(design: Floats, source: Ints) -> Shifted:
    gaussian = fit_gaussian(design, ridge=1e-3, steps=30)
    incomplete = np.flatnonzero(np.isnan(design).any(axis=0) & (np.bincount(source)[source] == 1))
    shift = np.zeros(len(source))
    shift[incomplete] = parallel_map(_lean, incomplete.tolist(), gaussian, design)
    filled = complete(gaussian, design)
    variance = (filled.values + filled.variance * shift).var(axis=0) + K[
        "var"
    ] * filled.variance.mean(axis=0)
    return Shifted(*gaussian, shift, np.sqrt(np.bincount(source, variance))[source])


def _lean(gaussian: Gaussian, design: Floats, c: int) -> float:
    gap = np.isnan(design[:, c])
    blanked = design.copy()
    blanked[:, c] = np.nan
    prediction = complete(gaussian, blanked).values[:, c]
    explained = max(prediction.var(), 0.01)
    g = prediction[gap].mean() - prediction[~gap].mean()
    error = prediction.var() * (1 / gap.sum() + 1 / (~gap).sum())
    return float(np.clip(g * max(0, 1 - 4 * error / (g**2 + 1e-30)) / explained, -6, 6))


def to_points(model: Shifted, design: Floats) -> Floats:
    filled = complete(Gaussian(model.mean, model.precision), design)
    doubt = K["u"] * (filled.variance / model.scale**2).sum(axis=1)
    points = (filled.values + filled.variance * model.shift) / model.scale
    return np.column_stack([points, doubt]).astype(np.float32)
