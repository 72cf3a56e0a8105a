"""The record of how a cohort was drawn, which travels beside its table."""

import json
from pathlib import Path
from typing import Any

from undercoded.errors import UndercodedError

FORMAT_VERSION = 1


def attrition_path(table: Path) -> Path:
    """``cohort.attrition.json`` for ``cohort.csv``."""
    return table.with_name(f"{Path(table.name.removesuffix('.gz')).stem}.attrition.json")


def read_attrition(table: Path, people: int) -> dict[str, Any] | None:
    """The record beside `table`, unless there is none or it counts other than `people` rows."""
    path = attrition_path(table)
    if not path.is_file():
        return None
    try:
        record: dict[str, Any] = json.loads(path.read_bytes())
        is_newer, counted = record["format_version"] > FORMAT_VERSION, record["people"]
    except (ValueError, LookupError, TypeError) as error:
        raise UndercodedError(
            f"{path} is damaged; delete it, or build the cohort again."
        ) from error
    if is_newer:
        raise UndercodedError(f"{path} was written by a newer undercoded; upgrade to read it.")
    return record if counted == people else None
