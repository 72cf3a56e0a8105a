"""A patient's place on a frozen map: the weighted mean of the places of their neighbours."""

from typing import NamedTuple

import numpy as np

from undercoded.atlas.layout.graph import Neighbours, bandwidths, kernel
from undercoded.compute.arrays import Floats, Ints


class Frozen(NamedTuple):
    """The reference rows' places and bandwidths, and the kernel's `rank` and `decay`."""

    anchors: Floats
    bandwidth: Floats
    rank: int
    decay: float


class Placed(NamedTuple):
    """Rows' coordinates, and the (n, k) reference rows and weights that gave them."""

    coordinates: Floats
    neighbour: Ints
    weight: Floats


def place(frozen: Frozen, neighbours: Neighbours) -> Placed:
    distance, index = neighbours
    weight = kernel(distance, bandwidths(distance, frozen.rank)[:, None], frozen.decay)
    weight += kernel(distance, frozen.bandwidth[index], frozen.decay)
    weight /= weight.sum(axis=1, keepdims=True)
    coordinates = (weight[:, :, None] * frozen.anchors[index]).sum(axis=1)
    return Placed(coordinates, index, weight.astype(np.float32))


def vote(placed: Placed, labels: Ints) -> Ints:
    """The label with the most weight among each row's neighbours."""
    n, count = len(placed.weight), int(labels.max()) + 1
    rows, totals = np.arange(n) * count, np.zeros(n * count, np.float32)
    for neighbour, weight in zip(placed.neighbour.T, placed.weight.T, strict=True):
        totals[rows + labels[neighbour]] += weight
    return np.asarray(totals.reshape(n, count).argmax(axis=1))
