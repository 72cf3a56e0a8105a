"""Take the level from the best evidence that was given, and let the probabilities learn from it."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Bools, Floats
from undercoded.compute.progress import announce
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.given import Evidence
from undercoded.relabel.evidence.lessons import Pupil, beats_chance, odds_of_codes
from undercoded.relabel.evidence.level import Level, measured_level
from undercoded.relabel.evidence.residuals import Sample
from undercoded.relabel.evidence.review import Recalibration, Reviewed, correct_by_review
from undercoded.relabel.evidence.survey import Survey, weights_in
from undercoded.relabel.evidence.tally import Accuracy
from undercoded.relabel.evidence.tested import BELIEVED, ByTests, correct_by_tests
from undercoded.relabel.model import Model
from undercoded.relabel.odds import log_odds, shift_to_share
from undercoded.relabel.patients import Patients


class Weighed(NamedTuple):
    """What all the evidence comes to.

    Attributes
    ----------
    model : Model
        With the level that is shown, and what the probabilities have learned.
    probability : ndarray of shape (n,)
    answered : ndarray of shape (n,)
        Who is known to be a case or not, as their `probability` of 1 or 0 says.
    levels : tuple of Level
        What each source gives, the most trusted first. The last is the codes' own.
    is_tested : ndarray of shape (n,)
        Whose result counts as an answer, so that their chart need not be read.
    tests : tuple of ByTests
        By the test, and by the rule.
    review : Reviewed or None
    are_results_doubted : bool
        Whether a chart contradicts a result.
    """

    model: Model
    probability: Floats
    answered: Bools
    levels: tuple[Level, ...]
    is_tested: Bools
    tests: tuple[ByTests, ...]
    review: Reviewed | None = None
    are_results_doubted: bool = False

    @property
    def tested(self) -> ByTests | None:
        """The one of the `tests` that the probabilities learn from."""
        return self.tests[0] if self.tests else None

    @property
    def predicted(self) -> Floats:
        """The probabilities, had nobody an answer of their own."""
        if self.review:
            return np.asarray(expit(self.review.predicted))
        return self.tested.predicted if self.tested else self.probability

    @property
    def accuracy(self) -> Reviewed | Accuracy | None:
        return self.review or (self.tested.accuracy if self.tested else None)

    @property
    def sample(self) -> Sample | None:
        """The answers that the level rests on, if it rests on any."""
        measured = self.review or self.tested
        return measured.sample if measured else None


def weigh(
    evidence: Evidence,
    patients: Patients,
    model: Model,
    probability: Floats,
    coded_share: Estimate,
    rng: np.random.Generator,
) -> Weighed:
    """Weigh all but charts. `model` and `probability` are what the codes alone give.

    A test comes first; then a rule, a known sensitivity and a known prevalence. A range that lies
    wholly under the floor sets no level.
    """
    by_codes, coded, survey = model.level, patients.labelled, evidence.survey
    floor, order = by_codes.prevalence.low, by_codes.hidden_share_draws
    known = [each.level(coded_share, floor, order) for each in evidence.known]
    tests = []
    for results in evidence.results:
        announce("Learning from the tests")
        given = evidence.care, evidence.untested_odds, survey
        tests.append(correct_by_tests(results, patients, model.ranking, *given, rng))
    measured = [measured_level(each.source, each.accuracy, by_codes) for each in tests]

    answer = np.full(coded.size, np.nan)
    if tested := tests[0] if tests else None:
        model = model._replace(
            level=measured[0], learned=tested.learned, rule=tested.results.rule, is_taught=True
        )
        probability, answer = tested.predicted, tested.results.answer
    elif above := [it for it in known if it.prevalence.high >= floor]:
        share, weight = above[0].hidden_share.mean, weights_in(survey, coded.size)[~coded]
        line = Recalibration(0, shift_to_share(log_odds(probability[~coded]), share, weight), 1, 1)
        model = model._replace(level=above[0]._replace(recalibration=line))
        probability = np.where(coded, 1, line.apply(probability))

    answered = ~np.isnan(answer)
    levels = *measured, *known, by_codes
    probability = np.where(answered, answer, probability)
    # Codes that were only taken as true are no results, since charts can judge those.
    is_tested = answered & (~coded | bool(tested and tested.accuracy.positive_predictive_value))
    return Weighed(model, probability, answered, levels, is_tested, tuple(tests))


def weigh_charts(
    before: Weighed,
    pupil: Pupil,
    charts: Floats,
    chance: Floats,
    survey: Survey | None,
    rng: np.random.Generator,
) -> Weighed:
    """Put `charts` ahead of all other evidence, since they rest on the sampling alone."""
    coded, tested = pupil.patients.labelled, before.tested
    results, is_doubted, found = None, np.zeros_like(coded), np.full(coded.size, np.nan)
    if tested:
        counted, found = (
            np.where(before.is_tested, tested.sample.answer, np.nan),
            tested.results.answer,
        )
        # A chart that contradicts a result puts all of that side's results in doubt.
        is_doubted = np.isin(coded, coded[charts == 1 - counted]) & before.is_tested
        results = tested.sample._replace(answer=np.where(is_doubted, np.nan, counted))
        believed = log_odds(found.clip(1 - BELIEVED, BELIEVED))
        pupil = pupil._replace(start=np.where(is_doubted, believed, pupil.start))
    learned, kept, odds = pupil.lesson(charts, rng)
    odds[coded] = odds_of_codes(odds[coded], charts[coded])
    review = correct_by_review(odds, coded, charts, chance, rng, survey, results, kept)

    level = measured_level("review", review, before.levels[-1])
    model = before.model._replace(
        level=level._replace(recalibration=review.recalibration),
        learned=learned,
        is_taught=bool(tested) or beats_chance(kept[~coded], charts[~coded]),
    )
    is_refuted = coded & (found == 0) & (review.positive_predictive_value is None)
    answer = np.where(is_refuted, 0, review.sample.answer)
    answered = ~np.isnan(answer)
    probability, levels = np.where(answered, answer, review.probability), (level, *before.levels)
    is_tested = before.is_tested & ~is_doubted
    return Weighed(
        model,
        probability,
        answered,
        levels,
        is_tested,
        before.tests,
        review,
        bool(is_doubted.any()),
    )
