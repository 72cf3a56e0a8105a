"""Little's (1988) test that values are missing completely at random."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from undercoded.atlas.gaps.gaussian import complete, fit_gaussian, patterns
from undercoded.compute.arrays import Floats


class LittleTest(NamedTuple):
    statistic: float
    degrees_of_freedom: int
    p_value: float


def little_test(values: Floats, steps: int = 200, tolerance: float = 1e-7) -> LittleTest:
    """Test whether rows with different patterns of gaps have the same means.

    Parameters
    ----------
    values : ndarray of shape (n, d)
        Numbers, with NaN for a gap. Each column has at least two different values.
    steps, tolerance : int, float
        When the EM estimate of the covariance stops.

    Examples
    --------
    >>> values = np.random.default_rng(0).normal(size=(200, 2))
    >>> values[values[:, 0] > 0.5, 1] = np.nan
    >>> little_test(values).p_value < 0.001
    True
    """
    values = (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0)
    gaussian = fit_gaussian(values, ridge=tolerance, steps=steps, tolerance=tolerance)
    pattern = patterns(values)
    _, first, sizes = np.unique(pattern, return_index=True, return_counts=True)
    # A pattern's Mahalanobis distance over its observed columns equals that of its completed mean.
    sums = np.zeros((len(sizes), values.shape[1]))
    np.add.at(sums, pattern, complete(gaussian, values).values - gaussian.mean)
    statistic = float(((sums @ gaussian.precision) * sums).sum(axis=1) @ (1 / sizes))
    freedom = int((~np.isnan(values[first])).sum()) - values.shape[1]
    return LittleTest(statistic, freedom, float(chdtrc(freedom, statistic)) if freedom else 1.0)
