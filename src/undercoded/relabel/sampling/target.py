"""All that the sampler knows of a family: a log posterior density with its gradient."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from undercoded.compute.arrays import Floats
from undercoded.compute.jit import kernel

Target = tuple[Any, ...]
"""A family's own named tuple of rows and prior settings."""

Density = Callable[[Any, Floats, Floats], tuple[float, float]]

_DENSITIES: dict[type, Density] = {}


def register(kind: type, density: Density) -> None:
    """Make the kernel `density` the `log_density` of targets of this `kind`."""
    _DENSITIES[kind] = density


def log_density(target: Target, position: Floats, gradient: Floats) -> tuple[float, float]:
    """Return the log posterior and the hidden share at `position`, and fill `gradient`."""
    return _DENSITIES[type(target)](target, position, gradient)


# Kernels choose the density by the target's type: one passed as an argument could not be cached.
@overload(log_density, jit_options={"forceinline": True})
def _compiled_log_density(target, position, gradient):  # type: ignore[no-untyped-def]
    density = _DENSITIES[target.instance_class]
    return lambda target, position, gradient: density(target, position, gradient)


def evaluate(target: Target, position: Floats) -> tuple[float, Floats]:
    """The log posterior and its gradient."""
    gradient = np.empty_like(position)
    return log_density(target, position, gradient)[0], gradient


@kernel
def softplus(x: float) -> float:
    """log(1 + exp(x)), without overflow."""
    return float(max(x, 0.0) + np.log1p(np.exp(-abs(x))))


@kernel
def beta_prior(logit: float, alpha: float, beta: float) -> tuple[float, float]:
    """The log density, up to a constant, of the logit of a Beta variable, and its derivative."""
    log_share, log_rest = -softplus(-logit), -softplus(logit)
    return alpha * log_share + beta * log_rest, alpha - (alpha + beta) * np.exp(log_share)
