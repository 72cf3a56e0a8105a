"""What each source of evidence gave, what the tests found, and a survey's design."""

from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Ints
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.level import Source
from undercoded.relabel.evidence.survey import totals_in
from undercoded.relabel.evidence.tally import coded_share, hidden_share, prevalence
from undercoded.relabel.fit import Fit
from undercoded.relabel.patients import effective

# For each count of `ResultFindings`, its part of the no, yes and untested: uncoded, then coded.
COUNTED = {
    "confirmed_uncoded": (0, 1, 0, 0, 0, 0),
    "confirmed": (0, 1, 0, 0, 1, 0),
    "tested": (1, 1, 0, 1, 1, 0),
    "coded_but_negative": (0, 0, 0, 1, 0, 0),
}


class BySource(NamedTuple):
    """What one source gives alone. It `is_in_conflict` if it and the result do not meet."""

    rests_on: Source
    hidden_share: Estimate
    prevalence: Estimate
    is_in_conflict: bool


class ResultFindings(NamedTuple):
    """What a test or a rule found. The counts need no assumption; None is one that is withheld.

    Attributes
    ----------
    source : {"truth", "rule"}
    tested, confirmed, confirmed_uncoded, coded_but_negative : int or None
    untested_odds : (float, float)
    sensitivity : Estimate
    positive_predictive_value : Estimate or None
        None if every code is taken as true, as it is under a rule.
    auc : float
        How well the probabilities rank the tested among the uncoded, each left out of the fit.
    almost_never_tested : float
        The share of patients for whom the interval was widened.
    """

    source: Source
    tested: int | None
    confirmed: int | None
    confirmed_uncoded: int | None
    coded_but_negative: int | None
    untested_odds: tuple[float, float]
    sensitivity: Estimate
    positive_predictive_value: Estimate | None
    auc: float
    almost_never_tested: float


class SurveyFindings(NamedTuple):
    """A survey's. `effective_patients` is Kish's. Only what was measured has a standard error."""

    strata: int
    psus: int | None
    effective_patients: int
    standard_errors: dict[str, float]


def by_source(fit: Fit) -> tuple[BySource, ...]:
    """The most trusted first, and the codes last."""
    return tuple(
        BySource(it.rests_on, it.hidden_share, it.prevalence, it.contradicts(fit.level))
        for it in fit.weighed.levels
    )


def result_cells(fit: Fit) -> Ints:
    """The six counts of patients that `COUNTED` adds up."""
    result = np.nan_to_num(fit.weighed.tests[0].results.found, nan=2).astype(np.intp)
    return np.bincount(result + 3 * fit.patients.labelled, minlength=6)


def findings_of_tests(fit: Fit) -> ResultFindings | None:
    """Those of the test, or else of the rule."""
    if not (tested := fit.weighed.tested):
        return None
    cells = result_cells(fit)
    return ResultFindings(
        source=tested.source,
        **{name: int(cells @ among) for name, among in COUNTED.items()},
        untested_odds=tested.untested_odds,
        sensitivity=tested.accuracy.sensitivity,
        positive_predictive_value=tested.accuracy.positive_predictive_value,
        auc=tested.auc,
        almost_never_tested=round(tested.unseen.share, 2) if tested.unseen else 0.0,
    )


def survey_design(fit: Fit) -> SurveyFindings | None:
    if not (survey := fit.survey):
        return None
    side = fit.patients.labelled.astype(np.intp)
    tally = fit.tallies([side], np.random.default_rng(0))[0] if fit.weighed.sample else None
    error = tally.error if tally and tally.error else survey.error(side, fit.probability)
    sizes = totals_in(side, survey.weight)
    errors = {"coded_prevalence": error.of(coded_share, sizes, sizes).item()}
    if tally:
        errors["hidden_share"] = tally.standard_errors(hidden_share).item()
        errors["prevalence"] = tally.standard_errors(prevalence).item()
    worth = round(effective(survey.weight).sum())
    return SurveyFindings(int(survey.stratum.max()) + 1, survey.stratum.size, worth, errors)
