"""The binned map: by cluster, by a chosen column, and with the relabelled patients on it."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes

from undercoded.report import wording
from undercoded.report.disclosure.threshold import Json
from undercoded.report.plots.canvas import (
    BANDS,
    BLUE,
    CATEGORIES,
    GREY,
    ORANGE,
    PALE,
    Key,
    Panel,
    Plot,
)
from undercoded.report.plots.marks import hexagons, map_frame, map_height

COHORTS = {
    "coded": Key("Coded", BLUE),
    "relabelled": Key("Relabelled as cases", ORANGE),
    "remaining": Key("Uncoded, not relabelled", GREY),
}
_BADGE = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "linewidth": 1.5}


def cluster_colour(number: int) -> str:
    """Colours repeat after ten, so clusters also bear their numbers."""
    return CATEGORIES[number % len(CATEGORIES)]


def clusters(summary: Json) -> Plot:
    """The map, with each hexagon in the colour of its commonest cluster."""
    cells = summary["figures"]["map"]
    if not cells["x"]:
        return Plot([])
    colours = [PALE if number is None else cluster_colour(number) for number in cells["cluster"]]

    def draw(axes: Axes) -> None:
        _draw_map(cells, colours, axes)
        centres = np.column_stack([cells["x"], cells["y"]])
        for number in sorted(set(cells["cluster"]) - {None}):
            own = centres[[each == number for each in cells["cluster"]]]
            x, y = own[np.linalg.norm(own - own[:, None], axis=2).sum(axis=1).argmin()]
            badge = _BADGE | {"edgecolor": cluster_colour(number)}
            axes.text(x, y, str(number), ha="center", va="center", fontsize=10, bbox=badge)

    return Plot([Panel("Clusters", draw, map_height(cells), (12, 4))])


def colours(summary: Json) -> Plot:
    """The map by each column that was named in `colour`."""
    cells = summary["figures"]["map"]
    panels = []
    for colouring in cells["colourings"]:
        column, level, bands = (colouring[name] for name in ("column", "level", "bands"))
        cuts = [
            (wording.number if level is None else wording.rounded)(it) for it in colouring["cuts"]
        ]
        labels = [f"under {cuts[0]}", *map(" to ".join, pairwise(cuts)), f"{cuts[-1]} or more"]
        shades = [BANDS[round(at)] for at in np.linspace(0, len(BANDS) - 1, len(labels))]
        legend = [*map(Key, labels, shades), *[Key("mostly missing", PALE)] * (None in bands)]
        title = f"Mean of {column}" if level is None else f"Share with {column} = {level}"
        draw = partial(_draw_map, cells, [PALE if band is None else shades[band] for band in bands])
        panels.append(Panel(title, draw, map_height(cells), (12, 4), legend))
    return Plot(panels)


def overlay(summary: Json) -> Plot:
    """Where the coded, the relabelled and the remaining patients lie on one map."""
    if not summary.get("map") or not summary["map"]["hexagons"]["x"]:
        return Plot([])
    cells = summary["map"]["hexagons"]

    def draw(name: str, axes: Axes) -> None:
        own = cells["cohorts"][name]
        hexagons(axes, cells, cells["width"])
        hexagons(axes, own, cells["width"], [COHORTS[name].colour] * len(own["x"]))
        map_frame(axes, cells)

    panels = [
        Panel(COHORTS[name].label, partial(draw, name), map_height(cells), (12, 4))
        for name in cells["cohorts"]
    ]
    return Plot(panels, across=3)


def _draw_map(cells: Json, colours: Sequence[str], axes: Axes) -> None:
    hexagons(axes, cells, cells["width"], colours)
    map_frame(axes, cells)
