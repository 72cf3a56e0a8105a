"""The flexible family for one table's columns."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from undercoded.compute.arrays import Array, Bools, Floats, Ints
from undercoded.relabel.cohort import Cohort
from undercoded.relabel.family import Axes
from undercoded.relabel.flexible.posterior import (
    BLOCK,
    CURVE_TERMS,
    RATE_SPREAD,
    FlexibleTarget,
    Shape,
    case_log_odds,
)
from undercoded.relabel.flexible.scores import REACH, Scores, fill_gaps
from undercoded.relabel.prior import Prior
from undercoded.relabel.sampling.target import beta_prior
from undercoded.table.features import Column

_IMPUTATIONS = 32


class Terms(NamedTuple):
    """The linear terms of g: the scores, then products of scores, then indicators of gaps.

    An indicator does not make a gap evidence. The testing odds already account for how often
    each pattern is labelled, so its coefficient only restores the level that filling the gap lost.

    Attributes
    ----------
    scores : Scores
    pairs : (pairs, 2) int
        The scores that are multiplied.
    gaps : (indicators, scores) bool
        An indicator is on when all of these are missing.
    """

    scores: Scores
    pairs: Ints
    gaps: Bools

    def columns(self, filled: Array, missing: Bools) -> list[Array]:
        """The terms' values, in units that keep a score's powers within 1."""
        z = np.ascontiguousarray(np.clip(filled, -REACH, REACH).T) / np.float32(REACH)
        products = [z[a] * z[b] for a, b in self.pairs]
        return [*z, *products, *(missing[:, which].all(axis=1) for which in self.gaps)]

    def fill(self, values: Floats) -> tuple[Array, Bools]:
        """The scores with their gaps filled, and where the gaps were."""
        scores = self.scores.with_gaps(values)
        missing = np.isnan(scores)
        fill_gaps(scores, self.scores.precision)
        return scores, missing


class FlexibleFamily(NamedTuple):
    """`rated` lists the scores of the levels that are coded at their own rate."""

    terms: Terms
    shape: Shape
    rated: Ints

    @property
    def name(self) -> str:
        return "flexible"

    @property
    def size(self) -> int:
        """The length of a position."""
        return 2 + int(self.shape.rates) + sum(self.shape.loading.shape)

    def target(self, cohort: Cohort, prior: Prior) -> FlexibleTarget:
        filled, missing = self.terms.fill(cohort.values)
        members = [(filled[:, a] > 0) & ~missing[:, a] for a in self.rated]
        rates = [member - member[cohort.labelled].mean() for member in members]
        columns = [*self.terms.columns(filled, missing), *rates]
        table = _blocks([*columns, cohort.base_log_odds, cohort.labelled], len(filled))
        alpha, beta = map(float, prior.hidden_share)
        return FlexibleTarget(table, len(filled), self.shape, alpha, beta)

    def scale(self, cohort: Cohort) -> Floats:
        scale = np.full(self.size, (1 + cohort.n_labelled / 20) ** -0.5)
        # Scales have no useful peak: the density is highest where a funnel is narrowest.
        scale[1 : 2 + self.shape.loading.shape[1]] = 0
        return scale

    def log_odds(self, values: Floats, positions: Floats) -> Array:
        filled, missing = self.terms.fill(values)
        result = self._log_odds(filled, missing, positions)
        # A gap that fitting seldom saw has no indicator: average over what it might have been.
        has_indicator = self.terms.gaps[self.terms.gaps.sum(axis=1) < missing.shape[1]].any(axis=0)
        unforeseen = missing & ~has_indicator
        unforeseen[:, self.terms.scores.labs :] = False
        foreseen = missing[:, : self.terms.scores.labs].all(axis=1) & self._knows_blanks
        if len(rows := np.flatnonzero(unforeseen.any(axis=1) & ~foreseen)):
            chance = np.zeros((len(positions), len(rows)), dtype=np.float32)
            for noise in self._noise():
                guess = np.where(unforeseen[rows], np.float32(np.nan), noise)
                fill_gaps(guess, self.terms.scores.precision)
                imputed = filled[rows] + noise - guess
                chance += expit(self._log_odds(imputed, missing[rows] & has_indicator, positions))
            result[:, rows] = logit(np.clip(chance / _IMPUTATIONS, 1e-20, 1 - 1e-7))
        return result

    def log_prior(self, positions: Floats, prior: Prior) -> Floats:
        alpha, beta = map(float, prior.hidden_share)
        return np.array([beta_prior(x, alpha, beta)[0] for x in positions[:, 0]])

    def axes(self, columns: tuple[Column, ...]) -> Axes:
        scores = self.terms.scores
        names = [
            columns[j].name + (f" = {(columns[j].levels or ())[level]}" if level >= 0 else "")
            for j, level in zip(scores.column, scores.level, strict=True)
        ]
        terms = ["intercept", *names, *(f"{names[a]} x {names[b]}" for a, b in self.terms.pairs)]
        terms += [f"{', '.join(np.array(names)[which])} missing" for which in self.terms.gaps]
        terms += [
            f"{name}, bend {b + 1}" for name in names[: scores.labs] for b in range(CURVE_TERMS)
        ]
        dims = {"coefficient": ["term"], "log_coding_rate": ["group"]}
        return dims, {"term": terms, "group": [names[a] for a in self.rated]}

    def parameters(self, positions: Floats) -> dict[str, Floats]:
        shape, first_rate = self.shape, 2 + self.shape.loading.shape[1]
        log_scale, rest = positions[..., 2:first_rate], positions[..., first_rate:]
        size = shape.spread * np.exp(shape.looseness * (log_scale @ shape.loading.T))
        named = {
            "link_softness": np.exp(shape.softness[0] + shape.softness[1] * positions[..., 1]),
            "log_prior_scale": log_scale,
            "log_coding_rate": RATE_SPREAD * rest[..., : shape.rates],
            "coefficient": size * rest[..., shape.rates :],
        }
        return {name: draws for name, draws in named.items() if draws.size}

    @property
    def _knows_blanks(self) -> bool:
        return bool((self.terms.gaps[:, : self.terms.scores.labs].all(axis=1)).any())

    def _log_odds(self, filled: Array, missing: Bools, positions: Floats) -> Array:
        table = _blocks(self.terms.columns(filled, missing), len(filled))
        result = np.empty((len(positions), len(table), BLOCK), dtype=np.float32)
        case_log_odds(table, self.shape, np.ascontiguousarray(positions), result)
        return result.reshape(len(positions), -1)[:, : len(filled)]

    def _noise(self) -> Array:
        """Fixed, evenly spread draws of all scores, so that a row's result is its own alone."""
        root = np.linalg.cholesky(np.linalg.inv(self.terms.scores.precision))
        grid = ndtri((np.arange(_IMPUTATIONS) + 0.5) / _IMPUTATIONS)
        rng = np.random.default_rng(0)
        return np.asarray((root @ [rng.permutation(grid) for _ in root]).T, dtype=np.float32)


def _blocks(columns: list[Array], size: int) -> Array:
    table = np.zeros((-(-size // BLOCK), len(columns), BLOCK), dtype=np.float32)
    for j, column in enumerate(columns):
        table[:, j] = np.pad(column, (0, -size % BLOCK)).reshape(-1, BLOCK)
    return table
