"""The level: how many cases there are, and what that rests on.

Codes give a ranking and a floor. If the cases whom the features make plainest are coded at least
as often as the others, the estimate under coding at random is too low or right, so the lower end
of its interval holds. Nothing in the codes says how much too low it is.
"""

from typing import Literal, NamedTuple

import numpy as np

from undercoded.compute.arrays import Bools, Floats
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.review import Recalibration, Reviewed
from undercoded.relabel.evidence.survey import Survey, totals_in, weights_in
from undercoded.relabel.evidence.tally import Accuracy, Tally, coded_share, hidden_share, prevalence

Source = Literal[
    "review", "truth", "rule", "known_sensitivity", "known_prevalence", "random_coding", "codes"
]
NAMES: dict[Source, str] = {
    "review": "chart review",
    "truth": "the tests",
    "rule": "the rule",
    "known_sensitivity": "the known sensitivity",
    "known_prevalence": "the known prevalence",
    "random_coding": "coding at random",
    "codes": "the codes alone",
}
MEASURED = "review", "truth", "rule"  # These rest on answers about some of the patients.


class Level(NamedTuple):
    """The shares of cases, with nothing about any one patient.

    Attributes
    ----------
    rests_on : str
        With "codes" there is only a floor, and the draws are those under coding at random.
    coded_share : float
    hidden_share, prevalence : Estimate
    hidden_share_draws, true_code_draws : ndarray of shape (chains, draws)
        The shares of cases among the unlabelled and among the coded.
    recalibration : Recalibration or None
        What the evidence makes of the mixture's log odds.
    """

    rests_on: Source
    coded_share: float
    hidden_share: Estimate
    prevalence: Estimate
    hidden_share_draws: Floats
    true_code_draws: Floats
    recalibration: Recalibration | None = None

    @property
    def is_floor(self) -> bool:
        return self.rests_on == "codes"

    def contradicts(self, other: "Level") -> bool:
        """Whether the two have no prevalence in common."""
        one, two = self.prevalence, other.prevalence
        return max(one.low, two.low) > min(one.high, two.high) + 1e-9

    def stated(self, estimate: Estimate, least: float = 0.0, most: float = 1.0) -> Estimate:
        """What may be said of an `estimate` from the draws, which lies from `least` to `most`.

        Without a level that is only its floor, and not even that if the hidden share has none.
        """
        if not self.is_floor:
            return estimate
        return Estimate(estimate.mean, estimate.low if self.hidden_share.low else least, most)

    def as_floor(self, is_identified: bool, least: float) -> "Level":
        """What is left of a level under coding at random, without that assumption.

        The coded share is at `least` this, which in a survey is under its estimate.
        """
        hidden = self.hidden_share._replace(low=self.hidden_share.low * is_identified, high=1.0)
        floor = self._replace(rests_on="codes", hidden_share=hidden)
        return floor._replace(prevalence=floor.stated(self.prevalence, least))


def level_at_random(
    shares: Floats, probability: Floats, labelled: Bools, survey: Survey | None
) -> tuple[Level, Estimate]:
    """From the mixture's draws of the hidden share. Also the coded share, with a survey's error."""
    side = labelled.astype(np.intp)
    sizes = totals_in(side, weights_in(survey, side.size))
    draws = np.column_stack([shares.ravel(), np.ones(shares.size)]) * sizes
    error = survey.error(side, probability) if survey else None
    tally = Tally(sizes, draws.mean(axis=0), draws[None], error)
    hidden, cases, coded = (
        tally.estimates(it)[0] for it in (hidden_share, prevalence, coded_share)
    )
    return Level("random_coding", coded.mean, hidden, cases, shares, np.ones_like(shares)), coded


def measured_level(source: Source, found: Reviewed | Accuracy, by_codes: Level) -> Level:
    """The level that answers give, with as many draws as the mixture has."""
    hidden, true_codes = (
        # The draws come in random order, which pairs the two independently.
        quantiles_like(draws, np.resize(draws, by_codes.hidden_share_draws.shape))
        for draws in (found.hidden_share_draws, found.true_code_draws)
    )
    estimates = found.hidden_share, found.prevalence
    return Level(source, by_codes.coded_share, *estimates, hidden, true_codes)


def quantiles_like(draws: Floats, order: Floats) -> Floats:
    """Evenly spaced quantiles of `draws`, in the shape and the rank order of `order`."""
    ranks = order.argsort(axis=None).argsort().reshape(order.shape)
    return np.asarray(np.quantile(draws, (ranks + 0.5) / ranks.size))
