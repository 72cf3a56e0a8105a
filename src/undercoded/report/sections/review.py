"""What the charts showed, without the few answers that a share of them would count."""

import math

import numpy as np
from matplotlib.axes import Axes

from undercoded.compute.arrays import Ints
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.findings.review import KINDS, Agreement, Band, ReviewFindings, calibration
from undercoded.relabel.fit import Fit
from undercoded.report.disclosure.threshold import (
    Json,
    Threshold,
    only_widened,
    significant,
    widened,
)
from undercoded.report.plots.canvas import GREEN, GREY, Key, Panel, Plot
from undercoded.report.plots.marks import percent_scale
from undercoded.report.sections.answer import shareable_sensitivity
from undercoded.report.sections.section import Section

_MOST_BANDS = 5


def _disclose(found: ReviewFindings, fit: Fit, threshold: Threshold) -> ReviewFindings:
    counts = [found.answers[kind] or 0 for kind in KINDS]
    answers = {"charts": threshold.count(sum(counts))}
    for kind, count, is_hidden in zip(KINDS, counts, threshold.withheld(counts), strict=True):
        answers[kind] = None if is_hidden else count
    assert fit.review
    checked = fit.probability[fit.review.answered & fit.patients.labelled].astype(np.intp)
    kinds = np.bincount(checked, minlength=2)
    true_codes = shareable_true_codes(found.positive_predictive_value, kinds, threshold)
    return found._replace(
        answers=answers,
        sensitivity=shareable_sensitivity(found.sensitivity, fit, threshold),
        positive_predictive_value=true_codes,
        agreement=found.agreement and _agreement(found.agreement, threshold),
    )


def _agreement(found: Agreement, threshold: Threshold) -> Agreement | None:
    """In steps too coarse to count the disputes, or the cases that both reviewers found."""
    if threshold.min_count == 1:
        return found._replace(share=widened(found.share, 0.001))
    if threshold.is_small(found.charts or 0):
        return None
    step = max(threshold.step(found.charts or 0), 0.05)
    kappa = found.kappa and only_widened(found.kappa, step)
    return Agreement(found.charts, only_widened(found.share, step), kappa)


def shareable_true_codes(
    share: Estimate | None, checked: Ints, threshold: Threshold, step: float = 0.1
) -> Estimate | None:
    """Only a rounded interval, if of the codes `checked` the false or the true are few."""
    if share and threshold.min_count > 1 and checked.min() < threshold.rows:
        return widened(share, max(step, 0.1))._replace(mean=math.nan)
    return share


def _bands(_: tuple[Band, ...], fit: Fit, threshold: Threshold) -> tuple[Band, ...]:
    """Only the intervals' ends are given, rounded outwards. How many charts a band has is not."""
    shown = []
    for band in calibration(fit, 3 * threshold.group, _MOST_BANDS):
        ends = widened(Estimate(*band), 0.05)
        shown.append(Band(significant(band.predicted, 2), max(ends.low, 0.0), min(ends.high, 1.0)))
    return tuple(shown)


def _plot(bands: tuple[Band, ...], summary: Json) -> Plot:
    def draw(axes: Axes) -> None:
        predicted, low, high = zip(*bands, strict=True)
        axes.plot([0, 1], [0, 1], "--", color=GREY)
        axes.vlines(predicted, low, high, color=GREEN, linewidth=6)
        axes.set(xlim=(-0.02, 1), ylim=(0, 1.02), ylabel="Cases, by the charts")
        axes.set_xlabel("The model's probability before the review")
        axes.grid(axis="y")
        percent_scale(axes.xaxis)
        percent_scale(axes.yaxis)

    legend = [Key("Charts, 95% interval", GREEN), Key("Perfect agreement", GREY, "dashed")]
    return Plot([Panel("The model against the charts", draw, 260)], legend)


REVIEW = Section("review", ReviewFindings, _disclose)
CALIBRATION = Section("calibration", tuple[Band, ...], _bands, {"calibration": _plot}, is_bins=True)
