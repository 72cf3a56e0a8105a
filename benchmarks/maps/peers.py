"""What researchers do today: fill the gaps, then use Euclidean distance."""

import warnings

import numpy as np
import polars as pl
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale
from sklearn.tree import DecisionTreeRegressor


def as_numbers(table: pl.DataFrame) -> np.ndarray:
    """Numbers as they are, and an indicator for each level of a category."""
    parts = []
    for series in table:
        if series.dtype.is_numeric():
            parts.append(series.cast(float))
        elif len(levels := series.drop_nulls().unique().sort()) > 1:
            parts += [(series == level).cast(float) for level in levels[len(levels) == 2 :]]
    return np.column_stack(parts)


def mean_imputed(values: np.ndarray) -> np.ndarray:
    return scale(SimpleImputer().fit_transform(values))


def iteratively_imputed(values: np.ndarray) -> np.ndarray:
    nearest = 30 if values.shape[1] > 60 else None  # All predictors would take minutes.
    imputer = IterativeImputer(n_nearest_features=nearest, skip_complete=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        return scale(imputer.fit_transform(scale(values)))


def flagged_scores(values: np.ndarray, flag: float = 1.0) -> np.ndarray:
    """Normal scores with gaps at zero, beside a flag of the given size for each gap."""
    gaps = np.isnan(values)
    scores = ndtri((rankdata(values, axis=0, nan_policy="omit") - 0.5) / (~gaps).sum(axis=0))
    return np.column_stack([np.nan_to_num(scores), flag * gaps])


def mice_cart(values: np.ndarray, imputations: int = 5, sweeps: int = 5) -> np.ndarray:
    """MICE in which a gap takes a donor from its leaf of a tree. The imputations are averaged."""
    rng, gaps = np.random.default_rng(0), np.isnan(values)
    total = np.zeros(values.shape)
    for _ in range(imputations):
        filled = SimpleImputer().fit_transform(values)
        for j in np.tile(np.flatnonzero(gaps.any(axis=0)), sweeps):
            others, seen = np.delete(filled, j, axis=1), values[~gaps[:, j], j]
            tree = DecisionTreeRegressor(min_samples_leaf=5, random_state=0)
            leaves = tree.fit(others[~gaps[:, j]], seen).apply(others)
            order = np.argsort(leaves[~gaps[:, j]])
            donors, wanted = leaves[~gaps[:, j]][order], leaves[gaps[:, j]]
            drawn = rng.integers(donors.searchsorted(wanted), donors.searchsorted(wanted, "right"))
            filled[gaps[:, j], j] = seen[order][drawn]
        total += filled
    return scale(total)


def neighbours(points: np.ndarray, k: int) -> np.ndarray:
    return NearestNeighbors(n_neighbors=k).fit(points).kneighbors(return_distance=False)


def precision(found: np.ndarray, truth: np.ndarray, k: int) -> float:
    """The share of each row's `k` true neighbours that are among the first `k` found."""
    return float((found[:, :k, None] == truth[:, None, :k]).any(axis=2).mean())
