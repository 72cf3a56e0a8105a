"""The kinds of chart that several figures share: labelled rows, scales, and hexagons."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator, NullLocator

from undercoded.relabel.estimate import Estimate
from undercoded.report import wording
from undercoded.report.plots.canvas import BLUE, GRID, INK, MUTED, ORANGE, PALE, Key, Panel

_ROW_HEIGHT = 35
FLOOR_KEYS = Key("Coded", BLUE), Key("Uncoded cases, at least", ORANGE), Key("Possible", GRID)
_LINE = 55  # Characters that fit across a panel.
_ANGLES = np.radians(np.arange(30, 391, 60))
_HEXAGON = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / np.sqrt(3)


class Row(NamedTuple):
    """A line of text over its marks: a bar in `parts`, an `estimate`, and a `tick` to compare."""

    label: str
    figures: str
    parts: Sequence[tuple[float, str]] = ()
    estimate: Estimate | None = None
    tick: float | None = None
    colour: str = BLUE


def share_row(
    label: str,
    share: Estimate | None,
    is_floor: bool = False,
    coded: float | None = None,
    step: float | None = None,
) -> Row:
    """A bar for the `coded`, and then the share with its interval, or its floor and all above."""
    figures, parts = wording.stated(share, is_floor, step), [(coded or 0, BLUE)]
    if share and is_floor:
        hidden = max(share.low - (coded or 0), 0)
        return Row(label, figures, [*parts, (hidden, ORANGE), (1 - share.low, GRID)])
    return Row(label, figures, parts, share, colour=ORANGE)


def line_with_band(
    axes: Axes, x: Sequence[float], shares: Sequence[Estimate], is_floor: bool = False
) -> float:
    """Draw the estimates or the floors, and return the top of their intervals."""
    mean, low, high = np.transpose(shares)
    axes.fill_between(x, low, high, color=ORANGE, alpha=0.25, linewidth=0)
    axes.plot(x, low if is_floor else mean, "-o", color=ORANGE, linewidth=2, markersize=5)
    axes.grid(axis="y")
    return max(float(high.max()), 1e-4)


def rows_panel(
    title: str,
    rows: Sequence[Row],
    label: str,
    in_percent: bool = True,
    limits: tuple[float, float] | None = None,
) -> Panel:
    """Rows with their text above their marks, so that long names fit a narrow page."""

    def draw(axes: Axes) -> None:
        beside = axes.get_yaxis_transform()
        corners, colours, reach = [], [], [0.0]
        for y, row in enumerate(rows):
            room = _LINE - len(row.figures)
            name = shortened(row.label, room)
            axes.text(0, y - 0.25, name, transform=beside)
            axes.text(1, y - 0.25, row.figures, transform=beside, ha="right", color=MUTED)
            start = 0.0
            for length, colour in row.parts:
                ends, start = (start, start + length), start + length
                corners.append([(ends[x], y + dy) for x, dy in _BAR])
                colours.append(colour)
            reach += [start, row.tick or 0]
            if estimate := row.estimate:
                marks = [
                    it for it in (estimate.low, estimate.mean, estimate.high) if not np.isnan(it)
                ]
                style = "-o" if len(marks) == 3 else "-"  # A mean may be withheld.
                axes.plot(
                    marks, [y + 0.04] * len(marks), style, color=row.colour, markevery=[1], lw=2.5
                )
                reach += marks
        axes.add_collection(PolyCollection(corners, facecolors=colours, linewidths=0), False)
        if ticks := [(row.tick, y + 0.04) for y, row in enumerate(rows) if row.tick is not None]:
            axes.plot(*np.transpose(ticks), "|", color=INK, markersize=13, markeredgewidth=2)
        if min(reach) < 0:
            axes.vlines(
                [0] * len(rows), *np.add.outer([-0.17, 0.25], range(len(rows))), color=MUTED
            )
        axes.set_xlim(limits or (1.05 * min(reach), 1.05 * max(reach) or 1))
        axes.set(ylim=(len(rows) - 0.55, -0.6), yticks=[], xlabel=label)
        (percent_scale if in_percent else number_scale)(axes.xaxis)

    return Panel(title, draw, _ROW_HEIGHT * len(rows) + 52, (12, 42))


_BAR = ((0, -0.1), (1, -0.1), (1, 0.18), (0, 0.18))


def shortened(label: str, room: int) -> str:
    """The label without its middle, if it is too long: its end says what kind of trait it is."""
    end = room // 3
    return label if len(label) <= room else f"{label[: room - end - 1]}…{label[-end:]}"


def percent_scale(axis: Axis) -> None:
    _fix_ticks(axis, _round_ticks(axis), wording.rounded)


def number_scale(axis: Axis) -> None:
    _fix_ticks(axis, _round_ticks(axis), lambda tick: f"{tick:,.10g}")


def log_scale(axis: Axis, ending: str = "") -> None:
    """Ticks at round numbers, on an axis whose scale is logarithmic."""
    low, high = axis.get_view_interval()
    decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
    for steps in ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [it for it in np.outer(decades, steps).ravel().tolist() if low <= it <= high]
        if len(ticks) <= 6:
            break
    _fix_ticks(axis, ticks[:: 1 + len(ticks) // 7], lambda tick: f"{tick:,.10g}{ending}")
    axis.set_minor_locator(NullLocator())


def lab_scale(axes: Axes, low: float, high: float, is_log: bool) -> None:
    if is_log:
        axes.set_xscale("log")
    axes.set_xlim(low, high)
    (log_scale if is_log else number_scale)(axes.xaxis)


def _round_ticks(axis: Axis) -> list[float]:
    low, high = axis.get_view_interval()
    ticks = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    slack = 1e-9 * (high - low)
    return [round(float(it), 10) + 0.0 for it in ticks if low - slack <= it <= high + slack]


def _fix_ticks(axis: Axis, ticks: Sequence[float], text: Any) -> None:
    """Automatic ticks are worked out several times a drawing, and are most of its cost."""
    axis.set_ticks(ticks, [text(tick).replace("-", "\N{MINUS SIGN}") for tick in ticks])


def hexagons(
    axes: Axes, cells: Mapping[str, Any], width: float, colours: Sequence[str] | None = None
) -> None:
    """Hexagons in their `colours`, larger for more patients; without colours, as a backdrop."""
    centres = np.column_stack([cells["x"], cells["y"]])
    sizes = 0.3 + 0.68 * np.array(cells["size"]) if colours else np.full(len(centres), 0.98)
    outlines = centres[:, None] + width * sizes[:, None, None] * _HEXAGON
    colour_of = np.array(colours or [PALE + "80"] * len(centres))
    for colour in dict.fromkeys(colour_of.tolist()):
        path = Path.make_compound_path_from_polys(outlines[colour_of == colour, :-1])
        axes.add_artist(PathPatch(path, facecolor=colour, linewidth=0))


def map_frame(axes: Axes, cells: Mapping[str, Any]) -> None:
    """A map's axes have no units, so they are not drawn."""
    pad = cells["width"]
    axes.set(xlim=(-pad, max(cells["x"]) + pad), ylim=(-pad, max(cells["y"]) + pad), aspect=1)
    axes.set_axis_off()


def map_height(cells: Mapping[str, Any]) -> float:
    pad = 2 * cells["width"]
    return round(min(380 * (max(cells["y"]) + pad) / (max(cells["x"]) + pad), 360) + 12)
