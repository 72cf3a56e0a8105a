"""A relabelling in plain words, for the terminal, the summary and the page alike."""

import math
from collections.abc import Iterator, Sequence

from undercoded.relabel.evidence.level import NAMES
from undercoded.relabel.findings.answer import Answer
from undercoded.relabel.findings.evidence import BySource, ResultFindings
from undercoded.relabel.findings.review import ReviewFindings
from undercoded.relabel.findings.screening import Yield
from undercoded.relabel.verdict import POOR_AUC
from undercoded.report.wording import count, estimate, is_exact, listed, percent, share, stated

_TOP = 100
_CHARTS = 200  # Enough for a first review.
NO_LIMIT = "Codes alone set no upper limit: the true figure may be several times the floor."
IF_RANDOM = "This assumes that cases are coded at random, and that every code is true."
_GRADES = {0.9: "very good", 0.75: "good", POOR_AUC: "fair", 0: "poor"}


def headline(
    answer: Answer,
    review: ReviewFindings | None = None,
    tests: ResultFindings | None = None,
    sources: Sequence[BySource] = (),
) -> list[str]:
    """The prevalence, never without what it rests on."""
    is_rounded, coded = answer.is_rounded, answer.coded_prevalence
    sentences = [IF_RANDOM] if answer.rests_on == "random_coding" else []
    if coded is not None:
        whom = "the survey's population" if answer.is_weighted else "patients"
        sentences.append(f"{percent(coded)} of {whom} carry the code.")
    if not answer.is_known:
        sentences.append(
            "These data cannot tell how many cases are hidden, so nobody is relabelled."
        )
    elif answer.is_floor:
        floor, fewest = share(answer.prevalence.low, is_rounded), fewest_cases(answer)
        patients = f" ({count(fewest)} patients)" if fewest else ""
        sentences += [
            f"At least {floor} have the disease{patients}, if the codes are true.",
            f"Of those without a code, {stated(answer.hidden_share, True, is_rounded)} have it.",
            NO_LIMIT,
            ranking(answer),
        ]
    else:
        source = basis(answer) if answer.has_evidence else "If cases are coded at random"
        sentences.append(
            f"{source}, the prevalence is {estimate(answer.prevalence, is_rounded)}, and "
            f"{estimate(answer.hidden_share, is_rounded)} of those without a code have the disease."
        )
    sentences += confirmed(tests) if tests else []
    sentences += _accuracy(answer, found) if (found := review or tests) else []
    return [*sentences, *_beside(answer, sources)]


def basis(answer: Answer) -> str:
    """What the prevalence rests on, in a few words."""
    if answer.has_evidence:
        return f"By {NAMES[answer.rests_on]}"
    return "If the codes are true" if answer.is_floor else "If coded at random"


def confirmed(tests: ResultFindings) -> list[str]:
    """The count that needs no assumption, or what may be shown of it."""
    is_rule = tests.source == "rule"
    kind, who = ("decided", "meet the rule") if is_rule else ("tested", "are confirmed cases")
    if tests.confirmed is None:
        uncoded = tests.confirmed_uncoded
        return [] if uncoded is None else [f"{count(uncoded)} patients without a code {who}."]
    among = "patients" if tests.tested is None else f"of {count(tests.tested)} {kind} patients"
    uncoded_part = f", {count(tests.confirmed_uncoded)} of them without a code"
    return [
        f"{count(tests.confirmed)} {among} {who}{uncoded_part * bool(tests.confirmed_uncoded)}."
    ]


def fewest_cases(answer: Answer) -> int:
    """The floor in patients, or 0 where it is no count of them."""
    patients = answer.counts.patients if answer.counts and not answer.is_weighted else 0
    return math.floor(answer.prevalence.low * patients + 1e-6)


def charts_to_read(answer: Answer) -> int:
    return min(_CHARTS, answer.counts.patients) if answer.counts else _CHARTS


def grade(answer: Answer) -> str:
    """How good the ranking is, in a word."""
    if answer.follows_diagnosis:
        return "in doubt"
    return next(word for least, word in _GRADES.items() if answer.held_out_auc >= least)


def ranking(answer: Answer) -> str:
    if columns := answer.follows_diagnosis:
        return f"The ranking is {grade(answer)}, since {listed(columns)} may give the code away."
    return (
        f"The ranking is {grade(answer)}: among patients whom the fit had not seen, a coded one "
        f"outranks an uncoded one {answer.held_out_auc:.0%} of the time "
        f"(AUC {answer.held_out_auc:.2f})."
    )


def refutes_floor(answer: Answer, sources: Sequence[BySource]) -> bool:
    is_lower = bool(sources) and answer.prevalence.high < sources[-1].prevalence.low
    return answer.is_identified and is_lower


def refutation(answer: Answer) -> str:
    gives = {"review": "The charts give", "truth": "The tests give"}.get(answer.rests_on)
    if gives is None:
        return (
            "The rule gives fewer cases than the codes did, so it may miss a part of the disease."
        )
    return f"{gives} fewer cases than the codes did, as they do where many codes are false."


def progress(answer: Answer, review: ReviewFindings) -> list[str]:
    """The width that the charts have reached, and what narrower ones would take."""
    if is_exact(answer.prevalence):
        return []
    width = 100 * (answer.prevalence.high - answer.prevalence.low)
    sentences = [f"The interval for the prevalence is {width:.2g} percentage points wide."]
    if more := review.more_charts:
        widths = listed((f"{100 * it.width:g}" for it in more), "or")
        charts = listed((count(it.charts) for it in more), "or")
        sentences.append(f"To reach {widths} would take about {charts} more charts.")
    return sentences


def top_hundred(answer: Answer, screening: Sequence[Yield]) -> list[str]:
    """What examining the head of the worklist would find, if that can be said."""
    found = next((it.cases_found for it in screening if it.screened == _TOP), None)
    if found is None or (answer.is_floor and found.low < 1):
        return []
    cases = f"about {count(found.mean)} cases ({count(found.low)} to {count(found.high)})"
    if answer.is_floor:
        cases = f"at least {count(found.low)} {'case' if round(found.low) == 1 else 'cases'}"
    return [f"Examining the first {_TOP} would find {cases}."]


def next_step(answer: Answer) -> tuple[str, str]:
    """The one thing to do next, and the rest of its sentence."""
    if answer.rests_on == "review":
        return (
            "Report the reviewed estimate",
            "with its interval, or narrow that with another wave of charts.",
        )
    if answer.is_measured:
        return "Report the estimate", "with the count of confirmed cases beside it."
    if columns := answer.follows_diagnosis:
        they = "it follows" if len(columns) == 1 else "they follow"
        return f"Run again without {listed(columns)},", f"if {they} from the diagnosis."
    is_assumed = answer.is_known and not answer.is_floor
    why = "to check the assumption." if is_assumed else "to measure the prevalence."
    return f"Review about {charts_to_read(answer)} charts", why


def _accuracy(answer: Answer, found: ReviewFindings | ResultFindings) -> list[str]:
    sentences = [f"The code finds {estimate(found.sensitivity, answer.is_rounded)} of cases."]
    true_codes = found.positive_predictive_value
    if true_codes and not math.isnan(true_codes.mean):
        sentences.append(f"Of the codes, {estimate(true_codes)} are true.")
    elif not true_codes and answer.rests_on == "review":
        sentences.append("No coded patient's chart was answered, so every code is taken as true.")
    return sentences


def _beside(answer: Answer, sources: Sequence[BySource]) -> Iterator[str]:
    """What the sources give that the result does not rest on."""
    for it in sources[:-1]:
        if it.rests_on != answer.rests_on:
            conflict = ", which is in conflict with the result" * it.is_in_conflict
            figure = estimate(it.prevalence, answer.is_rounded)
            yield f"By {NAMES[it.rests_on]}, the prevalence would be {figure}{conflict}."
    if sources and answer.has_evidence and answer.is_identified:
        before = stated(sources[-1].prevalence, not answer.is_coded_at_random)
        yield f"By the codes alone, the prevalence would read {before}."
    if refutes_floor(answer, sources):
        yield refutation(answer)
