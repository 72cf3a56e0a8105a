"""A guideline such as ``egfr < 60 OR acr >= 30``, in SQL's syntax and its three-valued logic.

sqlglot only parses the text. We then build a polars expression from the few kinds of node below,
so a rule can name columns and constants, and nothing else.
"""

import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
import polars as pl
import sqlglot
from sqlglot import exp

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.errors import UndercodedError
from undercoded.table.categories import is_no_result, match_levels
from undercoded.table.features import Column, Features
from undercoded.table.labels import as_numbers
from undercoded.table.names import find_column, listed

MOST_CHARACTERS = 2000
_FAR = 2  # A threshold this many times beyond every value is in another unit.
_Operators = dict[Any, Callable[[pl.Expr, pl.Expr], pl.Expr]]
_ORDERINGS: _Operators = {
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_LOGIC: _Operators = {exp.And: operator.and_, exp.Or: operator.or_}
_SUMS: _Operators = {exp.Add: operator.add, exp.Sub: operator.sub, exp.Mul: operator.mul}
_SYNTAX = (
    "write comparisons such as egfr < 60 or sex = 'F', joined by AND, OR and NOT, with an unusual "
    "column name in double quotes"
)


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
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            near = "".join(f" at {it['highlight']!r}" for it in getattr(error, "errors", [])[:1])
            raise UndercodedError(f"The rule cannot be read{near}; {_SYNTAX}.") from error
        if len(trees) != 1 or not trees[0].find(exp.Column) or trees[0].find(exp.Query):
            raise UndercodedError(f"The rule must be one condition on columns; {_SYNTAX}.")
        self.text, self._tree = text, trees[0]
        self.columns = list(dict.fromkeys(map(_name, self._tree.find_all(exp.Column, bfs=False))))

    def positions(self, columns: tuple[Column, ...]) -> Ints:
        """Where its own columns stand among these."""
        names = [column.name for column in columns]
        return np.unique([names.index(find_column(name, names)) for name in self.columns])

    def thresholds(self) -> dict[str, list[float]]:
        """For each column, the numbers that it must lie above or below."""
        found: dict[str, list[float]] = {name: [] for name in self.columns}
        for side, other in self._compared(*_ORDERINGS, exp.Between):
            if isinstance(side, exp.Column) and other.is_number:
                found[_name(side)].append(float(other.to_py()))
        return found

    def decide(self, features: Features) -> Floats:
        """1 where the rule holds, 0 where it fails, and NaN where gaps leave it undecided."""
        return np.asarray(self._evaluate(features)[0].cast(pl.Float64).to_numpy(writable=True))

    def is_complete(self, features: Features) -> Bools:
        """For whom every one of its comparisons can be made."""
        return self._evaluate(features)[1].to_numpy()

    def gaps(self, features: Features) -> Bools:
        """(n, d): which values are missing, or say that there is no result."""
        each = zip(features.columns, features.values.T, strict=True)
        return pl.select(_cells(*it).is_null().alias(it[0].name) for it in each).to_numpy()

    def check(self, features: Features) -> None:
        """Stop at a word that its column never holds, or a threshold that is in another unit."""
        table = _Table(features)
        for side, other in self._compared(exp.EQ, exp.NEQ, exp.In):
            if isinstance(side, exp.Column) and other.is_string:
                (name, levels), _ = table.find(side)
                if levels and not match_levels(pl.Series([other.name]), levels).count():
                    raise UndercodedError(
                        f"The rule looks for {other.name!r} in column {name!r}, which holds only "
                        f"{listed(levels)}."
                    )
        for side, other in self._compared(*_ORDERINGS, exp.Between):
            if side.find(exp.Column) and other.is_number:
                values = pl.select(table.number(side)).to_series().drop_nulls().to_numpy()
                _check_unit(side.sql(), values[values != 0], float(other.to_py()))

    def _evaluate(self, features: Features) -> list[pl.Series]:
        table = _Table(features)
        holds = table.condition(self._tree)
        are_made = pl.all_horizontal(each.is_not_null() for each in table.comparisons)
        return pl.select(holds=holds, are_made=are_made).get_columns()

    def _compared(self, *kinds: Any) -> Iterator[tuple[Any, Any]]:
        """The two sides of each comparison of these kinds, both ways round."""
        for node in self._tree.find_all(*kinds):
            first, *others = (each.unnest() for each in node.iter_expressions())
            for other in others:
                yield from [(first, other), (other, first)]


class _Table:
    """Turns nodes into expressions on `features`, and keeps the `comparisons` that it has met."""

    def __init__(self, features: Features) -> None:
        self._features = features
        self.comparisons: list[pl.Expr] = []

    def find(self, node: exp.Column) -> tuple[Column, Floats]:
        columns, values = self._features
        names = [column.name for column in columns]
        j = names.index(find_column(_name(node), names))
        return columns[j], values[:, j]

    def condition(self, node: Any) -> pl.Expr:
        node = node.unnest()
        if isinstance(node, exp.Not):
            return ~self.condition(node.this)
        if join := _LOGIC.get(type(node)):
            return reduce(join, map(self.condition, node.flatten()))
        self.comparisons.append(comparison := self._comparison(node))
        return comparison

    def number(self, node: Any) -> pl.Expr:
        match node := node.unnest():
            case exp.Column():
                (name, levels), values = self.find(node)
                if levels is None:
                    return _cells(Column(name), values)
                if (numbers := as_numbers(levels)) is None:
                    raise UndercodedError(
                        f"Column {name!r} holds {listed(levels)}, which the rule takes for "
                        f"numbers; compare it with a word, as in {name} = '{levels[0]}'."
                    )
                return _by_level(numbers, values)
            case exp.Boolean() | exp.Literal() if not node.is_string:
                return pl.lit(float(node.to_py()))
            case exp.Neg():
                return -self.number(node.this)
            case exp.Abs():
                return self.number(node.this).abs()
            case exp.Coalesce():
                return pl.coalesce(map(self.number, node.iter_expressions()))
            case exp.Div():
                return self.number(node.left) / self.number(node.right).replace(0.0, None)
            case exp.Add() | exp.Sub() | exp.Mul():
                return _SUMS[type(node)](self.number(node.left), self.number(node.right))
        raise _not_allowed(node)

    def _comparison(self, node: Any) -> pl.Expr:
        if compare := _ORDERINGS.get(type(node)):
            return compare(self.number(node.left), self.number(node.right))
        match node:
            case exp.EQ():
                return self._equals(node.left, node.right)
            case exp.NEQ():
                return ~self._equals(node.left, node.right)
            case exp.In() if node.expressions:
                return reduce(
                    operator.or_, (self._equals(node.this, it) for it in node.expressions)
                )
            case exp.Between() if not node.args.get("symmetric"):
                ends = self.number(node.args["low"]), self.number(node.args["high"])
                return self.number(node.this).is_between(*ends)
            case exp.Is(left=exp.Column() as column, right=exp.Null()):
                return _cells(*self.find(column)).is_null()
            case exp.Column():
                (name, levels), _ = self.find(node)
                if (numbers := as_numbers(levels or ())) is None or numbers.max() != 1:
                    raise UndercodedError(
                        f"Column {name!r} is not a yes or a no, so the rule must compare it with "
                        "a value."
                    )
                return self.number(node) == 1
        raise _not_allowed(node)

    def _equals(self, one: Any, other: Any) -> pl.Expr:
        one, other = sorted((one.unnest(), other.unnest()), key=lambda side: bool(side.is_string))
        if not (other.is_string and isinstance(one, exp.Column)):
            return self.number(one) == self.number(other)
        (name, levels), values = self.find(one)
        if levels is None:
            raise UndercodedError(
                f"Column {name!r} holds numbers, and the rule compares it with {other.sql()}."
            )
        meant = match_levels(pl.Series([other.name]), levels)[0]
        is_meant = pl.Series([level == meant for level in levels], dtype=pl.Boolean)
        return _by_level(is_meant.set(is_no_result(levels) & ~is_meant, None), values)


def _cells(column: Column, values: Floats) -> pl.Expr:
    if column.levels is None:
        return pl.lit(pl.Series(values, nan_to_null=True))
    names = pl.Series(column.levels, dtype=pl.String)
    return _by_level(names.set(is_no_result(names), None), values)


def _by_level(results: pl.Series, codes: Floats) -> pl.Expr:
    return pl.lit(results.gather(pl.Series(codes, nan_to_null=True).cast(pl.UInt32)))


def _name(node: exp.Column) -> str:
    """A dot is a part of the name, as R writes them."""
    return ".".join(part.name for part in node.parts)


def _not_allowed(node: Any) -> UndercodedError:
    return UndercodedError(f"The rule cannot use {node.sql()!r} there; {_SYNTAX}.")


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
