"""The figures of a relabelling's estimates: prevalence, groups, yield and sensitivity."""

import numpy as np
from matplotlib.axes import Axes

from undercoded.report import wording
from undercoded.report.disclosure.threshold import Json
from undercoded.report.plots.canvas import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    VERMILION,
    Key,
    Panel,
    Plot,
)
from undercoded.report.plots.marks import Row, log_scale, number_scale, percent_scale, rows_panel

_MOST_GROUPS = 20
_LIGHT_ORANGE = "#f5d999"


def prevalence(summary: Json) -> Plot:
    """Coded against estimated prevalence, and the range under the severity gap."""
    if not summary["counts"] or not is_estimated(summary):
        return Plot([])
    coded, estimate, curve = (summary[it] for it in ("coded_prevalence", "prevalence", "severity"))
    name = "By chart review" if summary["review"] else "If coded at random"
    rows = [
        Row("Coded", wording.percent(coded), [(coded, BLUE)]),
        Row(name, wording.estimate(estimate), [(estimate["mean"], ORANGE)], estimate, colour=INK),
    ]
    if not summary["review"]:
        parts = [(curve["low"], "none"), (curve["high"] - curve["low"], _LIGHT_ORANGE)]
        rows.append(Row("If sicker cases are coded more", wording.span(curve), parts))
    return Plot([rows_panel("Prevalence", rows, "Share of all patients")])


def is_estimated(summary: Json) -> bool:
    """Whether there is an estimate to rely on, from the model or from reviewed charts."""
    is_reviewed = summary.get("review") or summary.get("is_reviewed")
    return bool(summary["verdict"]["status"] != "not_identified" or is_reviewed)


def severity(summary: Json) -> Plot:
    """Prevalence against how much likelier a sicker case is to be coded."""
    points = summary["severity"]["points"]
    ratios = [point["odds_ratio"] for point in points]
    coded, is_reviewed = summary.get("coded_prevalence"), summary.get("review")

    def draw(axes: Axes) -> None:
        top = _line_with_band(axes, ratios, [point["prevalence"] for point in points], ORANGE)
        if coded:
            axes.axhline(coded, color=BLUE, linestyle="--")
        if is_reviewed:
            review = summary["prevalence"]
            axes.axhspan(review["low"], review["high"], color=GREEN, alpha=0.25, linewidth=0)
            top = max(top, review["high"])
        axes.set(ylim=(0, min(1.08 * top, 1.02)), ylabel="Prevalence")
        axes.set_xticks(ratios, [f"{ratio:g}" for ratio in ratios])
        axes.set_xlabel("Odds ratio of being coded, per SD of severity")
        percent_scale(axes.yaxis)

    legend = [Key("Estimated, with 95% interval", ORANGE, "line")]
    legend += [Key("Coded", BLUE, "dashed")] * bool(coded)
    legend += [Key("By chart review", GREEN + "40")] * bool(is_reviewed)
    return Plot([Panel("Prevalence if sicker cases are coded more", draw, 240)], legend)


def priors(summary: Json) -> Plot:
    """The hidden share under other priors."""
    scenarios = summary.get("prior_sensitivity", {}).get("scenarios", ())
    rows = {
        (name := wording.prior_name(scenario, summary["family"])): Row(
            name,
            wording.estimate(share) if (share := scenario["hidden_share"]) else "needs a refit",
            estimate=share,
            colour=ORANGE,
        )
        for scenario in scenarios
    }
    label = "Share of uncoded patients with the disease"
    return Plot([rows_panel("Under other priors", [*rows.values()], label)] if rows else [])


def subgroups(summary: Json) -> Plot:
    """Each group's coded and estimated prevalence, and the share of its cases that codes miss."""
    panels = []
    for each in summary.get("subgroups", ()):
        groups = each["groups"][:_MOST_GROUPS]
        for name, title, label in [
            ("prevalence", "Prevalence", "Share of the group"),
            ("missed_share", "Cases missed", "Share of the group's cases without a code"),
        ]:
            rows = [
                Row(
                    group["level"],
                    wording.estimate(group[name], group["rounded_to"]),
                    [(group["coded_prevalence"] or 0, BLUE)] if name == "prevalence" else [],
                    group[name],
                    colour=ORANGE,
                )
                for group in groups
            ]
            panels += [rows_panel(f"{title}, by {each['column']}", rows, label)] * bool(rows)
    return Plot(panels, [Key("Coded", BLUE), Key("Estimated, with 95% interval", ORANGE, "dot")])


def screening(summary: Json) -> Plot:
    """The share of patients who would turn out to be cases, by how many are screened."""
    rows = summary.get("screening", ())
    base = summary["hidden_share"]["mean"]

    def draw(axes: Axes) -> None:
        sizes = [row["screened"] for row in rows]
        top = _line_with_band(axes, sizes, [row["share_with_disease"] for row in rows], ORANGE)
        axes.axhline(base, color=GREY, linestyle="--")
        axes.set(xscale="log", ylim=(0, 1.05 * top), ylabel="Have the disease")
        axes.set_xlabel("Uncoded patients screened, likeliest first")
        log_scale(axes.xaxis)
        percent_scale(axes.yaxis)

    legend = [Key("Likeliest first", ORANGE, "line"), Key("At random", GREY, "dashed")]
    return Plot([Panel("Yield of screening", draw, 240)] if len(rows) > 1 else [], legend)


def calibration(summary: Json) -> Plot:
    """The model's probabilities against what reviewed charts showed."""
    bands = summary.get("figures", {}).get("calibration")

    def draw(axes: Axes) -> None:
        axes.plot([0, 1], [0, 1], "--", color=GREY)
        x, low, high = ([band[name] for band in bands] for name in ("predicted", "low", "high"))
        axes.vlines(x, low, high, color=GREEN, linewidth=6)
        axes.set(xlim=(-0.02, 1), ylim=(0, 1.02), ylabel="Cases, by the charts")
        axes.set_xlabel("The model's probability before the review")
        axes.grid(axis="y")
        percent_scale(axes.xaxis)
        percent_scale(axes.yaxis)

    legend = [Key("Charts, 95% interval", GREEN), Key("Perfect agreement", GREY, "dashed")]
    return Plot([Panel("The model against the charts", draw, 260)] if bands else [], legend)


def traces(summary: Json) -> Plot:
    """Each chain's draws of the hidden share."""
    drawn = summary.get("figures", {}).get("traces")

    def draw(axes: Axes) -> None:
        axes.set_prop_cycle(color=[BLUE, ORANGE, GREEN, VERMILION])
        chains = np.transpose(drawn["chains"])
        axes.plot(drawn["every"] * np.arange(len(chains)), chains, linewidth=0.7, alpha=0.8)
        axes.set(xlim=(0, drawn["draws"]), xlabel="Draw", ylabel="Hidden share")
        number_scale(axes.xaxis)
        percent_scale(axes.yaxis)

    return Plot([Panel("The chains' draws", draw, margins=(66, 42))] if drawn else [])


def _line_with_band(axes: Axes, x: list[float], estimates: list[Json], colour: str) -> float:
    """Draw the estimates, and return the top of their intervals."""
    mean, low, high = ([each[name] for each in estimates] for name in ("mean", "low", "high"))
    axes.fill_between(x, low, high, color=colour, alpha=0.25, linewidth=0)
    axes.plot(x, mean, "-o", color=colour, linewidth=2, markersize=5)
    axes.grid(axis="y")
    return max(*high, 1e-4)
