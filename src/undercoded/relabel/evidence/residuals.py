"""Count cases from the answers of a sample: predictions, corrected by weighted residuals.

The answers are charts' or tests'. The count is right if either the predictions or the chances of
an answer are, which is called doubly robust. The better the predictions, the less noisy it is.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from undercoded.compute.arrays import Array, Bools, Floats, Ints
from undercoded.compute.sorting import stable_order
from undercoded.relabel.evidence.survey import Survey, cells_in, totals_in, weights_in
from undercoded.relabel.evidence.tally import Tally
from undercoded.relabel.odds import log_odds, shift_to_share

_DRAWS = 2000
_TILTS = np.sinh(np.linspace(-5, 5, 401)) / 2
_ENOUGH = 1000  # Answers, to tell the skew of an interval. Its width is from all.
_DOUBT = 0.25  # Of one patient, among those who have an answer.


class Sample(NamedTuple):
    """Patients, some of whom have an answer.

    Attributes
    ----------
    answer : ndarray of shape (n,)
        1, 0 or NaN.
    chance : ndarray of shape (n,)
        Of having an answer. One whose chance was 1 stands for nobody else.
    odds : ndarray of shape (n,)
        The log odds of a yes that were predicted.
    hunches : ndarray of shape (n, suppositions) or None
        What a patient without an answer may have beyond those, in the order of `Tally.draws`.
    """

    answer: Floats
    chance: Floats
    odds: Floats
    hunches: Floats | None = None

    def take(self, rows: Array) -> "Sample":
        hunches = None if self.hunches is None else self.hunches[rows]
        return Sample(self.answer[rows], self.chance[rows], self.odds[rows], hunches)


class _Count(NamedTuple):
    """One cell. `outcome` has a weighted total of `cases`, and `noise` is the sample's variance."""

    cases: float
    draws: Floats
    outcome: Floats
    noise: float = 0.0


def tally_sample(
    sample: Sample, cell: Ints, survey: Survey | None, rng: np.random.Generator
) -> Tally:
    """The cases in each cell, by its own answers. Without any, they span nearly everything."""
    weight, order, cells = weights_in(survey, cell.size), stable_order(cell), cells_in(cell)
    members = np.split(order, np.bincount(cell, minlength=cells).cumsum()[:-1])
    counts = [_count(sample.take(rows), weight[rows], rng) for rows in members]
    cases, draws, outcomes, noise = zip(*counts, strict=True)
    outcome = np.empty(cell.size)
    outcome[order] = np.concatenate(outcomes)
    error = survey.error(cell, outcome, np.array(noise)) if survey else None
    return Tally(totals_in(cell, weight), np.array(cases), np.stack(draws, -1), error)


def speakers(sample: Sample, weight: Floats, among: Bools | bool = True) -> tuple[Ints, Floats]:
    """The answers that speak for the unanswered `among` the patients, and for how many each."""
    is_open = np.isnan(sample.answer)
    rest = weight[is_open & among].sum()
    rows = np.flatnonzero(among & ~is_open & (sample.chance < 1) & (weight > 0) & (rest > 0))
    others = 1 / sample.chance[rows] - 1
    return rows, others * rest / max(weight[rows] @ others, 1e-300)


def for_fitting(answers: int) -> float:
    """The factor on a variance, since the predictions were fitted to these same answers."""
    return (answers + 3) / max(answers - 3, 1)


def _count(sample: Sample, weight: Floats, rng: np.random.Generator) -> _Count:
    answer, _, odds, hunches = sample
    hunches = np.zeros((answer.size, 1)) if hunches is None else hunches
    is_open, outcome = np.isnan(answer), np.nan_to_num(answer)
    known, rest = float(weight @ outcome), weight[is_open]
    if not rest.any():
        return _Count(known, np.full((hunches.shape[1], _DRAWS), known), outcome)

    rows, others = speakers(sample, weight)
    seen, own, noise = answer[rows], weight[rows], 0.0
    if rows.size:
        odds = odds + shift_to_share(odds[rows], own * others @ seen / rest.sum(), own * others)
        residual = seen - expit(odds[rows])
        outcome[rows] += others * residual
        noise = float(own**2 * others * (1 + others) @ residual**2)
    predicted = expit(odds[is_open, None] + np.c_[np.zeros(rest.size), hunches[is_open]])
    shares = rest @ predicted / rest.sum()
    outcome[is_open] = predicted[:, 1]
    if rows.size:
        drawn = shares[0] + _errors(odds[rows], own, others, noise, rng) / rest.sum()
    else:
        drawn = rng.beta(shares[0] + 1e-6, 1 - shares[0] + 1e-6, _DRAWS)
    supposed = expit(log_odds(drawn) + (log_odds(shares[1:]) - log_odds(shares[0]))[:, None])
    return _Count(known + rest.sum() * shares[1], known + rest.sum() * supposed, outcome, noise)


def _errors(
    odds: Floats, weight: Floats, others: Floats, noise: float, rng: np.random.Generator
) -> Floats:
    """Draws of what the count of cases may be out by, from the patients who have an answer.

    This is Wilson's interval, extended to unequal weights: each candidate count is tested with the
    variance that it would itself imply, so that a stratum without a single case among its few
    answers is not taken to have none.
    """
    fitted, pull = expit(odds), weight * (1 + others)
    leverage, doubt = pull * weight * others, fitted * (1 - fitted) + 1e-300
    variance = max(noise, leverage @ doubt)
    if np.ptp(odds):
        variance *= for_fitting(odds.size)
    # Candidates differ from the fit most where an answer stands for most patients.
    lean, some = np.sqrt(others / others.mean()), slice(None, None, 1 + odds.size // _ENOUGH)
    tilted = expit(odds[some] + np.outer(_TILTS, lean[some]))
    slopes = pull * doubt * lean
    change = (tilted - fitted[some]) @ pull[some] * (slopes.sum() / slopes[some].sum())
    growth = (tilted * (1 - tilted)) @ leverage[some] / (doubt[some] @ leverage[some])
    spread = np.sqrt(variance * growth + 1e-12)
    scores = ndtri((rng.permutation(_DRAWS) + 0.5) / _DRAWS)
    errors = np.interp(scores, np.maximum.accumulate(change / spread), change)
    if np.ptp(odds):
        stands_for = weight * others
        errors += _surprises(stands_for, 1 - fitted, rng) - _surprises(stands_for, fitted, rng)
    return np.asarray(errors)


def _surprises(stands_for: Floats, expected: Floats, rng: np.random.Generator) -> Floats:
    """Draws about zero of the patients who defy what is `expected`, though no answer shows it.

    Where predictions are sure, few answers are sought and each stands for many patients. A rare
    exception there is easily missed, so half of one is allowed for, as in Jeffreys' interval.
    """
    patients = stands_for @ expected + 1e-12
    answers = patients**2 / (stands_for**2 @ expected + 1e-24)
    shares = rng.beta(0.5, answers + 0.5, _DRAWS)
    return np.asarray(patients * (shares - shares.mean()))


def shifts_to_counts(
    sample: Sample, odds: Floats, coded: Bools, weight: Floats, tally: Tally
) -> list[float]:
    """What the `odds` of those without an answer need, for each side to hold its count of cases."""
    shifts, is_open = [], np.isnan(sample.answer)
    for side, cases in zip((~coded, coded), tally.cases, strict=True):
        if not (rest := weight[side & is_open]).any():
            shifts.append(0.0)
            continue
        share = (cases - weight[side] @ np.nan_to_num(sample.answer[side])) / rest.sum()
        # A share of 0 or 1 among the answers would make everyone certain, and erase the ranking.
        margin = _DOUBT / max((side & ~is_open).sum(), 1) * bool(np.ptp(odds[side]))
        shifts.append(
            shift_to_share(odds[side & is_open], np.clip(share, margin, 1 - margin), rest)
        )
    return shifts
