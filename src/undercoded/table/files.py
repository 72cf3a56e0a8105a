"""Open a table file of any supported format."""

import gzip
import io
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from undercoded.errors import UndercodedError
from undercoded.table.delimited import read_delimited
from undercoded.table.limits import check_cells, check_width
from undercoded.table.names import fold, listed, nearest
from undercoded.table.sheet import HEAD_ROWS, Sheet, Wanted, find_header, tidy
from undercoded.table.write import PARQUET

_EXCEL = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_STATISTICAL = {
    ".xpt": "read_xport",
    ".sas7bdat": "read_sas7bdat",
    ".dta": "read_dta",
    ".sav": "read_sav",
    ".zsav": "read_sav",
}


def read_bytes(path: Path) -> bytes:
    """The content of a table file, or an error that offers the nearest names."""
    if path.is_dir():
        raise UndercodedError(f"{path} is a folder; name a table file in it.")
    if not path.exists():
        near = nearest(path.name, (other.name for other in path.parent.glob("*")))
        hint = f"; did you mean {listed(near, 'or')}?" if near else "."
        raise UndercodedError(f"There is no file {path}{hint}")
    return path.read_bytes()


def read_sheet(content: bytes, name: str, wanted: Wanted) -> Sheet:
    """Read a file's `content` in the format that its `name` gives, without typing text cells.

    The `wanted` names tell the header from a title, and its worksheet from the others.
    """
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if content.startswith(b"\x1f\x8b"):
        try:
            content = gzip.decompress(content)
        except (OSError, EOFError, zlib.error) as error:
            raise UndercodedError(
                "The gzip file is damaged or cut short; copy it again."
            ) from error
    if suffix in _EXCEL:
        return _read_binary("a workbook", lambda: _read_workbook(content, wanted.names))
    if suffix in PARQUET:
        return _read_binary("Parquet", lambda: checked(pl.read_parquet(content)))
    if suffix in _STATISTICAL:
        return _read_binary(f"a {suffix} file", lambda: _read_statistical(content, suffix))
    if content.startswith((b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0", b"%PDF")):
        raise UndercodedError(
            "This is not a text table; unpack it, or give it its own ending, such as .xlsx."
        )
    return read_delimited(content, wanted)


def checked(frame: pl.DataFrame) -> Sheet:
    """A frame whose columns already have names and types, if it is within the limits."""
    check_width(frame.width)
    check_cells(frame)
    return Sheet(frame)


def _read_binary(kind: str, read: Callable[[], Sheet]) -> Sheet:
    try:
        return read()
    except (UndercodedError, MemoryError, ImportError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # Each library has its own.
        raise UndercodedError(
            f"This cannot be read as {kind}: it is damaged, locked or in another format; "
            "save it again, or as CSV."
        ) from error


def _read_workbook(content: bytes, wanted: Sequence[str]) -> Sheet:
    import fastexcel

    book = fastexcel.read_excel(content)
    names = {fold(name) for name in wanted}
    candidates = []
    for name in book.sheet_names:
        top = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEAD_ROWS, dtypes="string")
        if top.width and top.visible == "visible":
            rows = pl.DataFrame(top).rows()
            found = names & {fold(cell) for row in rows for cell in row if cell}
            candidates.append(((len(found), top.total_height * top.width), name, rows))
    if not candidates:
        raise UndercodedError("The workbook is empty.")
    _, name, rows = max(candidates, key=lambda candidate: candidate[0])
    at = find_header(rows, wanted)
    # Read again below the header, so that columns of numbers keep every digit.
    cells = book.load_sheet(name, header_row=None, skip_rows=at + 1, schema_sample_rows=None)
    sheet = tidy(pl.DataFrame(cells), rows[at], titles=sum(map(any, rows[:at])))
    if len(candidates) > 1:
        note = f"Read worksheet {name!r}, one of {len(candidates)}."
        return sheet._replace(notes=(note, *sheet.notes))
    return sheet


def _read_statistical(content: bytes, suffix: str) -> Sheet:
    import pyreadstat

    read = getattr(pyreadstat, _STATISTICAL[suffix])
    frame, about = read(io.BytesIO(content), output_format="polars")
    if suffix == ".xpt":
        # The transport format's zero can come back as its smallest number, 5.4e-79.
        numbers = pl.col(pl.Float64)
        frame = frame.with_columns(
            pl.when(numbers.abs() < 1e-70).then(0.0).otherwise(numbers).name.keep()
        )
    # Numbers that all carry value labels are categories. They keep their codes, as in a CSV export.
    coded = [
        pl.col(name).cast(pl.String).str.strip_suffix(".0").cast(pl.Categorical)
        for name, labels in about.variable_value_labels.items()
        if set(frame[name].drop_nulls().unique()) <= set(labels)
    ]
    return checked(frame.with_columns(coded))
