"""The posterior of the hidden share when sicker cases are likelier to be coded.

A patient is coded with probability sigmoid(a + b severity) sigmoid(h), where b is the assumed log
odds ratio and h, the log odds of disease, is a bent line in the fitted model's log odds. Patients
are pooled into a few dozen cells, so a fit costs next to nothing: the hidden share, which fixes a,
is stepped over a grid, and h is integrated out by Laplace's approximation.

The labels bound the share only from above: "everyone is coded and nobody is surely a case" fits
any data. As under random coding, what bounds it from below is that the sickest-looking patients
are nearly all cases, which enters here as a prior.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import PchipInterpolator
from scipy.special import expit, log_expit, softmax

from undercoded.compute.arrays import Bools, Floats, Ints

_COARSE = np.linspace(-8.0, 6.0, 15)  # Logits of the hidden share.
_NEGLIGIBLE = 8.0  # A log density this far below the peak.
_STEPS = 10
_SURE = 60.0  # Log odds. If the coded all look alike, others lie thousands of deviations away.
_SICKEST = 0.2  # This share of the coded patients marks the sickest-looking cells.
_BENDS = (0.1, 0.4, 0.7)  # Quantiles of the coded patients' log odds.
_LEVEL_SD, _SLOPE_SD, _BEND_SD, _SEVERITY_SD = 5.0, 0.75, 0.4, 1.0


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


class Belief(NamedTuple):
    """The prior: a Beta on the hidden share, times the sickest's chance of disease to a power."""

    alpha: float
    beta: float
    anchor: float


def pool(
    labelled: Bools, odds: Floats, severity: Floats | None, group: Ints, offsets: Floats
) -> Cells:
    """Pool patients into cells. Without `severity`, the log odds stand for it."""
    cell = _bins(odds, labelled, 24 if severity is None else 12)
    if severity is not None:
        level = _bins(severity, labelled, 6)
        cell = cell * (level.max() + 1) + level
    cell = cell * offsets.size + group
    counts = np.bincount(cell)
    filled = counts > 0

    def mean(values: Floats) -> Floats:
        return np.asarray(np.bincount(cell, values)[filled] / counts[filled])

    x, sickness = mean(odds), odds if severity is None else severity
    among_coded = sickness[labelled]
    sickness = (sickness - among_coded.mean()) / max(among_coded.std(), 1e-6)
    moments = mean(sickness), mean(sickness**2)
    groups = np.flatnonzero(filled) % offsets.size
    terms = [(np.ones_like(x), _LEVEL_SD), (x, _SLOPE_SD)]
    terms += [(np.abs(x - knot) / 2, _BEND_SD) for knot in np.quantile(odds[labelled], _BENDS)]
    if severity is not None:
        terms.append((moments[0], _SEVERITY_SD))
    coded = np.bincount(cell[labelled], minlength=counts.size)[filled].astype(np.float64)
    design = np.column_stack([term for term, _ in terms])
    design[:, 1:] -= np.average(design[:, 1:], axis=0, weights=coded)
    precision = np.array([sd for _, sd in terms]) ** -2
    return Cells(coded, counts[filled] - coded, x, *moments, offsets[groups], design, precision)


def draw_hidden_shares(
    cells: Cells,
    odds_ratios: Floats,
    prior: Belief,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Draw (odds ratios, count) hidden shares."""
    slopes = np.log(odds_ratios)[:, None]
    density, _ = _profile(cells, slopes, np.tile(_COARSE, (slopes.size, 1)), prior)
    grid = np.array(list(map(_zoom, density)))
    draws = []
    for at, *values in zip(grid, *_profile(cells, slopes, grid, prior), strict=True):
        fine = np.linspace(at[0], at[-1], 400)
        density, noise = PchipInterpolator(at, values, axis=1)(fine)
        chosen = rng.choice(fine.size, count, p=softmax(density))
        draws.append(expit(fine[chosen] + noise[chosen] * rng.standard_normal(count)))
    return np.array(draws)


def quantiles(values: Floats, shares: ArrayLike) -> Floats:
    """`np.quantile` by a vectorised sort, which takes a third of the time of its partitions."""
    ordered = np.sort(values)
    beyond, below = np.modf(np.asarray(shares) * (values.size - 1))
    low, high = ordered.take(np.add.outer([0, 1], below.astype(np.intp)), mode="clip")
    return np.asarray(low + beyond * (high - low))


def _bins(values: Floats, labelled: Bools, count: int) -> Ints:
    """Cut finely among the coded, and in the tails where few are."""
    inner = np.linspace(0, 1, count + 1)[1:-1]
    coded = np.quantile(values[labelled], [*inner, 0.005, 0.02, 0.98])
    everyone = quantiles(values, np.linspace(0, 1, count // 3 + 1)[1:-1])
    # With so few cuts, a pass for each is quicker than a search for each patient.
    bins = np.zeros(values.size, np.uint8)
    for cut in np.unique([*coded, *everyone]):
        bins += (values > cut).view(np.uint8)
    return bins.astype(np.intp)


def _zoom(log_density: Floats) -> Floats:
    """A finer grid over the part of the coarse one that holds the posterior."""
    likely = np.flatnonzero(log_density > log_density.max() - _NEGLIGIBLE)
    first, last = max(likely[0] - 1, 0), min(likely[-1] + 1, _COARSE.size - 1)
    return np.linspace(_COARSE[first], _COARSE[last], _COARSE.size)


def _profile(cells: Cells, slopes: Floats, grid: Floats, prior: Belief) -> tuple[Floats, Floats]:
    """Weigh each logit of the hidden share (r, g) at each log odds ratio (r, 1).

    Returns, each (r, g): the log posterior density, and the standard deviation that the logit
    owes to which cases happened to be coded.
    """
    hidden = cells.uncoded.sum() * expit(grid)
    stands_for = _hidden_for_each_coded(cells, slopes, hidden)
    coding = 1 / (1 + stands_for)
    log_likelihood, disease = _fit_disease(cells, coding)

    order = np.argsort(-cells.odds)
    sickest = order[
        : np.searchsorted(cells.coded[order].cumsum(), _SICKEST * cells.coded.sum()) + 1
    ]
    anchor = np.average(disease[..., sickest], axis=-1, weights=cells.coded[sickest])
    log_prior = prior.alpha * log_expit(grid) + prior.beta * log_expit(-grid)
    log_prior += prior.anchor * np.log(anchor)
    noise = np.sqrt((stands_for / coding) @ cells.coded) / hidden
    return log_likelihood + log_prior, np.minimum(noise, 1)


def _hidden_for_each_coded(cells: Cells, slopes: Floats, hidden: Floats) -> Floats:
    """The (r, g, cells) odds against being coded, if `hidden` cases (r, g) are to lack a code.

    The slope is per standard deviation among all cases, which in turn hangs on these odds.
    """
    deviation = np.ones_like(hidden)
    for _ in range(_STEPS):
        log_odds = cells.offset + (slopes / deviation)[..., None] * cells.severity
        against = np.exp(-np.clip(log_odds, -_SURE, _SURE))
        against *= (hidden / (against @ cells.coded))[..., None]
        cases = cells.coded * (1 + against) / (cells.coded.sum() + hidden)[..., None]
        variance = cases @ cells.severity_square - (cases @ cells.severity) ** 2
        deviation = (deviation + np.sqrt(np.maximum(variance, 0.01))) / 2
    return np.asarray(against)


def _fit_disease(cells: Cells, coding: Floats) -> tuple[Floats, Floats]:
    """Given a case's chance of a code, the marginal log likelihood and the chance of disease."""
    design, terms, patients = cells.design, cells.precision.size, cells.coded + cells.uncoded
    products = (design[:, :, None] * design[:, None, :]).reshape(-1, terms**2)
    departure = np.zeros((*coding.shape[:-1], terms))
    for step in range(_STEPS + 1):  # Fisher scoring, with no stride longer than 1.5 in log odds.
        disease = expit(cells.odds + departure @ design.T)
        seen = np.clip(coding * disease, 1e-12, 1 - 1e-9)
        seen_odds = seen / (1 - seen)
        information = (patients * (1 - disease) ** 2 * seen_odds) @ products
        information = information.reshape(*departure.shape, terms) + np.diag(cells.precision)
        if step < _STEPS:
            gradient = ((1 - disease) * (cells.coded - cells.uncoded * seen_odds)) @ design
            gradient -= cells.precision * departure
            move = np.linalg.solve(information, gradient[..., None])[..., 0]
            stride = np.sqrt((move @ design.T) ** 2 @ cells.coded / cells.coded.sum())
            departure += move / np.maximum(1, stride / 1.5)[..., None]
    fit = np.log(seen) @ cells.coded + np.log1p(-seen) @ cells.uncoded
    return fit - (departure**2 @ cells.precision + np.linalg.slogdet(information)[1]) / 2, disease
