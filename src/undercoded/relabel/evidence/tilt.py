"""Bend the predictions until the answers agree with them along a study's own columns.

Predictions that know nothing of an exposure would hide a part of its effect. One more regression,
of the answers on those columns and weighted by whom each stands for, puts that back. It is the
targeting step of van der Laan and Rubin (2006).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.relabel.evidence.learned import regression
from undercoded.relabel.evidence.residuals import Sample, speakers
from undercoded.relabel.odds import shift_to_share

# Of the t prior on a log odds ratio: too wide to matter, except where no answer speaks.
_SCALE = 2.5


class Tilt(NamedTuple):
    """For the uncoded and the coded: a level, and then a slope for each of the (n, k) `terms`."""

    terms: Floats
    coded: Bools
    slopes: Floats
    covariances: Floats

    def change(self) -> Floats:
        """(n,): to add to the log odds."""
        changes = self.slopes[:, 0] + self.terms @ self.slopes[:, 1:].T
        return np.where(self.coded, changes[:, 1], changes[:, 0])

    def drawn(self, n_draws: int, rng: np.random.Generator) -> "Tilts":
        noise = rng.standard_normal((2, n_draws, self.slopes.shape[1]))
        slopes = self.slopes[:, None] + noise @ np.linalg.cholesky(self.covariances).swapaxes(1, 2)
        return Tilts(self.terms, self.coded, slopes[..., 1:])


class Tilts(NamedTuple):
    """Draws of a `Tilt`, without its level. `slopes` is (2, draws, k)."""

    terms: Floats
    coded: Bools
    slopes: Floats

    def changes(self, rows: Ints) -> Floats:
        """(draws, rows)."""
        uncoded, coded = self.slopes @ self.terms[rows].T
        return np.asarray(np.where(self.coded[rows], coded, uncoded), np.float32)


def tilt_to(sample: Sample, coded: Bools, weight: Floats, terms: Floats) -> Tilt:
    """The tilt that the `sample`'s answers ask of its odds."""
    width = terms.shape[1] + 1
    slopes, covariances = np.zeros((2, width)), np.tile(1e-12 * np.eye(width), (2, 1, 1))
    scales = np.full(width, _SCALE)
    for j, side in enumerate((~coded, coded)):
        rows, others = speakers(sample, weight, side)
        if not rows.size:
            continue
        power, answer, odds = weight[rows] * others, sample.answer[rows], sample.odds[rows]
        half = power.mean() / 2
        level = shift_to_share(odds, (power @ answer + half) / (power.sum() + 2 * half), power)
        # So scaled, the curvature is about the information that the weighted answers hold.
        doubt = expit(odds + level) * expit(-odds - level)
        power *= (power @ doubt) / (power**2 @ doubt)
        design = np.column_stack([np.ones(rows.size), terms[rows]])
        slopes[j], covariances[j], _ = regression(design, answer, scales, power, odds + level)
        slopes[j, 0] += level
    return Tilt(terms, coded, slopes, covariances)
