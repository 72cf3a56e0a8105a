"""What the prevalence would be, given more than the codes say."""

from typing import Any, NamedTuple

import numpy as np

from undercoded.relabel.estimate import Estimate
from undercoded.relabel.mixture import PUMixture

_ROUND = np.outer(0.1 ** np.arange(1, 7), [9, 7, 5, 4, 3, 2, 1.5, 1]).ravel().round(7)
_REACH = 12  # The table goes down to this part of the highest sensitivity.


class AtRandom(NamedTuple):
    """The estimates if cases are coded at random."""

    hidden_share: Estimate
    prevalence: Estimate


class AtSensitivity(NamedTuple):
    """The shares of cases, if a share `sensitivity` of all cases carry the code."""

    sensitivity: float
    hidden_share: float
    prevalence: float


class Scenarios(NamedTuple):
    """Suppositions about the coding, in all of which every code is true.

    Attributes
    ----------
    at_random : AtRandom or None
        None if the mixture is not identified.
    highest_sensitivity : float
        A code that found more of the cases would put the prevalence under its floor.
    by_sensitivity : tuple of AtSensitivity
        At round sensitivities from there down.
    """

    at_random: AtRandom | None
    highest_sensitivity: float
    by_sensitivity: tuple[AtSensitivity, ...]


def coding_scenarios(model: PUMixture, X: Any = None) -> Scenarios:
    """Give the prevalence under coding at random, and against the code's sensitivity.

    The prevalence is the coded share divided by the sensitivity, so a published sensitivity can be
    read off. Other evidence plays no part.

    Examples
    --------
    >>> from undercoded.simulate import paper_case
    >>> X, labelled, _ = paper_case(1, n_labelled=100, n_unlabelled=1900)
    >>> points = coding_scenarios(PUMixture().fit(X, labelled)).by_sensitivity
    >>> {point.sensitivity: point.prevalence for point in points}[0.1]
    0.5
    """
    fit = model.fit_on(X)
    coded, level = fit.level.coded_share, fit.at_random
    at_random = AtRandom(level.hidden_share, level.prevalence) if model.is_identified_ else None
    highest = coded / max(at_random.prevalence.low, coded) if at_random else 1.0
    possible = _ROUND[(max(coded, highest / _REACH) <= _ROUND) & (highest >= _ROUND)]
    points = (
        AtSensitivity(it, (coded / it - coded) / (1 - coded), coded / it)
        for it in possible.tolist()
    )
    return Scenarios(at_random, highest, tuple(points))
