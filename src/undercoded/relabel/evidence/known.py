"""A level from outside: a published range for the code's sensitivity, or for the prevalence."""

from typing import Literal, NamedTuple

import numpy as np

from undercoded.compute.arrays import Floats
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.level import Level, quantiles_like

_RANKS = 0, 0.025, 0.5, 0.975, 1


class Known(NamedTuple):
    """A range that the user gave. Every code is taken as true."""

    source: Literal["known_sensitivity", "known_prevalence"]
    low: float
    high: float

    def prevalence(self, coded: Estimate) -> Estimate:
        """What it implies, if a share `coded` of the patients carry the code."""
        middle = (self.low + self.high) / 2
        if self.source == "known_prevalence":
            return Estimate(middle, self.low, self.high)
        middle = max(middle, (coded.mean + self.high) / 2)  # No sensitivity is under that share.
        implied = coded.mean / middle, coded.low / self.high, coded.high / self.low
        return Estimate(*(min(share, 1.0) for share in implied))

    def level(self, coded: Estimate, floor: float, order: Floats) -> Level:
        """Its level, without what lies under the `floor` of the prevalence, unless all of it does.

        The draws come in the shape and the rank order of `order`.
        """
        cases = self.prevalence(coded)
        if cases.low < floor <= cases.high:
            cases = Estimate(max(cases.mean, (floor + cases.high) / 2), floor, cases.high)
        # In a survey the coded share has an error too, which moves the prevalence or the rest.
        beside = coded if self.source == "known_sensitivity" else np.take(coded, [0, 2, 1])
        mean, low, high = np.clip(
            np.subtract(cases, beside) / np.subtract(1, beside), 0, 1
        ).tolist()
        hidden = Estimate(mean, low := min(low, mean), high := max(high, mean))
        spread = np.interp(np.linspace(0, 1, 401), _RANKS, [low, low, mean, high, high])
        draws = quantiles_like(spread, order)
        return Level(self.source, coded.mean, hidden, cases, draws, np.ones_like(draws))
