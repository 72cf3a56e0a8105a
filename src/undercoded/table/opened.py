"""A file or frame that is being read: its ids, its sentinels, and the readings made so far."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from undercoded.compute.parallel import parallel_map
from undercoded.errors import UndercodedError
from undercoded.table.bounds import past_bounds
from undercoded.table.categories import as_text, is_flat
from undercoded.table.columns import Typed, as_category, type_column
from undercoded.table.files import read_bytes, read_sheet
from undercoded.table.frames import as_frame
from undercoded.table.ids import evident_ids, read_ids, row_numbers
from undercoded.table.limits import checked
from undercoded.table.names import Missing, find_column, listed, quoted
from undercoded.table.numbers import Notation, read_numbers, written_bounds
from undercoded.table.people import NOBODY, find_people
from undercoded.table.readings import Reading, Role, reading_of
from undercoded.table.sheet import Sheet, Wanted
from undercoded.table.suspects import stand_ins, two_scales

EVERY_COLUMN = "*"


class OpenTable:
    """`wanted` names the columns that the caller needs, none of which is taken for the id."""

    def __init__(
        self,
        table: Any,
        id: str | None,
        wanted: Wanted,
        missing: Missing,
        person: str | None = None,
    ) -> None:
        self.path = Path(table) if isinstance(table, str | PathLike) else None
        header = wanted if id is None else Wanted([id, *wanted.names], [id, *wanted.verbatim])
        sheet, self._sha256 = _read(self.path or table, header)
        self.frame = sheet.frame
        if self.frame.is_empty():
            raise UndercodedError("The table has no rows.")
        self.notation = Notation(self.frame, sheet.separator)
        self.labels, self._labelled_gaps = sheet.labels, sheet.gaps
        self._sentinels = {
            name if name == EVERY_COLUMN else self.find(name): (
                [values] if isinstance(values, str | int | float) else list(values)
            )
            for name, values in missing.items()
        }
        needed = {self.find(name) for name in wanted.names}
        person = person if person in (None, NOBODY) else self.find(str(person))
        # The user has said that people may repeat, so their column need not tell the rows apart.
        if person in self.frame.columns and self.frame[str(person)].is_duplicated().any():
            needed.add(str(person))
        spare = [series for series in self.frame if series.name not in needed]
        ids = evident_ids(spare) if id is None else read_ids(self.frame[self.find(id)])
        self.id = None if ids is None else ids.name
        if ids is None:
            # Past a skipped row, a number must still lead to the right row of the user's file.
            rows = sheet.positions
            ids = row_numbers(range(1, self.frame.height + 1) if rows is None else rows)
        self.ids = ids
        self.people = find_people(self.frame, self.id, set(map(self.find, wanted.verbatim)), person)
        self.notes = (*sheet.notes, *self.people.notes())
        self._named_missing: dict[str, int] = {}
        self._readings: dict[str, Reading] = {}
        for name in self.frame.columns:
            self.pass_over(name, "not asked for")
        if self.id is not None:
            self._readings[self.id] = reading_of(Typed(ids, "id"), "id")

    def sha256(self) -> str:
        """Of the file's bytes, or of the frame's content."""
        return self._sha256 or _digest(self.frame)

    def find(self, name: str) -> str:
        return find_column(name, self.frame.columns)

    def cells(self, name: str, levels: Collection[str] = ()) -> pl.Series:
        """A column without its sentinels and labelled gaps, other than a model's `levels`."""
        labelled = [code for code in self._labelled_gaps.get(name, ()) if code not in levels]
        sentinels = [*self._named(name), *labelled]
        series = _without_sentinels(self.frame[name], sentinels, self.notation)
        self._named_missing[name] = series.null_count() - self.frame[name].null_count()
        return series

    def typed(
        self, names: Sequence[str], categories: Collection[str], lossless: Collection[str]
    ) -> dict[str, Typed]:
        """Each of `names` as what it looks like, or as a category if it is among `categories`."""

        def read(series: pl.Series) -> Typed:
            if series.name in self.people.identifiers:
                return Typed(as_text(series), "id")
            if series.name in categories:
                return as_category(series)
            return type_column(series, self.notation, series.name in lossless)

        columns = [self.cells(name) for name in dict.fromkeys(names)]
        return {each.values.name: each for each in parallel_map(read, columns, local=True)}

    def against(self, typed: Typed, thresholds: Sequence[float]) -> Typed:
        """A column that a rule sets against these `thresholds`."""
        if not typed.limits:
            return typed
        return past_bounds(typed, self.cells(typed.values.name), thresholds)

    def record(self, typed: Typed, role: Role, reason: str | None = None) -> None:
        name = typed.values.name
        self._readings[name] = reading_of(typed, role, reason, self._named_missing[name])

    def pass_over(self, name: str, reason: str) -> None:
        self._readings[name] = reading_of(Typed(pl.Series(name), "unread"), "left out", reason)

    def readings(self) -> list[Reading]:
        """One for every column, in the table's order."""
        return list(self._readings.values())

    def check_numbers(self, features: Sequence[Typed], is_part: bool = False) -> None:
        """Stop at stand-ins or a second scale. `is_part` is as for `stand_ins`."""
        numbers = [it for it in features if it.kind == "number" and not self._is_real(it)]
        suspects, found = {}, parallel_map(_suspects, numbers, is_part, local=True)
        for typed, (values, scales) in zip(numbers, found, strict=True):
            name = typed.values.name
            if scales:
                raise UndercodedError(
                    f"Column {name!r} seems to mix two units, with values around {scales[0]:.3g} "
                    f"and around {scales[1]:.3g} and few between; convert them to one, or if all "
                    f"are right, add --missing {quoted(f'{name}=')} (nothing after the =)."
                )
            if values:
                suspects[name] = list(as_text(pl.Series(values)))
        if suspects:
            raise self._question(suspects)

    def _named(self, name: str) -> list[str | float]:
        return self._sentinels.get(name, self._sentinels.get(EVERY_COLUMN, []))

    def _is_real(self, typed: Typed) -> bool:
        """Whether the user has said that a column has no sentinels, or no others."""
        named = self._sentinels.get(typed.values.name, self._sentinels.get(EVERY_COLUMN))
        return named is not None and (not named or "" in named)

    def _question(self, suspects: dict[str, list[str]]) -> UndercodedError:
        values = sorted({value for each in suspects.values() for value in each}, key=float)
        # To name a column takes it out of "*", so its other sentinels must be named again.
        options = [
            quoted(f"{name}={','.join(map(str, [*self._named(name), *found]))}")
            for name, found in suspects.items()
        ]
        first = next(iter(suspects))
        real = [f"{first}={','.join(map(str, self._named(first)))}", f"{first}="]
        return UndercodedError(
            f"Does {' or '.join(values)} mean missing in {listed(list(suspects))}, where it stands "
            f"apart from the other values? If so, add --missing {' '.join(options)}; where it is a "
            f"real value, say so with --missing {' '.join(map(quoted, dict.fromkeys(real)))} "
            "(nothing after the =)."
        )


@contextmanager
def opened(
    table: Any, id: str | None, wanted: Wanted, missing: Missing | None, person: str | None = None
) -> Iterator[OpenTable]:
    """Open a file or a frame. Errors within the block name the file."""
    try:
        yield OpenTable(table, id, wanted, missing or {}, person)
    except UndercodedError as error:
        if not isinstance(table, str | PathLike) or not Path(table).is_file():
            raise
        raise UndercodedError(f"{table}: {error}") from error.__cause__


def _without_sentinels(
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
            # ">99" is a result, even where 99 stands for a gap.
            is_sentinel |= is_equal & ~text.is_in(written_bounds(text.filter(is_equal)).implode())
    return pl.select(pl.when(~is_sentinel.fill_null(False)).then(series)).to_series()


def _suspects(is_part: bool, typed: Typed) -> tuple[list[float], tuple[float, float] | None]:
    values = stand_ins(typed.values, typed.limits, is_part)
    # New rows are held against the model's ranges, which show another unit better.
    return values, None if is_part else two_scales(typed.values, [*values, *typed.limits])


def _read(table: Any, header: Wanted) -> tuple[Sheet, str | None]:
    """A frame or a path as a sheet, and the digest of a file's bytes."""
    if not isinstance(table, Path):
        is_indexed = hasattr(table, "iloc") and table.index.name not in (None, *table.columns)
        return Sheet(checked(as_frame(table.reset_index() if is_indexed else table))), None
    content = read_bytes(table)
    with ThreadPoolExecutor(1) as pool:
        digest = pool.submit(hashlib.sha256, content)
        return read_sheet(content, table.name, header), digest.result().hexdigest()


def _digest(frame: pl.DataFrame) -> str:
    flat = frame.select(~(cs.nested() | cs.object() | cs.binary() | cs.duration()))
    digest = hashlib.sha256()
    for rows in flat.iter_slices(100_000):
        digest.update(rows.write_csv().encode())
    return digest.hexdigest()
