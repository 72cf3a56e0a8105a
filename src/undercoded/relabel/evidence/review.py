"""Correct a fit with the answers of a chart review.

The estimates rest on how the charts were drawn, not on the model: the model's probabilities only
remove noise. So they hold where the model is wrong, and are tight where it ranks patients well.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from undercoded.compute.arrays import Bools, Floats
from undercoded.errors import UndercodedError
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.blanks import answer_left_blank, tally_by_inclusion
from undercoded.relabel.evidence.residuals import Sample, shifts_to_counts, tally_sample
from undercoded.relabel.evidence.survey import Survey, weights_in
from undercoded.relabel.evidence.tally import Accuracy, Tally
from undercoded.relabel.odds import log_odds

FEWEST_ANSWERS = 10  # Among unlabelled patients.


class Recalibration(NamedTuple):
    """A line on the scale of log odds that passes through (`knot`, `level`) and may bend there."""

    knot: float
    level: float
    slope_below: float
    slope_above: float

    def apply(self, probability: ArrayLike) -> Floats:
        """Correct the model's probabilities for patients who carry no code."""
        return np.asarray(expit(self.of_log_odds(log_odds(probability))))

    def of_log_odds(self, odds: Floats) -> Floats:
        """The same correction, from log odds to log odds."""
        beyond = odds - self.knot
        bend = (self.slope_above - self.slope_below) * np.maximum(beyond, 0)
        return np.asarray(self.level + self.slope_below * beyond + bend)


class Reviewed(NamedTuple):
    """What a chart review says of the whole cohort.

    Attributes
    ----------
    hidden_share, prevalence : Estimate
        With 95% confidence intervals. False codes do not count towards the prevalence.
    sensitivity : Estimate
        The share of cases who carry the code.
    positive_predictive_value : Estimate or None
        The share of coded patients who are cases. None if no coded patient's chart was answered,
        in which case every code is taken as true.
    probability : ndarray of shape (n,)
        The answer where there is one. Otherwise what the charts taught, which for a coded patient
        is the chance that the code is true.
    recalibration : Recalibration
        What brings the uncoded patients' predictions to their count of cases.
    answered : ndarray of shape (n,)
        Whose chart was answered with yes or no.
    inclusion, predicted : ndarray of shape (n,)
        Each patient's chance of review, and their recalibrated log odds whatever their answer.
    hidden_share_draws, true_code_draws : ndarray of shape (draws,)
        Draws that reproduce the intervals of the hidden share and of the predictive value.
    sample : Sample
        The answers as they were counted.
    tally : Tally
        The cases among the uncoded and among the coded.
    """

    hidden_share: Estimate
    prevalence: Estimate
    sensitivity: Estimate
    positive_predictive_value: Estimate | None
    probability: Floats
    recalibration: Recalibration
    answered: Bools
    inclusion: Floats
    predicted: Floats
    hidden_share_draws: Floats
    true_code_draws: Floats
    sample: Sample
    tally: Tally


def correct_by_review(
    odds: Floats,
    coded: Bools,
    answer: Floats,
    chance: Floats,
    rng: np.random.Generator,
    survey: Survey | None = None,
    tests: Sample | None = None,
    kept: Floats | None = None,
) -> Reviewed:
    """Estimate the prevalence from reviewed charts, helped by predictions.

    Parameters
    ----------
    odds : ndarray of shape (n,)
        The log odds that each patient is a case. Their level plays no part, and a patient's own
        answer must have played none in them.
    coded : ndarray of shape (n,)
    answer, chance : ndarray of shape (n,)
        1, 0 or NaN, and wherever there is an answer, the chance of that.
    rng : Generator
    survey : Survey, optional
    tests : Sample, optional
        Their results count as answers, and the charts stand for the untested. So do the tested
        among the coded, if few of those charts were read.
    kept : ndarray of shape (n,), optional
        The log odds to base the uncoded patients' probabilities on, in place of `odds`.

    Examples
    --------
    A model that finds only a third of the hidden cases:

    >>> rng = np.random.default_rng(0)
    >>> risk, chance = rng.beta(0.3, 0.7, 5000), np.full(5000, 0.1)
    >>> answers = np.where(rng.random(5000) < chance, rng.random(5000) < risk, np.nan)
    >>> review = correct_by_review(log_odds(risk / 3), np.zeros(5000, bool), answers, chance, rng)
    >>> review.hidden_share.low < 0.3 < review.hidden_share.high
    True
    """
    answered = ~np.isnan(answer)
    results = np.full(coded.size, np.nan) if tests is None else tests.answer
    is_known, answer = ~np.isnan(results), np.where(answered, answer, results)
    charts = answered & ~is_known
    read = np.where(is_known, 1.0, chance)
    # Charts that were drawn and not read leave more for each of the others to stand for.
    for side in (~coded & ~is_known, coded & ~is_known):
        if (side & charts).any():
            read[side] *= min((1 / chance[side & charts]).sum() / side.sum(), 1)
    sample = Sample(answer, read, odds)
    are_codes_checked = bool((answered | is_known)[coded].any())
    if tests is not None and is_known[coded].any() and charts[coded].sum() < FEWEST_ANSWERS:
        read[coded] = np.where(charts, 1, tests.chance)[coded]
        odds = np.where(coded, tests.odds, odds)
        sample = Sample(answer, read, odds, np.asarray(tests.hunches) * coded[:, None])
    elif not are_codes_checked:
        sample = sample._replace(answer=(answer := np.where(coded, 1.0, answer)))
    tally = tally_sample(sample, coded.astype(np.intp), survey, rng)

    odds = odds if kept is None else np.where(coded, odds, kept)
    shifts = shifts_to_counts(sample, odds, coded, weights_in(survey, coded.size), tally)
    predicted = odds + np.take(shifts, coded)
    return Reviewed(
        **Accuracy.of(tally, are_codes_checked)._asdict(),
        probability=np.where(np.isnan(answer), expit(predicted), answer),
        recalibration=Recalibration(0, shifts[0], 1, 1),
        answered=answered,
        inclusion=chance,
        predicted=predicted,
        sample=sample,
    )


def check_review(
    labelled: Bools, reviewed: ArrayLike, inclusion: ArrayLike | None, is_tested: Bools
) -> tuple[Floats, Floats]:
    """The answers and the chances of review as (n,) floats, if they can stand for the untested."""
    if inclusion is None:
        raise UndercodedError("Reviewed charts need `inclusion`, each one's chance of review.")
    answer = np.asarray(reviewed, dtype=np.float64)
    chance = np.asarray(inclusion, dtype=np.float64)
    if answer.shape != labelled.shape or chance.shape not in {(), labelled.shape}:
        raise UndercodedError(
            f"`reviewed` and `inclusion` need one value for each of the {labelled.size:,} patients."
        )
    chance, answered = np.broadcast_to(chance, labelled.shape), ~np.isnan(answer)
    for wrong, rule in [
        (~np.isin(answer, (0, 1)), "`reviewed` must be 1, 0 or NaN"),
        (~((chance > 0) & (chance <= 1)), "`inclusion` must be above 0 and at most 1"),
    ]:
        if (rows := np.flatnonzero(wrong & answered)).size:
            raise UndercodedError(f"{rule}, but is not for the chart at position {rows[0]}.")
    pool = ~labelled & (answered | ~is_tested)
    require_answers(answer, pool)
    others = chance[~answered & pool]
    left_out = (others == 0).any() and (others > 0).any()
    if not left_out and (meant := answer_left_blank(tally_by_inclusion(labelled, answer, chance))):
        raise UndercodedError(
            f"Many drawn charts have neither a yes nor a no, and seem to stand for {meant}, so "
            f"leaving them out would bias the prevalence; answer {meant} where that is meant or, "
            "in Python, lower `inclusion` to the chance of being read."
        )
    if left_out or (1 / chance[answered & pool]).sum() < pool.sum() / 4:
        raise UndercodedError(
            "By `inclusion`, the reviewed charts stand for only some of the unlabelled patients; "
            "draw charts so that everyone has a known chance of review."
        )
    return answer, chance


def require_answers(answer: Floats, pool: Bools) -> None:
    """Stop unless enough of the unlabelled patients in this `pool` have an answer."""
    if (count := (~np.isnan(answer[pool])).sum()) < min(FEWEST_ANSWERS, pool.sum()):
        raise UndercodedError(
            f"Only {count} charts of unlabelled patients have a yes or a no; "
            f"at least {FEWEST_ANSWERS} are needed."
        )
