"""What a results folder keeps for `review`, and reading that back."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from undercoded.errors import UndercodedError
from undercoded.relabel.evidence.charts import Frame
from undercoded.relabel.evidence.outlook import Reached
from undercoded.storage.container import read_model
from undercoded.storage.records import as_plain, from_plain
from undercoded.storage.versioned import Damage, reading
from undercoded.table.write import as_inert
from undercoded.workflows.folder import FRAME, MODEL, PATIENTS

_AGAIN = "run `undercoded relabel` again"


def frame_table(frame: Frame, ids: pl.Series) -> pl.DataFrame | None:
    """None, if ``patients.csv`` says as much."""
    if frame.is_open.all() and not np.ptp(frame.weight):
        return None
    flags = {"labelled": frame.labelled, "read": frame.is_read, "tested": frame.is_tested}
    return pl.DataFrame(
        {"id": ids, "probability": frame.probability, "weight": frame.weight}
        | {name: it.view(np.int8) for name, it in flags.items()}
    )


def frame_fields(frame: Frame, ids: pl.Series, has_table: bool) -> dict[str, Any]:
    """For the model file, since `review` cannot count on a summary under disclosure control."""
    own = {"id": ids.name, "has_table": has_table, "reached": as_plain(frame.reached)}
    return {"plausible_shares": frame.plausible_shares, "frame": own}


def read_frame(folder: Path) -> tuple[pl.Series, Frame]:
    """The ids and the frame of the run that wrote this `folder`."""
    fields = read_model(_file(folder, MODEL)).fields
    with reading(folder / MODEL, _AGAIN):
        said = list(map(float, fields["plausible_shares"])), float(fields["held_out_auc"])
        own, rests_on = fields["frame"], fields["rests_on"]
        reached = from_plain(Reached, own["reached"]) if own else Reached()
        has_table = own and own["has_table"]
    if rests_on == "review" and not own:
        raise UndercodedError(
            f"{folder} does not record which charts were read; {_AGAIN}, with --reviewed."
        )
    path = _file(folder, FRAME if has_table else PATIENTS)
    with reading(path, _AGAIN):
        try:
            rows = pl.read_csv(path.read_bytes(), infer_schema=False)
            ids = rows.to_series().alias(own["id"]) if has_table else rows.to_series()
            if not has_table:
                rows = rows.with_columns(read=pl.lit("0"), tested=pl.lit("0"), weight=pl.lit("1"))
            flags = pl.col("labelled", "read", "tested").replace_strict({"0": False, "1": True})
            rows = rows.select(
                pl.col("probability").cast(float), flags, pl.col("weight").cast(float)
            )
        except pl.exceptions.PolarsError as error:
            raise Damage("it lacks `labelled` as 0 or 1, or `probability` as numbers") from error
        if rows.is_empty() or any(it.has_nulls() for it in rows):
            raise Damage("it has gaps, or is cut short")
    probability, labelled, is_read, is_tested, weight = (it.to_numpy() for it in rows)
    bare = ids.str.strip_prefix("'")  # Which we may have added, for spreadsheets.
    ids = bare.zip_with(as_inert(bare) == ids, ids)
    return ids, Frame(probability, labelled, is_read, is_tested, weight, *said, reached)


def _file(folder: Path, name: str) -> Path:
    if not (path := folder / name).is_file():
        raise UndercodedError(
            f"There is no {path}; name the folder that `undercoded relabel` wrote."
        )
    return path
