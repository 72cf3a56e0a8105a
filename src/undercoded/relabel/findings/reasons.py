"""Which of a patient's values make them a likely case."""

import numpy as np

from undercoded.compute.arrays import Floats, Ints
from undercoded.relabel.fit import Fit

MOST_REASONS = 3
_SAMPLE = 5000
_SLIGHT = 0.02  # Of the log odds.
_OF_THE_FIRST = np.array([0, 0, 0.05])  # A third reason is given only if it has some weight.


def reasons(fit: Fit, rows: Ints) -> list[list[str]]:
    """For each of these patients, the features that raise their odds most, in words.

    A feature counts by how far the log odds fall if it takes the usual uncoded patient's value.
    """
    columns, values = fit.patients.columns, fit.patients.values[rows]
    others = fit.patients.values[fit.ranked[:: 1 + fit.ranked.size // _SAMPLE]]
    usual = np.array(
        [_usual(it, own.is_category) for it, own in zip(others.T, columns, strict=True)]
    )
    as_they_are, falls = fit.model.central_odds(values), np.zeros(values.shape)
    for j in np.flatnonzero(~np.isnan(usual)):
        if (differ := np.flatnonzero(abs(values[:, j] - usual[j]) > 0)).size:
            changed = values[differ]
            changed[:, j] = usual[j]
            falls[differ, j] = as_they_are[differ] - fit.model.central_odds(changed)

    def in_words(j: int, value: float) -> str:
        name, levels = columns[j]
        if levels is not None:
            return f"{name} = {levels[int(value)]}"
        return f"{name} {value:g} (usual {usual[j]:g})"

    firsts = np.argsort(-falls, axis=1, kind="stable")[:, :MOST_REASONS]
    largest = np.take_along_axis(falls, firsts, axis=1)
    is_told = largest > np.maximum(_SLIGHT, largest[:, :1] * _OF_THE_FIRST[: firsts.shape[1]])
    return [
        [in_words(j, own[j]) for j in first[told]]
        for own, first, told in zip(values, firsts, is_told, strict=True)
    ]


def _usual(values: Floats, is_category: bool) -> float:
    if not (seen := values[~np.isnan(values)]).size:
        return np.nan
    return float(np.bincount(seen.astype(np.intp)).argmax() if is_category else np.median(seen))
