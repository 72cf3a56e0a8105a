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
from undercoded.relabel.logistic import regress

_RIDGE = 1e-6  # It lets a category without cases, or a term that repeats another, be fitted.
_LARGEST = 50  # Of a log ratio, so that its exponent is a number.


class Contrasts(NamedTuple):
    """The `terms` of these `rows`: a constant, the `exposure`'s, and those to adjust for."""

    rows: Ints
    terms: Floats
    exposure: Variable
    design: Survey

    def fitted(self, outcome: Floats) -> "Contrasted":
        """`outcome` may be a chance."""
        weight, width = self.design.weight[self.rows], self.terms.shape[1]
        slopes, _, curvature = regress(
            self.terms, outcome, lambda _: np.full(width, _RIDGE), 0.0, 1e-10, weight
        )
        figures, gradients, shares = self._compared(slopes)
        by_slopes = np.linalg.solve(curvature, gradients.reshape(width, -1))
        pull = ((weight[:, None] * self.terms) @ by_slopes).reshape(shares.shape)
        return Contrasted(self, slopes, figures, pull, shares)

    def figures(self, slopes: Floats) -> Floats:
        return self._compared(slopes)[0]

    def _compared(self, slopes: Floats) -> tuple[Floats, Floats, Floats]:
        """The figures, their gradients, and each row's part in them as one of the population."""
        weight, count = self.design.weight[self.rows], max(len(self.exposure.levels) - 1, 1)
        weight, step, base = weight / weight.sum(), 1 / self.exposure.unit, self.terms.copy()
        if self.exposure.levels:
            base[:, 1 : 1 + count] = 0
        odds, own = base @ slopes, np.eye(slopes.size)[1 : 1 + count] * step
        risks = expit(odds + np.r_[0, own @ slopes][:, None])
        means, doubts = risks @ weight + 1e-300, risks * (1 - risks) * weight
        rises = doubts @ base + np.r_[0 * own[:1], own] * doubts.sum(axis=1, keepdims=True)

        def compared(of_odds: Floats, of_risks: Floats) -> Floats:
            """From changes in each level's risk, (levels, k), to those in the figures."""
            relative = of_risks / means[:, None]
            return np.array([of_odds, relative[1:] - relative[0], of_risks[1:] - of_risks[0]]).T

        figures = np.column_stack(
            [own @ slopes, np.log(means[1:] / means[0]), means[1:] - means[0]]
        )
        parts = (risks - means[:, None]) * weight
        return figures, compared(own, rises), compared(0 * parts[1:], parts)


class Contrasted(NamedTuple):
    """A fit. `pull` is (rows, contrasts, 3): how the figures move with each row's outcome."""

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
