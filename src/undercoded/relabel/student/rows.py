"""Patients arranged in blocks, so that one vector instruction serves several of them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Array, Bools, Floats, Ints

BLOCK = 512
MAX_LABS = 64  # A pattern of gaps is one 64-bit word.
_COMMON_PATTERN = 16

Block = np.void
_FIELDS = "start", "size", "stratum", "classes", "gaps", "patterns", "first_gap"
_BLOCK_TYPE = np.dtype([(name, np.int64) for name in _FIELDS], align=True)


class Rows(NamedTuple):
    """The rows of a block share a stratum, a label and a number of gaps.

    Attributes
    ----------
    labs : (labs, rows) float32
        Sorted by block, with zero in the gaps.
    blocks : (blocks,) records
        First row; rows; stratum; classes that its rows may belong to (1 if labelled, or 2); gaps
        a row; patterns (1 if all rows have the same gaps, or one a row); and its place in `gaps`.
    gaps : uint8
        For each block, a flattened (gaps, patterns) array of the labs that are missing.
    power : (rows,) float32
        Each row's in the likelihood.
    """

    labs: Array
    blocks: Array
    gaps: Array
    power: Array


def arrange(
    labs: Floats, strata: Ints, labelled: Bools, power: Floats | float = 1.0
) -> tuple[Rows, Ints]:
    """Arrange `labs`, (n, d) with NaN in the gaps, and say which row went to each place."""
    missing = np.isnan(labs)
    pattern = np.zeros(len(labs), dtype=np.uint64)
    for lab in np.flatnonzero(missing.any(axis=0)):
        pattern |= missing[:, lab].astype(np.uint64) << np.uint64(lab)
    gap_count = np.bitwise_count(pattern).astype(np.int64)
    kind = (strata.astype(np.int64) * 2 + labelled) * (MAX_LABS + 1) + gap_count
    _, pattern_id, counts = np.unique(pattern, return_inverse=True, return_counts=True)
    common = counts[pattern_id] >= _COMMON_PATTERN * (strata.max(initial=0) + 1)
    key = kind * (len(counts) + 1) + np.where(common, pattern_id + 1, 0)
    order = np.argsort(key, kind="stable")
    edges = np.flatnonzero(np.diff(key[order], prepend=-1, append=-1))

    gaps: list[Ints] = [np.empty(0, np.int64)]
    blocks, first_gap = [], 0
    for first, stop in pairwise(edges.tolist()):
        row = order[first]
        for start in range(first, stop, BLOCK):
            size = min(BLOCK, stop - start)
            patterns = 1 if common[row] else size
            classes = 1 if labelled[row] else 2
            blocks.append((start, size, strata[row], classes, gap_count[row], patterns, first_gap))
            which = np.nonzero(missing[order[start : start + patterns]])[1]
            gaps.append(which.reshape(patterns, -1).T.ravel())
            first_gap += len(which)
    sorted_labs = np.take(labs.T.astype(np.float32), order, axis=1)
    sorted_labs[np.isnan(sorted_labs)] = 0
    table = np.array(blocks, dtype=_BLOCK_TYPE)
    powers = np.broadcast_to(power, len(labs))[order].astype(np.float32)
    all_gaps = np.hstack(gaps).astype(np.uint8)
    return Rows(np.ascontiguousarray(sorted_labs), table, all_gaps, powers), order
