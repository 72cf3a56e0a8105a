"""The study's own question, without an exposure that few patients have."""

from collections.abc import Container, Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from undercoded.relabel.counted import counts_a_few
from undercoded.relabel.findings.associations import Association
from undercoded.relabel.fit import Fit
from undercoded.report import wording
from undercoded.report.disclosure.threshold import Json, Threshold, with_digits
from undercoded.report.plots.canvas import BLUE, MUTED, ORANGE, Key, Panel, Plot
from undercoded.report.plots.marks import shortened
from undercoded.report.sections.section import Section, Table

_MOST_DRAWN, _WIDEST = 12, 50
_TICKS = (1.1, 1.2), (1.25, 1.5, 2), (2, 4, 8), (3, 10, 30)
_COARSE = "Where few patients lack a value, the figures are rounded to two digits."
_FEW = "Figures are withheld where they would count a few patients. The analyst has them."


def name_of(found: Association) -> str:
    if found.level is None:
        return f"{found.exposure}, per unit" if found.caveat != _FEW else found.exposure
    return f"{found.exposure}: {found.level} against {found.reference}"


def table(found: Association) -> Table:
    """In words, for the page and the terminal. There is no row for what has no figures."""
    rows = [[name_of(found), "Odds ratio", "Risk ratio", "Risk difference, points"]]
    for name, (odds, risk, difference) in [
        ("The disease", (found.odds_ratio, found.risk_ratio, found.risk_difference)),
        ("The code", (found.coded_odds_ratio, found.coded_risk_ratio, found.coded_risk_difference)),
    ]:
        if odds and risk:
            rows.append(
                [name, wording.ratio(odds), wording.ratio(risk), wording.points(difference)]
            )
    return rows


def without(rows: Iterable[Association], exposures: Container[str]) -> list[Association]:
    """With one empty row for each of these `exposures`, whose levels go unnamed too."""
    return list(
        dict.fromkeys(
            Association(it.exposure, None, None, it.adjusted_for, None, caveat=_FEW)
            if it.exposure in exposures
            else it
            for it in rows
        )
    )


def _disclose(
    rows: tuple[Association, ...], fit: Fit, threshold: Threshold
) -> tuple[Association, ...]:
    """The figures give back an exposure's table by the code, so its cells must not be small."""
    study, labelled = fit.request.evidence.study, fit.patients.labelled
    assert study
    shown, small = list[Association](), set()
    for exposure in study.exposures:
        counted = study.design(exposure, fit.weight > 0)[0]
        level = np.zeros(labelled.size, np.intp)  # 0 is for those who lack a value.
        level[counted] = 1 + exposure.values[counted] * bool(exposure.levels)
        cell = 2 * level + labelled
        people = [threshold.people(cell == j) for j in range(cell.max() + 1)]
        if threshold.of_people.is_small(*people[2:]):
            small.add(exposure.name)
        changes: dict[str, Any] = {"patients": threshold.count(counted.size, labelled.size)}
        if counts_a_few(fit, threshold.rows, cell, "means"):
            changes |= dict.fromkeys(["odds_ratio", "risk_ratio", "risk_difference"])
            changes["caveat"] = _FEW
        own = [it._replace(**changes) for it in rows if it.exposure == exposure.name]
        # Unadjusted, they would give the few who lack a value, as the rest of the totals.
        if is_coarse := threshold.of_people.is_small(*people[:2]) and not study.others(exposure):
            own = [it._replace(caveat=f"{it.caveat or ''} {_COARSE}".strip()) for it in own]
        shown += with_digits(own, 2 if is_coarse else 3)
    return tuple(without(shown, small))


def _plot(rows: tuple[Association, ...], summary: Json) -> Plot:
    """Each odds ratio of the disease, over that of the code."""
    drawn = [it for it in rows if it.odds_ratio and it.coded_odds_ratio][:_MOST_DRAWN]

    def draw(axes: Axes) -> None:
        ends = [1 / 1.2, 1.2]
        for y, found in enumerate(drawn):
            axes.text(
                0, y - 0.3, shortened(name_of(found), 55), transform=axes.get_yaxis_transform()
            )
            for it, at, colour in (
                (found.odds_ratio, y - 0.06, ORANGE),
                (found.coded_odds_ratio, y + 0.18, BLUE),
            ):
                assert it
                marks = np.clip([it.low, it.mean, it.high], 1 / _WIDEST, _WIDEST)
                axes.plot(np.log(marks), [at] * 3, "-o", color=colour, markevery=[1], lw=2.5)
                ends += marks.tolist()
            axes.vlines(0, y - 0.22, y + 0.36, color=MUTED, linewidth=1)
        low, high = 1.08 * np.log([min(ends), max(ends)])
        reach = np.exp(max(-low, high)) / 1.6
        ratios = np.array(next((it for it in _TICKS if it[-1] > reach), _TICKS[-1]))
        ticks = np.r_[1 / ratios, 1, ratios]
        axes.set_xticks(np.log(ticks), [f"{it:.3g}" if it > 1 else f"{it:.2g}" for it in ticks])
        axes.set(xlim=(low, high), ylim=(len(drawn) - 0.55, -0.6), yticks=[])
        axes.set_xlabel("Odds ratio, on a log scale")

    panels = [Panel("Odds ratios", draw, 58 * len(drawn) + 52, (12, 42))] if drawn else []
    return Plot(panels, [Key("The disease", ORANGE, "dot"), Key("The code", BLUE, "dot")])


ASSOCIATIONS = Section("associations", tuple[Association, ...], _disclose, {"associations": _plot})
