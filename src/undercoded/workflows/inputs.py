"""A user's file or frame, ready to fit or to score: the one reader behind every command."""

import hashlib
import shlex
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from undercoded.errors import UndercodedError
from undercoded.table import columns as typing
from undercoded.table.attrition import read_attrition
from undercoded.table.columns import Typed
from undercoded.table.features import Column
from undercoded.table.files import checked, read_bytes, read_sheet
from undercoded.table.frames import as_frame
from undercoded.table.ids import evident_ids, read_ids, row_numbers
from undercoded.table.limits import check_levels
from undercoded.table.names import find_column, listed
from undercoded.table.numbers import decimal_mark
from undercoded.table.readings import Reading, Role, reading_of

Missing = Mapping[str, Sequence[str | float] | str | float]

_MOST_DEFAULT_LEVELS = 1000
_UNUSABLE = {"id": "an id", "date": "dates", "text": "free text", "other": "lists or objects"}


class Prepared(NamedTuple):
    """A table, typed.

    Attributes
    ----------
    ids : polars.Series of shape (n,)
        Text as typed, under the id column's name; row numbers under ``row`` if there is none.
    features : polars.DataFrame of shape (n, d)
        Float64 for numbers and text for categories, with null for gaps.
    kept : polars.DataFrame
        The columns named in `keep`, under their own names and as they were asked for.
    readings : list of dict
        What each column was taken to be, and how many of its cells were changed.
    sha256 : str
        Of the file's bytes, or of the frame's content.
    attrition : dict or None
        What ``undercoded cohort`` recorded beside the table.
    notes : tuple of str
        What was passed over in the file, such as a title or other worksheets.
    """

    ids: pl.Series
    features: pl.DataFrame
    kept: pl.DataFrame
    readings: list[Reading]
    sha256: str
    attrition: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()


def prepare(
    table: Any,
    *,
    id: str | None = None,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    missing: Missing | None = None,
    keep: Sequence[str] = (),
) -> Prepared:
    """Read a table with one row a person, and type its columns.

    Parameters
    ----------
    table : path, pandas.DataFrame or polars.DataFrame
        CSV or TSV (gzipped too), Excel, Parquet, SAS, Stata or SPSS.
    id : str, optional
        The id column. By default, one that is evidently an id.
    features : sequence of str, optional
        By default, every column but ids, dates, free text, constants and those in `keep`.
    categorical : sequence of str
        Columns to read as categories even if they hold numbers.
    missing : mapping, optional
        For a column, or ``"*"`` for all, the values that stand for a gap. An empty list says
        that a suspect value such as -1 is real.
    keep : sequence of str
        Further columns to return, such as the label.

    Examples
    --------
    >>> table = pl.DataFrame({"MRN": ["007", "008"], "crp": ["<0.1", "4,5"], "sex": ["F", "m "]})
    >>> prepared = prepare(table)
    >>> prepared.ids.to_list(), prepared.features.rows()
    (['007', '008'], [(0.1, 'F'), (4.5, 'm')])
    """
    asked, categorical, keep = _names(features), _names(categorical), _names(keep)
    with _opened(table, id, [*asked, *categorical, *keep], missing) as source:
        kept = {name: source.find(name) for name in keep}
        categories = [source.find(name) for name in categorical]
        named = [source.find(name) for name in asked]
        named += [name for name in categories if name not in kept.values()]
        if source.id in named and id is not None:
            raise UndercodedError(f"Column {source.id!r} is the id, so it cannot be a feature.")
        others = [name for name in source.frame.columns if name not in (source.id, *kept.values())]
        chosen = dict.fromkeys(named if asked else [*others, *named])
        typed = source.typed([*chosen, *kept.values()], categories, lossless=[*kept.values()])

        for name in kept.values():
            source.record(typed[name], "kept")
        used = []
        for name in chosen:
            column = source.as_asked(typed[name]) if name in named else typed[name]
            reason = _why_unusable(column, is_named=name in named)
            source.record(column, "left out" if reason else "feature", reason)
            used += [] if reason else [column.values]
        if not used:
            reasons = "; ".join(
                f"{name!r}: {source.readings[name]['reason']}" for name in list(chosen)[:8]
            )
            raise UndercodedError(
                f"No column can serve as a feature ({reasons or 'there is none'})."
            )
        aliases = {name: name for name in kept.values()} | kept
        return source.prepared(
            used, [typed[name].values.alias(alias) for alias, name in aliases.items()]
        )


def prepare_like(
    table: Any, columns: Sequence[Column], id: str | None = None, missing: Missing | None = None
) -> Prepared:
    """Read new rows, even a single one, as a fitted model's `columns`.

    The types come from the model, and the features bear its names. A category that the model
    has not seen is missing, and is counted. `table`, `id` and `missing` are as for `prepare`.
    """
    with _opened(table, id, [column.name for column in columns], missing) as source:
        used = []
        for column in columns:
            series = source.cells(source.find(column.name))
            if column.levels is None:
                typed = typing.as_number(series, source.mark)
            else:
                typed = typing.as_category(series, column.levels)
            if typed.words + typed.unseen >= 10 and not typed.values.count():
                expected = "numbers" if column.levels is None else listed(column.levels, "or")
                raise UndercodedError(
                    f"Column {series.name!r} holds none of what the model was fitted on "
                    f"({expected}); write it as in the table that was fitted."
                )
            source.record(typed, "feature")
            used.append(typed.values.alias(column.name))
        return source.prepared(used, [])


class _Source:
    """An open table, and the readings made of it so far."""

    def __init__(self, table: Any, id: str | None, wanted: list[str], missing: Missing) -> None:
        self.path = Path(table) if isinstance(table, str | PathLike) else None
        if self.path:
            content = read_bytes(self.path)
            with ThreadPoolExecutor(1) as pool:
                digest = pool.submit(hashlib.sha256, content)
                sheet = read_sheet(content, self.path.name, [*wanted, *_names(id)])
            self.sha256 = digest.result().hexdigest()
        else:
            is_indexed = hasattr(table, "iloc") and table.index.name not in (None, *table.columns)
            sheet = checked(as_frame(table.reset_index() if is_indexed else table))
            self.sha256 = _digest(sheet.frame)
        self.frame, self.notes = sheet.frame, sheet.notes
        if self.frame.is_empty():
            raise UndercodedError("The table has no rows.")
        self.mark = cache(partial(decimal_mark, self.frame, sheet.separator))
        self.sentinels = {
            name if name == "*" else self.find(name): [values]
            if isinstance(values, str | int | float)
            else list(values)
            for name, values in missing.items()
        }
        ids = evident_ids(self.frame) if id is None else read_ids(self.frame[self.find(id)])
        self.id = None if ids is None else ids.name
        self.ids = row_numbers(self.frame.height) if ids is None else ids
        self.readings: dict[str, Reading] = {}
        self.named_missing: dict[str, int] = {}

    def find(self, name: str) -> str:
        return find_column(name, self.frame.columns)

    def cells(self, name: str) -> pl.Series:
        """A column without its sentinels."""
        sentinels = self.sentinels.get(name, self.sentinels.get("*", []))
        series = typing.without_sentinels(self.frame[name], sentinels)
        self.named_missing[name] = series.null_count() - self.frame[name].null_count()
        return series

    def typed(
        self, names: list[str], categories: list[str], lossless: list[str]
    ) -> dict[str, Typed]:
        frame = pl.DataFrame([self.cells(name) for name in dict.fromkeys(names)])
        # The bulk of the work, in one call so that polars spreads it over the cores.
        plain = frame.select(pl.col(pl.String).cast(pl.Float64, strict=False))
        return {
            series.name: typing.as_category(series)
            if series.name in categories
            else typing.type_column(
                series,
                self.mark,
                plain.get_column(series.name, default=None),
                series.name in lossless,
            )
            for series in frame
        }

    def as_asked(self, typed: Typed) -> Typed:
        """A column that the user named as a feature: numbers are numbers, even if all differ."""
        if typed.kind == "id":
            numbers = typing.as_number(self.cells(typed.values.name), self.mark)
            typed = typed if numbers.words else numbers
        if typed.kind in _UNUSABLE:
            raise typing.refuse_as_feature(typed)
        check_levels(typed.values.name, typed.levels or 0)
        return typed

    def record(self, typed: Typed, role: Role, reason: str | None = None) -> None:
        name = typed.values.name
        self.readings[name] = reading_of(typed, role, reason, self.named_missing[name])

    def prepared(self, features: list[pl.Series], kept: list[pl.Series]) -> Prepared:
        self._ask_about_sentinels(features)
        readings = []
        for name in self.frame.columns:
            if name in self.readings:
                readings.append(self.readings[name])
            elif name == self.id:
                readings.append(reading_of(Typed(self.ids, "id"), "id"))
            else:
                readings.append(
                    reading_of(Typed(pl.Series(name), "unread"), "left out", "not asked for")
                )
        attrition = read_attrition(self.path, self.frame.height) if self.path else None
        frames = pl.DataFrame(features), pl.DataFrame(kept)
        return Prepared(self.ids, *frames, readings, self.sha256, attrition, self.notes)

    def _ask_about_sentinels(self, features: list[pl.Series]) -> None:
        suspects = {
            series.name: value
            for series in features
            if not {"*", self.find(series.name)} & self.sentinels.keys()
            and (value := typing.likely_sentinel(series))
        }
        if suspects:
            first, value = next(iter(suspects.items()))
            options = [f"{name}={value}" for name, value in suspects.items()]
            raise UndercodedError(
                f"Does {value} mean missing in {listed(list(suspects))}, where it is frequent and "
                f"the only negative value? If so, add --missing "
                f"{shlex.join(options if len(options) <= 4 else [f'*={value}'])}; where it is a "
                f"real value, say so with --missing {shlex.quote(f'{first}=')}."
            )


@contextmanager
def _opened(
    table: Any, id: str | None, wanted: list[str], missing: Missing | None
) -> Iterator[_Source]:
    """Open a table. Errors within the block name its file."""
    try:
        yield _Source(table, id, wanted, missing or {})
    except UndercodedError as error:
        if not isinstance(table, str | PathLike) or not Path(table).is_file():
            raise
        raise UndercodedError(f"{table}: {error}") from error.__cause__


def _names(names: Sequence[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def _why_unusable(typed: Typed, is_named: bool) -> str | None:
    values = typed.values
    if typed.kind != "other" and not values.count():
        return "empty"
    if typed.kind in _UNUSABLE:
        return _UNUSABLE[typed.kind]
    if typed.levels == 1 if typed.kind == "category" else values.min() == values.max():
        return "constant"
    if not is_named and (typed.levels or 0) > _MOST_DEFAULT_LEVELS:
        return f"over {_MOST_DEFAULT_LEVELS:,} categories"
    return None


def _digest(frame: pl.DataFrame) -> str:
    digest = hashlib.sha256()
    flat = pl.DataFrame(
        [
            series
            for series in frame
            if series.dtype.is_numeric()
            or series.dtype in (pl.String, pl.Boolean, pl.Categorical, pl.Enum)
        ]
    )
    for rows in flat.iter_slices(100_000):
        digest.update(rows.write_csv().encode())
    return digest.hexdigest()
