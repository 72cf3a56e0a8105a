"""Figures for papers and notebooks, drawn from a shareable summary and so as safe as it is."""

from collections.abc import Sequence
from pathlib import Path

from undercoded.errors import UndercodedError
from undercoded.report.disclosure.threshold import Json
from undercoded.report.plots.canvas import NotebookFigure, as_figure, styled
from undercoded.report.plots.catalogue import plots_of

_WITHOUT_DATE = {".svg": {"Date": None}, ".pdf": {"CreationDate": None}}


def figure_names(summary: Json, among: Sequence[str] = ()) -> list[str]:
    """The figures that `summary` has, or those `among` them that are asked for."""
    names = list(plots_of(summary))
    for name in among:
        if name not in names:
            raise UndercodedError(
                f"These results have no figure {name!r}; they have {', '.join(names) or 'none'}."
            )
    return list(dict.fromkeys(among)) or names


def draw_figure(summary: Json, name: str) -> NotebookFigure:
    """One figure, which pyplot does not hold on to."""
    figure_names(summary, [name])
    return as_figure(plots_of(summary)[name])


def save_figure(figure: NotebookFigure, path: Path, dpi: int) -> None:
    """Save it in the format that the path's ending names. The same figure gives the same bytes."""
    with styled():
        figure.savefig(path, dpi=dpi, metadata=_WITHOUT_DATE.get(path.suffix))
