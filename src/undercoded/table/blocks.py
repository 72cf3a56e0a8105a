"""A table cut into the tasks of a parallel map: blocks of rows, or columns."""

from collections.abc import Callable
from functools import partial
from operator import call
from typing import TypeVar

import numpy as np

from undercoded.compute.arrays import Array, Floats
from undercoded.compute.parallel import parallel_map
from undercoded.table.features import Column, Features

Result = TypeVar("Result")


def blocks(rows: Array, size: int = 1024) -> list[Array]:
    """Views of `rows`, at least one."""
    return [rows[start : start + size] for start in range(0, max(len(rows), 1), size)]


def by_blocks(function: Callable[[Array], Array], rows: Array) -> Array:
    """``function(rows)`` on this machine's cores, for light work that takes each row alone."""
    return np.concatenate(parallel_map(call, blocks(rows, 8192), function, local=True))


def by_columns(function: Callable[[Column, Floats], Result], features: Features) -> list[Result]:
    """``function(column, values)`` for each column, on this machine's cores."""
    pairs = zip(features.columns, features.values.T, strict=True)
    return parallel_map(call, [partial(function, *pair) for pair in pairs], local=True)
