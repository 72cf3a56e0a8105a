"""Whether a difference planted in one column of a real table is ranked first, and told rightly."""

import numpy as np
import polars as pl

from benchmarks.maps.tables import SUPPORT_LABS, read
from benchmarks.measure import print_table
from undercoded.workflows import compare

ROWS = 1500


def raised(column, rng):
    """Each value moves up by a fifth of the ranks, and stays a value that the column has."""
    ranks = (column.rank() / column.count() + 0.2 * rng.random(len(column)) * 2).clip(0, 1)
    return column.drop_nulls().sort().gather((ranks * (column.count() - 1)).cast(int))


def thinned(column, rng):
    """A third of the values goes."""
    return column.clone().scatter(np.flatnonzero(rng.random(len(column)) < 1 / 3), None)


def rows(table):
    rng = np.random.default_rng(0)
    cohort = pl.Series("cohort", np.arange(ROWS) % 2)
    for plant, kind in (raised, "value"), (thinned, "measured"):
        first = told = detected = 0
        for column in table:
            planted = plant(column, rng).alias(column.name).zip_with(cohort == 1, column)
            (pair,) = compare(table.with_columns(planted, cohort), "cohort", permutations=99).pairs
            first += max(pair.columns, key=lambda each: each.importance).column == column.name
            told += (pair.columns[0].column, pair.columns[0].differs_in) == (column.name, kind)
            detected += pair.p_value <= 0.05
        yield kind, table.width, detected, first, told


if __name__ == "__main__":
    support = read("SUPPORT2").select(SUPPORT_LABS).sample(ROWS, seed=0, shuffle=True)
    header = [
        "Planted",
        "Columns",
        "p ≤ 0.05",
        "First by importance",
        "First above chance, kind right",
    ]
    print_table(header, rows(support))
