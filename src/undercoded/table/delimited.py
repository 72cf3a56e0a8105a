"""CSV and its kin, read as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl
from charset_normalizer import from_bytes

from undercoded.errors import UndercodedError
from undercoded.table.limits import MAX_CELL_BYTES, check_width
from undercoded.table.sheet import HEAD_ROWS, Sheet, find_header, tidy

_SEPARATORS = "\t;|,"
_WHOLE_CELL = re.compile(r"[^\t;|,]*|\s*[-+<>]?[\d.]+,\d+\s*")
_HEAD_CHARACTERS = 2 * MAX_CELL_BYTES


def read_delimited(content: bytes, wanted: Sequence[str] = ()) -> Sheet:
    """Read a text table, whatever its separator. Every column comes back as text."""
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None:
        raise UndercodedError("This is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV.")
    text = str(decoded)
    head = text[:_HEAD_CHARACTERS]
    if "\n" not in head:
        text, head = text.replace("\r", "\n"), head.replace("\r", "\n")
    lines = list(islice(io.StringIO(head, newline=""), HEAD_ROWS))
    # The csv module's own limit is lower than ours, and can only be set for the whole process.
    csv.field_size_limit(max(csv.field_size_limit(), _HEAD_CHARACTERS))
    separator = max(_SEPARATORS, key=lambda candidate: _whole_cells(lines[:50], candidate))

    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records = [(row, reader.line_num) for row in reader]
    rows = [row for row, _ in records]
    at = find_header(rows, wanted)
    header, header_lines = records[at]
    check_width(len(header))
    widths = Counter(len(row) for row in rows[at + 1 :] if row)
    width = len(header)
    if set(widths) == {width + 1}:
        # Either R's row names, which have no heading, or a separator that ends each line.
        has_row_names = any(row[-1].strip() for row in rows[at + 1 :] if row)
        header, width = ["", *header] if has_row_names else header, width + 1

    body = text[sum(map(len, lines[:header_lines])) :]
    frame = _parse(body, separator, width, header_lines)
    titles = sum(any(map(str.strip, row)) for row in rows[:at])
    return tidy(frame, header, titles)._replace(separator=separator)


def _whole_cells(lines: list[str], separator: str) -> int:
    """How many cells this separator gives that no other separator would split further."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return sum(bool(_WHOLE_CELL.fullmatch(cell)) for row in rows if len(row) > 1 for cell in row)


def _parse(body: str, separator: str, width: int, lines_above: int) -> pl.DataFrame:
    schema = {f"column_{j + 1}": pl.String for j in range(width)}
    # polars is fast, but takes a quote after a space, or an inch mark, for a broken file.
    if '"' not in body or not re.search(rf'[^"\n{separator}]"[^"\r\n{separator}]', body[:100_000]):
        try:
            return pl.read_csv(body.encode(), has_header=False, separator=separator, schema=schema)
        except pl.exceptions.PolarsError:
            pass
    rows = list(_careful_rows(body, separator, width, lines_above))
    return pl.DataFrame(rows, schema=schema, orient="row")


def _careful_rows(
    body: str, separator: str, width: int, lines_above: int
) -> Iterator[list[str | None]]:
    unpadded = re.sub(rf'" +(?=[{separator}\r\n]|$)', '"', body)
    lines = io.StringIO(unpadded, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = lines_above + 1
    try:
        for row in reader:
            if any(map(str.strip, row[width:])):
                raise UndercodedError(
                    f"Line {line:,} has {len(row)} cells where the header has {width}; "
                    f"put quotes around any value that holds {separator!r}."
                )
            yield [cell or None for cell in row[:width]] + [None] * (width - len(row))
            line = lines_above + reader.line_num + 1
    except csv.Error as error:
        raise UndercodedError(
            f"Line {line:,} has a quote that is not closed, or a cell of over "
            f"{MAX_CELL_BYTES:,} bytes; mend that line."
        ) from error
