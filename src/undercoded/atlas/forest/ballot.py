"""Candidates for a row's neighbours: each tree votes for the rows in a branch around its leaf."""

from collections.abc import Iterator
from math import isqrt
from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Array
from undercoded.compute.jit import kernel
from undercoded.compute.prefetch import LINE, prefetch

_MOST_VOTERS = 255  # Trees that vote, so that a row's votes fit in a byte.
_BRANCH_TO_SHORTLIST = 3  # At which voting takes about as long as measuring.


class Ballot(NamedTuple):
    """The branch of a leaf holds ``members[tree, first[leaf]:last[leaf]]``.

    The `shortlist` rows with the most votes are proposed, and any that tie with them.
    """

    members: Array
    first: Array
    last: Array
    shortlist: int


# No vote: a search measures every row.
EVERYONE = Ballot(np.empty((1, 0), np.uint32), np.empty(0, np.int32), np.empty(0, np.int32), 0)


class Count(NamedTuple):
    """Room to count one ballot. The rows' `votes` are laid out as a grid."""

    votes: Array
    most: Array  # The most votes in each column of the grid.
    columns: Array
    tally: Array
    spans: Array
    rows: Array


def widening_ballots(jump: Array, parent: Array, leaves: Array, shortlist: int) -> Iterator[Ballot]:
    """Ballots among the rows of the (n, trees) `leaves`, for as long as they beat a scan."""
    n = len(leaves)
    members = np.empty(leaves.shape[::-1], np.uint32)
    before = np.zeros(len(jump) + 1, np.int64)
    _sort_by_leaf(leaves, before, members)
    while 4 * shortlist < n:
        first, last = np.empty((2, len(jump)), np.int32)
        _branches(jump, parent, before, n, _BRANCH_TO_SHORTLIST * shortlist, first, last)
        yield Ballot(members[:_MOST_VOTERS], first, last, shortlist)
        shortlist = int(shortlist * 1.25)


def blank_count(ballot: Ballot, n: int) -> Count:
    # Ranking the columns, and searching the best of them, then take about as long as each other.
    width = 128 * (isqrt(n * ballot.shortlist) // 128 + 1)
    return Count(
        votes=np.zeros((n // width + 1, width), np.uint8),
        most=np.empty(width, np.uint8),
        columns=np.empty(width, np.uint32),
        tally=np.empty(_MOST_VOTERS + 1, np.uint32),
        spans=np.empty((len(ballot.members), 2), np.uint32),
        rows=np.empty(n + 1, np.uint32),
    )


@kernel
def propose(ballot: Ballot, count: Count, leaves: Array) -> int:
    """Put one row's candidates at the front of `count.rows`, and return their number."""
    grid, most, columns, _, spans, rows = count
    votes = grid.reshape(-1)
    _vote(ballot, leaves, spans, votes)
    needed = _votes_needed(count, ballot.shortlist)
    # Both lists grow without a branch, which would be mispredicted at every entry.
    chosen = proposed = 0
    for column in range(len(most)):
        columns[np.uint64(chosen)] = column
        chosen += most[column] >= needed
    for start in range(0, len(votes), len(most)):
        for column in columns[:chosen]:
            j = np.uint64(start) + column
            rows[np.uint64(proposed)] = j
            proposed += votes[j] >= needed
    for j in range(len(votes)):
        votes[j] = 0
    return proposed


@kernel
def _vote(ballot: Ballot, leaves: Array, spans: Array, votes: Array) -> None:
    members, first, last, _ = ballot
    trees, n = members.shape
    for t in range(trees):
        spans[t, 0], spans[t, 1] = first[leaves[t]], last[leaves[t]]
    for t in range(trees):
        ahead = min(t + 3, trees - 1)
        for slot in range(spans[ahead, 0], spans[ahead, 1], LINE):
            prefetch(members, ahead * n + slot)
        branch = members[t][spans[t, 0] : spans[t, 1]]
        for slot in range(len(branch)):
            votes[branch[slot]] += 1


@kernel
def _votes_needed(count: Count, shortlist: int) -> int:
    """The most votes that rows in `shortlist` different columns of the grid have, or else one."""
    most, tally = count.most, count.tally
    for column in range(len(most)):
        most[column] = 0
    for line in range(len(count.votes)):
        votes = count.votes[line]
        for column in range(len(most)):
            most[column] = max(most[column], votes[column])
    for needed in range(len(tally)):
        tally[needed] = 0
    for column in range(len(most)):
        tally[most[column]] += 1
    needed, room = _MOST_VOTERS, shortlist
    while needed > 1 and tally[needed] < room:
        room -= tally[needed]
        needed -= 1
    return needed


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
