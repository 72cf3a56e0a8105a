"""Describe cases and non-cases by weighting each patient by their probability: the paper's Table 5.

Patients are tallied in bins of each lab for each posterior draw. The bins' weights are then drawn
from their own posterior, so the intervals hold both who is a case and who was sampled.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.compute.parallel import parallel_map
from undercoded.compute.progress import announce
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.family import Family
from undercoded.relabel.patients import Patients, effective
from undercoded.relabel.scoring import ROWS_A_TASK, to_chances
from undercoded.relabel.strata import Strata, find_strata
from undercoded.table.blocks import blocks
from undercoded.table.quantiles import bin_edges, bin_means, observed

_SHARES = np.linspace(0, 1, 41)[1:-1]
_BLOCKS_A_ROUND = 32


class ClassRow(NamedTuple):
    """A stratum's share, or a lab's median in it, in each class and as their difference."""

    stratum: str
    quantity: str
    case: float
    case_low: float
    case_high: float
    non_case: float
    non_case_low: float
    non_case_high: float
    difference: float
    difference_low: float
    difference_high: float


class Classes(NamedTuple):
    """`probability` is 1 where labelled; `variance` is of the share of cases in U, given theirs."""

    probability: Floats
    variance: float
    summary: tuple[ClassRow, ...]


class _Bins(NamedTuple):
    """Lab j's bins part at `cuts[j]`, and are cells `first[j]` onwards of a stratum's tally."""

    strata: Strata
    labs: Ints
    cuts: list[Floats]
    means: list[Floats]
    first: Ints


def describe_classes(
    family: Family, positions: Floats, patients: Patients, rng: np.random.Generator
) -> Classes:
    """Score `patients` under each of `positions`, and summarise both classes."""
    bins = _bins(patients, find_strata(patients, np.empty(0, int)))
    labelled = patients.labelled
    weight = np.ones(labelled.size) if patients.weight is None else effective(patients.weight)
    columns = patients.values, labelled, weight
    tasks = list(zip(*(blocks(column, ROWS_A_TASK) for column in columns), strict=True))
    tally: Floats = np.zeros(())
    pieces, doubt = [], 0.0
    for start in range(0, len(tasks), _BLOCKS_A_ROUND):
        announce("Scoring patients", start, len(tasks))
        batch = tasks[start : start + _BLOCKS_A_ROUND]
        for piece, piece_doubt, counts in parallel_map(_tally, batch, family, positions, bins):
            pieces.append(piece)
            doubt, tally = doubt + piece_doubt, tally + counts
    tally = tally.reshape(len(bins.strata.rules), bins.first[-1], -1)
    cases = tally[..., :-1]
    weights = rng.standard_gamma(np.maximum([cases, tally[..., -1:] - cases], 0)) + 1e-30
    summary = tuple(_rows(weights, bins, patients))
    return Classes(np.hstack(pieces), doubt / weight[~labelled].sum() ** 2, summary)


def _bins(patients: Patients, strata: Strata) -> _Bins:
    cuts, means = [], []
    for ordered in parallel_map(
        observed, [patients.values[:, j] for j in patients.labs], local=True
    ):
        ordered = ordered if len(ordered) else np.array([np.nan])
        edges = bin_edges(ordered, _SHARES, patients.fewest)
        cuts.append(ordered[edges[1:-1]])
        means.append(bin_means(ordered, edges, patients.fewest))
    return _Bins(strata, patients.labs, cuts, means, np.cumsum([1, *map(len, means)]))


def _tally(
    family: Family, positions: Floats, bins: _Bins, task: tuple[Floats, Bools, Floats]
) -> tuple[Floats, float, Floats]:
    """Probabilities, summed doubt, and (cells, positions + 1): expected cases, then patients."""
    values, labelled, weight = task
    chance = to_chances(family.log_odds(values, positions))
    chance[:, labelled] = 1
    mean = chance.mean(axis=0, dtype=np.float64)
    doubt = (mean - np.einsum("ij,ij->j", chance, chance) / len(chance)) @ weight**2

    cells = np.zeros((len(values), 1 + len(bins.labs)), dtype=np.int64)
    for a, j in enumerate(bins.labs):
        cells[:, 1 + a] = bins.first[a] + np.searchsorted(bins.cuts[a], values[:, j], "right")
    cells += bins.strata.assign(values)[:, None] * bins.first[-1]
    seen = np.column_stack([np.ones(len(values), bool), ~np.isnan(values[:, bins.labs])])
    members = sparse.csc_array(
        (
            (seen * weight[:, None]).ravel().astype(np.float32),
            cells.ravel(),
            np.arange(len(cells) + 1) * cells.shape[1],
        ),
        shape=(len(bins.strata.rules) * bins.first[-1], len(values)),
    )
    return mean, float(doubt), np.column_stack([members @ chance.T, members.sum(axis=1)])


def _rows(weights: Floats, bins: _Bins, patients: Patients) -> Iterator[ClassRow]:
    """`weights` is (class, stratum, cell, draw)."""
    shares = weights[:, :, 0] / weights[:, :, 0].sum(axis=1, keepdims=True)
    for j, stratum in enumerate(bins.strata.names(patients.columns)):
        if len(bins.strata.rules) > 1:
            yield _row(stratum, "share", shares[:, j])
        for a, lab in enumerate(bins.labs):
            own = weights[:, j, bins.first[a] : bins.first[a + 1]]
            if own.max() > 1e-20:
                yield _row(stratum, patients.columns[lab].name, _medians(own, bins.means[a]))


def _medians(weights: Floats, means: Floats) -> Floats:
    """(class, draw) medians of (class, bin, draw) weights, interpolated between bins' means."""
    middle = (weights.cumsum(axis=1) - weights / 2) / weights.sum(axis=1, keepdims=True)
    # The median has passed this much of each gap between neighbouring means.
    passed = np.clip((0.5 - middle[:, :-1]) / np.maximum(np.diff(middle, axis=1), 1e-12), 0, 1)
    return np.asarray(means[0] + np.diff(means) @ passed)


def _row(stratum: str, quantity: str, draws: Floats) -> ClassRow:
    case, non_case = draws
    estimates = map(Estimate.of, (case, non_case, case - non_case))
    return ClassRow(stratum, quantity, *(number for each in estimates for number in each))
