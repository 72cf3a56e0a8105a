"""The figures of what the labs say: their distributions, and how they move the odds."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from undercoded.report import wording
from undercoded.report.disclosure.threshold import Json, significant
from undercoded.report.plots.canvas import BLUE, GREY, MUTED, ORANGE, PALE, Key, Panel, Plot
from undercoded.report.plots.marks import Row, log_scale, number_scale, rows_panel

_GROUPS: dict[str, tuple[Key, dict[str, Any]]] = {
    "remaining": (Key("Uncoded, not relabelled", PALE), {"linewidth": 0}),
    "uncoded": (Key("All uncoded", MUTED, "dashed"), {"linestyle": "--", "linewidth": 1.2}),
    "relabelled": (Key("Relabelled as cases", ORANGE, "line"), {"linewidth": 2}),
    "coded": (Key("Coded", BLUE, "line"), {"linewidth": 2.8}),
}
_WIDEST = np.log(1000)


def labs(summary: Json) -> Plot:
    """Each lab in the coded and the uncoded, and in the relabelled cases and non-cases."""
    figures = summary.get("figures", {})
    rank = {curve["column"]: place for place, curve in enumerate(figures.get("odds", ()))}
    shown = sorted(figures.get("labs", ()), key=lambda lab: rank.get(lab["column"], len(rank)))
    panels = [
        Panel(_title(lab, summary), partial(_distributions, lab), 165, (12, 24)) for lab in shown
    ]
    present = {name for lab in shown for name in lab["shares"]}
    return Plot(panels, [key for name, (key, _) in reversed(_GROUPS.items()) if name in present])


def odds(summary: Json) -> Plot:
    """How each feature moves the odds of disease, on one scale, the strongest first."""
    curves = summary.get("figures", {}).get("odds", ())
    numeric = [curve for curve in curves if "values" in curve]
    low = min([-0.7, *(min(curve["low"]) for curve in numeric)])
    high = max([0.7, *(max(curve["high"]) for curve in numeric)])
    limits = np.exp(np.clip([1.05 * low, 1.05 * high], -_WIDEST, _WIDEST)).tolist()
    return Plot(
        [
            Panel(_title(curve, summary), partial(_curve, curve, limits), 165, (58, 24))
            if "values" in curve
            else _levels(curve)
            for curve in curves
        ]
    )


def _title(lab: Json, summary: Json) -> str:
    return wording.with_unit(lab["column"], summary) + (", log scale" if lab["is_log"] else "")


def _distributions(lab: Json, axes: Axes) -> None:
    edges = np.array(lab["edges"])
    x = np.sqrt(edges[1:] * edges[:-1]) if lab["is_log"] else (edges[1:] + edges[:-1]) / 2
    for name, (key, style) in _GROUPS.items():
        if shares := lab["shares"].get(name):
            draw = axes.fill_between if key.mark == "patch" else axes.plot
            draw(x, _smooth(shares), color=key.colour, **style)
    axes.set(ylim=(0, None), yticks=[])
    _lab_scale(axes, edges[0], edges[-1], lab["is_log"])


def _smooth(shares: list[float]) -> np.ndarray:
    """Take the steps out of pooled bins, unless there are so few that each is one value."""
    if len(shares) < 12:
        return np.array(shares)
    weights = np.array([1, 4, 6, 4, 1]) / 16
    return np.convolve(np.pad(shares, 2, mode="edge"), weights, mode="valid")


def _curve(curve: Json, limits: list[float], axes: Axes) -> None:
    x = curve["values"]
    mean, low, high = (np.exp(curve[it]) for it in ("mean", "low", "high"))
    axes.axhline(1, color=GREY, linewidth=1)
    axes.fill_between(x, low, high, color=ORANGE, alpha=0.25, linewidth=0)
    axes.plot(x, mean, color=ORANGE, linewidth=2)
    axes.set(yscale="log", ylim=limits)
    axes.grid(axis="y")
    log_scale(axes.yaxis, "\N{MULTIPLICATION SIGN}")
    _lab_scale(axes, x[0], x[-1], curve["is_log"])


def _lab_scale(axes: Axes, low: float, high: float, is_log: bool) -> None:
    if is_log:
        axes.set_xscale("log")
    axes.set_xlim(low, high)
    (log_scale if is_log else number_scale)(axes.xaxis)


def _levels(curve: Json) -> Panel:
    rows = []
    for place, level in enumerate(curve["levels"]):
        estimate = {it: curve[it][place] for it in ("mean", "low", "high")}
        ratios = [wording.number(significant(np.exp(it), 2)) for it in estimate.values()]
        figures = "{}\N{MULTIPLICATION SIGN} ({} to {})".format(*ratios)
        rows.append(Row(level, figures, estimate=estimate, colour=ORANGE))
    reach = 1.05 * min(max(0.7, *np.abs([*curve["low"], *curve["high"]])), _WIDEST)
    panel = rows_panel(curve["column"], rows, "", False)

    def draw(axes: Axes) -> None:
        panel.draw(axes)
        ratio = max(it for it in (2, 3, 5, 10, 30, 100, 1000) if np.log(it) <= reach)
        labels = [f"{it:.2g}" for it in (1 / ratio, 1)] + [f"{ratio:,}"]
        labels = [f"{label}\N{MULTIPLICATION SIGN}" for label in labels]
        axes.set_xticks(np.log([1 / ratio, 1, ratio]), labels)
        axes.set_xlim(-1.1 * reach, 1.1 * reach)

    return panel._replace(draw=draw, height=panel.height - 18, margins=(12, 24))
