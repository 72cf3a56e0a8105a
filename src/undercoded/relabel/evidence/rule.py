"""A guideline such as ``egfr < 60 OR acr >= 30``, in SQL's syntax and its three-valued logic.

With false as 0, true as 1 and `UNKNOWN` between them, AND is the least and OR the greatest.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import sqlglot
from sqlglot import exp

from undercoded.compute.arrays import Array, Bools, Floats, Ints
from undercoded.errors import UndercodedError
from undercoded.relabel.evidence.expressions import ORDERINGS, SYNTAX, Table, cells, name_of
from undercoded.table.categories import match_levels
from undercoded.table.features import Column, Features
from undercoded.table.labels import as_numbers
from undercoded.table.names import find_column, listed

MOST_CHARACTERS, MOST_COMPARISONS = 2000, 39
UNKNOWN = 0.5
_FAR = 2  # A threshold this many times beyond every value is in another unit.


class Rule:
    """A parsed rule. Its `columns` are named as they were typed.

    Examples
    --------
    >>> from undercoded.table.features import encode
    >>> labs = pl.DataFrame({"egfr": [45, 90, 90, None], "acr": [None, 10, None, 80]})
    >>> Rule("egfr < 60 OR acr >= 30").decide(encode(labs))
    array([ 1.,  0., nan,  1.])
    """

    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise UndercodedError(f"A rule may have up to {MOST_CHARACTERS:,} characters.")
        try:
            trees = [tree for tree in sqlglot.parse(text) if tree]
            for literal in (it for tree in trees for it in tree.find_all(exp.Literal)):
                if literal.is_number:
                    float(literal.name)  # sqlglot takes 1e for a number.
        except (sqlglot.errors.SqlglotError, RecursionError, ValueError) as error:
            near = "".join(f" at {it['highlight']!r}" for it in getattr(error, "errors", [])[:1])
            raise UndercodedError(f"The rule cannot be read{near}; {SYNTAX}.") from error
        if len(trees) != 1 or not trees[0].find(exp.Column) or trees[0].find(exp.Query):
            raise UndercodedError(f"The rule must be one condition on columns; {SYNTAX}.")
        self.text, self._tree = text, trees[0]
        self.columns = list(dict.fromkeys(map(name_of, self._tree.find_all(exp.Column, bfs=False))))
        self._leaves = [*_leaves(self._tree)]
        if len(self._leaves) > MOST_COMPARISONS:
            raise UndercodedError(f"A rule may have up to {MOST_COMPARISONS} comparisons.")

    def positions(self, columns: tuple[Column, ...]) -> Ints:
        """Where its own columns stand among these."""
        names = [column.name for column in columns]
        return np.unique([names.index(find_column(name, names)) for name in self.columns])

    def thresholds(self) -> dict[str, list[float]]:
        """For each column, the numbers that it must lie above or below: NaN if it is in a sum."""
        found: dict[str, list[float]] = {name: [] for name in self.columns}
        for side, other in self._compared(*ORDERINGS, exp.Between):
            parts = side.iter_expressions() if isinstance(side, exp.Coalesce) else [side]
            is_plain = other.is_number and all(isinstance(it, exp.Column) for it in parts)
            for column in side.find_all(exp.Column):
                found[name_of(column)].append(float(other.to_py()) if is_plain else np.nan)
        return found

    def named(self, column: Column) -> frozenset[str]:
        """The categories of one of its columns that it may tell apart from the rest."""
        levels = column.levels or ()
        if as_numbers(levels) is not None:
            return frozenset(levels)
        words = [it.name for it in self._tree.find_all(exp.Literal) if it.is_string]
        return frozenset(match_levels(pl.Series(words, dtype=pl.String), levels).drop_nulls())

    def decide(self, features: Features) -> Floats:
        """1 where the rule holds, 0 where it fails, and NaN where gaps leave it undecided."""
        return self.outcome(self.comparisons(features))

    def comparisons(self, features: Features) -> Array:
        """(n, comparisons): how each comes out."""
        each = map(Table(features).comparison, self._leaves)
        states = pl.select(it.cast(pl.Float32).alias(str(a)) for a, it in enumerate(each))
        return states.fill_null(UNKNOWN).to_numpy()

    def outcome(self, states: Array) -> Floats:
        """What `decide` gives, from the `comparisons`."""
        state = self._state(self._tree, states)
        return np.where(state == UNKNOWN, np.nan, state.astype(np.float64))

    def without_moot(self, states: Array, is_sure: Bools) -> Array:
        """The `comparisons`, with 0 for those that cannot matter, given the ones that are sure."""
        sure, states = np.where(is_sure, states, UNKNOWN), states.copy()
        for a in np.flatnonzero(~is_sure):
            node = self._leaves[a]
            while node := node.parent:
                if isinstance(node, exp.And | exp.Or):
                    states[self._state(node, sure) != UNKNOWN, a] = 0
        return states

    def gaps(self, features: Features) -> Bools:
        """(n, d): which values are missing, or say that there is no result."""
        each = zip(features.columns, features.values.T, strict=True)
        return pl.select(cells(*it).is_null().alias(it[0].name) for it in each).to_numpy()

    def check(self, features: Features) -> None:
        """Stop at a word that its column never holds, or a threshold that is in another unit."""
        table = Table(features)
        for node in self._tree.find_all(exp.Between):
            low, high = node.args["low"], node.args["high"]
            if low.is_number and high.is_number and low.to_py() > high.to_py():
                raise UndercodedError(f"Nobody can have {node.sql()}; give the lower end first.")
        for side, other in self._compared(exp.EQ, exp.NEQ, exp.In):
            if isinstance(side, exp.Column) and other.is_string:
                (name, levels), _ = table.find(side)
                if levels and not match_levels(pl.Series([other.name]), levels).count():
                    raise UndercodedError(
                        f"The rule looks for {other.name!r} in column {name!r}, which holds only "
                        f"{listed(levels)}."
                    )
        for side, other in self._compared(*ORDERINGS, exp.Between):
            if side.find(exp.Column) and other.is_number:
                values = pl.select(table.number(side)).to_series().drop_nulls().to_numpy()
                _check_unit(side.sql(), values[values != 0], float(other.to_py()))

    def _state(self, node: Any, states: Array) -> Array:
        match node := node.unnest():
            case exp.Not():
                return 1 - self._state(node.this, states)
            case exp.And() | exp.Or():
                join = np.minimum if isinstance(node, exp.And) else np.maximum
                return np.asarray(
                    join(*(self._state(it, states) for it in node.iter_expressions()))
                )
        return states[:, [it is node for it in self._leaves].index(True)]

    def _compared(self, *kinds: Any) -> Iterator[tuple[Any, Any]]:
        """The two sides of each comparison of these kinds, both ways round."""
        for node in self._tree.find_all(*kinds):
            first, *others = (each.unnest() for each in node.iter_expressions())
            for other in others:
                yield from [(first, other), (other, first)]


def _leaves(node: Any) -> Iterator[Any]:
    if isinstance(node := node.unnest(), exp.Not | exp.And | exp.Or):
        for child in node.iter_expressions():
            yield from _leaves(child)
    else:
        yield node


def _check_unit(what: str, values: Floats, threshold: float) -> None:
    if not values.size or not threshold:
        return
    low, high = values.min(), values.max()
    least = low / _FAR if low > 0 else low - (high - low)
    most = high * _FAR if high > 0 else high + (high - low)
    if not least <= threshold <= most:
        raise UndercodedError(
            f"The rule sets {what} against {threshold:g}, but its values lie from {low:.4g} to "
            f"{high:.4g}; give the threshold in the column's unit or, if it is, drop that "
            "comparison, which is the same for everyone."
        )
