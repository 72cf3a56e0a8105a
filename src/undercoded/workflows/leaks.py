"""Stop a run in which a feature is the label under another name."""

import numpy as np
import polars as pl

from undercoded.compute.arrays import Bools
from undercoded.errors import UndercodedError
from undercoded.table.names import listed

_TOLERANCE = 0.01  # A copy may differ from the label in this many patients for each coded one.
_FEWEST = 10  # With fewer patients on either side, a column may match by chance.


def refuse_copies(features: pl.DataFrame, labelled: Bools, label: str) -> None:
    """Raise an error that names every column from which `labelled` can be read off."""
    smaller = min(labelled.sum(), (~labelled).sum())
    if smaller < _FEWEST:
        return
    copies = [
        column.name for column in features if _mismatches(column, labelled) <= _TOLERANCE * smaller
    ]
    if copies:
        verb, them = ("copies", "it") if len(copies) == 1 else ("copy", "them")
        raise UndercodedError(
            f"{listed(copies)} {verb} the label {label!r}, so no case could be found without a "
            f"code; leave {them} out with --exclude, or name the columns to use with --features."
        )


def _mismatches(column: pl.Series, labelled: Bools) -> int:
    """How many labels the best simple rule on this column gets wrong."""
    if not column.dtype.is_numeric():
        levels = (
            pl.DataFrame({"level": column, "coded": labelled})
            .group_by("level")
            .agg(coded=pl.col("coded").sum(), patients=pl.len())
        )
        coded, patients = levels["coded"].to_numpy(), levels["patients"].to_numpy()
        # A level with a single patient matches any label, and proves nothing.
        return int(np.where(patients > 1, np.minimum(coded, patients - coded), coded).sum())
    values = column.to_numpy()
    rules = [np.isnan(values), ~np.isnan(values)]
    if (seen := values[labelled & rules[1]]).size:
        low, high = np.quantile(seen, [_TOLERANCE / 2, 1 - _TOLERANCE / 2], method="nearest")
        rules.append((values >= low) & (values <= high))
        rules += [values >= low, values <= high]
    return min(int(np.count_nonzero(rule != labelled)) for rule in rules)
