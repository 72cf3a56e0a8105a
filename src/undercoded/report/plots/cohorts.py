"""The figures of what parts groups of patients: traits, importances and gaps."""

import numpy as np
from matplotlib.axes import Axes

from undercoded.report import wording
from undercoded.report.disclosure.threshold import Json
from undercoded.report.plots.canvas import (
    BLUE,
    GREEN,
    GRID,
    INK,
    VERMILION,
    Key,
    Panel,
    Plot,
)
from undercoded.report.plots.maps import cluster_colour
from undercoded.report.plots.marks import Row, rows_panel, shortened

_MOST_TRAITS, _MOST_COLUMNS, _MOST_GAPS = 5, 8, 12
_PURPLE, _SAND = "#9183cf", "#f3cf85"


def profiles(summary: Json) -> Plot:
    """What sets each cluster apart from the other patients."""
    described = {
        it["number"]: wording.told(it["traits"]) for it in summary["clusters"] if it["traits"]
    }
    effects = [trait["effect"] for traits in described.values() for trait in traits]
    limits = 1.05 * min([-0.2, *effects]), 1.05 * max([0.2, *effects])
    panels = []
    for number, traits in described.items():
        colour = cluster_colour(number)
        rows = [
            Row(wording.trait_name(it), wording.trait_figures(it), [(it["effect"], colour)])
            for it in traits[:_MOST_TRAITS]
        ]
        label = "Difference from the other patients, in SDs"
        panels.append(rows_panel(f"Cluster {number}", rows, label, False, limits))
    return Plot(panels)


def importances(summary: Json) -> Plot:
    """Each column's part in the Wasserstein distance between each pair of cohorts."""
    panels = []
    for pair in (summary.get("map") or summary).get("pairs", ()):
        total, rows = pair["distance"] or 1, []
        for column in pair["columns"][:_MOST_COLUMNS]:
            trait = wording.telling_trait(column)
            rows.append(
                Row(
                    wording.trait_name(trait) if trait else column["column"],
                    wording.trait_figures(trait) if trait else "",
                    [(column["value"] / total, _PURPLE), (column["measured"] / total, _SAND)],
                    tick=column["chance"] / total,
                )
            )
        title = f"{wording.cohort_name(pair['first'], summary)} vs {pair['second']}"
        title = title if summary["command"] == "compare" else f"Where they differ: {title}"
        panels.append(rows_panel(title, rows, "Share of the distance between the two"))
    legend = [Key("Values differ", _PURPLE), Key("Measured more often in one", _SAND)]
    return Plot(panels, [*legend, Key("Expected by chance", INK, "tick")])


def missingness(summary: Json) -> Plot:
    """The columns with most gaps and what became of them, and the commonest patterns of gaps."""
    triage, patients = summary["missingness"], summary["counts"]["patients"]
    is_kept = {it["column"]: it["informative"] for it in triage["decisions"]} if triage else {}
    colours = {True: VERMILION, False: GREEN, None: BLUE}
    gaps = [
        (it["missing"], it["name"]) for it in summary["columns"] if it["used"] and it["missing"]
    ]
    rows = [
        Row(name, wording.percent(n / patients), [(n / patients, colours[is_kept.get(name)])])
        for n, name in sorted(gaps, key=lambda gap: -gap[0])[:_MOST_GAPS]
    ]
    if not rows:
        return Plot([])
    panels = [rows_panel("Columns with most gaps", rows, "Share of patients without a value")]
    if (found := summary["figures"]["patterns"])["columns"]:
        panels.append(_patterns(found, [colours[is_kept.get(name)] for name in found["columns"]]))
    legend = [Key("Informative: kept as a gap", VERMILION), Key("Random: imputed", GREEN)]
    return Plot(panels, legend if triage else [])


def _patterns(found: Json, colours: list[str]) -> Panel:
    names, patterns = found["columns"], found["patterns"]
    is_missing = np.array([pattern["is_missing"] for pattern in patterns])

    def draw(axes: Axes) -> None:
        cells = np.where(is_missing, colours, GRID)
        for colour in np.unique(cells).tolist():
            x, y = np.nonzero(cells == colour)
            axes.scatter(x, y, 110, colour, marker="s", linewidths=0)
        shares = [">" * bool(it["bound"]) + f"{100 * it['share']:.3g}" for it in patterns]
        axes.set_xticks(range(len(patterns)), shares)
        labels = [shortened(name, 17) for name in names]
        axes.set_yticks(range(len(names)), labels, parse_math=False)
        axes.set(
            xlim=(-0.5, 7.5), ylim=(len(names) - 0.3, -0.5), xlabel="Patients with the pattern, %"
        )

    return Panel("Commonest patterns of gaps (coloured)", draw, 20 * len(names) + 54, (130, 42))
