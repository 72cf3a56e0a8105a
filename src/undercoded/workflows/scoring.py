"""Apply a saved model to new patients."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from undercoded.compute.progress import announce
from undercoded.errors import UndercodedError
from undercoded.options.commands import ScoreOptions
from undercoded.options.definition import takes
from undercoded.storage.container import read_model
from undercoded.table.ids import id_text, row_numbers
from undercoded.table.names import Missing, find_column, same_name
from undercoded.table.opened import EVERY_COLUMN
from undercoded.table.ranges import Range, Shifts
from undercoded.table.readings import CHANGES, Reading
from undercoded.table.write import PARQUET, write_batches
from undercoded.workflows.batches import DataSet
from undercoded.workflows.folder import check_ours, check_outputs, holds_scores, paths_among
from undercoded.workflows.inputs import prepare_like, thresholds_of
from undercoded.workflows.models import restore
from undercoded.workflows.reported import DECIMALS

_NOT_WRITTEN = {".xlsx", ".xls", ".ods", ".dta", ".sav", ".xpt", ".sas7bdat", ".undercoded"}
_MOST_NAMED = 6

Batches = Iterator[tuple[pl.Series, pl.DataFrame]]  # Of ids and features.


@dataclass
class Scoring:
    """What `score` did.

    Attributes
    ----------
    model : PUMixture or PatientMap
    patients : polars.DataFrame or None
        The id and the results of each row, in input order. None if they went to a file.
    rows : int
    readings : list of dict
        How each column was read, and how many of its cells were changed.
    notes : tuple of str
    """

    model: Any
    patients: pl.DataFrame | None = None
    rows: int = 0
    readings: list[Reading] = field(default_factory=list)
    notes: tuple[str, ...] = ()


@takes(ScoreOptions)
def score(options: ScoreOptions) -> Scoring:
    """Give new patients without a code their probability, or their place on a map.

    Examples
    --------
    >>> from undercoded import PUMixture
    >>> from undercoded.simulate import paper_case
    >>> X, labelled, _ = paper_case(1, n_unlabelled=1000)
    >>> score(PUMixture(family="t").fit(X, labelled), X.head(3)).patients.columns
    ['row', 'probability', 'relabelled']
    """
    model, table, missing, out = options.model, options.table, options.missing or {}, options.out
    data_set = DataSet(Path(table)) if DataSet.is_at(table) else None
    if out is not None:
        _check_out(Path(out), paths_among(model, table))
    as_fitted: dict[str, Any] = {}
    if isinstance(model, str | Path):
        stored = read_model(model)
        model, as_fitted = restore(stored, model), stored.fields.get("reading", {})
    results_of = _scorer(model)
    names = [EVERY_COLUMN, *(column.name for column in model.columns_)]
    inherited = [name for name in names if not any(same_name(name, key) for key in missing)]
    sentinels = {
        key: values
        for key, values in as_fitted.get("missing", {}).items()
        if any(same_name(key, name) for name in inherited)
    }
    sentinels |= missing

    scoring = Scoring(model)
    read = _read_batches if data_set else _read_whole
    rows = read(scoring, data_set or table, options.id, as_fitted.get("id"), sentinels)
    checked = _unless_shifted(rows, {} if options.allow_shift else model.ranges_)
    batches = (_with_ids(ids, results_of(model, features)) for ids, features in checked)
    if out is None:
        scoring.patients = pl.concat(batches)
    else:
        write_batches(batches, Path(out))
    return scoring


def _check_out(out: Path, inputs: tuple[Path, ...]) -> None:
    check_outputs([out], inputs)
    if out.suffix.lower() in _NOT_WRITTEN:
        raise UndercodedError(
            f"Scores are written as .csv, .csv.gz or .parquet, not as {out.name}."
        )
    if out.suffix.lower() in PARQUET and any(map(out.resolve().is_relative_to, inputs)):
        raise UndercodedError(f"{out} would become a part of the data set; write it elsewhere.")
    check_ours([out], "score", holds_scores)


def _unless_shifted(batches: Batches, ranges: dict[str, Range]) -> Batches:
    """Stop before the last batch is scored. One batch alone may be one site, or the oldest."""
    shifts = Shifts(ranges)
    waiting: list[tuple[pl.Series, pl.DataFrame]] = []
    for batch in batches:
        shifts.add(batch[1])
        yield from waiting
        waiting = [batch]
    if moved := list(shifts.found()):
        more = f", and so are {len(moved) - _MOST_NAMED} more" * (len(moved) > _MOST_NAMED)
        raise UndercodedError(
            f"Column {' and '.join(moved[:_MOST_NAMED])}{more}; look for another unit or swapped "
            "columns, and if the values are right, add --allow-shift."
        )
    yield from waiting


def _read_whole(
    scoring: Scoring, table: Any, id: str | None, fitted_id: str | None, missing: Missing
) -> Batches:
    announce("Reading the table")
    thresholds = thresholds_of(scoring.model)
    try:
        data = prepare_like(table, scoring.model.columns_, id or fitted_id, missing, thresholds)
    except UndercodedError:
        if id or not fitted_id:
            raise
        # New patients need not have the fit's id column. If they have it, the error stands.
        data = prepare_like(table, scoring.model.columns_, None, missing, thresholds)
        if any(same_name(fitted_id, reading["name"]) for reading in data.readings):
            raise
    scoring.rows, scoring.readings, scoring.notes = len(data.ids), data.readings, data.notes
    announce("Scoring")
    yield data.ids, data.features


def _read_batches(
    scoring: Scoring, data_set: DataSet, id: str | None, fitted_id: str | None, missing: Missing
) -> Batches:
    columns, thresholds = scoring.model.columns_, thresholds_of(scoring.model)
    with data_set.naming(1, data_set.height):
        features = [find_column(column.name, data_set.columns) for column in columns]
        spare = [name for name in data_set.columns if name not in features]
        if not id and fitted_id and any(same_name(fitted_id, name) for name in spare):
            id = fitted_id
        id = find_column(id, data_set.columns) if id else None
    announce("Checking the ids")
    id = data_set.id_column(id, spare)

    for batch in data_set.batches([*dict.fromkeys([*features, *([id] if id else [])])]):
        announce("Scoring", scoring.rows, data_set.height)
        first, scoring.rows = scoring.rows + 1, scoring.rows + batch.height
        with data_set.naming(first, scoring.rows):
            data = prepare_like(batch[:, : len(features)], columns, None, missing, thresholds)
        if scoring.readings:
            _add_counts(scoring.readings, data.readings)
        else:
            scoring.readings = data.readings
        ids = id_text(batch[id]) if id else row_numbers(range(first, scoring.rows + 1))
        yield ids, data.features


def _add_counts(totals: list[Any], readings: list[Any]) -> None:
    for total, reading in zip(totals, readings, strict=True):
        for count in ("missing", *CHANGES):
            total[count] += reading[count]


def _scorer(model: Any) -> Callable[[Any, pl.DataFrame], pl.DataFrame]:
    """Told by what the model can do, so that neither kind waits for the other's libraries."""
    if hasattr(model, "log_odds_draws"):
        return _probabilities
    if hasattr(model, "place"):
        from undercoded.workflows.mapping import placements

        return placements
    raise UndercodedError(
        f"A {type(model).__name__} gives no scores; use a model from `relabel` or `map`."
    )


def _probabilities(model: Any, features: pl.DataFrame) -> pl.DataFrame:
    probability = model.predict_proba(features)[:, model.case_column].astype(np.float64)
    relabelled = model.is_case(probability)
    return pl.DataFrame(
        {"probability": probability.round(DECIMALS), "relabelled": relabelled.astype(np.int8)}
    )


def _with_ids(ids: pl.Series, results: pl.DataFrame) -> pl.DataFrame:
    if ids.name in results.columns:
        raise UndercodedError(f"The id column cannot be called {ids.name!r}; rename it.")
    return ids.to_frame().hstack(results)
