"""What the report knows of a finding."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar, cast

from undercoded.relabel.findings.answer import Answer
from undercoded.relabel.fit import Fit
from undercoded.report.disclosure.threshold import Json, Threshold
from undercoded.report.plots.canvas import Plot
from undercoded.storage.records import from_plain

Found = TypeVar("Found")
Table = list[list[str]]  # A header, and then rows.


@dataclass(frozen=True)
class Section(Generic[Found]):
    """One finding, from its record to the page. Its template, if any, is ``<name>.html``.

    Attributes
    ----------
    name : str
        Its key in ``summary.json``, and its variable in the templates.
    kind : type
        Of the record, before disclosure control and after.
    disclose : callable or None
        From the record, the fit and the threshold, to what may be sent. Without it, nothing is.
    plots : mapping
        Its figures by name, each drawn from what may be sent and the summary that holds it.
    is_bins : bool
        It is only the bins of a figure, which `disclose` makes from the fit to suit the threshold.
        They are kept under ``figures``.
    """

    name: str
    kind: Any
    disclose: Callable[[Found, Fit, Threshold], Found] | None = None
    plots: Mapping[str, Callable[[Found, Json], Plot]] = field(default_factory=dict)
    is_bins: bool = False

    def read(self, summary: Json) -> Found | None:
        """The record in a shareable summary, unless it is absent or empty."""
        plain = (summary.get("figures", {}) if self.is_bins else summary).get(self.name)
        return cast(Found, from_plain(self.kind, plain)) if plain else None


def as_it_is(found: Found, fit: Fit, threshold: Threshold) -> Found:
    """The rule for an output of the model, which counts nobody."""
    return found


def answer_in(summary: Json) -> Answer:
    return from_plain(Answer, summary)
