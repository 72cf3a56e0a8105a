"""The study's own question, without an exposure that few patients have."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from undercoded.compute.arrays import Ints
from undercoded.relabel.counted import counts_a_few
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.study import Variable
from undercoded.relabel.findings.associations import Association
from undercoded.relabel.fit import Fit
from undercoded.report import wording
from undercoded.report.disclosure.overlap import withheld_groups
from undercoded.report.disclosure.threshold import Json, Threshold, significant
from undercoded.report.plots.canvas import BLUE, MUTED, ORANGE, Key, Panel, Plot
from undercoded.report.plots.marks import shortened
from undercoded.report.sections.section import Section, Table

_MOST_DRAWN, _WIDEST = 12, 50
_TICKS = (1.1, 1.2), (1.25, 1.5, 2), (2, 4, 8), (3, 10, 30)
_COARSE = "Some figures are rounded outwards, since in full they would count a few patients."
_FIGURES = "odds_ratio", "risk_ratio", "risk_difference"
_FEW = "Figures are withheld where they would count a few patients. The analyst has them."


def name_of(found: Association) -> str:
    if found.level is None:
        return (
            f"{found.exposure}, per unit"
            if found.caveats != (_FEW,) or found.coded_odds_ratio
            else found.exposure
        )
    return f"{found.exposure}: {found.level} against {found.reference}"


def adjustment(found: Association) -> str:
    names = wording.listed(found.adjusted_for)
    whom = f"{wording.count(found.patients)} patients" if found.patients else "those without a gap"
    return f"Adjusted for {names}, in {whom}" if names else f"Not adjusted, in {whom}"


def caveats(found: tuple[Association, ...]) -> list[str]:
    return list(dict.fromkeys(said for it in found for said in it.caveats))


def table(found: Association) -> Table:
    """In words, for the page and the terminal. There is no row for what has no figures."""
    is_coarse = _COARSE in found.caveats
    rows = [[name_of(found), "Odds ratio", "Risk ratio", "Risk difference, points"]]
    for name, (odds, risk, difference) in [
        ("The disease", (found.odds_ratio, found.risk_ratio, found.risk_difference)),
        ("The code", (found.coded_odds_ratio, found.coded_risk_ratio, found.coded_risk_difference)),
    ]:
        if odds and risk and difference:
            ratios = (wording.ratio(it, is_coarse) for it in (odds, risk))
            rows.append([name, *ratios, wording.difference(difference, is_coarse)])
    return rows


def _disclose(
    rows: tuple[Association, ...], fit: Fit, threshold: Threshold
) -> tuple[Association, ...]:
    """The figures give back an exposure's table by the code, so it is judged as groups are."""
    study, labelled = fit.request.evidence.study, fit.patients.labelled
    assert study
    shown, columns = list[Association](), [it.level for it in fit.groupings]
    before = withheld_groups(columns, labelled, threshold)[0] if columns else []
    for exposure in study.exposures:
        own = [it for it in rows if it.exposure == exposure.name]
        counted, level = study.rows(exposure, fit.weight > 0), _levels(exposure)
        is_left_out = np.bincount(counted, minlength=labelled.size) == 0
        cell = np.where(is_left_out, 0, 2 * level + 2) + labelled
        people = [threshold.people(cell == j) for j in range(cell.max() + 1)]
        *after, hidden = withheld_groups([*columns, level], labelled, threshold)[0]
        is_isolating = hidden.any() or not all(map(np.array_equal, before, after))
        if is_isolating or threshold.of_people.is_small(*people[2:]):
            shown.append(
                Association(exposure.name, None, None, own[0].adjusted_for, None, caveats=(_FEW,))
            )
            continue
        columns, before = [*columns, level], [*before, hidden]
        are_few = counts_a_few(fit, threshold.rows, np.where(labelled, 1, cell), "means")
        # Unadjusted, they would give the few who lack a value, as the rest of the totals.
        is_coarse = threshold.of_people.is_small(*people[:2]) and not study.others(exposure)
        patients = threshold.count(counted.size, labelled.size)
        shown += (_shown(it._replace(patients=patients), are_few, is_coarse) for it in own)
    return tuple(shown)


def _shown(found: Association, are_few: bool, is_coarse: bool) -> Association:
    """If the cases `are_few`, only the code's figures."""
    changes: dict[str, Any] = {
        "caveats": found.caveats + (_FEW,) * are_few + (_COARSE,) * is_coarse
    }
    for name in _FIGURES:
        for whose in "", "coded_":
            figure = None if are_few and not whose else getattr(found, whose + name)
            changes[whose + name] = figure and _rounded(
                figure, name != "risk_difference", is_coarse
            )
    return found._replace(**changes)


def _rounded(figure: Estimate, is_ratio: bool, is_coarse: bool) -> Estimate:
    """With the digits that a page shows, or outwards to one less."""
    digits = wording.decimals(figure, not is_ratio) - is_coarse
    if is_coarse:
        scale = 10**digits
        ends = math.floor(figure.low * scale) / scale, math.ceil(figure.high * scale) / scale
        return Estimate(round(figure.mean, digits), *ends)
    return Estimate(
        *(significant(it) if is_ratio and it < 0.1 else round(it, digits) for it in figure)
    )


def _levels(exposure: Variable) -> Ints:
    """With the gaps in the first. A measurement has two if most patients share one value."""
    if exposure.levels:
        return np.nan_to_num(exposure.values).astype(np.intp)
    differs = abs(exposure.values - np.nanmedian(exposure.values)) > 0
    return np.asarray(differs * (differs.mean() < 0.5), np.intp)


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
