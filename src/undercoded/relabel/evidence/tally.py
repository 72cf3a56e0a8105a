"""How many cases there are in each cell of patients: every share is worked out from that."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Floats
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.survey import DesignError, Figures
from undercoded.relabel.odds import log_odds

_ENDS = 0.025, 0.975


class Tally(NamedTuple):
    """Weighted counts. An even cell holds uncoded patients, and the next their coded fellows.

    Attributes
    ----------
    sizes, cases : ndarray of shape (cells,)
    draws : ndarray of shape (suppositions, draws, cells)
        Of the cases among these patients: as in `cases` and then, if the untested may differ from
        the tested, at the least and at the most. An interval takes in every supposition.
    error : DesignError or None
        What a survey adds, since its shares are about a population.
    """

    sizes: Floats
    cases: Floats
    draws: Floats
    error: DesignError | None = None

    def estimates(self, figures: Figures, are_shares: bool = True) -> list[Estimate]:
        """Each of the `figures`, which are shares or else differences, with its 95% interval."""
        means, drawn = figures(self.cases, self.sizes), figures(self._extremes, self.sizes)
        low, high = np.quantile(drawn, _ENDS, axis=(0, 1))
        if self.error:
            reach = self.error.reach * self.error.of(figures, self.cases, self.sizes)
            least, most = np.sort(np.median(drawn, axis=1), axis=0)[[0, -1]]
            below, above = (
                _on_log_odds(end, it) if are_shares else it
                for end, it in [(least, -reach), (most, reach)]
            )
            low, high = least - np.hypot(least - low, below), most + np.hypot(high - most, above)
        table = np.column_stack([means, np.minimum(low, means), np.maximum(high, means)])
        return [Estimate(*row) for row in np.clip(table, 0 if are_shares else -1, 1).tolist()]

    def standard_errors(self, figures: Figures) -> Floats:
        """Those of the estimates, under the first supposition."""
        by_design = self.error.of(figures, self.cases, self.sizes) if self.error else 0.0
        return np.asarray(np.hypot(figures(self.draws[0], self.sizes).std(axis=0), by_design))

    def share_draws(self, cell: int) -> Floats:
        """Draws of one cell's share of cases, stretched to take in every supposition.

        They lack a survey's error, which an analysis under the design adds for itself.
        """
        own, extremes = (
            _ratio(it[..., cell], self.sizes[cell]) for it in (self.draws[0], self._extremes)
        )
        (middle,), ends = np.quantile(own, [0.5]), np.quantile(own, _ENDS)
        stretch = _ratio(np.quantile(extremes, _ENDS) - middle, ends - middle)
        return np.asarray(np.clip(middle + (own - middle) * stretch[1 * (own > middle)], 0, 1))

    @property
    def _extremes(self) -> Floats:
        """Pooled, these give an interval that holds 95% at either (Imbens and Manski, 2004)."""
        return self.draws[-2:]


def hidden_share(cases: Floats, sizes: Floats) -> Floats:
    """This and the next seven are `Figures`, with one for each pair of cells."""
    return _ratio(cases[..., ::2], sizes[..., ::2])


def true_codes(cases: Floats, sizes: Floats) -> Floats:
    return _ratio(cases[..., 1::2], sizes[..., 1::2])


def prevalence(cases: Floats, sizes: Floats) -> Floats:
    return _ratio(_both(cases), _both(sizes))


def missed_share(cases: Floats, sizes: Floats) -> Floats:
    return _ratio(cases[..., ::2], _both(cases))


def coded_share(cases: Floats, sizes: Floats) -> Floats:
    return _ratio(sizes[..., 1::2] + 0 * cases[..., 1::2], _both(sizes))


def sensitivity(cases: Floats, sizes: Floats) -> Floats:
    return 1 - missed_share(cases, sizes)


def specificity(cases: Floats, sizes: Floats) -> Floats:
    return 1 - _ratio((sizes - cases)[..., 1::2], _both(sizes - cases))


def true_blanks(cases: Floats, sizes: Floats) -> Floats:
    return 1 - hidden_share(cases, sizes)


class Accuracy(NamedTuple):
    """What answers say of the whole cohort, and of its code."""

    hidden_share: Estimate
    prevalence: Estimate
    sensitivity: Estimate
    positive_predictive_value: Estimate | None
    hidden_share_draws: Floats
    true_code_draws: Floats
    tally: Tally

    @classmethod
    def of(cls, tally: Tally, are_codes_checked: bool) -> "Accuracy":
        """From the uncoded and the coded. Codes that nobody checked are taken as true."""
        figures = hidden_share, prevalence, sensitivity, true_codes
        hidden, cases, found, true = (tally.estimates(each)[0] for each in figures)
        draws = tally.share_draws(0), tally.share_draws(1)
        return cls(hidden, cases, found, true if are_codes_checked else None, *draws, tally)


def _both(counts: Floats) -> Floats:
    return counts[..., ::2] + counts[..., 1::2]


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole == 0, np.inf, whole))


def _on_log_odds(share: Floats, step: Floats) -> Floats:
    """A `step` from a share, as it comes out if it is taken on the scale of log odds."""
    is_near_an_end = abs(step) >= 3 * np.minimum(share, 1 - share)  # There that scale explodes.
    moved = expit(log_odds(share) + _ratio(step, share * (1 - share)))
    return np.where(is_near_an_end, step, moved - share)
