"""The study's own question: its exposures, and the columns that it adjusts for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.errors import UndercodedError
from undercoded.relabel.limits import MOST_EXPOSURE_LEVELS, MOST_STUDY_TERMS
from undercoded.table.categories import is_no_result
from undercoded.table.features import Column, Features
from undercoded.table.labels import as_numbers
from undercoded.table.quantiles import rank_scores

_SMALLEST_UNIT = 0.04
_BULK = 0.35  # Of the variance.


class Variable(NamedTuple):
    """A column as a regression takes it.

    `levels` start with the one that the others are set against, and are empty for a measurement.
    `values` has each patient's place among them, or their measurement, or NaN.
    """

    name: str
    levels: tuple[str, ...]
    values: Floats

    @property
    def width(self) -> int:
        return max(len(self.levels) - 1, 1)

    @property
    def terms(self) -> Floats:
        """(n, width), with zeros in the gaps. A measurement is in steps of `unit`."""
        if self.levels:
            return np.asarray(1.0 * (self.values[:, None] == np.arange(1, len(self.levels))))
        return np.nan_to_num((self.values - np.nanmean(self.values)) / self.unit)[:, None]

    @property
    def ranks(self) -> Floats:
        """A measurement's normal scores, on the scale of its `terms`. No skew changes these."""
        ranks = pl.Series(self.values, nan_to_null=True).rank()
        return np.asarray(np.nan_to_num(rank_scores(ranks.to_numpy(), ranks.count()) / 2))

    @property
    def has_long_tail(self) -> bool:
        """Whether a straight line through this measurement hangs on one patient in a hundred."""
        if self.levels:
            return False
        squares = np.sort(self.terms[~np.isnan(self.values), 0] ** 2)
        return bool(squares[: -squares.size // 100].sum() < _BULK * squares.sum())

    @property
    def unit(self) -> float:
        """Two standard deviations, which is about what a yes differs from a no (Gelman, 2008)."""
        return 1.0 if self.levels else 2 * float(np.nanstd(self.values))


class Study(NamedTuple):
    exposures: tuple[Variable, ...]
    adjust: tuple[Variable, ...]

    @property
    def variables(self) -> list[Variable]:
        return list({it.name: it for it in (*self.exposures, *self.adjust)}.values())

    @property
    def terms(self) -> Floats:
        """(n, terms) about their means: every column's, an exposure's ranks, and any gaps."""
        gaps = [gap for it in self.variables if (gap := np.isnan(it.values)).any()]
        ranks = [it.ranks for it in self.exposures if not it.levels]
        terms = np.column_stack([*(it.terms for it in self.variables), *ranks, *gaps])
        return np.asarray(terms - terms.mean(axis=0))

    def others(self, exposure: Variable) -> list[Variable]:
        """What an `exposure` is adjusted for."""
        return [it for it in self.adjust if it.name != exposure.name]

    def rows(self, exposure: Variable, is_counted: Bools) -> Ints:
        """The patients who lack no value of an `exposure`'s analysis."""
        gaps = np.isnan([it.values for it in (exposure, *self.others(exposure))])
        return np.flatnonzero(is_counted & ~gaps.any(axis=0))

    def design(self, exposure: Variable, is_counted: Bools) -> tuple[Ints, Floats]:
        """Those `rows`, and their terms: a constant, the exposure's, and the rest."""
        rows, variables = self.rows(exposure, is_counted), (exposure, *self.others(exposure))
        return rows, np.column_stack([np.ones(rows.size), *(it.terms[rows] for it in variables)])


def read_study(exposure: Features, adjust: Features | None, is_counted: Bools) -> Study:
    """`is_counted` is who has a weight above 0."""
    study = Study(_variables(exposure), _variables(adjust) if adjust else ())
    for it in study.exposures:
        if len(it.levels) > MOST_EXPOSURE_LEVELS:
            raise UndercodedError(
                f"Column {it.name!r} has {len(it.levels):,} categories, and an exposure may have "
                f"up to {MOST_EXPOSURE_LEVELS}; put them into groups."
            )
        if it.unit < _SMALLEST_UNIT:
            raise UndercodedError(
                f"The figures of an exposure are for one more unit, and column {it.name!r} varies "
                "by far less than that; multiply it by 100 or more."
            )
    if (terms := sum(it.width for it in study.variables)) > MOST_STUDY_TERMS:
        raise UndercodedError(
            f"The exposures and the columns to adjust for make {terms:,} terms, and there may be "
            f"up to {MOST_STUDY_TERMS}; name fewer, or put their categories into groups."
        )
    for it in study.exposures:
        terms_of = study.design(it, is_counted)[1]
        squares, own = terms_of.T @ terms_of, 1 + np.arange(it.width)
        rest = np.delete(np.delete(squares, own, axis=0), own, axis=1)
        if np.linalg.matrix_rank(squares) < np.linalg.matrix_rank(rest) + own.size:
            raise UndercodedError(
                f"Among the patients who have every value, column {it.name!r} lacks a category or "
                "follows wholly from the columns to adjust for; adjust for fewer."
            )
    return study


def _variables(features: Features) -> tuple[Variable, ...]:
    return tuple(map(_variable, features.columns, features.values.T))


def _variable(column: Column, values: Floats) -> Variable:
    """A no or the lowest number comes first among the levels, and else the commonest."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    names: Sequence[str] = [f"{it:.15g}" for it in distinct[:3]]
    if column.levels is not None:
        names = [column.levels[int(it)] for it in distinct]
    elif distinct.size > 2:
        return Variable(column.name, (), values)
    numbers = as_numbers(names)
    order = np.argsort(-counts if numbers is None else numbers.to_numpy(), kind="stable")
    order = order[~is_no_result(names).to_numpy()[order]]
    if order.size < 2:
        raise UndercodedError(f"Column {column.name!r} does not vary, so it has no association.")
    place = np.full(distinct.size + 1, np.nan)
    place[order] = np.arange(order.size)
    return Variable(
        column.name, tuple(names[j] for j in order), place[distinct.searchsorted(values)]
    )
