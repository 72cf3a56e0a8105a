"""The level from a deciding test that only some patients had.

The tested are no random sample. So the result and the chance of a test are each modelled, for the
coded and the uncoded apart, and `residuals` combines them so that either model may be wrong.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Array, Bools, Floats, Ints
from undercoded.compute.parallel import parallel_map
from undercoded.relabel.evidence.learned import (
    Basis,
    Fitted,
    Learned,
    Predictors,
    regression,
    terms_to_keep,
)
from undercoded.relabel.evidence.propensity import learn_propensity
from undercoded.relabel.evidence.residuals import Sample, shifts_to_counts, tally_sample
from undercoded.relabel.evidence.results import Results
from undercoded.relabel.evidence.survey import Survey, weights_in
from undercoded.relabel.evidence.tally import Accuracy
from undercoded.relabel.patients import Patients
from undercoded.relabel.scoring import ROWS_A_TASK
from undercoded.relabel.selection import weighted_auc
from undercoded.table.blocks import blocks
from undercoded.table.features import Column, Features

_MOST_FITTED = 20_000  # Tested patients of a side, and untested ones. Residuals come from all.
UNSEEN_ODDS = 10  # The factor by which the odds of the almost never tested may be out, either way.
_FEWEST_UNSEEN = 0.01  # Of all patients.
BELIEVED = 0.97  # How far a result is trusted, where it only predicts a chart.


class Unseen(NamedTuple):
    """The `share` of patients who are almost never tested, and the `trait` that marks them most."""

    share: float
    trait: str


class ByTests(NamedTuple):
    """What the tests say of the whole cohort.

    Attributes
    ----------
    results : Results
    accuracy : Accuracy
    predicted : ndarray of shape (n,)
        That each patient is a case, had they not been tested. Outside the pool, near their answer.
    sample : Sample
    learned : Learned
    auc : float
        How well it ranks the tested among the uncoded, each as if left out of the fit.
    untested_odds : (float, float)
    unseen : Unseen or None
    """

    results: Results
    accuracy: Accuracy
    predicted: Floats
    sample: Sample
    learned: Learned
    auc: float
    untested_odds: tuple[float, float]
    unseen: Unseen | None

    @property
    def source(self) -> Literal["truth", "rule"]:
        return "rule" if self.results.rule else "truth"


class _Terms(NamedTuple):
    """Makes the terms of a model file's `predictors`, and after them those of `care`."""

    patients: Patients
    ranking: Array
    predictors: Predictors
    care: Patients
    of_care: Basis

    def of(self, rows: Ints) -> Array:
        own = self.predictors.terms(self.patients.values[rows], self.ranking[rows])
        return np.hstack([own, self.of_care.terms(self.care.values[rows])])

    def trait(self, rows: Ints, has_it: Bools) -> str:
        """What best tells those of `rows` who have it from the others."""
        traits = self.predictors.basis.traits(self.patients.columns)
        traits += self.of_care.traits(self.care.columns)
        terms = self.of(rows)[:, -len(traits) :]
        contrast = (has_it - has_it.mean()) @ terms / (terms.std(axis=0) + 1e-6)
        best = int((abs(contrast) * [bool(each) for each in traits]).argmax())
        return traits[best][int(contrast[best] > 0)]


class _Side(NamedTuple):
    """The coded or the uncoded. `own` is what is predicted without care, by the `fitted` model."""

    odds: Floats
    chance: Floats
    is_unseen: Bools
    own: Floats
    fitted: Fitted
    auc: float


def correct_by_tests(
    results: Results,
    patients: Patients,
    rank: Callable[[Floats], Array],
    care: Features | None,
    untested_odds: tuple[float, float],
    survey: Survey | None,
    rng: np.random.Generator,
) -> ByTests:
    """Estimate the prevalence from the `results`. `rank` gives the mixture's mean log odds.

    Care helps to count the cases, but is no evidence about any one patient, so the probabilities
    come from a model without it.
    """
    coded, answer, in_pool = patients.labelled, results.answer, results.in_pool
    some = _some(in_pool, rng)
    terms, drills = _terms(results, patients, rank, care, some)

    odds, own, chance = np.zeros(coded.size), np.zeros(coded.size), np.ones(coded.size)
    is_unseen, sides = np.zeros_like(coded), []
    for side in [~coded, coded][: 1 + in_pool[coded].any()]:
        sides.append(found := _model(terms, pool := side & in_pool, results, drills, rng))
        odds[pool], chance[pool], is_unseen[pool], own[pool] = found[:4]

    weight, unseen = weights_in(survey, coded.size), None
    if is_unseen.mean() >= _FEWEST_UNSEEN and is_unseen[some].sum() >= patients.fewest:
        unseen = Unseen(
            float(weight @ is_unseen / weight.sum()), terms.trait(some, is_unseen[some])
        )
    sample = Sample(answer, chance, odds, _hunches(untested_odds, is_unseen & bool(unseen)))
    tally = tally_sample(sample, coded.astype(np.intp), survey, rng)

    shifts = shifts_to_counts(sample, own, coded, weight, tally)
    predicted = expit(own + np.take(shifts, coded))
    predicted[~in_pool] = answer[~in_pool].clip(1 - BELIEVED, BELIEVED)
    slopes = sides[0].fitted.draws(terms.predictors.scales.size, rng)
    slopes[:, 0] += shifts[0]
    accuracy, learned = Accuracy.of(tally, len(sides) > 1), Learned(terms.predictors, slopes)
    return ByTests(
        results, accuracy, predicted, sample, learned, sides[0].auc, untested_odds, unseen
    )


def _terms(
    results: Results,
    patients: Patients,
    rank: Callable[[Floats], Array],
    care: Features | None,
    some: Ints,
) -> tuple[_Terms, Array]:
    """The terms, as `some` of the patients set them, and those of the drills without care."""
    donors, drills = results.donors, results.drills
    drilled = patients.take(drills.rows)._replace(values=results.masked(patients.values, drills))
    if donors.rows.size:
        patients = patients._replace(values=patients.values.copy("K"))
        patients.values[donors.rows] = results.masked(patients.values, donors)
    ranking, rows = rank(patients.values), np.r_[some, drills.rows]
    values = np.r_[patients.values[some], drilled.values]
    # A model file must not keep what only a few have.
    counts = np.isfinite(values[:, results.columns]).sum(axis=0)
    used = np.union1d(patients.used, results.columns[counts >= 2 * patients.fewest])
    predictors = Predictors.of(
        patients.take(rows)._replace(values=values, used=used), ranking[rows]
    )
    of_care = _with_care(patients, care)
    terms = _Terms(patients, ranking, predictors, of_care, Basis.of(of_care.take(rows)))
    return terms, predictors.terms(drilled.values, ranking[drills.rows])


def _with_care(patients: Patients, care: Features | None) -> Patients:
    """The same patients, with their care for features. A survey's weight may bear on tests too."""
    columns, values = care or Features((), np.empty((patients.labelled.size, 0)))
    if patients.weight is not None and np.ptp(patients.weight):
        columns, values = (*columns, Column("survey weight")), np.c_[values, patients.weight]
    categories = np.flatnonzero([column.is_category for column in columns])
    used = np.arange(len(columns))
    # As groups, every site has a term of its own, and so has a gap.
    return patients._replace(columns=columns, values=values, used=used, groups=categories)


def _model(
    terms: _Terms, side: Bools, results: Results, drills: Array, rng: np.random.Generator
) -> _Side:
    answer, power = results.answer, np.ones(side.size)
    power[results.donors.rows] = results.donors.power
    is_tested, width = ~np.isnan(answer), terms.predictors.scales.size
    tested, others = _some(side & is_tested, rng), _some(side & ~is_tested, rng)
    fitted, scales = np.r_[tested, others], np.r_[terms.predictors.scales, terms.of_care.scales]
    table, is_case = terms.of(fitted), answer[np.r_[tested, results.drills.rows]] == 1
    lessons = np.r_[table[: tested.size, :width], drills]
    powers = np.r_[power[tested], results.drills.power]
    kept = terms_to_keep(
        answer[np.union1d(tested, results.drills.rows)] == 1, width, terms.patients.fewest
    )
    own = result = regression(lessons[:, :kept], is_case, scales[:kept], powers)
    auc = weighted_auc(own.held_out, is_case, powers) if np.ptp(1 * is_case) else np.nan
    propensity = None
    if others.size:
        sizes = np.bincount(is_tested[side])
        propensity = learn_propensity(table, is_tested[fitted], sizes, scales, power[fitted])
        if scales.size > kept or len(drills):
            result = regression(table[: tested.size], answer[tested], scales, power[tested])

    def predict(rows: Ints) -> Floats:
        table = terms.of(rows)
        odds = (table[:, : each.slopes.size] @ each.slopes for each in (own, result))
        return np.array([*odds, propensity.chances(table) if propensity else np.ones(rows.size)])

    rows, least = np.flatnonzero(side), propensity.least if propensity else 0.0
    own_odds, odds, chance = np.hstack(parallel_map(predict, blocks(rows, ROWS_A_TASK), local=True))
    # With their own results in their predictions, the residuals would be too small.
    odds[rows.searchsorted(tested)] = result.held_out[: tested.size]
    stands_for = power[rows] * (1 / np.maximum(chance, least) - 1)
    return _Side(odds, 1 / (1 + stands_for), chance < least, own_odds, own, auc)


def _some(among: Bools, rng: np.random.Generator) -> Ints:
    rows = np.flatnonzero(among)
    return rows if rows.size <= _MOST_FITTED else np.sort(rng.choice(rows, _MOST_FITTED, False))


def _hunches(untested_odds: tuple[float, float], is_unseen: Bools) -> Floats:
    """(n, 3): what the untested have beyond their look-alikes' log odds, at the least and most."""
    low, high = np.log(untested_odds)
    middle = 0.0 if low < 0 < high else (low + high) / 2
    return np.asarray([middle, low, high] + np.outer(is_unseen, [0, -1, 1]) * np.log(UNSEEN_ODDS))
