"""Values that stand for a gap, such as -1 in eICU."""

from collections.abc import Sequence

import polars as pl

from undercoded.table.categories import as_text, is_flat


def without_sentinels(series: pl.Series, sentinels: Sequence[str | float]) -> pl.Series:
    """Make gaps of the cells that equal a sentinel, as text or as a number."""
    spelled = pl.Series([str(sentinel).strip().lower() for sentinel in sentinels], dtype=pl.String)
    if spelled.is_empty() or not is_flat(series):
        return series
    text = as_text(series).str.strip_chars().str.to_lowercase()
    numbers = text.str.replace(r",(\d\d?)$", ".$1").cast(pl.Float64, strict=False)
    is_sentinel = text.is_in(spelled.implode()) | numbers.is_in(
        spelled.cast(pl.Float64, strict=False).implode()
    )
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
