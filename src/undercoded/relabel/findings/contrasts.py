"""An exposure's odds ratio, risk ratio and risk difference, by a weighted logistic regression.

Figures are held as (contrasts, 3), with the two ratios as their logs.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Floats, Ints
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.study import Variable
from undercoded.relabel.evidence.survey import Survey
from undercoded.relabel.logistic import Regression, regress

_RIDGE = 1e-6  # It lets a category without cases, or a term that repeats another, be fitted.
_LARGEST = 50  # Of a log ratio, so that its exponent is a number.


class Contrasts(NamedTuple):
    """The `terms` of these `rows`: a constant, the `exposure`'s, and those to adjust for."""

    rows: Ints
    terms: Floats
    exposure: Variable
    design: Survey

    def regression(self, outcome: Floats) -> Regression:
        """`outcome` may be a chance."""
        ridge = np.full(self.terms.shape[1], _RIDGE)
        return regress(self.terms, outcome, lambda _: ridge, 0.0, 1e-10, self._weight)

    def figures(self, slopes: Floats) -> Floats:
        means = self._risks(slopes) @ self._weight / self._weight.sum() + 1e-300
        ratios = self._steps @ slopes, np.log(means[1:] / means[0])
        return np.column_stack([*ratios, means[1:] - means[0]])

    def fitted(self, outcome: Floats) -> "Contrasted":
        slopes, _, curvature = self.regression(outcome)
        steps, risks, share = self._steps, self._risks(slopes), self._weight / self._weight.sum()
        means, doubts = risks @ share + 1e-300, risks * (1 - risks) * share
        rises = doubts @ self._unexposed + np.r_[0 * steps[:1], steps] * doubts.sum(axis=1)[:, None]

        def compared(of_odds: Floats, of_risks: Floats) -> Floats:
            """From changes in each level's risk, (levels, k), to those in the figures."""
            relative = of_risks / means[:, None]
            return np.stack(
                [of_odds.T, (relative[1:] - relative[0]).T, (of_risks[1:] - of_risks[0]).T], -1
            )

        by_slopes = np.linalg.solve(curvature, compared(steps, rises).reshape(slopes.size, -1))
        parts = (risks - means[:, None]) * share
        shares = compared(0 * parts[1:], parts)
        pull = ((self._weight[:, None] * self.terms) @ by_slopes).reshape(shares.shape)
        return Contrasted(self, slopes, self.figures(slopes), pull, shares)

    @property
    def _weight(self) -> Floats:
        return self.design.weight[self.rows]

    @property
    def _steps(self) -> Floats:
        """(contrasts, terms): what each contrast adds to a patient's terms."""
        return np.eye(self.terms.shape[1])[1 : 1 + self.exposure.width] / self.exposure.unit

    @property
    def _unexposed(self) -> Floats:
        """The terms at the reference level. A measurement stays as it is."""
        return self.terms * ~self._steps.any(axis=0) if self.exposure.levels else self.terms

    def _risks(self, slopes: Floats) -> Floats:
        """(1 + contrasts, rows): everyone's risk if they were at each level."""
        return np.asarray(expit(self._unexposed @ slopes + np.r_[0, self._steps @ slopes][:, None]))


class Contrasted(NamedTuple):
    """A fit.

    `pull` is how the figures move with each row's outcome, and `shares` each row's part in them as
    one of the population. Both are (rows, contrasts, 3).
    """

    of: Contrasts
    slopes: Floats
    figures: Floats
    pull: Floats
    shares: Floats

    def variance(self, outcome: Floats) -> Floats:
        """The sandwich, between the design's sampling units."""
        residual = outcome - expit(self.of.terms @ self.slopes)
        parts = (self.pull * residual[:, None, None] + self.shares).reshape(outcome.size, -1)
        return self.of.design.variances(self.of.rows, parts).reshape(self.figures.shape)


def as_estimates(
    figures: Floats, supposed: Floats, variance: Floats, design: Survey
) -> list[tuple[Estimate, ...]]:
    """Each contrast's three, with intervals about all that is `supposed`, and the `figures` too."""
    reach = design.reach * np.sqrt(variance)
    low, high = supposed.min(axis=0) - reach, supposed.max(axis=0) + reach
    table = np.stack([figures, np.minimum(low, figures), np.maximum(high, figures)], axis=-1)
    table[:, :2] = np.exp(table[:, :2].clip(-_LARGEST, _LARGEST))
    table[:, 2] = table[:, 2].clip(-1, 1)
    return [tuple(Estimate(*it) for it in contrast) for contrast in table.tolist()]
