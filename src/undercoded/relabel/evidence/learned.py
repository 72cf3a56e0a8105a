"""Logistic regressions on patients' features, and the one that a model file keeps."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Array, Bools, Floats, Ints
from undercoded.relabel.flexible.scores import Scores
from undercoded.relabel.logistic import regress
from undercoded.relabel.patients import Patients
from undercoded.relabel.scoring import SCORING_DRAWS
from undercoded.table.features import Column

# The scales of the slopes' priors. They are Student's t, so that one decisive feature can have a
# large slope while the many that say little are held near zero.
FREEDOM = 1.5
_LEVEL, _RANKING, _LINE, _BEND, _GAP = 5.0, 1.0, 0.3, 0.15, 0.3
RANKING_TERMS = 2  # The first: the constant and the ranking.
_FARTHEST = 12  # The mixture's log odds are held within this.


class Basis(NamedTuple):
    """The terms of some columns: each score, a bend in each lab's, and indicators of `gaps`."""

    scores: Scores
    gaps: Ints

    @classmethod
    def of(cls, patients: Patients) -> Self:
        scores = Scores.of(patients, patients)
        firsts = np.sort(np.unique(scores.column, return_index=True)[1])
        counts = np.isnan(scores.with_gaps(patients.values)[:, firsts]).sum(axis=0)
        are_enough = np.minimum(counts, len(patients.values) - counts) >= patients.fewest
        return cls(scores, firsts[are_enough])

    @property
    def scales(self) -> Floats:
        counts = len(self.scores.column), self.scores.labs, len(self.gaps)
        return np.repeat([_LINE, _BEND, _GAP], counts)

    def terms(self, values: Floats) -> Array:
        """(rows, terms) float32."""
        filled, missing = self.scores.filled(values)
        return np.hstack([filled, _bent(filled[:, : self.scores.labs]), missing[:, self.gaps]])

    def traits(self, columns: tuple[Column, ...]) -> list[tuple[str, ...]]:
        """For each term but a bend, what a patient has if it is low, and if it is high."""
        names, labs = self.scores.names(columns), self.scores.labs
        gapped = [columns[j].name for j in self.scores.column[self.gaps]]
        return [
            *((f"a low {name}", f"a high {name}") for name in names[:labs]),
            *((name.replace(" = ", " other than ", 1), name) for name in names[labs:]),
            *[()] * labs,
            *((f"a value for {name}", f"no value for {name}") for name in gapped),
        ]


class Predictors(NamedTuple):
    """A constant, the mixture's ranking less `centre` over `spread`, its bend, and a `basis`."""

    basis: Basis
    centre: float
    spread: float

    @classmethod
    def of(cls, patients: Patients, ranking: Floats) -> Self:
        ranking = np.clip(ranking, -_FARTHEST, _FARTHEST)
        centre, spread = round(float(ranking.mean()), 1), round(float(ranking.std()), 1)
        return cls(Basis.of(patients), centre, max(spread, 0.1))

    @property
    def scales(self) -> Floats:
        return np.append([_LEVEL, _RANKING, _BEND], self.basis.scales)

    @property
    def is_bend(self) -> Bools:
        first, places = 3 + len(self.basis.scores.column), np.arange(self.scales.size)
        return np.asarray(
            (places == 2) | ((first <= places) & (places < first + self.basis.scores.labs))
        )

    def rank(self, ranking: Array) -> Array:
        return np.asarray((np.clip(ranking, -_FARTHEST, _FARTHEST) - self.centre) / self.spread)

    def terms(self, values: Floats, ranking: Array) -> Array:
        """(rows, terms) float32, given the patients' mean log odds under the mixture."""
        rank = self.rank(ranking)
        own = np.column_stack([np.ones_like(rank), rank, _bent(rank)])
        return np.hstack([own, self.basis.terms(values)], dtype=np.float32)


class Learned(NamedTuple):
    """An uncoded patient's odds of disease, as tests or charts taught them.

    `slopes` is (1 + draws, terms): the posterior's mode, and then draws from it.
    """

    predictors: Predictors
    slopes: Floats


class Fitted(NamedTuple):
    """The mode, the inverse of its curvature, and each row's log odds had it been left out."""

    slopes: Floats
    covariance: Floats
    held_out: Floats

    def draws(self, terms: int, rng: np.random.Generator) -> Floats:
        """The mode and then draws about it, as `Learned` has them. Further `terms` have zeros."""
        noise = rng.standard_normal((SCORING_DRAWS, self.slopes.size))
        spread = noise @ np.linalg.cholesky(self.covariance).T
        slopes = self.slopes + np.r_[np.zeros((1, self.slopes.size)), spread]
        return np.pad(slopes, ((0, 0), (0, terms - self.slopes.size)))


def terms_to_keep(is_case: Bools, terms: int, fewest: int) -> int:
    """Only the level and the ranking if few have one answer: more would give their values."""
    return terms if min(is_case.sum(), (~is_case).sum()) >= fewest else RANKING_TERMS


def regression(
    terms: Array,
    outcome: Array,
    scales: Floats,
    power: Floats | float = 1.0,
    offset: Floats | float = 0.0,
    freedom: Floats | float = FREEDOM,
) -> Fitted:
    """Fit by Laplace's approximation. A row is left out by one Newton step from the whole fit."""

    def precision_at(slopes: Floats) -> Floats:
        return np.asarray((freedom + 1) / (freedom * scales**2 + slopes**2))

    design, outcome = terms.astype(np.float64), outcome.astype(np.float64)
    slopes, _, curvature = regress(design, outcome, precision_at, offset, 0.01, power)
    covariance, odds = np.linalg.inv(curvature), offset + design @ slopes
    chance, doubt = expit(odds), power * ((design @ covariance) * design).sum(axis=1)
    kept = np.maximum(1 - chance * (1 - chance) * doubt, 0.05)
    return Fitted(slopes, covariance, odds - doubt * (outcome - chance) / kept)


def _bent(scores: Array) -> Array:
    """Like a square near the middle and a line in the tails, with a mean near zero."""
    return np.asarray(2 * np.sqrt(1 + scores**2) - np.float32(2.7))
