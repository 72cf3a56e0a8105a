"""A row's nearest neighbours as a sorted list of keys: the distance above, the index below."""

import numpy as np

from undercoded.compute.arrays import Array
from undercoded.compute.jit import kernel

_FARTHEST = 0x7F800000  # Above any forest's distance, and the bits of an infinite float32.


def empty_keys(rows: int, k: int) -> Array:
    return np.full((rows, k), _FARTHEST << 32 | 0xFFFFFFFF)


def split_keys(keys: Array) -> tuple[Array, Array]:
    """The distances' 32 bits, and the indices."""
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


@kernel
def as_key(distance: int, index: int) -> int:
    return int(np.int64(distance) << 32 | index)


@kernel
def offer(keys: Array, distance: int, index: int) -> None:
    """Keep a row if it is among the nearest so far. Of two as near, the earlier wins."""
    key = as_key(distance, index)
    slot = len(keys) - 1
    if key < keys[slot]:
        while slot and keys[slot - 1] > key:
            keys[slot] = keys[slot - 1]
            slot -= 1
        keys[slot] = key
