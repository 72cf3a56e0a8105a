import numpy as np
import pytest

from undercoded.atlas.gaps.gaussian import Gaussian, complete, fit_gaussian, leave_one_out

COVARIANCE = 0.6 ** np.abs(np.subtract.outer(range(5), range(5)))
GAUSSIAN = Gaussian(np.linspace(-1, 1, 5), np.linalg.inv(COVARIANCE))


def conditional(row, j):
    seen = ~np.isnan(row) & (np.arange(5) != j)
    slopes = np.linalg.solve(COVARIANCE[np.ix_(seen, seen)], COVARIANCE[seen, j])
    return GAUSSIAN.mean[j] + slopes @ (row - GAUSSIAN.mean)[seen], 1 - slopes @ COVARIANCE[seen, j]


def test_gaps_get_their_conditional_mean_and_variance():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((100, 5)) < 0.5, np.nan, rng.normal(size=(100, 5)))
    mean, variance = np.array([[conditional(row, j) for j in range(5)] for row in values]).T
    filled, gaps = complete(GAUSSIAN, values), np.isnan(values)
    np.testing.assert_allclose(filled.values, np.where(gaps, mean.T, values))
    np.testing.assert_allclose(filled.variance, np.where(gaps, variance.T, 0))
    np.testing.assert_allclose(leave_one_out(GAUSSIAN, values), mean.T)


def test_em_is_not_biased_by_gaps_that_depend_on_another_column():
    values = np.random.default_rng(0).multivariate_normal(np.zeros(5), COVARIANCE, 10_000)
    values[values[:, 0] > 0.3, 1] = np.nan
    fitted = fit_gaussian(values, ridge=0, steps=100)
    assert np.nanmean(values[:, 1]) < -0.3
    assert fitted.mean == pytest.approx(0, abs=0.04)
    np.testing.assert_allclose(np.linalg.inv(fitted.precision), COVARIANCE, atol=0.06)
