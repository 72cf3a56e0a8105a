"""Ways to take values out of a complete table, so that the true neighbours are known."""

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata


def as_in_paper(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The first column's top tenth goes, as the paper drops abnormal values of one lab."""
    gaps = np.zeros(values.shape, bool)
    gaps[:, 0] = values[:, 0] > np.quantile(values[:, 0], 0.9)
    return np.where(gaps, np.nan, values)


def upper_tails(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The top 30% of three columns goes."""
    gaps = np.zeros(values.shape, bool)
    gaps[:, :3] = values[:, :3] > np.quantile(values[:, :3], 0.7, axis=0)
    return np.where(gaps, np.nan, values)


def when_normal(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Three columns are less often measured the lower they are."""
    gaps = np.zeros(values.shape, bool)
    ranks = rankdata(values[:, :3], axis=0) / len(values)
    gaps[:, :3] = rng.random(ranks.shape) < expit(1.5 - 5 * ranks)
    return np.where(gaps, np.nan, values)


def by_another(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Whether three columns are measured depends on the last column, which is always there."""
    gaps = np.zeros(values.shape, bool)
    ranks = rankdata(values[:, -1:], axis=0) / len(values)
    gaps[:, :3] = rng.random((len(values), 3)) < expit(5 * ranks - 3.5)
    return np.where(gaps, np.nan, values)


def mostly_at_random(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The first column's top 15% goes, and a fifth of the next three at random."""
    gaps = np.zeros(values.shape, bool)
    gaps[:, 0] = values[:, 0] > np.quantile(values[:, 0], 0.85)
    gaps[:, 1:4] = rng.random((len(values), 3)) < 0.2
    return np.where(gaps, np.nan, values)


def random_in_three(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A fifth of three columns goes at random."""
    gaps = (rng.random(values.shape) < 0.2) & (np.arange(values.shape[1]) < 3)
    return np.where(gaps, np.nan, values)


def random_in_all(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A tenth of all cells goes at random."""
    return np.where(rng.random(values.shape) < 0.1, np.nan, values)
