"""A survey's design, and the error of taking its sample for the population.

The variance is Taylor's linearisation between the primary sampling units (PSUs) of each stratum,
as if those were drawn with replacement. A subgroup keeps the whole design.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from scipy.special import stdtrit

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.errors import UndercodedError
from undercoded.table.categories import as_text, is_blank
from undercoded.table.columns import as_number
from undercoded.table.identifiers import numbered
from undercoded.table.names import listed
from undercoded.table.numbers import Notation

# From the cases and the patients of each cell, both (..., cells), to (..., figures).
Figures = Callable[[Floats, Floats], Floats]

_NUDGE = 1e-6
_UNSEEN_CASES = 1.5  # Two of these standard errors are the three cases of the rule of three.


class DesignError(NamedTuple):
    """How the cells' weighted cases, and then their sizes, would vary over repeats of the survey.

    Attributes
    ----------
    covariance : ndarray of shape (2 cells, 2 cells)
    one_patient : ndarray of shape (cells,)
        The mean weight in each cell.
    reach : float
        The standard errors from an estimate to each end of its 95% interval.
    """

    covariance: Floats
    one_patient: Floats
    reach: float

    def of(self, figures: Figures, cases: Floats, sizes: Floats) -> Floats:
        """The figures' standard errors. A share of 0 or 1 would have none, so it is given some."""
        steps = _NUDGE * np.tile(np.maximum(sizes, _NUDGE), 2)
        up, down = (
            figures(*np.hsplit(np.r_[cases, sizes] + sign * np.diag(steps), 2)) for sign in (1, -1)
        )
        slopes = (up - down) / (2 * steps[:, None])
        variance = np.maximum((slopes * (self.covariance @ slopes)).sum(axis=0), 0)
        least = (_UNSEEN_CASES * self.one_patient) ** 2 @ slopes[: sizes.size] ** 2
        return np.asarray(np.where(np.isin(figures(cases, sizes), (0, 1)), least, variance) ** 0.5)


class Survey(NamedTuple):
    """Each row's `weight`, with a mean of 1, and its `psu`; and each PSU's `stratum`."""

    weight: Floats
    psu: Ints
    stratum: Ints

    @property
    def degrees_of_freedom(self) -> int:
        return self.stratum.size - int(self.stratum.max()) - 1

    @property
    def reach(self) -> float:
        """The standard errors from an estimate to each end of its 95% interval."""
        return float(stdtrit(self.degrees_of_freedom, 0.975))

    def variances(self, rows: Ints, parts: Floats) -> Floats:
        """Of the sums of the (rows, k) `parts`, which have their weights already."""
        places = self.psu[rows], np.arange(rows.size)
        members = sparse.csr_array((np.ones(rows.size), places), (self.stratum.size, rows.size))
        return np.asarray(self._covariance(members @ parts).diagonal())

    def error(self, cell: Ints, outcome: Floats, counted: Floats | float = 0.0) -> DesignError:
        """For the totals of `outcome` in each cell, less a variance that is `counted` elsewhere."""
        cells, psus = cells_in(cell), self.stratum.size
        places = np.tile(self.psu, 2), np.r_[cell, cells + cell]
        totals = sparse.csr_array(
            (np.r_[self.weight * outcome, self.weight], places), shape=(psus, 2 * cells)
        )
        covariance = self._covariance(totals).toarray()
        covariance[np.diag_indices(cells)] -= counted
        one_patient = totals_in(cell, self.weight) / np.bincount(cell, None, cells).clip(1)
        return DesignError(covariance, one_patient, self.reach)

    def _covariance(self, totals: Any) -> Any:
        """From each PSU's `totals`, dense or sparse."""
        psus = self.stratum.size
        members = sparse.csr_array((np.ones(psus), (self.stratum, np.arange(psus))))
        sums, count = members @ totals, np.bincount(self.stratum)
        squares = totals.T @ sparse.diags_array((count / (count - 1))[self.stratum]) @ totals
        return squares - sums.T @ sparse.diags_array(1 / (count - 1)) @ sums


def simple_design(rows: int, person: Ints | None) -> Survey:
    """People drawn at random, each with all their rows."""
    psu = np.arange(rows) if person is None else np.unique(person, return_inverse=True)[1]
    return Survey(np.ones(rows), psu, np.zeros(psu.max() + 1, np.intp))


def cells_in(cell: Ints) -> int:
    """How many cells there are, given each row's. They come in pairs, of which one may be empty."""
    return int(cell.max()) // 2 * 2 + 2


def totals_in(cell: Ints, values: Floats | Bools) -> Floats:
    return np.asarray(np.bincount(cell, values, cells_in(cell)), np.float64)


def weights_in(survey: Survey | None, rows: int) -> Floats:
    return survey.weight if survey else np.ones(rows)


def read_survey(
    weights: pl.Series | None,
    strata: pl.Series | None,
    psu: pl.Series | None,
    labelled: Bools,
    person: Ints | None,
) -> Survey | None:
    """The design, if any of it is given. Without `psu`, each person was drawn alone."""
    if weights is None and strata is None and psu is None:
        return None
    rows = labelled.size
    weight = np.ones(rows) if weights is None else _weights(weights, labelled)
    stratum = np.zeros(rows, np.int64) if strata is None else _numbered(strata, "stratum")
    unit = np.arange(rows) if person is None else person
    # Surveys number the PSUs afresh in each stratum.
    nested = stratum * rows + (unit if psu is None else _numbered(psu, "PSU"))
    distinct, numbers = np.unique(nested, return_inverse=True)
    if (lonely := np.flatnonzero(np.bincount(distinct // rows) == 1)).size:
        if strata is None:
            raise UndercodedError("There is only one PSU, and an interval needs two or more.")
        names = as_text(strata).gather(np.unique(stratum, return_index=True)[1][lonely])
        raise UndercodedError(
            f"In column {strata.name!r}, stratum {listed(names.to_list())} has only one PSU, so "
            "its variance cannot be told; merge it with a like stratum or, to study a part of the "
            "survey, keep every row and name the part in --groups."
        )
    return Survey(weight / weight.mean(), numbers, distinct // rows)


def _weights(given: pl.Series, labelled: Bools) -> Floats:
    weight = as_number(given, Notation(given.to_frame())).values.to_numpy()
    for wrong, fault, advice in [
        (np.isnan(weight), "blank or no number", "give a row outside the sample 0, or drop it"),
        (weight < 0, "negative", "a weight is the number of people that a row stands for"),
    ]:
        if (rows := np.flatnonzero(wrong)).size:
            raise UndercodedError(
                f"The weight in column {given.name!r} is {fault} in row {rows[0] + 1:,}"
                f"{_and_more(rows)}; {advice}."
            )
    for side, name in (labelled, "coded"), (~labelled, "uncoded"):
        if not weight[side].any():
            raise UndercodedError(
                f"Column {given.name!r} gives every {name} patient a weight of 0."
            )
    return np.asarray(weight, np.float64)


def _numbered(given: pl.Series, what: str) -> Ints:
    distinct = given.unique()
    gaps = distinct.filter(is_blank(as_text(distinct)).fill_null(True))
    if len(gaps):
        rows = given.is_in(gaps.implode(), nulls_equal=True).arg_true().to_numpy()
        raise UndercodedError(
            f"The {what} in column {given.name!r} is blank in row {rows[0] + 1:,}"
            f"{_and_more(rows)}; every row needs one."
        )
    return np.asarray(numbered(distinct.sort())[given.rank("dense").to_numpy() - 1])


def _and_more(rows: Ints) -> str:
    return f" and {rows.size - 1:,} more" * (rows.size > 1)
