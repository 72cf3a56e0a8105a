"""What `map` and `compare` share: the checks before a run, and the choice of features."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from undercoded.errors import UndercodedError
from undercoded.table.names import find_column
from undercoded.workflows.folder import paths_among
from undercoded.workflows.inputs import Prepared
from undercoded.workflows.reported import check_folder


def check_run(
    command: str, table: Any, seed: int, out: str | Path | None, files: Iterable[str]
) -> tuple[Path, ...]:
    """Refuse now what would otherwise fail after the fit. Return the files that are read."""
    if seed < 0:
        raise UndercodedError(f"--seed must be 0 or more, not {seed}.")
    inputs = paths_among(table)
    check_folder(out, command, files, inputs)
    return inputs


def check_not_features(data: Prepared, names: Iterable[str], role: str) -> None:
    columns = [reading["name"] for reading in data.readings]
    for name in names:
        if find_column(name, columns) in data.features.columns:
            raise UndercodedError(f"Column {name!r} is {role}, so it cannot be a feature.")


def left_out_notes(left_out: Mapping[str, str]) -> list[str]:
    return [f"Column {name!r} was left out: it is {reason}." for name, reason in left_out.items()]
