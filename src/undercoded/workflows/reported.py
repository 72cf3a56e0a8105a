"""What all results share: a summary that is safe to send, a report, and figures."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from undercoded.compute.progress import announce
from undercoded.report.disclosure.threshold import Json, Threshold
from undercoded.table.write import as_plain, write_json

if TYPE_CHECKING:
    from undercoded.report.plots.canvas import NotebookFigure

SUMMARY, REPORT, EXPLORER = "shareable/summary.json", "shareable/report.html", "explore.html"


class Reported(ABC):
    """Results that can be shown. Everything here but `explorer` holds aggregates only.

    Examples
    --------
    >>> import numpy as np, polars as pl
    >>> from undercoded.workflows import map_patients
    >>> results = map_patients(pl.DataFrame(np.random.default_rng(0).normal(size=(300, 4))))
    >>> results.figure_names()
    ['map', 'profiles']
    >>> figure = results.figure("map")
    """

    settings: dict[str, Any]

    @abstractmethod
    def summary(self) -> Json:
        """The aggregates with every count as it is, and so for the analyst only."""

    @abstractmethod
    def _disclose(self, summary: Json, threshold: Threshold) -> Json:
        """The rules of `undercoded.report.disclosure` for this kind of result."""

    @cached_property
    def shareable(self) -> Json:
        """The content of ``summary.json``, in which no count under `min_count` can be found."""
        return self._disclose(as_plain(self.summary()), Threshold(self.settings["min_count"]))

    def report(self) -> str:
        """The content of ``report.html``."""
        from undercoded.report.page import report_page

        return report_page(self.shareable)

    def explorer(self) -> str | None:
        """The content of ``explore.html``, if there is a map. It holds patient-level data."""
        return None

    def figure_names(self) -> list[str]:
        """The figures that these results have."""
        from undercoded.report.figures import figure_names

        return figure_names(self.shareable)

    def figure(self, name: str) -> "NotebookFigure":
        """One of the report's figures, as a matplotlib figure to show, change or save."""
        from undercoded.report.figures import draw_figure

        return draw_figure(self.shareable, name)

    def _repr_html_(self) -> str:
        from undercoded.report.page import framed

        return framed(self.report())

    def _write_pages(self, folder: Path) -> None:
        announce("Drawing the report")
        write_json(self.shareable, folder / SUMMARY)
        for name, page in (REPORT, self.report()), (EXPLORER, self.explorer()):
            if page is not None:
                (folder / name).write_text(page, encoding="utf-8")
