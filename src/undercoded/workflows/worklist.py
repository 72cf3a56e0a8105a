"""``worklist.csv``: whom a clinician should look at first, and why."""

import polars as pl

from undercoded.relabel.findings.reasons import MOST_REASONS, reasons
from undercoded.relabel.fit import Fit
from undercoded.workflows.inputs import Prepared
from undercoded.workflows.reported import DECIMALS


def worklist(fit: Fit, table: Prepared, count: int) -> pl.DataFrame | None:
    """The likeliest patients who have no code and no answer, unless there are none."""
    if not (rows := fit.in_doubt[::-1][:count]).size:
        return None
    told = reasons(fit, rows)
    columns = [
        table.ids.gather(rows),
        pl.Series("rank", range(1, rows.size + 1)),
        pl.Series("probability", fit.probability[rows].round(DECIMALS)),
        *(
            pl.Series(f"reason_{j + 1}", [it[j] if it[j:] else None for it in told], pl.String)
            for j in range(MOST_REASONS)
        ),
        *(it.gather(rows) for it in table.features),
        *(
            table.kept[it].gather(rows)
            for it, _ in fit.patients.columns
            if it not in table.features
        ),
    ]
    named: dict[str, pl.Series] = {}
    for column in columns:
        name = column.name
        while name in named:
            name += "_"
        named[name] = column
    return pl.DataFrame(named)
