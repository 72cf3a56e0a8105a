"""The first screen, which is the top level of the summary and so always there."""

from typing import TypeVar

from undercoded.relabel.counted import counts_a_few
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.findings.answer import Answer
from undercoded.relabel.findings.evidence import BySource, result_cells
from undercoded.relabel.fit import Fit
from undercoded.report import wording
from undercoded.report.disclosure.threshold import (
    Json,
    Threshold,
    only_widened,
    widened,
    with_digits,
)
from undercoded.report.headline import basis
from undercoded.report.plots.canvas import BLUE, INK, ORANGE, Plot
from undercoded.report.plots.marks import FLOOR_KEYS, Row, rows_panel, share_row
from undercoded.report.sections.section import answer_in

Shares = TypeVar("Shares", Answer, BySource)

_COARSE = 0.05


def shareable_answer(answer: Answer, fit: Fit, threshold: Threshold) -> Answer:
    """With few coded or uncoded patients there is no count, and the estimates are rounded."""
    labelled, counts = fit.patients.labelled, answer.counts
    if not counts or threshold.of_people.is_small(*map(threshold.people, (labelled, ~labelled))):
        shares = answer.hidden_share, answer.prevalence
        hidden, prevalence = (
            widened(it, min(threshold.step(labelled.size), _COARSE)) for it in shares
        )
        answer = answer._replace(coded_prevalence=None, counts=None, simulated_truth=None)
        return answer._replace(hidden_share=hidden, prevalence=prevalence)

    blank, new = (threshold.count(it or 0, counts.unlabelled) for it in counts[-2:])
    if fit.review:
        confirmed = int(fit.probability[fit.review.answered].sum())
        true_codes = confirmed - (counts.newly_relabelled or 0)
        if threshold.is_small(abs(true_codes), counts.labelled - true_codes):
            new = None  # The difference may be the true codes, and so give the false ones.
    if fit.weighed.tests and threshold.is_small((new or 0) - int(result_cells(fit)[1])):
        new = None  # Less the confirmed cases, it counts those whom the model relabelled.
    counts = counts._replace(blank_labels=blank, newly_relabelled=new)
    answer = answer._replace(counts=counts, rounded_to=rounding_of(fit, threshold))
    return shareable_shares(answer, fit, threshold)


def rounding_of(fit: Fit, threshold: Threshold) -> float | None:
    """The step to round the shares to, if they would count a few answers."""
    is_counted = counts_a_few(fit, threshold.rows, shown="counts")
    return threshold.step(fit.patients.n_unlabelled // 2) if is_counted else None


def shareable_shares(found: Shares, fit: Fit, threshold: Threshold) -> Shares:
    """A record whose hidden share and prevalence count no few answers."""
    shares = found.hidden_share, found.prevalence
    if step := rounding_of(fit, threshold):
        shares = widened(shares[0], step), widened(shares[1], step)
    elif fit.review:  # In full, they would give the exact fraction of codes that are true.
        shares = with_digits(shares, 3)
    return found._replace(hidden_share=shares[0], prevalence=shares[1])


def shareable_sensitivity(share: Estimate, fit: Fit, threshold: Threshold) -> Estimate:
    if rounding_of(fit, threshold):
        return only_widened(share, threshold.step(int(fit.probability.sum()) // 2))
    return with_digits(share, 3)


def prevalence(summary: Json) -> Plot:
    """The coded share, and beside it the floor or the estimate."""
    answer = answer_in(summary)
    coded, share = answer.coded_prevalence, answer.prevalence
    if coded is None or not answer.is_known:
        return Plot([])
    name, figures = basis(answer), wording.estimate(share, answer.is_rounded)
    row = Row(name, figures, [(share.mean, ORANGE)], share, colour=INK)
    if answer.is_floor:
        row = share_row(name, share, True, coded)
    rows = [Row("Coded", wording.percent(coded), [(coded, BLUE)]), row]
    return Plot(
        [rows_panel("Prevalence", rows, "Share of all patients")], FLOOR_KEYS * answer.is_floor
    )
