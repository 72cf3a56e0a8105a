"""Tree distances between rows, and nearest neighbours, from the leaves that the rows reach."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from undercoded.atlas.forest.prefetch import prefetch
from undercoded.atlas.forest.trees import MAX_DEPTH, UNIT, Ancestry, Trees
from undercoded.atlas.nearest import empty_keys, offer, split_keys
from undercoded.compute.arrays import Array, Floats
from undercoded.compute.jit import kernel
from undercoded.compute.parallel import parallel_map

_RECALL = 0.99
_PROBES = 100
_LINE = 16  # Four-byte numbers in a line of the cache.


class Targets(NamedTuple):
    """Rows to measure to: their (n, trees) paths, and their leaves' heights summed over trees."""

    paths: Array
    heights: Array


class Ballot(NamedTuple):
    """How candidates are proposed: each tree votes for the rows in a small branch around a leaf.

    The branch of a leaf holds ``members[tree, first[leaf]:last[leaf]]``. The `shortlist` rows
    with the most votes are measured exactly.
    """

    members: Array
    first: Array
    last: Array
    shortlist: int


def as_targets(trees: Trees, ancestry: Ancestry, leaves: Array) -> Targets:
    return Targets(ancestry.path[leaves], trees.height[leaves].sum(axis=1, dtype=np.int64))


def distances(ancestry: Ancestry, targets: Targets, leaves: Array) -> Floats:
    """The mean tree distance from each row of `leaves` to each target."""
    result = np.empty((len(leaves), len(targets.heights)))
    _distances(ancestry, targets, leaves, result)
    result /= UNIT * leaves.shape[1]
    return result


def nearest(
    ancestry: Ancestry, targets: Targets, ballot: Ballot | None, leaves: Array, k: int
) -> tuple[Floats, Array]:
    """The distances and indices of each row's `k` nearest targets: exactly, if without a ballot."""
    keys = empty_keys(len(leaves), k)
    nothing = np.empty(0, np.int32)
    everyone = Ballot(np.empty((1, 0), np.uint32), nothing, nothing, 0)
    _nearest(ancestry, targets, ballot or everyone, leaves, keys)
    total, index = split_keys(keys)
    return total / (UNIT * leaves.shape[1]), index


def calibrate(
    trees: Trees, ancestry: Ancestry, targets: Targets, leaves: Array, k: int
) -> Ballot | None:
    """Widen the ballot until it finds the neighbours of a sample, or is no quicker than a scan."""
    n = len(leaves)
    branch, shortlist = 32 + k, 100 + 3 * k
    if 12 * shortlist > n:
        return None
    probes = leaves[np.linspace(0, n - 1, _PROBES).astype(int)]
    tasks = np.array_split(probes, 10)
    found = parallel_map(_farthest_neighbour, tasks, ancestry, targets, k, local=True)
    radius = np.concatenate(found)
    members = np.empty(leaves.shape[::-1], np.uint32)
    before = np.zeros(len(trees.jump) + 1, np.int64)
    _sort_by_leaf(leaves, before, members)
    while 4 * shortlist < n:
        first, last = np.empty((2, len(trees.jump)), np.int32)
        _branches(trees.jump, ancestry.parent, before, n, branch, first, last)
        ballot = Ballot(members, first, last, shortlist)
        distance, _ = nearest(ancestry, targets, ballot, probes, k)
        # A probe finds itself, which is no credit to the search.
        if np.mean(distance[:, min(k - 1, 1) :] <= radius) >= _RECALL:
            return ballot
        branch, shortlist = int(branch * 1.25), int(shortlist * 1.25)
    return None


def _farthest_neighbour(ancestry: Ancestry, targets: Targets, k: int, leaves: Array) -> Floats:
    return nearest(ancestry, targets, None, leaves, k)[0][:, -1:]


@kernel
def _distances(ancestry: Ancestry, targets: Targets, leaves: Array, result: Floats) -> None:
    path, lineage = _blank_query(leaves.shape[1])
    for i in range(len(leaves)):
        height = _load_query(ancestry, leaves[i], path, lineage)
        for j in range(result.shape[1]):
            result[i, j] = (
                height + targets.heights[j] - 2 * _shared(path, lineage, targets.paths, j)
            )


@kernel
def _nearest(
    ancestry: Ancestry, targets: Targets, ballot: Ballot, leaves: Array, keys: Array
) -> None:
    paths, heights = targets
    n = len(heights)
    path, lineage = _blank_query(leaves.shape[1])
    votes, rows = np.zeros(n, np.uint16), np.empty(n, np.uint32)
    tally, spans = np.empty(len(path) + 1, np.int64), np.empty((len(path), 2), np.int64)
    for i in range(len(leaves)):
        height = _load_query(ancestry, leaves[i], path, lineage)
        best = keys[i]
        count = _propose(ballot, leaves[i], spans, votes, tally, rows) if ballot.shortlist else 0
        is_scan = count < len(best)
        for slot in range(n if is_scan else count):
            j = slot if is_scan else int(rows[slot])
            if slot + 2 < count:
                for t in range(0, len(path), _LINE):
                    prefetch(paths, rows[slot + 2] * len(path) + t)
            offer(best, height + heights[j] - 2 * _shared(path, lineage, paths, j), j)


@kernel
def _blank_query(trees: int) -> tuple[Array, Array]:
    return np.empty(trees, np.uint32), np.empty(trees * (MAX_DEPTH + 1), np.uint16)


@kernel
def _load_query(ancestry: Ancestry, leaves: Array, path: Array, lineage: Array) -> int:
    """Gather one row's paths and lineages where they stay in cache, and sum its heights."""
    height = 0
    for t in range(len(leaves)):
        path[t] = ancestry.path[leaves[t]]
        prefetch(ancestry.lineage, leaves[t] * (MAX_DEPTH + 1))
        prefetch(ancestry.lineage, leaves[t] * (MAX_DEPTH + 1) + MAX_DEPTH)
    for t in range(len(leaves)):
        source, copy = ancestry.lineage[leaves[t]], lineage[t * (MAX_DEPTH + 1) :]
        for depth in range(MAX_DEPTH + 1):
            copy[depth] = source[depth]
        height += source[MAX_DEPTH]
    return height


@kernel
def _shared(path: Array, lineage: Array, paths: Array, j: int) -> int:
    """Sum the heights of the lowest common ancestors, whose depth is the first turn to differ."""
    total = 0
    for t in range(len(path)):
        depth = trailing_zeros(np.uint64(path[t] ^ paths[j, t]) | np.uint64(1 << MAX_DEPTH))
        total += lineage[np.uint64(t * (MAX_DEPTH + 1)) + depth]
    return total


@kernel
def _propose(
    ballot: Ballot, leaves: Array, spans: Array, votes: Array, tally: Array, rows: Array
) -> int:
    """Put the shortlist at the front of `rows`, and return its length. `votes` stays zero."""
    members, first, last, shortlist = ballot
    for t in range(len(leaves)):
        spans[t, 0], spans[t, 1] = first[leaves[t]], last[leaves[t]]
    seconded = 0
    for t in range(len(leaves)):
        ahead = min(t + 4, len(leaves) - 1)
        for line in range(4):
            prefetch(members, ahead * len(votes) + spans[ahead, 0] + line * _LINE)
        for j in members[t, spans[t, 0] : spans[t, 1]]:
            votes[j] += 1
            if votes[j] == 2:
                rows[seconded] = j
                seconded += 1
    for count in range(len(tally)):
        tally[count] = 0
    for j in rows[:seconded]:
        tally[votes[j]] += 1
    needed, room = len(tally) - 1, shortlist
    while needed > 1 and tally[needed] < room:
        room -= tally[needed]
        needed -= 1
    kept = 0
    for j in rows[:seconded]:
        if votes[j] > needed or (votes[j] == needed and room > 0):
            room -= votes[j] == needed
            rows[kept] = j
            kept += 1
    for t in range(len(leaves)):
        for j in members[t, spans[t, 0] : spans[t, 1]]:
            votes[j] = 0
    return kept


@kernel
def _sort_by_leaf(leaves: Array, before: Array, members: Array) -> None:
    """Sort each tree's rows by leaf. `before[node]` counts the rows at all earlier nodes."""
    n, trees = leaves.shape
    for t in range(trees):
        for i in range(n):
            before[leaves[i, t]] += 1
    for node in range(1, len(before)):
        before[node] += before[node - 1]
    for t in range(trees):
        for i in range(n - 1, -1, -1):
            before[leaves[i, t]] -= 1
            members[t, before[leaves[i, t]] - t * n] = i


@kernel
def _branches(
    jump: Array, parent: Array, before: Array, n: int, most: int, first: Array, last: Array
) -> None:
    """Give each node the rows of its highest ancestor that holds at most `most` of them."""
    t = -1
    for node in range(len(jump)):
        above = parent[node]
        if above < 0:
            t += 1
            first[node], last[node] = 0, n
        elif last[above] - first[above] <= most:
            first[node], last[node] = first[above], last[above]
        else:
            first[node] = before[node] - t * n
            last[node] = before[above + jump[above]] - t * n if node == above + 1 else last[above]
        if not jump[node]:
            last[node] = min(last[node], first[node] + 4 * most)
