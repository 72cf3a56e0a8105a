"""The posterior of the hidden share when sicker cases are likelier to be coded.

A patient is coded with probability sigmoid(a + b severity) sigmoid(h), where b is the assumed log
odds ratio and h, the log odds of disease, is a bent line in the fitted model's log odds. Patients
are pooled into a few dozen cells, so a fit costs next to nothing: a is stepped over a grid, and h
is integrated out by Laplace's approximation.
"""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import Akima1DInterpolator
from scipy.special import expit, log_expit, logit, logsumexp

from undercoded.compute.arrays import Bools, Floats, Ints

_GRID = 13
_COARSE = np.linspace(-8.0, 4.0, _GRID)  # Logits of the hidden share.
_NEGLIGIBLE = 8.0  # A log density this far below the peak.
_STEPS = 12
_BENDS = (0.1, 0.4, 0.7)  # Quantiles of the coded patients' log odds.
_LEVEL_SD, _SLOPE_SD, _BEND_SD, _SEVERITY_SD = 5.0, 0.5, 0.25, 1.0


class Cells(NamedTuple):
    """Patients pooled by log odds, severity and group. Each field has one row a cell."""

    coded: Floats
    uncoded: Floats
    odds: Floats  # The fitted model's log odds of disease.
    severity: Floats
    severity_square: Floats
    offset: Floats  # The logit of the group's coding rate.
    design: Floats  # (cells, terms): how h may depart from `odds`.
    precision: Floats  # (terms,): of the normal prior on each departure.


def pool(
    labelled: Bools, odds: Floats, severity: Floats | None, group: Ints, offsets: Floats
) -> Cells:
    """Pool patients into cells. Without `severity`, the log odds stand for it."""
    cell = _bins(odds, labelled, 24 if severity is None else 12) * offsets.size + group
    if severity is not None:
        level = _bins(severity, labelled, 6)
        cell = cell * (level.max() + 1) + level
    counts = np.bincount(cell)
    filled = counts > 0

    def mean(values: Floats | Bools) -> Floats:
        return np.asarray(np.bincount(cell, values)[filled] / counts[filled])

    x, sickness = mean(odds), odds if severity is None else severity
    sickness = (sickness - sickness[labelled].mean()) / max(sickness[labelled].std(), 1e-6)
    terms = [(np.ones_like(x), _LEVEL_SD), (x, _SLOPE_SD)]
    terms += [(np.abs(x - knot) / 2, _BEND_SD) for knot in np.quantile(odds[labelled], _BENDS)]
    if severity is not None:
        terms.append((mean(sickness), _SEVERITY_SD))
    coded = mean(labelled) * counts[filled]
    design = np.column_stack([term for term, _ in terms])
    design[:, 1:] -= np.average(design[:, 1:], axis=0, weights=coded)
    precision = np.array([sd for _, sd in terms]) ** -2
    moments = mean(sickness), mean(sickness**2)
    return Cells(
        coded, counts[filled] - coded, x, *moments, mean(offsets[group]), design, precision
    )


def draw_hidden_shares(
    cells: Cells,
    odds_ratios: Floats,
    prior: tuple[float, float],
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Draw (odds ratios, count) hidden shares, under a Beta `prior`."""
    slopes = np.log(odds_ratios)[:, None]
    coarse = np.tile(_COARSE, (odds_ratios.size, 1))
    density = _profile(cells, slopes, coarse, prior)[0]
    grid = np.array([_zoom(row) for row in density])
    draws = []
    for at, *values in zip(grid, *_profile(cells, slopes, grid, prior), strict=True):
        fine = np.linspace(at[0], at[-1], 400)
        log_density, centre, spread = Akima1DInterpolator(at, values, axis=1)(fine)
        chosen = rng.choice(fine.size, count, p=np.exp(log_density - logsumexp(log_density)))
        draws.append(expit(centre[chosen] + spread[chosen] * rng.standard_normal(count)))
    return np.array(draws)


def _bins(values: Floats, labelled: Bools, count: int) -> Ints:
    """Cut finely among the coded, and in the tails where few are."""
    inner = np.quantile(values[labelled], np.linspace(0, 1, count + 1)[1:-1])
    tails = np.quantile(values[labelled], [0.005, 0.02, 0.98])
    everyone = np.quantile(values, np.linspace(0, 1, count // 3 + 1)[1:-1])
    return np.searchsorted(np.unique([*inner, *tails, *everyone]), values)


def _zoom(log_density: Floats) -> Floats:
    """A finer grid over the part of the coarse one that holds the posterior."""
    likely = np.flatnonzero(log_density > log_density.max() - _NEGLIGIBLE)
    first, last = max(likely[0] - 1, 0), min(likely[-1] + 1, _GRID - 1)
    return np.linspace(_COARSE[first], _COARSE[last], 2 * _GRID)


def _profile(
    cells: Cells, slopes: Floats, grid: Floats, prior: tuple[float, float]
) -> tuple[Floats, Floats, Floats]:
    """Fit h at each slope (r, 1) and each candidate logit of the hidden share (r, g).

    Returns the log posterior density, and the mean and deviation of the logit of the hidden
    share that the fit implies, each (r, g).
    """
    n_uncoded, patients = cells.uncoded.sum(), cells.coded + cells.uncoded
    log_hidden = np.log(n_uncoded) + log_expit(grid)
    design, terms = cells.design, cells.precision.size
    products = (design[:, :, None] * design[:, None, :]).reshape(-1, terms**2)
    departure = np.zeros((*grid.shape, terms))
    for step in range(_STEPS + 1):
        disease = expit(cells.odds + departure @ design.T)
        # Each coded patient stands for (1 - e) / e hidden ones, where e is the chance of a code.
        pull = (slopes / _deviation(cells, patients * disease))[..., None] * cells.severity
        pull += cells.offset
        coding = expit(pull + (np.log(np.exp(-pull) @ cells.coded) - log_hidden)[..., None])
        seen = np.clip(coding * disease, 1e-12, 1 - 1e-9)
        seen_odds = seen / (1 - seen)
        information = (patients * (1 - disease) ** 2 * seen_odds) @ products
        information = information.reshape(*grid.shape, terms, terms) + np.diag(cells.precision)
        if step < _STEPS:
            gradient = ((1 - disease) * (cells.coded - cells.uncoded * seen_odds)) @ design
            move = _solve(information, gradient - cells.precision * departure)
            typical = np.sqrt((move @ design.T) ** 2 @ cells.coded / cells.coded.sum())
            departure += move / np.maximum(1, typical / 1.5)[..., None]

    log_density = np.log(seen) @ cells.coded + np.log1p(-seen) @ cells.uncoded
    log_density -= (departure**2 @ cells.precision + np.linalg.slogdet(information)[1]) / 2
    log_density += prior[0] * log_expit(grid) + prior[1] * log_expit(-grid)

    hidden = (disease - seen) / (1 - seen)
    share = np.clip(hidden @ cells.uncoded / n_uncoded, 1e-9, 1 - 1e-9)
    variances = cells.uncoded * hidden * (1 - hidden)
    change = variances @ design
    variance = (change * _solve(information, change)).sum(-1) + variances.sum(-1)
    return log_density, logit(share), np.sqrt(variance) / (n_uncoded * share * (1 - share))


def _deviation(cells: Cells, cases: Floats) -> Floats:
    """The standard deviation of severity among these (r, g, cells) numbers of cases."""
    total = cases.sum(-1)
    variance = cases @ cells.severity_square / total - (cases @ cells.severity / total) ** 2
    return np.asarray(np.sqrt(np.maximum(variance, 0.01)))


def _solve(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.linalg.solve(matrices, vectors[..., None])[..., 0])
