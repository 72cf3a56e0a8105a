"""The threshold on one variable that leaves the least entropy in the others."""

import numpy as np

from undercoded.compute.arrays import Array, Floats
from undercoded.compute.jit import kernel


@kernel
def best_threshold(
    keys: Array, symbols: Array, least: int, xlogx: Floats, counts: Array, order: Array
) -> tuple[int, float]:
    """Return the key up to which rows go left, or -1 if none will do, and the gain of that split.

    Row i has the key `keys[i]` and, for each residual variable, a symbol in `symbols[i]` that no
    other variable uses. The gain is the fall in entropy, for each row and residual variable. Each
    side gets at least `least` rows. `counts` is (2, symbols) zeros, and is left so.
    """
    m, residuals = symbols.shape
    left, right = counts[0], counts[1]
    _sort_by_key(keys, left, order)
    for i in range(m):
        for r in range(residuals):
            right[symbols[i, r]] += 1
    # n H = n log n - sum of c log c over the counts c. `purity` is the change in those sums.
    purity, best, best_gain = 0.0, -1, -np.inf
    for size in range(1, m + 1):
        i = order[size - 1]
        for r in range(residuals):
            symbol = symbols[i, r]
            a, b = left[symbol], right[symbol]
            purity += xlogx[a + 1] - xlogx[a] + xlogx[b - 1] - xlogx[b]
            left[symbol], right[symbol] = a + 1, b - 1
        if least <= size <= m - least and keys[i] != keys[order[size]]:
            gain = (purity / residuals + xlogx[m] - xlogx[size] - xlogx[m - size]) / m
            if gain > best_gain:
                best, best_gain = (keys[i] + keys[order[size]] - 1) // 2, gain
    for i in range(m):
        for r in range(residuals):
            left[symbols[i, r]] = 0
    return best, best_gain


@kernel
def _sort_by_key(keys: Array, zeros: Array, order: Array) -> None:
    if len(keys) <= 24:
        for i in range(len(keys)):
            rank = 0
            for j in range(len(keys)):
                rank += 32 * keys[j] + j < 32 * keys[i] + i
            order[rank] = i
        return
    for key in keys:
        zeros[key + 1] += 1
    for key in range(256):
        zeros[key + 1] += zeros[key]
    for i in range(len(keys)):
        order[zeros[keys[i]]] = i
        zeros[keys[i]] += 1
    for key in range(257):
        zeros[key] = 0
