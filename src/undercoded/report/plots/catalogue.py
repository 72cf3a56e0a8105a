"""The figures that each command's results have, by name."""

from collections.abc import Callable

from undercoded.report.disclosure.threshold import Json
from undercoded.report.plots import cohorts, findings, labs, maps
from undercoded.report.plots.canvas import Plot

_PLOTS: dict[str, dict[str, Callable[[Json], Plot]]] = {
    "relabel": {
        "prevalence": findings.prevalence,
        "labs": labs.labs,
        "odds": labs.odds,
        "map": maps.overlay,
        "importances": cohorts.importances,
        "subgroups": findings.subgroups,
        "screening": findings.screening,
        "severity": findings.severity,
        "priors": findings.priors,
        "calibration": findings.calibration,
        "traces": findings.traces,
    },
    "map": {
        "map": maps.clusters,
        "colours": maps.colours,
        "profiles": cohorts.profiles,
        "missingness": cohorts.missingness,
    },
    "compare": {"importances": cohorts.importances},
}


def plots_of(summary: Json) -> dict[str, Plot]:
    """The plots that this shareable summary has something to show in. None is drawn yet."""
    plots = {name: plan(summary) for name, plan in _PLOTS[summary["command"]].items()}
    return {name: plot for name, plot in plots.items() if plot.panels}
