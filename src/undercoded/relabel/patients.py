"""The patients that a family is fitted to."""

from typing import NamedTuple, Self

import numpy as np

from undercoded.compute.arrays import Array, Bools, Floats, Ints
from undercoded.compute.parallel import parallel_map
from undercoded.compute.sorting import stable_order
from undercoded.errors import UndercodedError
from undercoded.table.features import Column
from undercoded.table.fewest import MIN_COUNT


class Patients(NamedTuple):
    """Coded features and labels.

    Attributes
    ----------
    columns : tuple of Column
    values : (n, d) float64
        Numbers and category codes, with NaN in the gaps.
    labelled : (n,) bool
    used : int array
        The columns that can serve as features.
    groups : int array
        The columns whose levels are each coded at their own rate.
    ordering : (n,) float64
        How much the pattern of a patient's gaps alone adds to their log odds of being labelled.
    fewest : int
        The rows that anything kept in a model file must rest on, to be of 11 people or more.
    weight : (n,) float64 or None
        A survey's, if the patients stand for a population unequally.
    """

    columns: tuple[Column, ...]
    values: Floats
    labelled: Bools
    used: Ints
    groups: Ints
    ordering: Floats
    fewest: int = MIN_COUNT
    weight: Floats | None = None

    @property
    def labs(self) -> Ints:
        return np.setdiff1d(self.used, self.categories)

    @property
    def categories(self) -> Ints:
        return self.used.compress([self.columns[j].is_category for j in self.used])

    @property
    def has_no_labs(self) -> Bools:
        """Who lacks every lab of a table that has some."""
        return np.asarray(np.isnan(self.values[:, self.labs]).all(axis=1) & bool(len(self.labs)))

    @property
    def n_labelled(self) -> int:
        return int(np.count_nonzero(self.labelled))

    @property
    def n_unlabelled(self) -> int:
        return len(self.labelled) - self.n_labelled

    @property
    def counts_for(self) -> Floats:
        """Each patient's power in the likelihood: their `effective` weight on their own side."""
        powers = np.ones(len(self.labelled))
        for side in () if self.weight is None else (self.labelled, ~self.labelled):
            powers[side] = effective(np.asarray(self.weight)[side])
        return powers

    @property
    def base_log_odds(self) -> Floats:
        """Each patient's log odds of being labelled, if the features' values said nothing."""
        others, coded = np.bincount(self.labelled, self.counts_for, 2)
        return np.asarray(self.ordering + np.log(coded / others))

    def require_same(self, values: Floats) -> None:
        """Stop unless these are the patients' own values, in their order."""
        if len(values) != len(self.values):
            raise UndercodedError(
                f"The model was fitted on {len(self.values):,} rows, not on these "
                f"{len(values):,}; pass the same table."
            )
        for column, own, given in zip(self.columns, self.values.T, values.T, strict=True):
            if (rows := np.flatnonzero((own != given) & ~(np.isnan(own) & np.isnan(given)))).size:
                raise UndercodedError(
                    f"This is not the table that was fitted: column {column.name!r} differs in row "
                    f"{rows[0] + 1:,}; pass the same table, in the same order."
                )

    def take(self, rows: Array | slice) -> Self:
        return self._replace(
            values=self.values[rows],
            labelled=self.labelled[rows],
            ordering=self.ordering[rows],
            weight=None if self.weight is None else self.weight[rows],
        )

    def shuffled(self, rng: np.random.Generator) -> Self:
        """The patients in a random order that does not depend on the order in which they came.

        Nor does it depend on units, on the names of categories or on columns that are not used,
        so neither do the choices that are made on a sample.
        """
        tasks = [(self.columns[j], self.values[:, j], *rng.random(2)) for j in self.used]
        key = np.zeros(len(self.labelled))
        for part in parallel_map(_sorting_key, tasks, local=True):
            key += part
        key += self.labelled * (np.ptp(key) + 1)
        order = stable_order(key)[rng.permutation(len(key))]
        # Column by column, which is quicker to gather and to read.
        columns = [*self.values.T, self.labelled, self.ordering]
        *values, labelled, ordering = parallel_map(lambda it: it.take(order), columns, local=True)
        weight = None if self.weight is None else self.weight[order]
        return self._replace(
            values=np.array(values).T, labelled=labelled, ordering=ordering, weight=weight
        )

    def sample(self, labelled: int, unlabelled: int) -> Self:
        """The first so many labelled and unlabelled patients. Rows must be shuffled."""
        coded, others = np.flatnonzero(self.labelled), np.flatnonzero(~self.labelled)
        return self.take(np.r_[coded[:labelled], others[:unlabelled]])

    def folds(self, count: int) -> list[Bools]:
        """Disjoint sets of rows, each with its share of the labelled. Rows must be shuffled."""
        rank = np.where(self.labelled, self.labelled.cumsum(), (~self.labelled).cumsum())
        return [rank % count == fold for fold in range(count)]


def effective(weight: Floats) -> Floats:
    """Weights that add up to the number of equal patients who would be worth as much (Kish's)."""
    return np.asarray(weight * weight.sum() / (weight @ weight) if weight.any() else weight + 1)


def _sorting_key(task: tuple[Column, Floats, float, float]) -> Floats:
    """A column standardised, stretched and shifted, with zero in its gaps."""
    column, values, weight, shift = task
    seen, key = ~np.isnan(values), np.zeros(len(values))
    known: Array = values[seen]
    if column.is_category:
        known = np.bincount(known.astype(np.intp))[known.astype(np.intp)]
    if len(known) and np.ptp(known):
        key[seen] = weight * (known - known.mean()) / known.std() + shift
    return key
