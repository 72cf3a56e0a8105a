"""Exact Euclidean distances and neighbours. A row's results do not depend on its block.

Two lower bounds spare a search most of the measuring. The fitted rows lie in tiles of near ones,
and a tile whose bounding box is too far is skipped. In the other tiles, a matrix product gives
each square but for its rounding, and only the rows that may then be near enough are measured.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from undercoded.atlas.nearest import as_key, empty_keys, offer, split_keys
from undercoded.compute.arrays import Array, Floats, Ints
from undercoded.compute.jit import kernel

_TILE = 512  # The most rows in a tile.
_ABREAST = 128  # The most points in one matrix product, whose result then stays in cache.
_SHADE = np.float32(1 - 2e-4)  # Keeps a bound below its square, however 1,000 terms are rounded.


class Tiles(NamedTuple):
    """Tile t holds the fitted rows ``members[starts[t]:starts[t + 1]]``, in rising order.

    `rows` are those rows, each followed by its shaded squared length. `low` and `high` are the
    (d, tiles) corners of the tiles' bounding boxes.
    """

    starts: Ints
    members: Ints
    rows: Floats
    low: Floats
    high: Floats


def as_tiles(points: Floats) -> Tiles:
    parts = list(_split(points))
    starts, index = np.cumsum([0, *map(len, parts)]), np.concatenate(parts)
    rows = points[index]
    low, high = (end.reduceat(rows, starts[:-1]).T.copy() for end in (np.minimum, np.maximum))
    return Tiles(starts, index, np.column_stack([rows, _shaded_lengths(rows)]), low, high)


def distances(rows: Floats, points: Floats) -> Floats:
    """The distance from each of `points` to each of `rows`."""
    squares = np.empty((len(points), len(rows)), np.float32)
    _distances(np.ascontiguousarray(rows), np.ascontiguousarray(points), squares)
    return np.sqrt(squares, dtype=np.float64)


def nearest(tiles: Tiles, k: int, points: Floats) -> tuple[Floats, Ints]:
    """The distances and indices of each point's `k` nearest among the rows in `tiles`."""
    bits, index = split_keys(_search(tiles, k, points)[0])
    return np.sqrt(bits.view(np.float32), dtype=np.float64), index


def work(tiles: Tiles, k: int, points: Floats) -> int:
    """The multiplications that it takes to find the neighbours of `points`."""
    return int(_search(tiles, k, points)[1] * tiles.rows.shape[1])


def _split(points: Floats) -> Iterator[Ints]:
    """Cut the rows at the mean of their most varied column, until each part fits in a tile."""
    waiting = [np.arange(len(points))]
    while waiting:
        rows = waiting.pop()
        if len(rows) <= _TILE:
            yield rows
            continue
        sample = points[rows[:: len(rows) // 128]]
        values = points[rows, sample.var(axis=0).argmax()]
        is_low = values <= values.mean()
        if is_low.all() or not is_low.any():
            is_low = np.arange(len(rows)) < len(rows) // 2
        waiting += [rows[~is_low], rows[is_low]]


def _shaded_lengths(points: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", points, points) * _SHADE)


def _search(tiles: Tiles, k: int, points: Floats) -> tuple[Array, int]:
    """Each point's keys, and the number of pairs that were in a matrix product."""
    points, keys = np.ascontiguousarray(points), empty_keys(len(points), k)
    reach = np.zeros((len(points), len(tiles.starts) - 1), np.float32)
    _box_squares(tiles.low, tiles.high, points, reach)
    is_home = reach.argmin(axis=1) == np.arange(reach.shape[1])[:, None]
    boxes = np.ascontiguousarray(reach.view(np.int32).T)
    factors = np.column_stack([-2 * points, np.ones(len(points), np.float32)])
    queries = points, factors, _shaded_lengths(points)
    # The nearest tile comes first, since its rows rule out most of the others.
    pairs = sum(_sweep(tiles, *queries, boxes, is_due, keys) for is_due in (is_home, ~is_home))
    return keys, pairs


@kernel
def _distances(rows: Floats, points: Floats, squares: Floats) -> None:
    for start in range(0, len(rows), _TILE):
        for i in range(len(points)):
            for j in range(start, min(start + _TILE, len(rows))):
                squares[i, j] = _square(points, i, rows, j)


@kernel
def _square(points: Floats, i: int, rows: Floats, j: int) -> np.float32:
    """Summed in double precision, so that the order of the terms leaves no trace."""
    total = 0.0
    for c in range(points.shape[1]):
        total += np.float64(points[np.uint64(i), c] - rows[np.uint64(j), c]) ** 2
    return np.float32(total)


@kernel
def _box_squares(low: Floats, high: Floats, points: Floats, squares: Floats) -> None:
    for i in range(len(points)):
        for c in range(len(low)):
            here = points[i, c]
            for t in range(low.shape[1]):
                gap = here - min(max(here, low[c, t]), high[c, t])
                squares[i, t] += gap * gap * _SHADE


@kernel
def _sweep(
    tiles: Tiles,
    points: Floats,
    factors: Floats,
    lengths: Floats,
    boxes: Array,
    is_due: Array,
    keys: Array,
) -> int:
    """Offer each tile's rows to the points for which it is due, unless it is out of their reach."""
    batch, batched = np.empty((_ABREAST, factors.shape[1]), np.float32), np.empty(_ABREAST, np.intp)
    room, pairs = np.empty(_ABREAST * _TILE, np.float32), 0
    for t in range(len(boxes)):
        start, size = tiles.starts[t], tiles.starts[t + 1] - tiles.starts[t]
        rows, index, count = tiles.rows[start : start + size], tiles.members[start:], 0
        for i in range(len(points)):
            if is_due[t, i] and as_key(boxes[t, i], index[0]) < keys[i, -1]:
                batched[count] = i
                for c in range(batch.shape[1]):
                    batch[count, c] = factors[i, c]
                count += 1
            if count == _ABREAST or (count and i == len(points) - 1):
                products = room[: count * size].reshape(count, size)
                np.dot(batch[:count], rows.T, products)
                for slot in range(count):
                    m = batched[slot]
                    _offer_near(points, m, lengths[m], products[slot], rows, index, keys[m])
                pairs, count = pairs + count * size, 0
    return pairs


@kernel
def _offer_near(
    points: Floats, i: int, length: float, products: Floats, rows: Floats, index: Ints, best: Array
) -> None:
    """Measure and offer the `rows` whose lower bound, `length` plus their product, is in reach."""
    bound, near = _farthest(best) - length, np.int32(0)
    for j in range(len(products)):
        near = np.int32(near + np.int32(products[j] <= bound))
    if near:
        for j in range(len(products)):
            if products[j] <= bound:
                # Floats from zero up are in the same order as their bits.
                bits = np.float32(_square(points, i, rows, j)).view(np.int32)
                offer(best, int(bits), index[j])
                bound = _farthest(best) - length


@kernel
def _farthest(best: Array) -> np.float32:
    return np.int32(best[-1] >> 32).view(np.float32)
