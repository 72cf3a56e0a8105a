"""What charts teach about the patients whose charts were not read."""

from typing import NamedTuple, Self

import numpy as np

from undercoded.compute.arrays import Array, Floats, Ints
from undercoded.compute.parallel import parallel_map
from undercoded.relabel.evidence.learned import (
    FREEDOM,
    Fitted,
    Learned,
    Predictors,
    regression,
    terms_to_keep,
)
from undercoded.relabel.model import Model
from undercoded.relabel.odds import log_odds, shift_to_share
from undercoded.relabel.patients import Patients
from undercoded.relabel.scoring import ROWS_A_TASK, SCORING_DRAWS
from undercoded.relabel.selection import weighted_auc
from undercoded.table.blocks import blocks

_ENOUGH = 20_000  # Patients, to set the terms' scales.
_TRUSTED = 0.6  # Of the mixture's log odds, before any chart.
_AFTER_TESTS = 0.3  # Of the priors' scales: tests have taught most of what the features say.
_BENDS_FREEDOM = 5  # Of their t priors: a lab seldom decides by a U shape.
_BEYOND_CHANCE = 3  # Standard errors of the AUC.
_FEWEST_CODED = 20  # Charts, to tell which codes are false and not only how many.
_CODED_SLOPE, _CODED_SCALES = 0.5, np.array([2.0, 0.5])


class Pupil(NamedTuple):
    """A regression of uncoded patients' answers on their features, about what is `known` already.

    `start` has the log odds that are known, and `ranking` the mixture's.
    """

    patients: Patients
    ranking: Array
    known: Learned
    start: Floats
    scales: Floats

    @classmethod
    def of(cls, patients: Patients, model: Model, probability: Floats) -> Self:
        """Start from the `probability` that tests gave, or else from the mixture's ranking."""
        ranking = model.ranking(patients.values)
        if known := model.learned:
            scales = known.predictors.scales
            scales[1:] *= _AFTER_TESTS
            return cls(patients, ranking, known, log_odds(probability), scales)
        some = slice(None, None, 1 + ranking.size // _ENOUGH)
        predictors = Predictors.of(patients.take(some), ranking[some])
        slopes = np.zeros((1 + SCORING_DRAWS, predictors.scales.size))
        slopes[:, 1] = max(_TRUSTED * predictors.spread, 1)
        start = slopes[0, 1] * predictors.rank(ranking)
        return cls(patients, ranking, Learned(predictors, slopes), start, predictors.scales)

    def learn(self, answers: list[Floats], terms: int | None = None) -> tuple[list[Fitted], Floats]:
        """Fit each set of `answers`, and give (sets, n) log odds, each without its own answer.

        With `terms`, only the first so many are fitted.
        """
        rows = [np.flatnonzero(~np.isnan(it) & ~self.patients.labelled) for it in answers]
        fits = [self._fit(own, it[own], terms) for own, it in zip(rows, answers, strict=True)]
        slopes = np.array([it.slopes for it in fits], np.float32)

        def changes(block: Ints) -> Array:
            return np.asarray(slopes @ self._terms(block)[:, :terms].T)

        everyone = blocks(np.arange(self.start.size), ROWS_A_TASK)
        odds = np.hstack(parallel_map(changes, everyone, local=True), dtype=np.float64) + self.start
        for own, fitted, row in zip(rows, fits, odds, strict=True):
            row[own] = fitted.held_out
        return fits, odds

    def lesson(self, answer: Floats, rng: np.random.Generator) -> tuple[Learned, Floats, Floats]:
        """What a model file may keep, the log odds that it gives, and those by every term."""
        (fitted,), (odds,) = self.learn([answer])
        is_case = answer[~np.isnan(answer) & ~self.patients.labelled] == 1
        terms, kept = self.scales.size, odds.copy()
        if (few := terms_to_keep(is_case, terms, self.patients.fewest)) < terms:
            (fitted,), (kept,) = self.learn([answer], few)
        return self.known._replace(slopes=self.known.slopes + fitted.draws(terms, rng)), kept, odds

    def _fit(self, rows: Ints, answer: Floats, terms: int | None) -> Fitted:
        # From a level far off, the fit may settle on a bend that mimics the decisive line.
        share, start = (answer.sum() + 0.5) / (rows.size + 1), self.start[rows]
        level = shift_to_share(start, share) if rows.size else 0.0
        freedom = np.where(self.known.predictors.is_bend, _BENDS_FREEDOM, FREEDOM)[:terms]
        table = self._terms(rows)[:, :terms]
        fitted = regression(table, answer, self.scales[:terms], 1.0, start + level, freedom)
        fitted.slopes[0] += level
        return fitted

    def _terms(self, rows: Ints) -> Array:
        return self.known.predictors.terms(self.patients.values[rows], self.ranking[rows])


def beats_chance(odds: Floats, answer: Floats) -> bool:
    """Whether the `odds`, each made without its own answer, clearly rank the yeses first."""
    is_read = ~np.isnan(answer)
    yeses, noes = (answer == 1).sum(), (answer == 0).sum()
    if not (yeses and noes):
        return False
    auc = weighted_auc(odds[is_read], answer[is_read] == 1, np.ones(yeses + noes))
    return bool(auc > 0.5 + _BEYOND_CHANCE * np.sqrt((yeses + noes + 1) / (12 * yeses * noes)))


def odds_of_codes(odds: Floats, answer: Floats) -> Floats:
    """That each code is true, given the `odds` that the patient would have without it.

    Treatment mends the labs of true cases, so the coded take only a level and one slope from those.
    """
    is_read = ~np.isnan(answer)
    if is_read.sum() < _FEWEST_CODED or not np.ptp(answer[is_read]):
        return np.zeros(odds.size)
    terms = np.column_stack([np.ones(odds.size), odds - np.median(odds)])
    start = _CODED_SLOPE * terms[:, 1]
    fitted = regression(terms[is_read], answer[is_read], _CODED_SCALES, offset=start[is_read])
    predicted = start + terms @ fitted.slopes
    predicted[is_read] = fitted.held_out
    return np.asarray(predicted)
