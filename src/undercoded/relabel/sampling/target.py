"""All that the sampler knows of a family: a log posterior density with its gradient."""

from collections.abc import Callable
from typing import Any

import numpy as np

from undercoded.compute.arrays import Floats
from undercoded.compute.jit import kernel, pointer

Target = tuple[Any, ...]
"""A family's own named tuple of rows and prior settings."""

Density = Callable[[Any, Floats, Floats], tuple[float, float]]
"""Given a target and a position, fill a gradient and return the log posterior and hidden share."""

_DENSITIES: dict[type, Density] = {}


def register(kind: type, density: Density) -> None:
    """Make the kernel `density` the log posterior of targets of this `kind`."""
    _DENSITIES[kind] = density


def density_of(target: Target) -> Density:
    """The target's log posterior, for a kernel to call."""
    return pointer(_DENSITIES[type(target)], target, np.empty(0), np.empty(0))


def evaluate(target: Target, position: Floats) -> tuple[float, Floats]:
    """The log posterior and its gradient."""
    gradient = np.empty_like(position)
    return _DENSITIES[type(target)](target, position, gradient)[0], gradient


@kernel
def softplus(x: float) -> float:
    """log(1 + exp(x)), without overflow."""
    return float(max(x, 0.0) + np.log1p(np.exp(-abs(x))))


@kernel
def beta_prior(logit: float, alpha: float, beta: float) -> tuple[float, float]:
    """The log density, up to a constant, of the logit of a Beta variable, and its derivative."""
    log_share, log_rest = -softplus(-logit), -softplus(logit)
    return alpha * log_share + beta * log_rest, alpha - (alpha + beta) * np.exp(log_share)
