"""Logistic regression with a normal prior on each slope."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Array, Floats

_STEPS, _HALVINGS = 25, 20


class Regression(NamedTuple):
    """The mode, and the log marginal likelihood by Laplace's method (Tierney and Kadane, 1986)."""

    slopes: Floats
    log_evidence: float
    curvature: Floats


def regress(
    design: Floats,
    outcome: Array,
    precision_at: Callable[[Floats], Floats],
    offset: Floats | float = 0.0,
    tolerance: float = 0.05,
    power: Floats | float = 1.0,
) -> Regression:
    """Fit by Newton's method. `precision_at` gives the priors' precisions, given the slopes.

    The last step is the first that promises less than half of `tolerance` in log density. Each row
    counts for its `power`.
    """

    def log_density(slopes: Floats, precision: Floats) -> float:
        odds = offset + design @ slopes
        return float(
            (power * (outcome * odds - np.logaddexp(0, odds))).sum() - precision @ slopes**2 / 2
        )

    slopes = np.zeros(design.shape[1])
    for _ in range(_STEPS):
        precision, chance = precision_at(slopes), expit(offset + design @ slopes)
        weighted = design * np.sqrt(power * chance * (1 - chance))[:, None]
        curvature = weighted.T @ weighted + np.diag(precision)
        gradient = design.T @ (power * (outcome - chance)) - precision * slopes
        step, before = np.linalg.solve(curvature, gradient), log_density(slopes, precision)
        is_last = step @ gradient < tolerance
        for _ in range(_HALVINGS):  # Where the outcome is rare, a whole step overshoots.
            if (after := log_density(slopes + step, precision)) >= before:
                break
            step /= 2
        slopes = slopes + step
        if is_last:
            break
    narrowing = np.linalg.slogdet(curvature)[1] - np.log(precision).sum()
    return Regression(slopes, after - narrowing / 2, curvature)
