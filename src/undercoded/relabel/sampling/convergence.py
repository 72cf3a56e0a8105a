"""Whether the chains agree, and how many independent draws they are worth."""

from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Floats


class Tolerance(NamedTuple):
    """The largest R-hat and smallest ESS allowed for the hidden share, and for the rest."""

    share_rhat: float
    share_ess: float
    rhat: float
    ess: float


STRICT = Tolerance(1.01, 400, 1.01, 400)


class Convergence(NamedTuple):
    """The worst rank-normalised R-hat and bulk effective sample size over all parameters."""

    rhat: float
    ess: float
    converged: bool


def diagnose(positions: Floats, hidden_share: Floats, tolerance: Tolerance) -> Convergence:
    """Judge `positions`, (chains, draws, parameters), and `hidden_share`, (chains, draws)."""
    from arviz_stats.base import array_stats

    draws = np.concatenate([hidden_share[None], np.moveaxis(positions, -1, 0)])
    with np.errstate(all="ignore"):  # A chain that is stuck has no variance.
        rhat = np.nan_to_num(array_stats.rhat(draws), nan=99, posinf=99)
        ess = np.nan_to_num(array_stats.ess(draws))
    converged = rhat[0] < tolerance.share_rhat and ess[0] >= tolerance.share_ess
    converged &= rhat.max() < tolerance.rhat and ess.min() >= tolerance.ess
    return Convergence(float(rhat.max()), float(ess.min()), bool(converged))
