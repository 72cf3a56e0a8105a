"""A forest with its fitted rows, and what a search among them needs, built when first asked for."""

from functools import cached_property, partial
from typing import Any

from undercoded.atlas.distance import Measure, Search
from undercoded.atlas.forest import search
from undercoded.atlas.forest.ballot import Ballot
from undercoded.atlas.forest.search import Targets
from undercoded.atlas.forest.trees import Ancestry, Trees, route, trace
from undercoded.compute.arrays import Array, Floats, Ints
from undercoded.table.blocks import by_blocks


class Index:
    def __init__(self, trees: Trees, codes: Array) -> None:
        self.trees, self.codes = trees, codes
        self._last_ballot: dict[int, Ballot] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self.trees, self.codes)

    @cached_property
    def ancestry(self) -> Ancestry:
        return trace(self.trees)

    @cached_property
    def leaves(self) -> Array:
        return route_all(self.trees, self.codes)

    @cached_property
    def targets(self) -> Targets:
        return search.as_targets(self.trees, self.ancestry, self.leaves)

    def ballot(self, k: int) -> Ballot:
        k += k % 2  # One ballot then serves 15 neighbours, with the row itself and without.
        known = self._last_ballot
        if k not in known:
            known = {k: search.calibrate(self.trees, self.ancestry, self.targets, self.leaves, k)}
            self._last_ballot = known
        return known[k]

    def search(self, k: int) -> Search:
        """From rows' codes to their `k` nearest fitted rows."""
        return partial(_search, self.trees, self.ancestry, self.targets, self.ballot(k), k)

    def measure(self, codes: Array) -> Measure:
        """From rows' codes to their distances to each row of `codes`."""
        targets = search.as_targets(self.trees, self.ancestry, route_all(self.trees, codes))
        return partial(_measure, self.trees, self.ancestry, targets)


def route_all(trees: Trees, codes: Array) -> Array:
    """The (n, trees) leaves that rows reach, found on all cores."""
    return by_blocks(partial(route, trees), codes)


def _search(
    trees: Trees, ancestry: Ancestry, targets: Targets, ballot: Ballot, k: int, codes: Array
) -> tuple[Floats, Ints]:
    return search.nearest(ancestry, targets, ballot, route(trees, codes), k)


def _measure(trees: Trees, ancestry: Ancestry, targets: Targets, codes: Array) -> Floats:
    return search.distances(ancestry, targets, route(trees, codes))
