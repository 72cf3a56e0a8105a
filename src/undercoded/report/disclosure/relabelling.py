"""The shareable summary of a relabelling: each section's rule, and those between sections."""

from collections.abc import Mapping
from typing import Any

from undercoded.relabel.findings.answer import Answer
from undercoded.relabel.fit import Fit
from undercoded.report.disclosure.provenance import countless, opening, provenance
from undercoded.report.disclosure.threshold import Json, Threshold
from undercoded.report.headline import headline
from undercoded.report.sections import SECTIONS, validation
from undercoded.report.sections.answer import shareable_answer
from undercoded.storage.records import as_plain
from undercoded.table.names import find_column


def shareable_relabelling(
    summary: Json, answer: Answer, findings: Mapping[str, Any], fit: Fit, threshold: Threshold
) -> Json:
    """What may be sent of the `answer` and the other `findings`. `summary` has their provenance."""
    answer = shareable_answer(answer, fit, threshold)
    shared: Json = opening(summary, threshold) | as_plain(answer)
    if answer.counts is None:  # Any size, with the estimates, would give the few away.
        return shared | {"headline": headline(answer)} | countless(summary)

    shown: dict[str, Any] = {"figures": {}}
    for section in SECTIONS:
        if section.disclose and section.is_bins:
            shown["figures"][section.name] = section.disclose(None, fit, threshold)
        elif section.disclose:
            found = findings[section.name]
            shown[section.name] = found and section.disclose(found, fit, threshold)
    guarded = {each.column for each in shown["subgroups"] if each.has_withheld}
    shown["validation"] = validation.in_groups(shown["validation"], shown["subgroups"])
    if guarded:  # The strata's shares would give the withheld sizes back.
        shown["classes"] = [row for row in shown["classes"] if row.quantity != "share"]
    if answer.counts.blank_labels is None:
        columns = [reading["name"] for reading in summary["columns"]]
        guarded.add(find_column(summary["settings"]["label"], columns))
    if shown["tests"] and shown["tests"].tested is None:  # Or the test's gaps would give it.
        guarded |= {reading["name"] for reading in summary["columns"] if reading["role"] == "kept"}
        guarded |= {fit.patients.columns[j].name for j in fit.weighed.tests[0].results.columns}
    shared["headline"] = headline(answer, shown["review"], shown["tests"], shown["sources"])
    return shared | dict(as_plain(shown)) | provenance(summary, threshold, guarded)
