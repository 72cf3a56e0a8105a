"""Choose the flexible family's terms, and set the prior on their coefficients."""

from itertools import combinations

import numpy as np

from undercoded.compute.arrays import Array, Bools, Floats, Ints
from undercoded.relabel.cohort import Cohort
from undercoded.relabel.flexible.family import FlexibleFamily, Terms
from undercoded.relabel.flexible.posterior import CURVE_TERMS, Shape
from undercoded.relabel.flexible.scores import REACH, Scores
from undercoded.relabel.prior import Prior
from undercoded.relabel.sampling.mode import climb

O = dict(
    kmu=0.4,
    ksd=0.6,
    joint=0.8,
    linh=0.4,
    splh=0.5,
    inth=0.5,
    lin=0.7,
    spl=0.7,
    inter=0.25,
    miss=0.7,
    dec=2,
    info=0.03,
    int0=4,
    cross=1,
    gapj=0,
    mix=0.5,
)

_MOST_INTERACTING = 8
_FEWEST_GAPS = 10


def learn_flexible(
    scores: Scores, cohort: Cohort, pilot: Cohort, prior: Prior
) -> tuple[FlexibleFamily, Floats]:
    """The family for `cohort`, and its mode on `pilot`, a shuffled sample of it."""
    terms = Terms(scores, np.empty((0, 2), np.int64), _gap_indicators(scores, cohort))
    filled, missing = terms.fill(pilot.values)
    terms = terms._replace(pairs=_pairs(scores, filled, pilot.labelled))
    columns = np.array(terms.columns(filled, missing), dtype=np.float64)
    rated = np.flatnonzero(np.isin(scores.column, cohort.groups))
    family = FlexibleFamily(terms, _shape(terms, columns, pilot.labelled, cohort, rated), rated)
    start = np.zeros(family.size)
    start[0] = -1
    return family, climb(family.target(pilot, prior), start, family.scale(pilot))[1]


def _gap_indicators(scores: Scores, cohort: Cohort) -> Bools:
    """One for each set of features that go missing together often, and one for no labs at all."""
    missing = np.isnan(cohort.values)
    indicators: dict[bytes, Bools] = {}
    for j in np.unique(scores.column):
        if missing[:, j].sum() >= _FEWEST_GAPS:
            which = indicators.setdefault(missing[:, j].tobytes(), scores.column == j)
            which |= scores.column == j
    blank = missing[:, cohort.labs].all(axis=1)
    if scores.labs and blank.sum() >= _FEWEST_GAPS:
        indicators.setdefault(blank.tobytes(), scores.level < 0)
    return np.array(list(indicators.values()), dtype=bool).reshape(-1, len(scores.column))


def _pairs(scores: Scores, filled: Array, labelled: Bools) -> Ints:
    """All pairs of the scores that differ most between labelled and unlabelled patients."""
    contrast = np.abs(filled[labelled].mean(axis=0) - filled[~labelled].mean(axis=0))
    chosen = np.sort(np.argsort(-contrast, kind="stable")[:_MOST_INTERACTING])
    pairs = [(a, b) for a, b in combinations(chosen, 2) if scores.column[a] != scores.column[b]]
    return np.array(pairs, dtype=np.int64).reshape(-1, 2)


def _shape(terms: Terms, columns: Floats, labelled: Bools, cohort: Cohort, rated: Ints) -> Shape:
    labs, count = terms.scores.labs, len(terms.scores.column)
    partners = max(1, min(count, _MOST_INTERACTING) - 1)
    # For each kind of coefficient: how many, the prior's spread, and its loading on each scale.
    kinds = [
        (1, O["int0"], (0, 0, 0)),
        (count, O["lin"] * REACH, (O["joint"], 0, 0)),
        (len(terms.pairs), O["inter"] * REACH**2 / np.sqrt(partners), (O["joint"], O["inth"], 0)),
        (len(terms.gaps), O["miss"], (O["gapj"], 0, 0)),
        (labs * CURVE_TERMS, O["spl"], (O["joint"], 0, O["splh"])),
    ]
    counts, spreads, loadings = zip(*kinds, strict=True)
    spread, loading = np.repeat(spreads, counts), np.repeat(loadings, counts, axis=0)
    spread[1 + rated] *= 2
    weight = np.where(labelled, O["mix"] / labelled.sum(), (1 - O["mix"]) / (~labelled).sum())
    powers = [np.vander(z, CURVE_TERMS + 2, increasing=True) for z in columns[:labs]]
    bends = np.array([_bends(each, weight) for each in powers])
    bends = bends.reshape(labs, CURVE_TERMS + 1, CURVE_TERMS)
    curves = [(each[:, 1:] @ bend).T for each, bend in zip(powers, bends, strict=True)]
    among_labelled = np.vstack([np.zeros(len(labelled)), *columns, *curves])[:, labelled]
    centre, variance = among_labelled.mean(axis=1), among_labelled.var(axis=1)
    patients = cohort.n_labelled * cohort.n_unlabelled / len(cohort.labelled)
    looseness = 1 / (1 + O["info"] * patients * variance * spread**2)
    loading = np.ascontiguousarray(loading[:, loading.any(axis=0)], dtype=np.float64)
    return Shape(
        np.array([O["kmu"], O["ksd"]]), loading, looseness, spread, centre, bends, len(rated)
    )


def _bends(powers: Floats, weight: Floats) -> Floats:
    """Polynomials for a lab's departures from a line, given the `powers` of its scores.

    They follow cosines over the lab's range whose sizes fall with their frequency, as in a
    smoothing spline, and are rotated to be uncorrelated with the line and with each other.
    """
    grid, waves = (
        np.linspace(powers[:, 1].min(), powers[:, 1].max(), 64),
        2 + np.arange(CURVE_TERMS),
    )
    cosines = np.cos(np.pi * np.outer(np.linspace(0.1, 0.9, 64), waves)) / (waves / 2) ** O["dec"]
    on_grid = np.vander(grid, CURVE_TERMS + 2, increasing=True)
    ridge = 1e-7 * np.eye(CURVE_TERMS + 2)
    bends = np.linalg.solve(on_grid.T @ on_grid + ridge, on_grid.T @ cosines)
    moments = powers.T * weight @ powers
    bends[:2] -= np.linalg.lstsq(moments[:2, :2], moments[:2] @ bends)[0]
    return np.asarray(bends @ np.linalg.eigh(bends.T @ moments @ bends)[1])[1:]
