"""Every format that we store, and the migrations that bring an older file up to date.

To raise a version, add one function to the format's chain, and keep the files that
``tests/stored/write.py`` then writes. A migration works on plain JSON and arrays and imports none
of the code that reads them, since that code will change and the old files will not.
"""

from typing import Any

import numpy as np

from undercoded.storage.versioned import Content, Format


def _model_2(model: Content) -> Content:
    """Add the labs' ranges, of which none is known, and what the atlas did not yet record."""
    kind, fields = model["kind"], model["fields"]
    fields["ranges"] = {}
    if kind == "PatientMap":
        fields["output"] = None
        _model_2(fields["distance"])
    if kind in ("PatientMap", "MuralForest", "ValueDistance"):
        names = {*fields["left_out"], *(name for name, _ in fields["columns"])}
        fields["has_names"] = names != {f"x{j}" for j in range(fields["width"])}
    return model


def _model_3(model: Content) -> Content:
    """Name the parts of a mixture's records, and say that it assumed coding at random."""
    if model["kind"] != "PUMixture":
        return model
    fields, arrays = model["fields"], model["arrays"]

    def named(values: Any, names: str) -> Any:
        return values and dict(zip(names.split(), values, strict=True))

    for field, names in {
        "hidden_share": "mean low high",
        "prevalence": "mean low high",
        "verdict": "status reasons assumption",
        "convergence": "rhat ess converged",
        "recalibration": "knot level slope_below slope_above",
    }.items():
        fields[field] = named(fields[field], names)
    ranges = fields["ranges"].items()
    fields["ranges"] = {lab: named(it, "lowest low middle high highest") for lab, it in ranges}
    fields["columns"] = [named(column, "name levels") for column in fields["columns"]]
    table = fields["class_summary"]
    rows = zip(*table.values(), strict=True)
    fields["class_summary"] = [dict(zip(table, row, strict=True)) for row in rows]
    fields["settings"]["coding"] = "random"
    fields |= _at_random(fields["verdict"], is_reviewed=bool(fields["recalibration"]))
    arrays["hidden_share_draws"] = draws = arrays.pop("hidden_share")
    arrays["true_code_draws"] = np.ones_like(draws)
    return model


def _model_4(model: Content) -> Content:
    """Say that a mixture has no rule. Nor has it the arrays of what tests taught."""
    if model["kind"] == "PUMixture":
        model["fields"]["rule"] = None
    return model


def _model_5(model: Content) -> Content:
    """Say that only tests taught a mixture, and that it has no frame for a next wave of charts."""
    if model["kind"] == "PUMixture":
        model["fields"] |= {"is_taught": "learned.slopes" in model["arrays"], "frame": None}
    return model


def _summary_2(summary: Content) -> Content:
    """Say that a relabelling assumed coding at random, and which Beta each prior came to."""
    if summary["command"] != "relabel":
        return summary
    added = (1, 2) if summary["family"] == "flexible" else (0, 0)
    for scenario in summary.get("prior_sensitivity", {}).get("scenarios", ()):
        scenario["share_prior"] = np.add(scenario["hidden_share_prior"], added).tolist()
    settings = summary["settings"]
    return summary | {
        **_at_random(summary["verdict"], bool(summary.get("review") or summary.get("is_reviewed"))),
        "is_coded_at_random": True,
        "share_prior": np.add(settings["prior"]["hidden_share"], added).tolist(),
        "features": settings["features"],
    }


def _summary_3(summary: Content) -> Content:
    """Say that a relabelling had no tests and no survey's design, and lists no other sources."""
    is_relabelling = summary["command"] == "relabel"
    return summary | {"tests": None, "survey": None, "sources": []} if is_relabelling else summary


def _summary_4(summary: Content) -> Content:
    """Say that a relabelling has no validation and no association, and any review one wave."""
    if summary["command"] != "relabel":
        return summary
    if summary.get("review"):
        summary["review"] |= {"waves": 1, "more_charts": [], "agreement": None}
        summary["review"]["can_rank"] = summary["is_identified"] or bool(summary["tests"])
    return summary | {"validation": [], "associations": []}


def _at_random(verdict: Content, is_reviewed: bool) -> Content:
    return {
        "rests_on": "review" if is_reviewed else "random_coding",
        "is_identified": verdict["status"] != "not_identified",
        "follows_diagnosis": [],
    }


def _key_2(key: Content) -> Content:
    """Add the order of the table's rows, which is not known."""
    return key | {"row_order": None}


def _key_3(key: Content) -> Content:
    """Say that it is a first wave, drawn from all patients."""
    return key | {"read_before": 0, "tested_before": 0, "tested": []}


# A model's version covers the frame beside it too. Its migrations get its `kind`, its `fields`
# and its `arrays` by name.
MODEL = Format("restore it, or fit the model again", (_model_2, _model_3, _model_4, _model_5))
SUMMARY = Format("run the command that made it again", (_summary_2, _summary_3, _summary_4))
# The key's version covers the sheet too, which has no room for one of its own.
KEY = Format("restore this sampling key", (_key_2, _key_3))
ATTRITION = Format("delete it, or build the cohort again")
FOLDER_RECORD = Format("delete it")
STUDY = Format("mend it")
