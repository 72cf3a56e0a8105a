"""``explore.html``: the map with patients' ids and values, for the analyst and not for sending."""

from base64 import b64encode
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from undercoded.compute.arrays import Array, Floats
from undercoded.compute.parallel import parallel_map
from undercoded.report.disclosure.threshold import Json
from undercoded.report.environment import templates
from undercoded.report.plots.canvas import BANDS, CATEGORIES, GREY, PALE
from undercoded.table.categories import as_text

_MOST_PATIENTS = 200_000  # More would only hide each other.
_MOST_CELLS = 5_000_000  # Patients times columns: some 10 MB of page.
_MOST_CODES = 2**16 - 1


def explorer_page(
    embedding: Floats,
    ids: pl.Series,
    columns: Iterable[pl.Series],
    colours: Mapping[str, str] | None = None,
) -> str:
    """The page for an (n, 2) `embedding`, to be coloured by any of the `columns`.

    A large table keeps only a random sample of its rows, and its first columns. `colours` are for
    the first column's levels.
    """
    patients = len(ids)
    shown = np.sort(np.random.default_rng(0).permutation(patients)[:_MOST_PATIENTS])
    points = embedding[shown, :2] - embedding[shown, :2].min(axis=0)
    points = points / max(points.max(), 1e-12)
    offered = list(columns)
    kept = [column[shown] for column in offered[: _MOST_CELLS // len(shown)]]
    encoded = parallel_map(_column, kept, local=True)
    if colours:
        encoded[0]["colours"] = [colours[level] for level in encoded[0]["values"]]
    data = {
        "idName": ids.name,
        "ids": ids[shown].to_list(),
        "isSample": len(shown) < patients,
        "x": _packed(points[:, 0].astype("<f4")),
        "y": _packed(points[:, 1].astype("<f4")),
        "columns": encoded,
        "palette": {"levels": CATEGORIES, "ramp": BANDS, "other": GREY, "gap": PALE},
    }
    template = templates().get_template("explore.html")
    return template.render(data=data, patients=patients, left_out=len(offered) - len(encoded))


def _column(column: pl.Series) -> Json:
    """The column's distinct `values`, and for each patient 0 for a gap or a value's place from 1.

    Numbers are in rising order, and categories from the commonest.
    """
    is_number = column.dtype.is_float() and column.drop_nulls().n_unique() > 2
    if is_number:
        cells = column.fill_nan(None).round_sig_figs(4)
        if cells.n_unique() > _MOST_CODES:
            cells = cells.round_sig_figs(2)
        values = cells.drop_nulls().unique().sort()
    else:
        cells = as_text(column)
        tally = cells.drop_nulls().alias("level").value_counts()
        values = tally.sort("count", "level", descending=[True, False])["level"]
    codes = cells.replace_strict(values, np.arange(1, len(values) + 1), default=0).fill_null(0)
    width = 1 if len(values) < 2**8 else 2 if len(values) <= _MOST_CODES else 4
    return {
        "name": column.name,
        "isNumber": is_number,
        "values": values.to_list(),
        "width": width,
        "codes": _packed(codes.to_numpy().astype(f"<u{width}")),
    }


def _packed(array: Array) -> str:
    return b64encode(array.tobytes()).decode()
