"""Find the table within a sheet: below its titles, above its footers, without its empty rows."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from undercoded.errors import UndercodedError
from undercoded.table.limits import check_cells, check_width
from undercoded.table.names import fold

HEAD_ROWS = 200
_TOTAL = re.compile(r"(grand )?totals?:?|sum|mean|average")
_REMARK = re.compile(r"\(\d[\d,.]* \w.*\)|\D\S*\s+\S.*|\d+ (rows?|records?)\b.*|\W+|end|eof")


class Wanted(NamedTuple):
    """Columns that the caller will ask for, and those of them that must stay as typed."""

    names: Sequence[str] = ()
    verbatim: Sequence[str] = ()


class Sheet(NamedTuple):
    """A table as it was stored, and sentences on what was passed over to reach it."""

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()
    separator: str | None = None


def find_header(rows: Sequence[Sequence[str | None]], wanted: Sequence[str]) -> int:
    """The first row that names all the `wanted` columns, or else that is about as full as any."""
    filled = [[cell for cell in row if cell and cell.strip()] for row in rows]
    counts = sorted(len(cells) for cells in filled if cells)
    if not counts:
        raise UndercodedError("The table is empty.")
    widths = Counter(len(row) for row, cells in zip(rows, filled, strict=True) if len(cells) > 1)
    full = min(counts[len(counts) * 9 // 10], max(widths, key=lambda n: (widths[n], n), default=1))
    names = {fold(name) for name in wanted}
    for i, cells in enumerate(filled):
        if names and 2 * len(cells) >= full and names <= set(map(fold, cells)):
            return i
    # Row names, as pandas and R write them, have no heading.
    unnamed = [
        bool(cells) and not (row[0] or "").strip() for row, cells in zip(rows, filled, strict=True)
    ]
    return next(i for i, cells in enumerate(filled) if len(cells) + unnamed[i] >= 0.75 * full)


def tidy(body: pl.DataFrame, header: Sequence[str | None], titles: int) -> Sheet:
    """Name the columns of `body`, and drop the rows that are not people."""
    check_width(body.width)
    headings = [" ".join((cell or "").split()) for cell in header]
    headings += [""] * (body.width - len(headings))
    columns = [
        series.alias(heading or f"unnamed_{j + 1}")
        for j, (heading, series) in enumerate(zip(headings, body, strict=False))
        if heading or series.cast(pl.String).str.strip_chars().ne("").any()
    ]
    if all(re.fullmatch(r"[-+\d.,]*", heading) for heading in headings):
        raise UndercodedError("The first row holds only numbers; add a row of column names.")
    frame = named_frame(columns)
    check_cells(frame)
    frame, fillers = _without_fillers(frame)
    footers = _count_footers(frame)
    skipped = {
        "above the header": titles,
        "empty or repeating the header": fillers,
        "below the table": footers,
    }
    notes = [
        f"Skipped {n:,} {'row' if n == 1 else 'rows'} {where}." for where, n in skipped.items() if n
    ]
    return Sheet(frame.head(frame.height - footers), tuple(notes))


def named_frame(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """Columns as a frame. One that a join repeated, name and values alike, is kept once."""
    distinct: dict[str, pl.Series] = {}
    for series in columns:
        first = distinct.setdefault(series.name, series)
        if first is not series and not first.equals(series):
            times = Counter(column.name for column in columns)[series.name]
            raise UndercodedError(
                f"{times} different columns are named {series.name!r}; give each its own name."
            )
    return pl.DataFrame(list(distinct.values()))


def _without_fillers(frame: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Drop rows in which every cell is blank, a rule of dashes, or its own heading."""
    rows = None
    for series in sorted(frame, key=lambda series: series.dtype == pl.String):  # Cheapest first.
        cells = series if rows is None else series.gather(rows)
        is_filler = cells.is_null()
        if cells.dtype == pl.String:
            cells = cells.str.strip_chars(" \t\r\xa0\ufeff\x1a-=+")
            is_filler |= cells.eq("") | cells.eq(series.name.strip("-=+"))
        rows = is_filler.arg_true() if rows is None else rows.filter(is_filler)
        if rows.is_empty():
            return frame, 0
    assert rows is not None
    return frame.filter(~pl.int_range(pl.len()).cast(rows.dtype).is_in(rows.implode())), len(rows)


def _count_footers(frame: pl.DataFrame) -> int:
    """Count the last rows that are totals, or remarks such as ``(60 rows affected)``."""
    if frame.width == 1 or frame.is_empty():
        return 0
    first = frame.to_series().head(HEAD_ROWS).cast(pl.String).str.strip_chars()
    holds_phrases = first.head(len(first) // 2).str.contains(r"\s").any()
    count = 0
    for row in frame.tail(min(20, frame.height - 1)).reverse().iter_rows():
        lead, *rest = ("" if cell is None else fold(str(cell)) for cell in row)
        is_remark = _REMARK.fullmatch(lead) and (lead.startswith("(") or not holds_phrases)
        is_total = _TOTAL.fullmatch(lead) and first.str.to_lowercase().eq(lead).sum() <= 1
        # A sentence can hold the separator, and so spill into the next cells.
        spill = len(rest) // 2 if len(lead.split()) >= 3 else 0
        if not (is_total or (is_remark and not any(rest[spill:]))):
            break
        count += 1
    return count
