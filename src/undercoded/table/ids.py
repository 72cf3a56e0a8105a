"""The column that says who each row is."""

from collections.abc import Iterable

import polars as pl

from undercoded.errors import UndercodedError
from undercoded.table.categories import as_text, is_flat
from undercoded.table.names import names_a_person, names_an_id


def read_ids(series: pl.Series) -> pl.Series:
    """Ids as text, as typed but for padding. Every row must have one of its own."""
    if series.dtype.is_float() and series.abs().gt(2**53).any():
        raise UndercodedError(
            f"The ids in {series.name!r} are stored as decimal numbers, which lose the last "
            "digits of ids this long; export them again as text."
        )
    ids = as_text(series).str.strip_chars()
    if (blank := ids.eq("").fill_null(True)).any():
        raise UndercodedError(
            f"Column {ids.name!r} has no id in {blank.sum():,} of {len(ids):,} rows, first in row "
            f"{blank.arg_true()[0] + 1:,}; fill them in, or remove those rows."
        )
    # Hashes are much quicker to count than text, and differ only where the text does.
    if ids.hash().n_unique() < len(ids) and len(repeated := ids.is_duplicated().arg_true()):
        twins = ids.gather(repeated)
        first, second = ids.eq(twins[0]).arg_true().head(2) + 1
        count = twins.n_unique()
        is_rounded = twins.str.contains(r"^\d[.,]\d+[eE]\+\d+$").any()
        raise UndercodedError(
            f"Column {ids.name!r} has {count:,} duplicate {'id' if count == 1 else 'ids'}, on "
            f"{len(repeated):,} rows (such as rows {first:,} and {second:,}); "
            + (
                "a spreadsheet rounded them, so export them as text."
                if is_rounded
                else "keep one row a person."
            )
        )
    return ids


def evident_ids(columns: Iterable[pl.Series]) -> pl.Series | None:
    """The first column that is named as an id and is one.

    A column of people that repeats is an error, unless another, such as a visit's id, tells the
    rows apart.
    """
    named = [series for series in columns if names_an_id(series.name) and is_flat(series)]
    fault = None
    for series in sorted(named, key=lambda series: not names_a_person(series.name)):
        if fault and series.name.lower().startswith("unnamed"):
            continue
        try:
            return read_ids(series)
        except UndercodedError as error:
            if _holds_people(series):
                fault = fault or error
    if fault:
        raise fault
    return None


def repeated_people(columns: Iterable[pl.Series]) -> list[str]:
    """A note on each column of people in which some have several rows."""
    notes = []
    for series in filter(_holds_people, columns):
        if count := (series.drop_nulls().unique_counts() > 1).sum():
            notes.append(
                f"By {series.name!r}, {count:,} people have several rows. Each row counts as a "
                "person; keep one row each if that is not meant."
            )
    return notes


def _holds_people(series: pl.Series) -> bool:
    return names_a_person(series.name) and is_flat(series) and series.drop_nulls().n_unique() > 2


def row_numbers(count: int) -> pl.Series:
    """Ids for a table that has none: 1, 2, 3 and so on."""
    return pl.int_range(1, count + 1, eager=True).cast(pl.String).alias("row")
