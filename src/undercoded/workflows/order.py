"""Where a row's number is its only id, tell whether the rows still stand as they did."""

import hashlib
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from undercoded.compute.arrays import Floats, Ints

if TYPE_CHECKING:
    from undercoded.relabel.mixture import PUMixture
    from undercoded.workflows.inputs import Prepared

_NEARLY_ALL, _BEYOND_CHANCE = 0.9, 3.0


class RowOrder(NamedTuple):
    """Digests of a table, of each feature as it stands, and of each feature once sorted."""

    table: str | None
    standing: list[str]
    sorted: list[str]

    def share_moved(self, earlier: "RowOrder") -> float | None:
        """Of the features that have their earlier values, if any, the share in another order."""
        if self.table and self.table == earlier.table:
            return 0
        was = dict(zip(earlier.sorted, earlier.standing, strict=True))
        pairs = zip(self.sorted, self.standing, strict=True)
        moved = [was[values] != order for values, order in pairs if values in was]
        return sum(moved) / len(moved) if moved else None


def has_own_ids(table: "Prepared") -> bool:
    return any(reading["role"] == "id" for reading in table.readings)


def row_order(table: "Prepared") -> RowOrder | None:
    """None, unless the ids count the rows, as do ours and those that an export adds afresh."""
    numbers = table.ids.cast(pl.Int64, strict=False)
    if numbers.has_nulls() or numbers[0] not in (0, 1) or (numbers.diff() != 1).any():
        return None
    order = RowOrder(table.sha256, [], [])
    for series in table.features:
        numeric = series if series.dtype.is_numeric() else series.rank("dense")
        values = numeric.cast(pl.Float64).fill_null(np.inf).to_numpy() + 0.0  # No negative zero.
        order.standing.append(_digest(series.name, values))
        order.sorted.append(_digest(series.name, np.sort(values)))
    return order


def strata_agree(model: "PUMixture", X: pl.DataFrame, rows: Ints, strata: Ints) -> bool:
    """Whether the charts, each a row and its stratum, are ranked as when they were drawn.

    After a sort, a row tells no more of its chart's stratum than the next row does.
    """
    rows, strata = rows[strata > 0], strata[strata > 0]
    unlabelled = np.flatnonzero(~model.labelled_)
    following = unlabelled[(np.searchsorted(unlabelled, rows) + 1) % unlabelled.size]
    own, beside = (model.log_odds_draws(X[each]).mean(axis=0) for each in (rows, following))
    agreement, best = _correlation(own, strata), _correlation(np.sort(own), np.sort(strata))
    gain = agreement - max(_correlation(beside, strata), 0)
    return bool(agreement >= _NEARLY_ALL * best or gain * np.sqrt(rows.size) > _BEYOND_CHANCE)


def _correlation(odds: Floats, strata: Ints) -> float:
    ranks = pl.Series(odds).rank().to_numpy()
    return float(np.corrcoef(ranks, strata)[0, 1]) if np.ptp(ranks) and np.ptp(strata) else 0.0


def _digest(name: str, values: Floats) -> str:
    return hashlib.sha256(name.encode() + values.astype("<f8").tobytes()).hexdigest()
