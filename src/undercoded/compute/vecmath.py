"""Single-precision log and exp that the compiler can vectorise, unlike the C library's."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from undercoded.compute.jit import kernel

F = np.float32


def _bit_cast(source: Any, target: Any) -> Any:
    def typer(_context: Any, _value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.bitcast(arguments[0], context.get_value_type(target))

        return target(source), generate

    return intrinsic(typer)


_bits_of = _bit_cast(types.float32, types.int32)
_float_from = _bit_cast(types.int32, types.float32)


@kernel
def log32(x: np.float32) -> np.float32:
    """The natural log of a positive, normal float32, to about one part in ten million."""
    bits = _bits_of(x)
    # x = m 2^e with m within a factor sqrt(2) of 1, and log m = 2 atanh((m - 1) / (m + 1)).
    exponent = np.int32(np.int32(bits - np.int32(0x3F3504F3)) >> np.int32(23))
    m = _float_from(np.int32(bits - np.int32(exponent << np.int32(23))))
    s = (m - F(1)) / (m + F(1))
    q = s * s
    series = F(2) + q * (F(0.66666777) + q * (F(0.39977574) + q * F(0.29870937)))
    return F(s * series + F(exponent) * F(0.6931471805599453))


@kernel
def exp32(x: np.float32) -> np.float32:
    """The exponential of a float32, held within exp(-60) and exp(60).

    The floor keeps products of results clear of subnormal numbers, which are slow.
    """
    x = F(-60) if x < F(-60) else x
    x = F(60) if x > F(60) else x
    power = np.floor(x * F(1.4426950408889634) + F(0.5))
    r = x - power * F(0.6931471805599453)
    tail = F(0.04166791) + r * (F(0.00837513) + r * F(0.00138368))
    series = F(1) + r * (F(1) + r * (F(0.49999994) + r * (F(0.16666420) + r * tail)))
    scale = _float_from(np.int32(np.int32(np.int32(power) + np.int32(127)) << np.int32(23)))
    return F(series * scale)
