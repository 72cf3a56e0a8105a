"""Read and check what `PUMixture.fit` is given."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from undercoded.compute.arrays import Array, Bools, Floats, Ints
from undercoded.errors import UndercodedError
from undercoded.relabel.limits import MOST_FEATURES
from undercoded.relabel.usable import TOY
from undercoded.table.features import Features, column_positions, encode
from undercoded.table.frames import as_frame
from undercoded.table.identifiers import numbered
from undercoded.table.labels import parse_labels
from undercoded.table.people import People, find_people
from undercoded.table.suspects import stand_ins

Keys = Sequence[str | int] | None

_SAMPLE, _FEW_CODES = 1000, 8
_NOT_LABELS = None, np.inf, -np.inf


def read_labels(y: Any, pos_label: Any) -> tuple[Array, Bools]:
    """The two classes, and who has `pos_label`, or else the second: the one that says yes."""
    if y is None:
        raise UndercodedError("PUMixture requires y to be passed, but the target y is None.")
    y = column_or_1d(np.asarray(y), warn=True)
    if y.dtype.kind in "fO" and any(
        label in _NOT_LABELS or label != label for label in set(y.tolist())
    ):
        raise UndercodedError(
            "The labels contain NaN, null or infinity; give uncoded patients a 0 instead."
        )
    if (kind := type_of_target(y, input_name="y", raise_unknown=True)) != "binary":
        raise UndercodedError(  # scikit-learn's checks ask for these words.
            f"Only binary classification is supported: coded or not. The labels are {kind}."
        )
    classes = np.unique(y)
    if len(classes) == 1:
        is_coded = classes[0] == (1 if pos_label is None else pos_label)
        raise UndercodedError(
            f"The labels hold one class: there are no {'un' * bool(is_coded)}labelled patients, "
            "and the model needs both kinds."
        )
    if pos_label is not None and pos_label not in classes.tolist():
        raise UndercodedError(f"pos_label is {pos_label!r}, but the labels are {classes.tolist()}.")
    if pos_label is None:
        classes = _with_yes_last(classes, len(y))
    return classes, np.asarray(y == (classes[-1] if pos_label is None else pos_label))


def _with_yes_last(classes: Array, rows: int) -> Array:
    with suppress(UndercodedError):
        is_yes, _ = parse_labels(pl.Series(classes.tolist()))
        if is_yes.sum() == 1:
            return np.asarray(classes[np.argsort(is_yes)])
    doubt = f"The labels are {classes.tolist()}; say which marks the coded patients with pos_label."
    if rows > TOY:
        raise UndercodedError(doubt)
    warnings.warn(f"{doubt} The greater is taken to.", UserWarning, stacklevel=4)
    return classes


def read_features(
    X: Any, categorical: Any, groups: Any, check: bool = True
) -> tuple[Features, Ints]:
    """The coded features, and the positions of the `groups` among them.

    Without `check`, every number is taken to be real.
    """
    frame = as_frame(X)
    if frame.width > MOST_FEATURES:
        raise UndercodedError(
            f"There are {frame.width:,} features, and the limit is {MOST_FEATURES}; "
            "keep those that the disease may change."
        )
    positions = column_positions(groups, frame.columns)
    named = [*column_positions(categorical, frame.columns), *positions]
    features = encode(frame, named)
    # A number with two values is a yes or a no, and no t would fit it.
    columns = enumerate(zip(features.columns, features.values.T, strict=True))
    if pairs := [
        j for j, (it, values) in columns if not it.is_category and _is_pair(values, check)
    ]:
        features = encode(frame, [*named, *pairs])
    if check:
        _refuse_stand_ins(features)
    return features, np.array(positions, dtype=np.int64)


def _refuse_stand_ins(features: Features) -> None:
    """Stop at a number such as 9999 that plainly stands for a gap, since gaps tell who is coded."""
    for column, values in zip(features.columns, features.values.T, strict=True):
        cells = pl.Series(values, nan_to_null=True)
        if not column.is_category and (found := _plain_stand_ins(cells, is_part=True)):
            raise UndercodedError(
                f"Column {column.name!r} holds {' and '.join(f'{it:.15g}' for it in found)}, apart "
                "from its other values; make that NaN if it means missing, or if it is real, pass "
                "check_values=False."
            )


def read_people(
    frame: pl.DataFrame, are_named: bool, person: Any, categorical: Any, groups: Any
) -> People:
    """Whose each row is: as `person` says, or else as a frame's identifiers do."""
    if person is not None:
        given = column_or_1d(np.asarray(person))
        is_whole = given.dtype.kind in "iu"
        ids = given if is_whole else numbered(as_frame(given[:, None]).to_series())
        distinct, numbers = np.unique(ids, return_inverse=True)
        if len(numbers) != (rows := frame.height):
            raise UndercodedError(f"X has {rows:,} rows, but person has {len(numbers):,}.")
        return People(person=numbers if len(distinct) < rows else None)
    if not are_named:
        return People()
    named = (j for keys in (categorical, groups) for j in column_positions(keys, frame.columns))
    return find_people(frame, named={frame.columns[j] for j in named})


def require_same_order(X: Any, columns: Mapping[str, Any]) -> None:
    """Rows are matched by position, so stop at a pandas column that has X's in another order."""
    for name, column in columns.items() if hasattr(X, "iloc") else ():
        is_moved = hasattr(column, "iloc") and not column.index.equals(X.index)
        if is_moved and set(column.index) == set(X.index):
            raise UndercodedError(f"{name} has the rows of X in another order; use .loc[X.index].")


def _is_pair(values: Floats, check: bool) -> bool:
    """Whether a number has two values, beside any that stand for a gap if we are to `check`."""
    first = values[:_SAMPLE]
    if len(np.unique(first[~np.isnan(first)])) > _FEW_CODES:
        return False
    cells = pl.Series(values, nan_to_null=True).drop_nulls()
    return cells.n_unique() - check * len(_plain_stand_ins(cells)) == 2


def _plain_stand_ins(cells: pl.Series, is_part: bool = False) -> list[float]:
    """In an array, -1, 0 and 1 are likelier a trend or a contrast than a gap, a no and a yes."""
    return [] if (cells.min(), cells.max()) == (-1, 1) else stand_ins(cells, is_part=is_part)
