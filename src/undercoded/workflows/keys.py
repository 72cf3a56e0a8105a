"""A wave's sampling key: its format, where it is found, and whether it fits a table."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from undercoded.compute.arrays import Bools, Floats
from undercoded.errors import UndercodedError
from undercoded.relabel.evidence.waves import Wave
from undercoded.storage import formats
from undercoded.storage.records import from_plain
from undercoded.table.write import as_inert
from undercoded.workflows.inputs import Prepared
from undercoded.workflows.order import RowOrder, has_own_ids, row_order

_ENDING = ".key.json"
_BY_CHANCE = 4  # So many of a sheet's ids may be in the key of some other draw.


class Chart(NamedTuple):
    """A patient who was drawn, and the chance of that."""

    id: str
    stratum: int
    inclusion: float


@dataclass(frozen=True)
class Cohort:
    """A table that keys are set against. Its digests are worked out once, and only if needed."""

    table: Prepared
    labelled: Bools

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.table.ids, self.labelled)

    @cached_property
    def row_order(self) -> RowOrder | None:
        return row_order(self.table)


class SamplingKey(NamedTuple):
    """How a wave was drawn.

    `cohort` is the `fingerprint` of the patients. Of those, `read_before` had a chart that was read
    and `tested_before` a test's result, and so could not be drawn. `tested` names some of the
    latter.
    """

    id_column: str
    cohort: str
    charts: tuple[Chart, ...]
    row_order: RowOrder | None
    read_before: int
    tested_before: int
    tested: tuple[str, ...]
    format_version: int = formats.KEY.version

    def check(self, cohort: Cohort, name: str) -> bool:
        """Stop unless the charts, called `name`, were drawn from this `cohort`.

        Returns whether that is sure. It is not if rows may have moved without a digest to show it.
        """
        if self.cohort != cohort.fingerprint:
            raise UndercodedError(
                f"{name} was drawn from other patients or other labels than this table's; use the "
                f"table, --label and --id {self.id_column} of the run that it came from."
            )
        table, order = cohort.table, cohort.row_order
        moved = order.share_moved(self.row_order) if order and self.row_order else None
        # Ids from 1 up may be true ones, under which a correction has swapped two values.
        if moved and (moved > 0.5 or not has_own_ids(table)):
            raise UndercodedError(
                f"Column {table.ids.name!r} of {name} only counts the table's rows, and they are "
                "in another order than when it was drawn, so the answers would go to the wrong "
                "patients; use the table as it was in that run."
            )
        return moved is not None or has_own_ids(table)

    def wave(self, ids: pl.Series, answer: Floats, is_read: Bools) -> Wave:
        """The charts by their rows among `ids`. The other two are in the order of `charts`."""
        patients, strata, chances = zip(*self.charts, strict=True)
        written = as_inert(ids)
        positions = written.is_in([*patients, *self.tested]).arg_true()
        row_of = dict(zip(written.gather(positions), positions, strict=True))
        rows, tested = (
            np.array([row_of[it] for it in own], int) for own in (patients, self.tested)
        )
        drawn = rows, np.array(strata), np.array(chances)
        return Wave(*drawn, answer, is_read, self.read_before, tested)


def key_beside(sheet: Path) -> Path:
    """Where a sheet's key is written."""
    return sheet.with_name(sheet.stem + _ENDING)


def fingerprint(ids: pl.Series, labelled: Bools) -> str:
    """A digest of who is in a cohort and who is coded, whatever the order of the rows."""
    rows = pl.DataFrame({"id": as_inert(ids), "labelled": labelled}).sort("id")
    return hashlib.sha256(rows.write_csv().encode()).hexdigest()


def as_spreadsheet_shows(patient: str) -> str:
    """An id after a spreadsheet has taken it for a number, or dropped its apostrophe."""
    return patient.lstrip("0") or "0" if patient.isdigit() else patient.removeprefix("'")


def find_keys(
    sheets: Mapping[Path, Iterable[str]], named: Sequence[Path], folders: Sequence[Path]
) -> list[tuple[SamplingKey, Path]]:
    """The keys of the ids on these `sheets`, each with the sheet that has most of its charts.

    After those that are `named` come those beside a sheet, and then the likeliest of the others in
    a sheet's folder or in `folders`, since sheets may have been renamed or joined.
    """
    on = {sheet: set(map(as_spreadsheet_shows, ids)) - {""} for sheet, ids in sheets.items()}
    keys = {_ids_in(key): key for key in map(_read_key, named)}

    def lacking(ids: set[str]) -> set[str]:
        return ids.difference(*keys)

    for sheet, ids in on.items():
        if (lacking(ids) or not keys) and key_beside(sheet).is_file():
            key = _read_key(key_beside(sheet))
            keys[_ids_in(key)] = key
    for sheet in sorted(on, key=lambda it: -len(on[it])):
        places = (sheet.parent, *folders) if lacking(on[sheet]) else ()
        others = {_ids_in(key): key for key in keys_in(places).values()}
        while found := _likeliest(others, lacking(on[sheet])):
            keys[found] = others[found]
        if not keys or (
            len(lacking(on[sheet])) > len(on[sheet]) / 2 and not key_beside(sheet).exists()
        ):
            for path in _paths_in(places):
                _read_key(path)  # It may be one that cannot be read.
            raise UndercodedError(
                f"The sampling key of {sheet} is not beside it, and without each chart's chance of "
                f"being drawn the answers cannot be weighted; put the {_ENDING} file that "
                "`undercoded review` wrote there, or name it with --key."
            )
    return [(key, max(on, key=lambda it: len(on[it] & ids))) for ids, key in keys.items()]


def keys_in(folders: Iterable[Path]) -> dict[Path, SamplingKey]:
    """Those that can be read."""
    keys = {}
    for path in _paths_in(folders):
        with suppress(UndercodedError):
            keys[path] = _read_key(path)
    return keys


def _paths_in(folders: Iterable[Path]) -> list[Path]:
    return sorted({path for folder in folders for path in folder.glob(f"*{_ENDING}")})


def _likeliest(keys: Iterable[frozenset[str]], ids: set[str]) -> frozenset[str] | None:
    likeness = {
        drawn: (shared / len(drawn), shared)
        for drawn in keys
        if (shared := len(drawn & ids)) > min(len(drawn), max(len(ids), 2 * _BY_CHANCE)) / 2
    }
    return max(likeness, key=likeness.__getitem__, default=None)


def _ids_in(key: SamplingKey) -> frozenset[str]:
    return frozenset(as_spreadsheet_shows(chart.id) for chart in key.charts)


def _read_key(path: Path) -> SamplingKey:
    if not path.is_file():
        raise UndercodedError(f"There is no sampling key {path}.")
    with formats.KEY.opened(path) as fields:
        return from_plain(SamplingKey, fields)
