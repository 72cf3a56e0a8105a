"""How far more charts would narrow the intervals that a review has reached."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Bools, Floats

CODED_SHARE = 0.125  # Of a first wave's charts, and the least of a later one's.
WIDTH = 2 * 1.96
_ASSUMED_TRUE_CODES = 0.9
# A width falls as a power of the charts. That lies above a half, since charts teach as well as
# count, and it is greater the more the features explain and the fewer charts have taught them.
_POWER, _LEARNING, _FEW = 0.55, 7.0, 50

Pair = tuple[float, float]


class Reached(NamedTuple):
    """The widths of a fit's intervals, by their causes.

    Attributes
    ----------
    by_survey : (float, float)
        What a survey's design gives the hidden share and the prevalence. No chart narrows that.
    by_charts : (float, float)
        What the unread charts give the shares of cases among the uncoded and among the coded.
    explained : float
        The part of the answers' variance that the probabilities account for.
    """

    by_survey: Pair = (0.0, 0.0)
    by_charts: Pair = (0.0, 0.0)
    explained: float = 0.0


class Outlook(NamedTuple):
    """`read` and `unread` count the uncoded and then the coded patients whom no test settles."""

    reached: Reached
    read: tuple[int, int]
    unread: tuple[int, int]
    coded_share: float

    @property
    def planned(self) -> tuple[int, int]:
        """The unread whom `charts_for` counts on. Codes that were taken as true so far stay so."""
        return self.unread[0], self.unread[1] * bool(self.read[1])

    def widths(self, uncoded: int, coded: int, first: float | None = None) -> Pair:
        """Of the hidden share and the prevalence, after so many more charts of each side.

        Before any answer, the hidden share's own width must be given as `first`.
        """
        read = max(self.read[0], _FEW)
        power = _POWER + _LEARNING * self.reached.explained / (read * (read + uncoded)) ** 0.25
        hidden = self._narrowed(0, uncoded, power) if first is None else first
        if self.read[1] or not coded:
            true_codes = self._narrowed(1, coded, _POWER)
        else:
            doubt = _ASSUMED_TRUE_CODES * (1 - _ASSUMED_TRUE_CODES)
            true_codes = WIDTH * np.sqrt(doubt * (1 / coded - 1 / self.unread[1]))
        cases = np.hypot((1 - self.coded_share) * hidden, self.coded_share * true_codes)
        in_all = np.hypot([hidden, cases], self.reached.by_survey)
        return float(in_all[0]), float(in_all[1])

    def coded_range(self, charts: int) -> tuple[int, int]:
        """How few and how many of these `charts` can be coded patients'."""
        fewest = max(charts - self.unread[0], 0)
        return fewest, max(min(self.unread[1], charts // 2), fewest)

    def coded_charts(self, charts: int) -> int:
        """An eighth or, once some were read, as many more as narrow the prevalence most."""
        fewest, most = self.coded_range(charts)
        usual = min(max(round(CODED_SHARE * charts), fewest), most)
        if not self.read[1]:
            return usual
        counts = np.unique(np.linspace(usual, most, 10).round().astype(int)).tolist()
        return int(min(counts, key=lambda coded: self.widths(charts - coded, coded)[1]))

    def charts_for(self, width: float) -> int | None:
        """The further charts that bring the prevalence's interval to `width`, if any would."""

        def is_enough(charts: int) -> bool:
            coded = self.coded_charts(charts) if self.read[1] else 0
            return self.widths(charts - coded, coded)[1] <= width

        counts = range(sum(self.planned) + 1)
        return found if (found := bisect_left(counts, True, key=is_enough)) in counts else None

    def _narrowed(self, side: int, more: int, power: float) -> float:
        read, unread, width = self.read[side], self.unread[side], self.reached.by_charts[side]
        if not more:
            return width
        return float(width * (read / (read + more)) ** power * np.sqrt(1 - more / unread))


def by_side(among: Bools, coded: Bools) -> tuple[int, int]:
    """How many of these patients are uncoded, and how many coded."""
    return int((among & ~coded).sum()), int((among & coded).sum())


def explained_by(probability: Floats) -> float:
    share = probability.mean() if probability.size else 0.0
    return float(probability.var() / (share * (1 - share))) if 0 < share < 1 else 0.0
