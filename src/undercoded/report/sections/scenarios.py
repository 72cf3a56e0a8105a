"""The prevalence under suppositions about the coding."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from undercoded.relabel.estimate import Estimate
from undercoded.relabel.findings.scenarios import Scenarios
from undercoded.report.disclosure.threshold import Json
from undercoded.report.plots.canvas import BLUE, GRID, INK, ORANGE, Key, Panel, Plot
from undercoded.report.plots.marks import line_with_band, percent_scale
from undercoded.report.sections.section import Section, answer_in, as_it_is


def _by_sensitivity(found: Scenarios, summary: Json) -> Plot:
    """The coded share over the sensitivity, as far as the floor allows."""
    answer, highest = answer_in(summary), found.highest_sensitivity
    if answer.has_evidence or not (coded := answer.coded_prevalence):
        return Plot([])
    lowest = max(coded, min([highest / 2, *(it.sensitivity for it in found.by_sensitivity)]))
    end = min(1, 1.3 * highest)

    def draw(axes: Axes) -> None:
        x = np.geomspace(lowest, highest, 60)
        axes.axvspan(highest, end, color=GRID, linewidth=0)
        axes.axhline(coded, color=BLUE, linestyle="--")
        axes.plot(x, coded / x, color=ORANGE, linewidth=2.5)
        if found.at_random:
            share = found.at_random.prevalence.mean
            axes.plot(coded / share, share, "o", color=INK, clip_on=False)
        axes.set(xlim=(0, end), ylim=(0, 1.03 * coded / lowest), ylabel="Prevalence")
        axes.set_xlabel("Sensitivity: the share of all cases who carry the code")
        axes.grid(axis="y")
        percent_scale(axes.xaxis)
        percent_scale(axes.yaxis)

    legend = [Key("Coded", BLUE, "dashed")]
    legend += [Key("If coded at random", INK, "dot")] * bool(found.at_random)
    legend += [Key("Ruled out by the floor", GRID)] * (highest < 0.98)
    return Plot([Panel("Prevalence against the code's sensitivity", draw, 240)], legend)


class _Point(NamedTuple):
    odds_ratio: float
    prevalence: Estimate


class _Curve(NamedTuple):
    points: tuple[_Point, ...]


def _by_severity(curve: _Curve, summary: Json) -> Plot:
    def draw(axes: Axes) -> None:
        ratios, shares = zip(*curve.points, strict=True)
        top = line_with_band(axes, ratios, shares)
        axes.set(ylim=(0, min(1.08 * top, 1.02)), ylabel="Prevalence")
        axes.set_xticks(ratios, [f"{ratio:g}" for ratio in ratios])
        axes.set_xlabel("Odds ratio of being coded, per SD of severity")
        percent_scale(axes.yaxis)

    return Plot([Panel("Prevalence if sicker cases are coded more", draw, 240)])


SCENARIOS = Section("scenarios", Scenarios, as_it_is, {"sensitivity": _by_sensitivity})
# Only a summary of version 1 holds this curve, and what was stored opens whole.
SEVERITY = Section("severity", _Curve, plots={"severity": _by_severity})
