"""A family as the named arrays of a model file, and back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from undercoded.compute.arrays import Array
from undercoded.relabel.family import Family
from undercoded.relabel.flexible.family import FlexibleFamily
from undercoded.relabel.student.family import StudentFamily

_KINDS = {"t": StudentFamily, "flexible": FlexibleFamily}


def flatten(record: Any, prefix: str = "family") -> dict[str, Array]:
    """The arrays of nested named tuples, under dotted names."""
    if not hasattr(record, "_fields"):
        return {prefix: np.asarray(record)}
    nested = (flatten(part, f"{prefix}.{name}") for name, part in record._asdict().items())
    return {name: array for arrays in nested for name, array in arrays.items()}


def restore_family(name: str, arrays: Mapping[str, Array]) -> Family:
    family: Family = _restore(_KINDS[name], "family", arrays)
    return family


def _restore(kind: Any, prefix: str, arrays: Mapping[str, Array]) -> Any:
    if not hasattr(kind, "_fields"):
        return int(arrays[prefix]) if kind is int else arrays[prefix]
    parts = kind.__annotations__.items()
    return kind(*(_restore(part, f"{prefix}.{name}", arrays) for name, part in parts))
