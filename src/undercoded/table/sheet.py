"""Find the table within a sheet: below its titles, above its footers, without its empty rows."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from undercoded.errors import UndercodedError
from undercoded.table.categories import BLANKS
from undercoded.table.limits import check_cells, check_width
from undercoded.table.names import fold
from undercoded.table.numbers import UNITS

HEAD_ROWS = 200
_NUMBER = re.compile(r"[-+\d.,\s]*")
_TOTAL = re.compile(r"(grand )?totals?:?|sum|mean|average")
_REMARK = re.compile(r"\(\d[\d,.]* \w.*\)|\D\S*\s+\S.*|\d+ (rows?|records?)\b.*|\W+|end|eof")


class Wanted(NamedTuple):
    """Columns that the caller will ask for, and those of them that must stay as typed."""

    names: Sequence[str] = ()
    verbatim: Sequence[str] = ()


class Sheet(NamedTuple):
    """A table as it was stored, and sentences on what was passed over to reach it.

    If rows below the header were passed over, `positions` says where the others stood, from 1.
    """

    frame: pl.DataFrame
    notes: tuple[str, ...] = ()
    separator: str | None = None
    positions: pl.Series | None = None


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
    full_rows = [i for i, cells in enumerate(filled) if len(cells) + unnamed[i] >= 0.75 * full]
    # Comments, or a block of "Study, Foo" lines, can be as full as the header that follows them.
    for i in full_rows[1:]:
        is_set_off = not filled[i - 1] or filled[i - 1][0].startswith("# ")
        if is_set_off and 3 * i < len(rows) and _is_heading(filled[i], filled[i + 1]):
            return i
    return full_rows[0]


def _is_heading(cells: list[str], below: list[str]) -> bool:
    """Whether `cells` are all different words, and stand over numbers."""
    words = {cell for cell in cells if re.match(r"\s*[^\W\d]", cell) and fold(cell) not in BLANKS}
    return len(words) == len(cells) and sum(bool(_NUMBER.fullmatch(cell)) for cell in below) >= max(
        1, len(below) / 2
    )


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
    if all(_NUMBER.fullmatch(heading) for heading in headings):
        raise UndercodedError("The first row holds only numbers; add a row of column names.")
    frame = named_frame(columns)
    check_cells(frame)
    fillers = _filler_rows(frame)
    is_kept = pl.repeat(True, frame.height, eager=True).scatter(fillers, False)
    frame = frame.filter(is_kept) if len(fillers) else frame
    units = int(_starts_with_units(frame))
    frame = frame.slice(units)
    footers = _count_footers(frame)
    skipped = {
        "above the header": titles,
        "empty or repeating the header": len(fillers),
        "of units": units,
        "below the table": footers,
    }
    notes = [
        f"Skipped {n:,} {'row' if n == 1 else 'rows'} {where}." for where, n in skipped.items() if n
    ]
    people = frame.height - footers
    positions = is_kept.arg_true().slice(units, people) + 1 if len(fillers) or units else None
    return Sheet(frame.head(people), tuple(notes), positions=positions)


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


def _filler_rows(frame: pl.DataFrame) -> pl.Series:
    """The rows in which every cell is blank, a rule of dashes, or its own heading."""
    rows = None
    for series in sorted(frame, key=lambda series: series.dtype == pl.String):  # Cheapest first.
        cells = series if rows is None else series.gather(rows)
        is_filler = cells.is_null()
        if cells.dtype == pl.String:
            cells = cells.str.strip_chars(" \t\r\xa0\ufeff\x1a-=+")
            is_filler |= cells.eq("") | cells.eq(series.name.strip("-=+"))
        rows = is_filler.arg_true() if rows is None else rows.filter(is_filler)
        if rows.is_empty():
            break
    assert rows is not None
    return rows


def _starts_with_units(frame: pl.DataFrame) -> bool:
    if frame.height < 2:
        return False
    cells = pl.Series([str(cell) for cell in frame.row(0) if cell is not None], dtype=pl.String)
    cells = cells.str.strip_chars(" ()[]")
    are_units = cells.str.contains(f"^(?:{UNITS}|-|)$").all()
    return bool(are_units and cells.str.contains("(?i)%|/(.?l|mol)$").any())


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
