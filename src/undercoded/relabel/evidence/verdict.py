"""The verdict on the estimate that is shown, whichever evidence that rests on."""

from collections.abc import Iterator, Sequence

import numpy as np

from undercoded.compute.arrays import Bools
from undercoded.relabel.evidence.learned import RANKING_TERMS
from undercoded.relabel.evidence.level import MEASURED, NAMES, Level
from undercoded.relabel.evidence.results import Results
from undercoded.relabel.evidence.tested import UNSEEN_ODDS, ByTests
from undercoded.relabel.evidence.weighing import Weighed
from undercoded.relabel.verdict import WIDE, Doubt, Status, Verdict, anywhere
from undercoded.table.fewest import MIN_COUNT

_ASSUMES = {
    "review": "that the reviewers' answers are right, and that charts without an answer are like "
    "those with one",
    "truth": "that the test is right, and that the untested differ from the tested only as the "
    "record shows or as the interval allows",
    "rule": "that the rule defines the disease, that every code is true, and that those whom it "
    "leaves undecided differ from the rest only as the record shows or as the interval allows",
    "known_sensitivity": "that the given sensitivity holds in these records, and that every code "
    "is true",
    "known_prevalence": "that the given prevalence holds for these patients, and that every code "
    "is true",
}
_WHY_WIDE = {"review": "The charts are few", "truth": "The tests leave much open"}
_WHY_WIDE |= {"rule": "The rule leaves much open"}


def judge_evidence(weighed: Weighed, doubts: Sequence[Doubt], coded: Bools) -> Verdict:
    """The model's verdict on the codes alone stands, if nothing else set the level."""
    level, by_codes = weighed.model.level, weighed.model.description.verdict
    conflicts, source = [*_conflicts(level, weighed.levels)], level.rests_on
    if source not in _ASSUMES:
        if conflicts and by_codes.status == "ok":
            by_codes = by_codes._replace(status="weak")
        return by_codes._replace(reasons=(*conflicts, *by_codes.reasons))

    share, reasons = level.hidden_share, []
    if is_wide := share.high - share.low > WIDE:
        reasons.append(f"{_WHY_WIDE.get(source, 'The range is wide')}: the {anywhere(share)}")
    if source == "review":
        reasons.append(
            "The estimate rests on the charts, so it holds even where the model is wrong."
        )
        if weighed.are_results_doubted:
            reasons.append("Some charts contradict a result, so results only predict them.")
        elif weighed.tested:
            reasons.append("Results count as answers, and the charts stand for those without one.")
    elif weighed.tested:
        reasons += _of_tests(weighed.tested)
    else:
        reasons.append(f"The estimate rests on {NAMES[source]}, which these data cannot check.")
        if level.prevalence.low == weighed.levels[-1].prevalence.low:
            reasons.append("A part of the range lies under the floor, and is left out.")
        if level.prevalence.high == 1 and source == "known_sensitivity":
            reasons.append(
                "A part of the range would make more cases than patients, and is left out."
            )
    if weighed.model.learned and not weighed.model.learned.slopes[0, RANKING_TERMS:].any():
        reasons.append(
            f"The ranking is still that of the codes. It learns from the features once {MIN_COUNT} "
            "uncoded patients have each answer."
        )
    is_shaken = bool(conflicts) and source not in MEASURED
    reasons = [*conflicts, *reasons] if is_shaken else [*reasons, *conflicts]
    if weighed.tested and _is_upside_down(weighed.tested.results, coded):
        is_shaken, name = True, NAMES[weighed.tested.source]
        reasons.insert(
            0,
            f"By {name}, the coded have the disease less often than the uncoded. "
            "Check that a yes means disease.",
        )
    if not weighed.tested:  # Tests teach a ranking of their own.
        reasons += [doubt.reason for doubt in doubts if doubt.is_of_ranking]
        if any(doubt.is_fatal for doubt in doubts):
            who = "only the charts change a label" if source == "review" else "no label changes"
            reasons.append(
                "The codes cannot say who is a case, so the ranking rests on the charts."
                if weighed.model.is_taught
                else f"The model cannot say who is a case, so {who}."
            )
    status: Status = "weak" if is_wide or is_shaken else "ok"
    return Verdict(status, tuple(reasons), f"The estimate assumes {_ASSUMES[source]}.")


def _conflicts(shown: Level, levels: Sequence[Level]) -> Iterator[str]:
    *sources, by_codes = levels
    for level in sources:
        name = NAMES[level.rests_on].capitalize()
        if level.rests_on not in MEASURED and level.prevalence.high < by_codes.prevalence.low:
            yield (
                f"{name} is in conflict with the codes: its whole range gives fewer cases than "
                "their floor, so it is not used. Either it does not hold for these records, or "
                "many codes are false."
            )
        elif level.contradicts(shown):
            yield (
                f"The estimate by {NAMES[level.rests_on]} is in conflict with that by "
                f"{NAMES[shown.rests_on]}: their intervals do not meet."
            )


def _of_tests(tested: ByTests) -> Iterator[str]:
    results, (low, high) = tested.results, tested.untested_odds
    if not np.isnan(results.answer).any():
        everyone = "Every patient" if np.isfinite(results.found).all() else "Every uncoded patient"
        yield f"{everyone} has a result, so the estimate needs no model."
    else:
        if unseen := tested.unseen:
            yield (
                f"Some patients are almost never tested: {unseen.share:.0%} of all, chiefly those "
                f"with {unseen.trait}. Others' results cannot speak for them, so the interval "
                f"allows them odds of disease {UNSEEN_ODDS} times lower or higher."
            )
        if low == high == 1:
            yield "The untested are taken to be like tested look-alikes, as in a random sub-study."
        else:
            odds = f"from {low:g} to {high:g}" if low < high else f"{low:g}"
            yield (
                "Doctors test on signs that are not in the record, so the interval allows the "
                f"untested {odds} times the odds of disease of a tested look-alike."
            )
    if not results.rule and tested.accuracy.positive_predictive_value is None:
        yield "Too few of the coded were tested to judge the code, so it is taken as true."
    elif (true_codes := tested.accuracy.positive_predictive_value) and true_codes.high < 0.5:
        yield "The test contradicts most codes. If no also means untested, leave those blank."


def _is_upside_down(results: Results, coded: Bools) -> bool:
    """Whether the coded clearly have fewer yeses than the uncoded."""
    ones, others = (results.found[side & ~np.isnan(results.found)] for side in (coded, ~coded))
    if not ones.size:
        return False
    error = np.sqrt(others.var() * (1 / ones.size + 1 / others.size))
    return bool(ones.mean() < others.mean() - 3 * error)
