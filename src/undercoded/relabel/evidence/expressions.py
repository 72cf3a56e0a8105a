"""A rule's comparisons as polars expressions on patients' features.

They are built from the few kinds of sqlglot's node below, so a rule can name columns and constants,
and nothing else.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import polars as pl
from sqlglot import exp

from undercoded.compute.arrays import Floats
from undercoded.errors import UndercodedError
from undercoded.table.categories import match_levels
from undercoded.table.features import Column, Features
from undercoded.table.labels import as_numbers, decides_nothing
from undercoded.table.names import find_column, listed

_Operators = dict[Any, Callable[[pl.Expr, pl.Expr], pl.Expr]]
ORDERINGS: _Operators = {
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_SUMS: _Operators = {exp.Add: operator.add, exp.Sub: operator.sub, exp.Mul: operator.mul}
SYNTAX = (
    "write comparisons such as egfr < 60 or sex = 'F', joined by AND, OR and NOT, with an unusual "
    "column name in double quotes"
)


class Table:
    """Turns nodes into expressions on `features`."""

    def __init__(self, features: Features) -> None:
        self._features = features

    def find(self, node: exp.Column) -> tuple[Column, Floats]:
        columns, values = self._features
        names = [column.name for column in columns]
        j = names.index(find_column(name_of(node), names))
        return columns[j], values[:, j]

    def number(self, node: Any) -> pl.Expr:
        match node := node.unnest():
            case exp.Column():
                (name, levels), values = self.find(node)
                if levels is None:
                    return cells(Column(name), values)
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

    def comparison(self, node: Any) -> pl.Expr:
        """True, false or null."""
        if compare := ORDERINGS.get(type(node)):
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
                return cells(*self.find(column)).is_null()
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
        return _by_level(is_meant.set(decides_nothing(levels) & ~is_meant, None), values)


def cells(column: Column, values: Floats) -> pl.Expr:
    if column.levels is None:
        return pl.lit(pl.Series(values, nan_to_null=True))
    names = pl.Series(column.levels, dtype=pl.String)
    return _by_level(names.set(decides_nothing(names), None), values)


def _by_level(results: pl.Series, codes: Floats) -> pl.Expr:
    return pl.lit(results.gather(pl.Series(codes, nan_to_null=True).cast(pl.UInt32)))


def name_of(node: exp.Column) -> str:
    """A dot is a part of the name, as R writes them."""
    return ".".join(part.name for part in node.parts)


def _not_allowed(node: Any) -> UndercodedError:
    return UndercodedError(f"The rule cannot use {node.sql()!r} there; {SYNTAX}.")
