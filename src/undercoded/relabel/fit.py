"""The one object that every finding reads: the patients, and draws of each one's chance."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.compute.seeds import Seed
from undercoded.compute.sorting import stable_order
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.charts import Frame, shares_above
from undercoded.relabel.evidence.given import Evidence
from undercoded.relabel.evidence.level import Level, quantiles_like
from undercoded.relabel.evidence.outlook import Reached, explained_by
from undercoded.relabel.evidence.residuals import tally_sample
from undercoded.relabel.evidence.review import Reviewed
from undercoded.relabel.evidence.survey import Survey, cells_in, totals_in, weights_in
from undercoded.relabel.evidence.tally import Tally, hidden_share, prevalence
from undercoded.relabel.evidence.tilt import Tilts
from undercoded.relabel.evidence.waves import Wave, answers_in
from undercoded.relabel.evidence.weighing import Weighed
from undercoded.relabel.fitting import FitSettings
from undercoded.relabel.model import Model
from undercoded.relabel.odds import log_odds, shift_to_share
from undercoded.relabel.patients import Patients
from undercoded.relabel.scoring import spaced, to_chances
from undercoded.relabel.verdict import Doubt
from undercoded.table.people import People

_BLOCK = 2**23  # Chances held at a time, at most.
_PROBE = 2000  # Patients that suffice to tell a draw's overall level.
_RARE = 1e-4
_COUNTING_DRAWS = 400


class Request(NamedTuple):
    """How to fit. `groups` are positions among the features."""

    settings: FitSettings
    is_coded_at_random: bool
    groups: Ints
    people: People
    seed: Seed
    evidence: Evidence


class Grouping(NamedTuple):
    """A column of groups: the `levels` that anyone has, however rare, and each patient's."""

    column: str
    levels: list[str]
    level: Ints


@dataclass(frozen=True)
class Fit:
    """The patients, and what is known of who among them is a case.

    Attributes
    ----------
    patients : Patients
    model : Model
        With the level from the best evidence that was given.
    weighed, unreviewed : Weighed
        What each source of evidence gave, and the same without charts.
    doubts : tuple of Doubt
        About the mixture.
    at_random : Level
        What the codes give if cases are coded at random.
    groupings : tuple of Grouping
    request : Request
    waves : tuple of Wave
        The charts, if `review` drew them.
    """

    patients: Patients
    model: Model
    weighed: Weighed
    unreviewed: Weighed
    doubts: tuple[Doubt, ...]
    at_random: Level
    groupings: tuple[Grouping, ...]
    request: Request
    waves: tuple[Wave, ...] = ()

    @property
    def level(self) -> Level:
        return self.model.level

    @property
    def by_codes(self) -> Level:
        """The level before any evidence."""
        return self.weighed.levels[-1]

    @property
    def probability(self) -> Floats:
        """That each patient is a case, on the best evidence."""
        return self.weighed.probability

    @property
    def answered(self) -> Bools:
        return self.weighed.answered

    @property
    def review(self) -> Reviewed | None:
        return self.weighed.review

    @property
    def survey(self) -> Survey | None:
        return self.request.evidence.survey

    @cached_property
    def weight(self) -> Floats:
        """What each patient counts for in a share."""
        return weights_in(self.survey, self.probability.size)

    @cached_property
    def ranked(self) -> Ints:
        """The unlabelled patients, from the least likely case up."""
        rows = np.flatnonzero(~self.patients.labelled)
        return rows[stable_order(self.probability[rows])]

    @cached_property
    def in_doubt(self) -> Ints:
        """Those of `ranked` who have no answer."""
        return self.ranked[~self.answered[self.ranked]]

    @cached_property
    def relabelled(self) -> Bools:
        """The answer where there is one, else the code, else what the model makes of them."""
        unanswered = self.patients.labelled | self.model.is_case(self.probability)
        return np.where(self.answered, self.probability == 1, unanswered)

    @cached_property
    def frame(self) -> Frame:
        """What the next wave of charts is drawn from."""
        weighed, coded, review = self.weighed, self.patients.labelled, self.review
        # The count's own noise would only blur where the doubt lies.
        risk = expit(review.sample.odds) if review else weighed.probability
        by_survey = by_charts = 0.0, 0.0
        if self.survey:
            side = coded.astype(np.intp)
            cases, sizes = (totals_in(side, self.weight * it) for it in (weighed.probability, 1))
            error = self.survey.error(side, weighed.probability)
            hidden, anyone = (
                error.of(it, cases, sizes).item() for it in (hidden_share, prevalence)
            )
            by_survey = 2 * error.reach * hidden, 2 * error.reach * anyone
        if review:
            shares = map(Estimate.of, (review.hidden_share_draws, review.true_code_draws))
            hidden, true_codes = (it.high - it.low for it in shares)
            by_charts = hidden, true_codes
        reached = Reached(by_survey, by_charts, explained_by(risk[~coded]))
        said = (
            shares_above(weighed.model.level.hidden_share.mean),
            self.model.description.held_out_auc,
        )
        is_read = answers_in(self.waves, coded.size)[1]
        return Frame(risk, coded, is_read, weighed.is_tested, self.weight, *said, reached)

    def cases(
        self, rows: Ints, n_draws: int, rng: np.random.Generator, tilts: Tilts | None = None
    ) -> Iterator[tuple[Ints, Bools]]:
        """Yield blocks of `rows`, each with (n_draws, rows) draws of who is a case.

        Each draw takes its ranking from a draw of the model, with one of any `tilts`, and is moved
        to a draw of the level. So the cases vary as the headline does, whatever it rests on.
        """
        level, labelled = self.level, self.patients.labelled
        is_sure = self.answered | (labelled & (self.probability == 1))

        def log_odds_of(rows: Ints) -> Floats:
            odds = self.model.log_odds(self.patients.values[rows], n_draws)
            odds = line.of_log_odds(odds) if (line := level.recalibration) else odds
            odds[:, labelled[rows]] = log_odds(self.probability[rows[labelled[rows]]])
            return odds + tilts.changes(rows) if tilts else odds

        hidden, true_codes = (
            self._shifts_to(self._unanswered_share(side, shares, n_draws), among, log_odds_of)
            for side, shares, among in [
                (~labelled, level.hidden_share_draws, self.in_doubt),
                (labelled, level.true_code_draws, np.flatnonzero(labelled & ~is_sure)),
            ]
        )
        # A power of two, which scoring parts into equal tasks.
        step = 2 ** int(np.log2(_BLOCK / n_draws))
        for start in range(0, rows.size, step):
            block = rows[start : start + step]
            chances = to_chances(log_odds_of(block) + np.where(labelled[block], true_codes, hidden))
            chances[:, is_sure[block]] = self.probability[block[is_sure[block]]]
            yield block, rng.random(chances.shape, np.float32) < chances

    def tallies(self, sortings: list[Ints], rng: np.random.Generator) -> list[Tally]:
        """The cases in each cell, for each way of sorting the patients into a `Tally`'s cells.

        Where the level rests on answers, a cell's own speak for it, since a model may be wrong in
        one cell alone.
        """
        if sample := self.weighed.sample:
            return [tally_sample(sample, cell, self.survey, rng) for cell in sortings]
        counts: list[Floats] = [np.zeros((_COUNTING_DRAWS, cells_in(cell))) for cell in sortings]
        for rows, cases in self.cases(np.arange(self.probability.size), _COUNTING_DRAWS, rng):
            for count, cell in zip(counts, sortings, strict=True):
                for j in np.flatnonzero(np.bincount(own := cell[rows])):
                    weight = self.weight[rows[own == j]].astype(np.float32)
                    count[:, j] += cases.compress(own == j, axis=1) @ weight
        return [
            Tally(
                totals_in(cell, self.weight),
                count.mean(axis=0),
                count[None],
                self.survey.error(cell, self.probability) if self.survey else None,
            )
            for count, cell in zip(counts, sortings, strict=True)
        ]

    def representatives(self, ranked: Ints, count: int) -> tuple[Ints, Floats]:
        """A few of these patients, as many likely cases as not, and weights to stand for all."""
        case, own = np.clip(self.probability[ranked], _RARE, 1 - _RARE), self.weight[ranked] + 1e-12
        chance = (case / (own @ case) + (1 - case) / (own @ (1 - case))) / 2
        chosen = np.searchsorted((own * chance).cumsum(), (np.arange(count) + 0.5) / count)
        weight = 1 / chance[chosen]
        return ranked[chosen], weight / weight.sum()

    def _unanswered_share(self, side: Bools, shares: Floats, n_draws: int) -> Floats:
        """From draws of the share of cases on one `side`, the mean chance among its unanswered."""
        is_open, is_known = side & ~self.answered, side & self.answered
        chance, weight = self.probability[is_open], self.weight[is_open]
        if not weight.any():
            return np.ones(n_draws)
        shares = quantiles_like(shares, spaced(shares[..., None], n_draws)[:, 0])
        known = self.probability[is_known] @ self.weight[is_known]
        rest = np.clip((shares * self.weight[side].sum() - known) / weight.sum(), 0, 1)
        # The level allows for which patients happen to be cases, and drawing them adds that anew.
        luck = (chance * (1 - chance)) @ (weight / weight.sum()) ** 2
        kept = np.sqrt(1 - luck / max(rest.var(), luck, 1e-30))
        return np.asarray(rest.mean() + kept * (rest - rest.mean()))

    def _shifts_to(self, shares: Floats, rows: Ints, odds_of: Callable[[Ints], Floats]) -> Floats:
        """(draws, 1): what each draw's log odds need for these patients to have its share."""
        if not rows.size:
            return np.zeros((shares.size, 1), np.float32)
        weight = self.weight[rows] + 1e-12
        if rows.size > _PROBE:
            rows, weight = self.representatives(rows, _PROBE)
        draws = zip(odds_of(rows), shares, strict=True)
        return np.array([[shift_to_share(odds, it, weight)] for odds, it in draws], np.float32)
