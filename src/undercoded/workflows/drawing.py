"""Save the figures of an earlier run, from its shareable summary alone."""

import json
from collections.abc import Sequence
from pathlib import Path

from undercoded.compute.progress import announce
from undercoded.errors import UndercodedError
from undercoded.report.disclosure.threshold import Json
from undercoded.report.figures import draw_figure, figure_names, save_figure
from undercoded.workflows.folder import check_outputs, replacing_together
from undercoded.workflows.reported import SUMMARY

FORMATS = ("svg", "png", "pdf")
_NEWEST_VERSION = 1
_DPI_RANGE = 50, 600


def save_figures(
    results: str | Path,
    out: str | Path,
    names: Sequence[str] = (),
    format: str = "svg",
    dpi: int = 200,
) -> list[Path]:
    """Write a report's figures as files, one for each, and return their paths.

    Parameters
    ----------
    results : path
        The folder that `relabel`, `map` or `compare` wrote, its ``shareable`` folder, or the
        ``summary.json`` in that.
    out : path
        The folder for the figures.
    names : sequence of str
        By default, all that the results have.
    format : {"svg", "png", "pdf"}
    dpi : int
        Of a PNG.

    Examples
    --------
    >>> import numpy as np, polars as pl
    >>> from tempfile import TemporaryDirectory
    >>> from undercoded.workflows import map_patients
    >>> table = pl.DataFrame(np.random.default_rng(0).normal(size=(300, 4)))
    >>> with TemporaryDirectory() as folder:
    ...     _ = map_patients(table, out=folder)
    ...     [path.name for path in save_figures(folder, f"{folder}/figures", ["map"])]
    ['map.svg']
    """
    if format not in FORMATS:
        raise UndercodedError(f"The format is one of {', '.join(FORMATS)}, not {format!r}.")
    if not _DPI_RANGE[0] <= dpi <= _DPI_RANGE[1]:
        raise UndercodedError("--dpi must lie between {} and {}.".format(*_DPI_RANGE))
    source = _find_summary(Path(results))
    try:
        summary = _read_summary(source)
        chosen = figure_names(summary, [names] if isinstance(names, str) else names)
        figures = {Path(out) / f"{name}.{format}": draw_figure(summary, name) for name in chosen}
    except UndercodedError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UndercodedError(
            f"{source} is not as undercoded wrote it; run the command that made it again."
        ) from error
    check_outputs(figures, [source])
    with replacing_together(Path(out)) as scratch:
        for done, (path, figure) in enumerate(figures.items()):
            announce("Drawing the figures", done, len(figures))
            save_figure(figure, scratch / path.name, dpi)
    return list(figures)


def _find_summary(results: Path) -> Path:
    for path in (results, results / SUMMARY, results / Path(SUMMARY).name):
        if path.is_file():
            return path
    raise UndercodedError(
        f"There is no {results / SUMMARY}; name the folder that relabel, map or compare wrote."
    )


def _read_summary(path: Path) -> Json:
    summary: Json = json.loads(path.read_bytes())
    if summary["format_version"] > _NEWEST_VERSION:
        raise UndercodedError(f"{path} was written by a newer undercoded; upgrade to read it.")
    return summary
