"""Check what `PUMixture.fit` is given, and make a cohort of it."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from undercoded.compute.arrays import Array, Bools, Floats
from undercoded.errors import UndercodedError
from undercoded.relabel.cohort import Cohort
from undercoded.table.features import Column, Features, encode
from undercoded.table.names import find_column

Keys = Sequence[str | int] | None

FEWEST_PATIENTS = 5  # Labelled, and unlabelled.
MOST_FEATURES = 200
_ROWS_TO_SPOT_A_COPY = 1000
_NOT_LABELS = None, np.inf, -np.inf


def read_labels(y: Any, pos_label: Any) -> tuple[Array, Bools]:
    """The two classes, sorted, and who has `pos_label` or else the greater one."""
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
    return classes, np.asarray(y == (classes[-1] if pos_label is None else pos_label))


def require_patients(labelled: Bools, features: int, fewest: int = FEWEST_PATIENTS) -> None:
    """Refuse a cohort with fewer than `fewest` labelled or unlabelled patients."""
    for kind, count in (("labelled", labelled.sum()), ("unlabelled", (~labelled).sum())):
        if count < fewest:
            raise UndercodedError(
                f"Too few {kind} patients: {count} found, and at least {fewest} are needed "
                f"to fit {features} feature(s)."
            )


def read_features(X: Any, categorical: Keys, groups: Keys) -> tuple[Features, Array]:
    """The coded features, and the positions of the `groups` among them."""
    features = encode(X, [*_listed(categorical), *_listed(groups)])
    names = [column.name for column in features.columns]
    if len(names) > MOST_FEATURES:
        raise UndercodedError(
            f"There are {len(names):,} features, and the limit is {MOST_FEATURES}; "
            "keep those that the disease may change."
        )
    positions = [
        names.index(find_column(key, names)) if isinstance(key, str) else key % len(names)
        for key in _listed(groups)
    ]
    # A number with two values is a yes or a no, and no t would fit it.
    if pairs := [j for j, column in enumerate(features.columns) if _is_pair(column, features, j)]:
        features = encode(X, [*_listed(categorical), *positions, *pairs])
    for j in set(range(len(names))) - set(positions):
        features = _without_rare_levels(features, j)
    return features, np.array(positions, dtype=np.int64)


def _without_rare_levels(features: Features, j: int) -> Features:
    """Count a level that few patients have as missing, so that the model file never names it."""
    columns, values = features
    if (levels := columns[j].levels) is None:
        return features
    codes = np.nan_to_num(values[:, j], nan=len(levels)).astype(np.intp)
    counts = np.bincount(codes, minlength=len(levels) + 1)[:-1]
    is_kept = counts >= min(FEWEST_PATIENTS, len(codes) // 10)
    values[:, j] = np.append(np.where(is_kept, is_kept.cumsum() - 1, np.nan), np.nan)[codes]
    column = columns[j]._replace(levels=tuple(compress(levels, is_kept)))
    return Features((*columns[:j], column, *columns[j + 1 :]), values)


def make_cohort(features: Features, labelled: Bools, groups: Array) -> tuple[Cohort, list[str]]:
    """The cohort, and a sentence on each feature that cannot serve."""
    columns, values = features
    if len(labelled) != len(values):
        raise UndercodedError(
            f"X has {len(values):,} rows, but there are {len(labelled):,} labels."
        )
    require_patients(labelled, len(columns))
    faults = dict(_faults(features, labelled))
    notes = [f"{columns[j].name} was left out: {fault}." for j, fault in sorted(faults.items())]
    if len(faults) == len(columns):
        raise UndercodedError(f"No feature can serve, so give others. {' '.join(notes[:3])}")
    used = np.setdiff1d(np.arange(len(columns)), list(faults))
    return Cohort(columns, values, labelled, used, groups, np.zeros(len(labelled))), notes


def _faults(features: Features, labelled: Bools) -> Iterator[tuple[int, str]]:
    labs: list[int] = []
    for j, (column, values) in enumerate(zip(features.columns, features.values.T, strict=True)):
        seen = ~np.isnan(values)
        if not seen.any() or values[seen].min() == values[seen].max():
            yield j, "it does not vary"
        elif min(seen[labelled].sum(), seen[~labelled].sum()) < FEWEST_PATIENTS:
            yield j, "it is known for too few coded patients, or too few uncoded ones, to compare"
        elif not column.is_category:
            sample = features.values[:: len(values) // _ROWS_TO_SPOT_A_COPY + 1]
            if twins := [i for i in labs if _are_proportional(sample[:, i], sample[:, j])]:
                yield j, f"it repeats {features.columns[twins[0]].name}"
            else:
                labs.append(j)


def _are_proportional(one: Floats, other: Floats) -> bool:
    """As one lab is in two units. The order must agree too: an outlier can fake a correlation."""
    seen = ~np.isnan(one)
    if seen.sum() < 30 or (seen == np.isnan(other)).any() or not np.ptp(one[seen]):
        return False
    steps = np.diff(other[seen][np.lexsort((other[seen], one[seen]))])
    return bool(
        (steps >= 0).all() and steps.any() and np.corrcoef(one[seen], other[seen])[0, 1] > 0.999
    )


def _listed(keys: Keys) -> list[str | int]:
    return [] if keys is None else [keys] if isinstance(keys, str) else list(keys)


def _is_pair(column: Column, features: Features, j: int) -> bool:
    seen = features.values[:, j][~np.isnan(features.values[:, j])]
    if column.is_category or not len(seen) or (low := seen.min()) == (high := seen.max()):
        return False
    return bool(((seen == low) | (seen == high)).all())
