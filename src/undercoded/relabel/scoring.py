"""Each patient's probability, averaged over the posterior, a block of rows at a time."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from undercoded.compute.arrays import Array, Floats
from undercoded.compute.jit import kernel
from undercoded.compute.parallel import parallel_map
from undercoded.compute.vecmath import F, exp32
from undercoded.relabel.family import Family
from undercoded.table.blocks import blocks

Result = TypeVar("Result")

SCORING_DRAWS = 200
ROWS_A_TASK = 8192


def spaced(positions: Floats, count: int) -> Floats:
    """`count` evenly spaced draws out of (chains, draws, parameters)."""
    flat = positions.reshape(-1, positions.shape[-1])
    return flat[np.arange(count) * len(flat) // count]


def log_odds(family: Family, positions: Floats, values: Floats) -> Array:
    """(positions, rows) float32."""
    return np.hstack(_by_block(_log_odds, family, positions, values))


def probability(family: Family, positions: Floats, values: Floats) -> Floats:
    """(rows,): the chance that a patient with no code is a case."""
    return np.hstack(_by_block(_probability, family, positions, values))


def chances(family: Family, positions: Floats, values: Floats) -> Array:
    """(positions, rows) float32: that chance under each position."""
    return to_chances(family.log_odds(values, positions))


def to_chances(odds: Array) -> Array:
    """`expit` in float32, several times as fast as SciPy's. It may overwrite `odds`."""
    result = np.ascontiguousarray(odds, np.float32)
    _expit(result.reshape(-1))
    return result


def _by_block(
    function: Callable[..., Result], family: Family, positions: Floats, values: Floats
) -> list[Result]:
    tasks = blocks(values, ROWS_A_TASK)
    return parallel_map(function, tasks, family, positions, stage="Scoring patients")


def _log_odds(family: Family, positions: Floats, values: Floats) -> Array:
    return family.log_odds(values, positions)


def _probability(family: Family, positions: Floats, values: Floats) -> Floats:
    return np.asarray(chances(family, positions, values).mean(axis=0, dtype=np.float64))


@kernel
def _expit(odds: Array) -> None:
    for i in range(len(odds)):
        odds[i] = F(1) / (F(1) + exp32(-odds[i]))
