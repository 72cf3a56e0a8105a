"""Exact Euclidean distances and neighbours. A row's results do not depend on its block."""

import numpy as np

from undercoded.atlas.nearest import empty_keys, offer, split_keys
from undercoded.compute.arrays import Array, Floats, Ints
from undercoded.compute.jit import kernel

_TILE = 256  # Rows whose columns lie side by side, so that many distances are summed at once.


def as_tiles(points: Floats) -> Floats:
    """Lay (n, d) points out as (tiles, d, _TILE)."""
    padded = np.pad(points, ((0, -len(points) % _TILE), (0, 0)))
    return np.ascontiguousarray(padded.reshape(-1, _TILE, points.shape[1]).transpose(0, 2, 1))


def distances(tiles: Floats, n: int, points: Floats) -> Floats:
    """The distance from each of `points` to each of the `n` rows in `tiles`."""
    squares = np.empty((len(points), len(tiles) * _TILE), np.float32)
    _distances(tiles, points, squares)
    return np.sqrt(squares[:, :n], dtype=np.float64)


def nearest(tiles: Floats, n: int, k: int, points: Floats) -> tuple[Floats, Ints]:
    """The distances and indices of each point's `k` nearest among the `n` rows in `tiles`."""
    keys, squares = empty_keys(len(points), k), np.empty(_TILE, np.float32)
    # Floats from zero up are in the same order as their bits.
    _nearest(tiles, n, points, keys, squares, squares.view(np.int32))
    bits, index = split_keys(keys)
    return np.sqrt(bits.view(np.float32), dtype=np.float64), index


@kernel
def _distances(tiles: Floats, points: Floats, squares: Floats) -> None:
    for t in range(len(tiles)):
        for i in range(len(points)):
            _squares(tiles[t], points[i], squares[i, t * _TILE : (t + 1) * _TILE])


@kernel
def _nearest(
    tiles: Floats, n: int, points: Floats, keys: Array, squares: Floats, bits: Array
) -> None:
    for t in range(len(tiles)):
        for i in range(len(points)):
            _squares(tiles[t], points[i], squares)
            best = keys[i]
            bound, least = np.int32(best[-1] >> 32), bits[0]
            for j in range(_TILE):
                least = min(least, bits[j])
            if least < bound:
                for j in range(min(_TILE, n - t * _TILE)):
                    if bits[j] < bound:
                        offer(best, bits[j], t * _TILE + j)


@kernel
def _squares(tile: Floats, point: Floats, squares: Floats) -> None:
    d = len(point)
    for j in range(_TILE):
        squares[j] = 0
    for c in range(0, d - d % 4, 4):
        p, q, r, s = point[c], point[c + 1], point[c + 2], point[c + 3]
        for j in range(_TILE):
            w, x, y, z = tile[c, j] - p, tile[c + 1, j] - q, tile[c + 2, j] - r, tile[c + 3, j] - s
            squares[j] += w * w + x * x + y * y + z * z
    for c in range(d - d % 4, d):
        p = point[c]
        for j in range(_TILE):
            squares[j] += (tile[c, j] - p) * (tile[c, j] - p)
