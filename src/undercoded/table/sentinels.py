"""Values that stand for a gap, such as -1 in eICU."""

from collections.abc import Sequence

import polars as pl

from undercoded.table.categories import as_text, is_flat
from undercoded.table.numbers import Notation, read_numbers

_BOUND = r"[<>≤≥]|\d\+(?:\D|$)"  # ">99" is a result, even where 99 stands for a gap.


def without_sentinels(
    series: pl.Series, sentinels: Sequence[str | float], notation: Notation
) -> pl.Series:
    """Make gaps of the cells that equal a sentinel, as text or as a number, however written."""
    spelled = pl.Series([str(sentinel).strip().lower() for sentinel in sentinels], dtype=pl.String)
    if spelled.is_empty() or not is_flat(series):
        return series
    text = as_text(series).str.strip_chars()
    is_sentinel = text.str.to_lowercase().is_in(spelled.implode())
    if len(wanted := spelled.cast(pl.Float64, strict=False).drop_nulls()):
        if series.dtype.is_numeric():
            is_sentinel |= text.cast(pl.Float64).is_in(wanted.implode())
        else:
            is_equal = read_numbers(text, notation).values.is_in(wanted.implode())
            is_sentinel |= is_equal & ~text.str.contains(_BOUND)
    return (
        series.to_frame()
        .select(pl.when(~is_sentinel.fill_null(False)).then(pl.first()))
        .to_series()
    )


def likely_sentinel(values: pl.Series) -> int | None:
    """-1, -9, -99 or the like, if it is frequent and is the only negative value of `values`."""
    lowest = values.min()
    if not isinstance(lowest, float) or lowest not in {-1, -9, -99, -999, -9999}:
        return None
    negative = values.filter(values < 0)
    is_frequent = len(negative) >= max(3, 0.01 * values.count())
    # A column of only -1 and one other value is a contrast, and reads the same either way.
    return (
        int(lowest)
        if is_frequent and negative.max() == lowest and values.drop_nulls().n_unique() > 2
        else None
    )
