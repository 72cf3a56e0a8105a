"""Sort on all cores."""

import polars as pl

from undercoded.compute.arrays import Array, Ints


def stable_order(values: Array) -> Ints:
    """What ``np.argsort(values, kind="stable")`` gives, which runs on one core."""
    rows = pl.DataFrame({"value": values}).with_row_index().sort("value", maintain_order=True)
    return rows["index"].cast(pl.Int64).to_numpy()
