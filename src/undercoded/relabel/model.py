"""What a fit has learned, without its patients: all that a model file keeps."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Array, Bools, Floats
from undercoded.compute.parallel import parallel_map
from undercoded.relabel.classes import ClassRow
from undercoded.relabel.evidence.learned import Learned, Predictors
from undercoded.relabel.evidence.level import Level
from undercoded.relabel.family import Family
from undercoded.relabel.prior import Prior
from undercoded.relabel.sampling.convergence import Convergence
from undercoded.relabel.scoring import ROWS_A_TASK, SCORING_DRAWS, spaced, to_chances
from undercoded.relabel.verdict import Verdict
from undercoded.table.blocks import blocks
from undercoded.table.features import Column, Features
from undercoded.table.ranges import Range

CUT = 0.5  # From this probability, a patient is relabelled.
_RANKING_DRAWS = 16  # A model file's slopes were learned on the mean of so many.


class Description(NamedTuple):
    """What is said of a fit. `PUMixture` explains each field, as its attribute."""

    columns: tuple[Column, ...]
    verdict: Verdict
    is_identified: bool
    follows_diagnosis: tuple[str, ...]
    family_reason: str
    held_out_auc: float
    convergence: Convergence
    class_summary: tuple[ClassRow, ...]
    notes: tuple[str, ...]
    ranges: dict[str, Range]


class Model(NamedTuple):
    """The mixture's `positions`, (chains, draws, parameters), and the level that goes with them.

    Where there were tests or charts, the probabilities are those that they taught, and a `rule`
    decides whom it can. `is_taught` is whether they can tell who is a case.
    """

    family: Family
    positions: Floats
    level: Level
    description: Description
    learned: Learned | None = None
    rule: str | None = None
    is_taught: bool = False

    @property
    def can_rank(self) -> bool:
        return self.description.is_identified or self.is_taught

    def ranking(self, values: Floats) -> Array:
        """(rows,) float32: the mixture's mean log odds."""
        return _by_block(partial(_rank, self.family, self._ranking_draws), values)

    def log_odds(self, values: Floats, n_draws: int) -> Array:
        """(n_draws, rows) float32: the mixture's or the `learned`, before any recalibration."""
        if self.learned:
            return self._as_learned(values, spaced(self.learned.slopes[1:], n_draws))
        positions = spaced(self.positions, n_draws)
        return _by_block(partial(self.family.log_odds, positions=positions), values)

    def central_odds(self, values: Floats) -> Array:
        """(rows,) float32: the mode of what was learned, or else the mixture's `ranking`."""
        if self.learned:
            return np.asarray(self._as_learned(values, self.learned.slopes[:1])[0])
        return self.ranking(values)

    def probability(self, values: Floats) -> Floats:
        """(rows,): the chance that a patient with no code, and no test, is a case."""
        if self.learned:
            case = expit(self.central_odds(values), dtype=np.float64)
        else:
            positions = spaced(self.positions, SCORING_DRAWS)
            case = _by_block(partial(_chance, self.family, positions), values)
        if self.level.recalibration:
            case = self.level.recalibration.apply(case)
        if self.rule is None:
            return np.asarray(case)
        from undercoded.relabel.evidence.rule import Rule  # Only a rule needs its parser.

        decided = Rule(self.rule).decide(Features(self.description.columns, values))
        return np.where(np.isnan(decided), case, decided)

    def is_case(self, probability: Floats) -> Bools:
        """Who is relabelled at these probabilities: nobody, if nothing can say who is a case."""
        return np.asarray((probability >= CUT) & self.can_rank)

    def log_prior(self, prior: Prior) -> Floats:
        """(chains, draws): each position's log density under `prior`, up to a constant."""
        flat = self.positions.reshape(-1, self.positions.shape[-1])
        return self.family.log_prior(flat, prior).reshape(self.positions.shape[:-1])

    def draws(self) -> dict[str, Floats]:
        """The level's shares and the family's parameters, each (chains, draws, ...)."""
        hidden, coded = self.level.hidden_share_draws, self.level.coded_share
        prevalence = coded * self.level.true_code_draws + (1 - coded) * hidden
        shares = {"hidden_share": hidden, "prevalence": prevalence}
        return shares | self.family.parameters(self.positions)

    @property
    def _ranking_draws(self) -> Floats:
        return spaced(self.positions, _RANKING_DRAWS)

    def _as_learned(self, values: Floats, slopes: Floats) -> Array:
        assert self.learned
        shared = (
            self.family,
            self._ranking_draws,
            self.learned.predictors,
            slopes.astype(np.float32),
        )
        return _by_block(partial(_learned_odds, *shared), values)


def _by_block(score: Callable[[Floats], Array], values: Floats) -> Array:
    return np.hstack(parallel_map(score, blocks(values, ROWS_A_TASK), stage="Scoring patients"))


def _rank(family: Family, positions: Floats, values: Floats) -> Array:
    return np.asarray(family.log_odds(values, positions).mean(axis=0))


def _learned_odds(
    family: Family, positions: Floats, predictors: Predictors, slopes: Array, values: Floats
) -> Array:
    return np.asarray(slopes @ predictors.terms(values, _rank(family, positions, values)).T)


def _chance(family: Family, positions: Floats, values: Floats) -> Floats:
    return np.asarray(to_chances(family.log_odds(values, positions)).mean(axis=0, dtype=np.float64))
