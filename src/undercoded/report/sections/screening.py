"""What is handed on: the yield of screening, and the label sets."""

from matplotlib.axes import Axes

from undercoded.relabel.findings.labels import LabelSets
from undercoded.relabel.findings.screening import Yield
from undercoded.relabel.fit import Fit
from undercoded.report.disclosure.threshold import Json, Threshold, to_step, with_digits
from undercoded.report.plots.canvas import GREY, ORANGE, Key, Panel, Plot
from undercoded.report.plots.marks import line_with_band, log_scale, percent_scale
from undercoded.report.sections.answer import rounding_of
from undercoded.report.sections.section import Section, answer_in


def _not_a_few(rows: tuple[Yield, ...], fit: Fit, threshold: Threshold) -> tuple[Yield, ...]:
    return tuple(row for row in rows if row.cases_found.low >= threshold.rows)


def _plot(rows: tuple[Yield, ...], summary: Json) -> Plot:
    """The share of patients who would turn out to be cases, by how many are screened."""
    answer = answer_in(summary)
    sizes, shares = [it.screened for it in rows], [it.share_with_disease for it in rows]

    def draw(axes: Axes) -> None:
        top = line_with_band(axes, sizes, shares, answer.is_floor)
        if not answer.is_floor:
            axes.axhline(answer.hidden_share.mean, color=GREY, linestyle="--")
        axes.set(xscale="log", ylim=(0, 1.05 * top), ylabel="Have the disease")
        axes.set_xlabel("Uncoded patients screened, likeliest first")
        log_scale(axes.xaxis)
        percent_scale(axes.yaxis)

    legend = [Key("Likeliest first", ORANGE, "line"), Key("At random", GREY, "dashed")]
    if answer.is_floor:
        legend = [Key("At least", ORANGE, "line"), Key("Possible", ORANGE + "40")]
    return Plot([Panel("Yield of screening", draw, 240)] if len(rows) > 1 else [], legend)


def _rounded(sets: LabelSets, fit: Fit, threshold: Threshold) -> LabelSets:
    step = rounding_of(fit, threshold)
    share = to_step(sets.mean_prevalence, step) if step else with_digits(sets.mean_prevalence, 3)
    return sets._replace(mean_prevalence=share)


SCREENING = Section("screening", tuple[Yield, ...], _not_a_few, {"screening": _plot})
LABEL_SETS = Section("label_sets", LabelSets, _rounded)
