"""How much the hidden share owes to the prior: the paper's section 6.3."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, softmax

from undercoded.compute.arrays import Floats
from undercoded.errors import UndercodedError
from undercoded.relabel.assembly import fit_again
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.mixture import PUMixture
from undercoded.relabel.prior import Prior

EPSILON = 0.00354  # The Hellinger distance from N(0, 1) to N(0.01, 1).
_DIRECTIONS = 180
_SMALLEST_EFFECTIVE_SHARE = 0.3  # Of the draws, for reweighting to stand in for a refit.


class LocalSensitivity(NamedTuple):
    """How far the posterior moves for each unit that the prior moves, at worst.

    Above 1, the posterior moves more than the prior. `worst_prior` is the Beta that does it.
    """

    epsilon: float
    worst: float
    worst_prior: tuple[float, float]


class Scenario(NamedTuple):
    """The hidden share under another prior.

    `method` is "reweighted", "refitted", or "needs a refit", and then there is no estimate.
    `share_prior` is the Beta that the family makes of `hidden_share_prior`.
    """

    hidden_share_prior: tuple[float, float]
    degrees_of_freedom_prior: tuple[float, float]
    method: str
    hidden_share: Estimate | None
    share_prior: tuple[float, float]


class PriorSensitivity(NamedTuple):
    """Both checks. The first of the `scenarios` is the prior in use."""

    local: LocalSensitivity
    scenarios: tuple[Scenario, ...]


def local_sensitivity(
    draws: ArrayLike, prior: tuple[float, float] = (1.0, 1.0), epsilon: float = EPSILON
) -> LocalSensitivity:
    """The epsilon-local circular sensitivity of a share to its Beta prior.

    Over all Beta priors at Hellinger distance `epsilon` from `prior`, it is the largest distance
    between the new posterior and the old, divided by `epsilon`. The new posterior is the old one
    times the ratio of the priors, so the draws give that distance without a refit.

    Parameters
    ----------
    draws : array
        From the posterior under `prior`, such as ``draws_["hidden_share"]`` without a review.
    prior : (float, float)
    epsilon : float

    Examples
    --------
    >>> draws = np.random.default_rng(0).beta(301, 701, 4000)
    >>> round(local_sensitivity(draws).worst, 2)
    0.05
    """
    if not 0 < epsilon < 0.5:
        raise UndercodedError(f"Epsilon must lie between 0 and 0.5, not {epsilon}.")
    share = np.ravel(draws).astype(np.float64)
    # In a finite cohort a share can be 0 or 1, where a Beta's density is not finite.
    edge = np.minimum(share, 1 - share)
    edge = edge[edge > 0].min(initial=0.5) / 2
    share = np.clip(share, edge, 1 - edge)
    contour = _contour(np.array(prior, dtype=float), epsilon)
    weights = softmax((contour - prior) @ np.array([np.log(share), np.log1p(-share)]), axis=1)
    distance = np.sqrt(((np.sqrt(weights) - share.size**-0.5) ** 2).sum(1) / 2)
    alpha, beta = contour[distance.argmax()].tolist()
    return LocalSensitivity(epsilon, float(distance.max() / epsilon), (alpha, beta))


def paper_scenarios(base: Prior) -> tuple[Prior, ...]:
    """The paper's five: no change, two other priors on the share, and two on the t's tails."""
    informed = replace(base, hidden_share=(5.0, 12.0))
    return (
        base,
        replace(base, hidden_share=(0.5, 0.5)),
        informed,
        replace(informed, degrees_of_freedom=(3.0, 1.0)),
        replace(informed, degrees_of_freedom=(10.0, 1.0)),
    )


def prior_scenarios(
    model: PUMixture, X: Any = None, priors: Sequence[Prior] | None = None, refit: bool = True
) -> tuple[Scenario, ...]:
    """Estimate the hidden share under other priors, reweighting the draws where that is accurate.

    Parameters
    ----------
    model : PUMixture
        Evidence beyond the codes plays no part.
    X : array or frame of shape (n, d), optional
    priors : sequence of Prior, optional
        By default, the paper's five scenarios.
    refit : bool
        Whether to fit again where too few draws would carry the weight, or to leave it open.

    Examples
    --------
    >>> from undercoded.simulate import paper_case
    >>> X, labelled, _ = paper_case(1)
    >>> model = PUMixture(family="t").fit(X, labelled)
    >>> prior_scenarios(model, X, [Prior(hidden_share=(5, 12))])[0].method
    'reweighted'
    """
    fit = model.fit_on(X)
    settings, family = fit.request.settings, fit.model.family
    share, before = fit.by_codes.hidden_share_draws.ravel(), fit.model.log_prior(settings.prior)
    refits: dict[Prior, Estimate] = {}
    scenarios = []
    for prior in paper_scenarios(settings.prior) if priors is None else priors:
        weights = softmax(np.ravel(fit.model.log_prior(prior) - before).astype(np.float64))
        method, estimate = "needs a refit", None
        if 1 / (weights @ weights) >= _SMALLEST_EFFECTIVE_SHARE * share.size:
            method, estimate = "reweighted", fit.by_codes.stated(_weighted(share, weights))
        elif refit:
            # The flexible family has no use for the priors on the t.
            matters = prior if family.name == "t" else Prior(hidden_share=prior.hidden_share)
            if matters not in refits:
                other = fit_again(fit, None, fit.patients.labelled, settings._replace(prior=prior))
                refits[matters] = other.level.hidden_share
            method, estimate = "refitted", refits[matters]
        asked = prior.hidden_share, prior.degrees_of_freedom
        scenarios.append(Scenario(*asked, method, estimate, family.share_prior(prior)))
    return tuple(scenarios)


def beta_distance(first: Floats, second: Floats) -> Floats:
    """The Hellinger distance between Beta distributions, whose parameters are the last axis."""
    overlap = betaln(*((first + second) / 2).T) - (betaln(*first.T) + betaln(*second.T)) / 2
    return np.asarray(np.sqrt(np.maximum(-np.expm1(overlap), 0)))


def _contour(centre: Floats, epsilon: float) -> Floats:
    """The (directions, 2) Beta parameters at distance `epsilon` from `centre`, by bisection."""
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles)])
    near, far = np.zeros((_DIRECTIONS, 1)), np.full((_DIRECTIONS, 1), 8.0)
    for _ in range(40):
        middle = (near + far) / 2
        inside = beta_distance(centre * np.exp(middle * rays), centre)[:, None] < epsilon
        near, far = np.where(inside, middle, near), np.where(inside, far, middle)
    return np.asarray(centre * np.exp(near * rays))


def _weighted(draws: Floats, weights: Floats) -> Estimate:
    if np.ptp(weights) == 0:
        return Estimate.of(draws)
    low, high = np.quantile(draws, [0.025, 0.975], weights=weights, method="inverted_cdf")
    return Estimate(float(weights @ draws), float(low), float(high))
