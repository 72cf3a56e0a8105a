"""The flexible family for one table's columns."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from undercoded.compute.arrays import Array, Bools, Floats, Ints
from undercoded.relabel.family import Axes
from undercoded.relabel.flexible.posterior import FlexibleTarget
from undercoded.relabel.flexible.predictor import BLOCK, UNIT, Index, Shape, case_log_odds
from undercoded.relabel.flexible.scores import fill_gaps, has_level
from undercoded.relabel.flexible.terms import Terms
from undercoded.relabel.flexible.tuning import RATE_SPREAD, SHAPE_ERROR, SHARE_PRIOR_EXTRA
from undercoded.relabel.patients import Patients
from undercoded.relabel.prior import Prior
from undercoded.relabel.sampling.target import SHARE, beta_prior
from undercoded.table.features import Column
from undercoded.table.quantiles import rank_scores

_IMPUTATIONS = 32


class FlexibleFamily(NamedTuple):
    """`rated` lists the scores of the levels that are coded at their own rate."""

    terms: Terms
    shape: Shape
    rated: Ints

    @property
    def name(self) -> str:
        return "flexible"

    @property
    def at(self) -> Index:
        return Index.of(self.shape)

    def share_prior(self, prior: Prior) -> tuple[float, float]:
        alpha, beta = np.add(prior.hidden_share, SHARE_PRIOR_EXTRA).tolist()
        return alpha, beta

    def target(self, patients: Patients, prior: Prior) -> FlexibleTarget:
        base, power = patients.base_log_odds, patients.counts_for
        if not self._fits_blanks:
            rows = ~patients.has_no_labs
            base, power, patients = base[rows], power[rows], patients.take(rows)
        filled, missing = self.terms.scores.filled(patients.values)
        members = self.members(patients.values)
        cases = power * patients.labelled
        coded = np.bincount(members.ravel(), np.tile(cases, len(members)), len(self.rated) + 1)
        return FlexibleTarget(
            self._table(filled, missing),
            _blocks([base, patients.labelled, power], len(filled), np.float32),
            _blocks(list(members), len(filled), np.uint32),
            coded[:-1] / max(cases.sum(), 1.0),
            len(filled),
            self.shape,
            self.at,
            RATE_SPREAD,
            *self.share_prior(prior),
        )

    def members(self, values: Floats) -> Ints:
        """(group columns, rows): each row's place in `rated`, or its length if it has none."""
        column, level = self.terms.scores.column[self.rated], self.terms.scores.level[self.rated]
        groups, group = np.unique(column, return_inverse=True)
        members = np.full((len(groups), len(values)), len(self.rated))
        for rate in range(len(self.rated)):
            members[group[rate], has_level(values[:, column[rate]], level[rate])] = rate
        return members

    def rough_sd(self, patients: Patients) -> Floats:
        at = self.at
        sd = np.full(at.size, (1 + patients.n_labelled / 20) ** -0.5)
        # Scales have no useful mode: the density is highest where a funnel is narrowest.
        sd[at.softness] = sd[at.scales] = 0
        return sd

    def log_odds(self, values: Floats, positions: Floats) -> Array:
        filled, missing = self.terms.scores.filled(values)
        result = self._log_odds(filled, missing, positions)
        # Gaps that have no indicator are averaged over what their values might have been.
        is_lab = self.terms.scores.level < 0
        unforeseen = missing & is_lab & ~self.terms.gaps.any(axis=0)
        if not self._fits_blanks:
            unforeseen[missing[:, is_lab].all(axis=1)] = is_lab
        if len(rows := np.flatnonzero(unforeseen.any(axis=1))):
            foreseen = missing[rows] & ~unforeseen[rows]
            chance = np.zeros((len(positions), len(rows)), dtype=np.float32)
            for noise in self._noise():
                guess = np.where(unforeseen[rows], np.float32(np.nan), noise)
                fill_gaps(guess, self.terms.scores.precision)
                imputed = filled[rows] + noise - guess
                chance += expit(self._log_odds(imputed, foreseen, positions))
            result[:, rows] = logit(np.clip(chance / _IMPUTATIONS, 1e-20, 1 - 1e-7))
        return result

    def log_prior(self, positions: Floats, prior: Prior) -> Floats:
        alpha, beta = map(float, prior.hidden_share)
        return np.array([beta_prior(x, alpha, beta)[0] for x in positions[:, SHARE]])

    def realise(self, shares: Floats, variance: float, rng: np.random.Generator) -> Floats:
        mean = np.clip(shares.mean(), 1e-9, 1 - 1e-9)
        size = 1 / (variance / (mean * (1 - mean)) + SHAPE_ERROR**2)
        shares = np.clip(shares, 1e-9, 1 - 1e-9)
        return np.asarray(np.clip(rng.beta(size * shares, size * (1 - shares)), 1e-9, 1 - 1e-9))

    def axes(self, columns: tuple[Column, ...]) -> Axes:
        scores = self.terms.scores.names(columns)
        dims = {"coefficient": ["term"], "log_coding_rate": ["group"]}
        return dims, {"term": self.terms.names(columns), "group": [scores[a] for a in self.rated]}

    def parameters(self, positions: Floats) -> dict[str, Floats]:
        shape, at = self.shape, self.at
        softness, log_scale = positions[..., at.softness[0]], positions[..., at.scales]
        size = shape.spread * np.exp(log_scale @ shape.carried.T)
        named = {
            "link_softness": np.exp(shape.softness[0] + shape.softness[1] * softness),
            "log_prior_scale": log_scale,
            "log_coding_rate": RATE_SPREAD * positions[..., at.rates],
            "coefficient": size * positions[..., at.coefficients],
        }
        return {name: draws for name, draws in named.items() if draws.size}

    @property
    def _fits_blanks(self) -> bool:
        return bool((self.terms.gaps[:, : self.terms.scores.labs].all(axis=1)).any())

    def _table(self, filled: Array, missing: Bools) -> Array:
        terms = [np.rint(term / UNIT) for term in self.terms.columns(filled, missing)]
        return _blocks(terms, len(filled), np.int16)

    def _log_odds(self, filled: Array, missing: Bools, positions: Floats) -> Array:
        table = self._table(filled, missing)
        result = np.empty((len(positions), len(table), BLOCK), dtype=np.float32)
        case_log_odds(table, self.shape, self.at, np.ascontiguousarray(positions), result)
        return result.reshape(len(positions), -1)[:, : len(filled)]

    def _noise(self) -> Array:
        """Fixed, evenly spread draws of all scores, so that a row's result is its own alone."""
        root = np.linalg.cholesky(np.linalg.inv(self.terms.scores.precision))
        grid = rank_scores(1 + np.arange(_IMPUTATIONS), _IMPUTATIONS)
        rng = np.random.default_rng(0)
        return np.asarray((root @ [rng.permutation(grid) for _ in root]).T, dtype=np.float32)


def _blocks(columns: list[Array], size: int, kind: type) -> Array:
    table: Array = np.zeros((-(-size // BLOCK), len(columns), BLOCK), dtype=kind)
    padded: Array = np.zeros(len(table) * BLOCK, dtype=kind)
    for j, column in enumerate(columns):
        padded[:size] = column
        table[:, j] = padded.reshape(-1, BLOCK)
    return table
