"""Results such as ``<30`` and ``>60``, where they are to be set against a threshold."""

import math
from collections.abc import Sequence

import polars as pl

from undercoded.errors import UndercodedError
from undercoded.table.categories import as_text
from undercoded.table.columns import Typed
from undercoded.table.names import quoted
from undercoded.table.numbers import ABSENT, parse_cells, written_bounds

_HAIR = 1e-9


def past_bounds(typed: Typed, cells: pl.Series, thresholds: Sequence[float]) -> Typed:
    """Put each such result a hair beyond its bound, so that ``<30`` is not 30 or more."""
    text, values = as_text(cells), typed.values
    found = written_bounds(text.drop_nulls())
    bounds = parse_cells(found.filter(~found.str.strip_chars().str.contains(ABSENT)).to_frame())
    signs = 1.0 - 2 * bounds["bound"].str.contains("[<≤]").fill_null(False).cast(pl.Float64)
    side = text.replace_strict(bounds["cell"], signs, default=0.0, return_dtype=pl.Float64)
    if any(map(math.isnan, thresholds)) and len(rows := (side != 0).arg_true()):
        raise UndercodedError(
            f"Column {values.name!r} holds {text[rows[0]].strip()!r} in row {rows[0] + 1:,}, "
            "which is no number to calculate with; in the rule, set the column alone against a "
            "threshold."
        )
    for threshold in thresholds:
        if len(rows := (side * (threshold - values)).fill_nan(0).gt(0).arg_true()):
            cell = text[rows[0]].strip()
            raise UndercodedError(
                f"Column {values.name!r} holds {cell!r} in row {rows[0] + 1:,}, which may lie on "
                f"either side of the rule's {threshold:g}; move the threshold or, if such results "
                f"are few, add --missing {quoted(f'{values.name}={cell}')}."
            )
    return typed._replace(values=values + side * _HAIR * (values.abs() + 1))
