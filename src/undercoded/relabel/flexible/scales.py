"""Estimate the prior's scales before sampling, so that the chains start well and meet no funnel.

Nothing here changes the posterior: only its coordinates, and the first guess at its shape.
"""

import numpy as np
from scipy import linalg

from undercoded.compute.arrays import Floats
from undercoded.relabel.flexible.posterior import FlexibleTarget
from undercoded.relabel.sampling.mode import Gaussian, approximate, climb, curvature

_STEPS = 12
_LONGEST_STEP = 0.25
_SOFTNESS_SPREAD = 0.5


def approximate_scaled(
    target: FlexibleTarget, start: Floats, scale: Floats
) -> tuple[FlexibleTarget, Gaussian]:
    """The same posterior in coordinates that suit it, and its Gaussian at the likeliest scales.

    `target` carries all of its loading, so that its coefficients are standard normal a priori.
    """
    loading, free = target.shape.loading, np.flatnonzero(scale)
    count, scales = len(loading), slice(2, 2 + loading.shape[1])
    _, peak = climb(target, start, scale)
    precision = curvature(target, peak, scale)[:, free]
    mode, left, log_scale, covariance = _likeliest(precision, peak[free], loading, peak[scales])

    # The common scale is carried whole: how steep g is, is the last thing that the data settle.
    carried = np.column_stack([loading[:, 0], loading[:, 1:] * left[:, None]])
    mode[-count:] *= np.exp(loading @ peak[scales] - carried @ log_scale)
    peak[free], peak[scales] = mode, log_scale
    target = target._replace(shape=target.shape._replace(carried=carried))
    held = linalg.block_diag(_SOFTNESS_SPREAD, np.linalg.cholesky(covariance))
    return target, approximate(target, peak, scale, held)


def _likeliest(
    precision: Floats, peak: Floats, loading: Floats, first: Floats
) -> tuple[Floats, Floats, Floats, Floats]:
    """Empirical Bayes by Fisher scoring, for the quadratic likelihood behind `precision`.

    `peak` ends with the coefficients, and is the mode at the log scales `first`. Returns the new
    mode, the part of each coefficient's prior variance that the data leave, the log scales, and
    their covariance.
    """
    count, prior = len(loading), np.ones(len(peak))
    values, vectors = np.linalg.eigh((precision + precision.T) / 2)
    # A direction that pulled the peak but does not curve would seem to want an endless scale.
    likelihood = vectors * np.maximum(values - 1, (peak @ vectors) ** 2 / 2) @ vectors.T
    pull, log_scale, step = likelihood @ peak + peak, first, np.zeros_like(first)
    for _ in range(_STEPS):
        log_scale = log_scale + np.clip(0.7 * step, -_LONGEST_STEP, _LONGEST_STEP)
        size = np.exp(loading @ (log_scale - first))
        prior[-count:] = size**-2
        spread = linalg.inv(likelihood + np.diag(prior))
        mode = spread @ pull
        learned = np.eye(count) - spread[-count:, -count:] / np.outer(size, size)
        covariance = linalg.inv(2 * loading.T @ learned**2 @ loading + np.eye(len(first)))
        step = covariance @ (((mode[-count:] / size) ** 2 - np.diag(learned)) @ loading - log_scale)
        if np.abs(step).max() < 0.03:
            break
    return mode, 1 - np.diag(learned), log_scale, covariance
