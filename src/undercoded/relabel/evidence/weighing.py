"""Take the level from the best evidence that was given, and let the probabilities learn from it."""

from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Bools, Floats
from undercoded.compute.progress import announce
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.given import Evidence
from undercoded.relabel.evidence.level import Level, measured_level
from undercoded.relabel.evidence.residuals import Sample
from undercoded.relabel.evidence.review import Recalibration, Reviewed, correct_by_review
from undercoded.relabel.evidence.survey import weights_in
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
    review : Reviewed or None
    tests : tuple of ByTests
        By the test, and by the rule.
    are_results_doubted : bool
        Whether a chart contradicts a result.
    """

    model: Model
    probability: Floats
    answered: Bools
    levels: tuple[Level, ...]
    review: Reviewed | None
    tests: tuple[ByTests, ...]
    are_results_doubted: bool

    @property
    def tested(self) -> ByTests | None:
        """The one of the `tests` that the probabilities learn from."""
        return self.tests[0] if self.tests else None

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
    """`model` and `probability` are what the codes alone give.

    Charts come first, since they rest on the sampling alone; then a test, a rule, a known
    sensitivity and a known prevalence. A range that lies wholly under the floor sets no level.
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
        model = model._replace(level=measured[0], learned=tested.learned, rule=tested.results.rule)
        probability, answer = tested.predicted, tested.results.answer
    review, is_doubted = None, np.zeros_like(coded)
    if evidence.review:
        answers = None
        if tested:
            answers, is_doubted = _for_review(tested, np.asarray(evidence.review[0], float), coded)
            probability = np.where(is_doubted, answer.clip(1 - BELIEVED, BELIEVED), probability)
        review = correct_by_review(probability, coded, *evidence.review, rng, survey, answers)
        measured.insert(0, measured_level("review", review, by_codes))
        model = model._replace(level=measured[0]._replace(recalibration=review.recalibration))
        is_refuted = coded & (answer == 0) & (review.positive_predictive_value is None)
        probability, answer = review.probability, np.where(is_refuted, 0, review.sample.answer)
    if not measured and (above := [it for it in known if it.prevalence.high >= floor]):
        share, weight = above[0].hidden_share.mean, weights_in(survey, coded.size)[~coded]
        line = Recalibration(0, shift_to_share(log_odds(probability[~coded]), share, weight), 1, 1)
        model = model._replace(level=above[0]._replace(recalibration=line))
        probability = np.where(coded, 1, line.apply(probability))

    answered = ~np.isnan(answer)
    levels = *measured, *known, by_codes
    probability = np.where(answered, answer, probability)
    return Weighed(
        model, probability, answered, levels, review, tuple(tests), bool(is_doubted.any())
    )


def _for_review(tested: ByTests, charts: Floats, coded: Bools) -> tuple[Sample, Bools]:
    """The results that count as answers, and whose are doubted: a side's, if a chart differs.

    Codes that were only taken as true are no answers either, since charts can judge those.
    """
    answer = tested.sample.answer
    if not tested.accuracy.positive_predictive_value:
        answer = np.where(coded, np.nan, answer)
    is_doubted = np.isin(coded, coded[charts == 1 - answer]) & ~np.isnan(answer)
    return tested.sample._replace(answer=np.where(is_doubted, np.nan, answer)), is_doubted
