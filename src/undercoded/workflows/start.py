"""The steps that `relabel`, `map` and `compare` share, from checking the folder to writing it."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

from undercoded.compute.progress import announce
from undercoded.errors import UndercodedError
from undercoded.options.commands import RunOptions, TableOptions
from undercoded.workflows.folder import check_folder, paths_among
from undercoded.workflows.inputs import Prepared, prepare
from undercoded.workflows.reported import Reported

Results = TypeVar("Results", bound=Reported)


def check_run(options: RunOptions, kind: type[Reported], *also_read: Any) -> tuple[Path, ...]:
    """Refuse now a folder that would fail after the fit. Return the files that are read."""
    inputs = paths_among(options.table, *also_read)
    check_folder(options.out, kind.command, kind.files, inputs)
    return inputs


def read_table(
    options: RunOptions,
    *,
    roles: Mapping[str, str] | None = None,
    keep: Sequence[str] = (),
    thresholds: Mapping[str, Sequence[float]] | None = None,
    groups: Sequence[str] | None = None,
    results: Collection[str] = (),
) -> Prepared:
    """Read the table as the options say.

    Parameters
    ----------
    roles : mapping
        Columns to keep that cannot be features, each with what it is, such as "the label".
    keep : sequence of str
        Columns to keep that may be features too.
    thresholds : mapping
        A rule's columns, as for `prepare`.
    groups : sequence of str
        Further categorical features, if the command has groups.
    results : collection of str
        The columns that will be written beside the id.
    """
    announce("Reading the table")
    reading = options.of(TableOptions)
    reading["categorical"] = [*options.categorical, *(groups or ())]
    data = prepare(keep=[*(roles or ()), *keep], thresholds=thresholds, **reading)
    if data.ids.name in results:
        raise UndercodedError(
            f"The id column cannot be called {data.ids.name!r}, as a result is; rename it."
        )
    for name, role in (dict.fromkeys(options.exclude, "excluded") | dict(roles or {})).items():
        if data.reading(name)["used"]:
            what = "a feature" if groups is None else "a feature or group"
            raise UndercodedError(f"Column {name!r} is {role}, so it cannot be {what}.")
    return data


def settings_of(options: RunOptions, data: Prepared, **resolved: Any) -> dict[str, Any]:
    """The record of a run: what was asked for, unless the table or `resolved` settled it."""
    asked = {name: value for name, value in vars(options).items() if name not in ("table", "out")}
    found = {
        "id": next((each["name"] for each in data.readings if each["role"] == "id"), None),
        "features": data.features.columns,
        "missing": dict(options.missing or {}),
    }
    return {name: _plain(value) for name, value in (asked | found | resolved).items()}


def notes_of(data: Prepared, left_out: Mapping[str, str]) -> list[str]:
    reasons = (f"Column {name!r} was left out: it is {why}." for name, why in left_out.items())
    return [*data.notes, *reasons]


def finish(results: Results, out: str | Path | None) -> Results:
    if out is not None:
        announce("Writing the results")
        results.write(out)
    return results


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
