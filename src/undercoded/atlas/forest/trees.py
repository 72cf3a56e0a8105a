"""A grown forest as flat arrays, and the way that rows go down it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from undercoded.atlas.binning import GAP
from undercoded.compute.arrays import Array, Ints
from undercoded.compute.jit import kernel

MAX_DEPTH = 31  # A path from the root fits in 32 bits.
UNIT = 2048  # Heights are whole multiples of 1 / UNIT, so that distances add up exactly.
BY_VALUE, BY_GAP, FIRST_SHUFFLE = 0, 1, 2
_ABREAST = 16  # Rows that step down a tree together, so that their reads of memory overlap.


class Trees(NamedTuple):
    """Binary trees, each in preorder from `roots[t]`: a node's left child comes next after it.

    A row goes right if ``orders[order[node], code of feature[node]] > threshold[node]``, to the
    node `jump[node]` places on. A leaf's jump is zero. `height` is the distance from the root.
    """

    roots: Ints
    orders: Array
    feature: Array
    order: Array
    threshold: Array
    jump: Array
    height: Array


class Ancestry(NamedTuple):
    """For each node: its parent, its turns from the root as bits, and its ancestors' heights.

    ``lineage[node, depth]`` is the node's own height for depths beyond its own.
    """

    parent: Array
    path: Array
    lineage: Array


def draw_orders(rng: np.random.Generator) -> Array:
    """The 256 ways to rank codes: by value, by being a gap, and shuffles for nominal columns."""
    orders = np.tile(np.arange(GAP + 1, dtype=np.uint8), (256, 1))
    orders[BY_GAP] = orders[BY_VALUE] == GAP
    orders[FIRST_SHUFFLE:, :GAP] = rng.permuted(orders[FIRST_SHUFFLE:, :GAP], axis=1)
    return orders


def join(grown: Sequence[tuple[Array, ...]], orders: Array) -> Trees:
    """One forest from each tree's features, orders, thresholds, jumps and heights."""
    roots = np.cumsum([0, *(len(tree[0]) for tree in grown)])
    return Trees(roots, orders, *map(np.concatenate, zip(*grown, strict=True)))


def trace(trees: Trees) -> Ancestry:
    size = len(trees.jump)
    ancestry = Ancestry(
        np.full(size, -1, np.int32),
        np.zeros(size, np.uint32),
        np.zeros((size, MAX_DEPTH + 1), np.uint16),
    )
    _trace(trees.jump, trees.height, np.zeros(size, np.int8), *ancestry)
    return ancestry


@kernel
def _trace(
    jump: Array, height: Array, depth: Array, parent: Array, path: Array, lineage: Array
) -> None:
    for node in range(len(jump)):
        above = parent[node]
        if above >= 0:
            depth[node] = depth[above] + 1
            path[node] = path[above] | (node != above + 1) << depth[above]
            for level in range(MAX_DEPTH + 1):
                lineage[node, level] = (
                    lineage[above, level] if level < depth[node] else height[node]
                )
        if jump[node]:
            parent[node + 1] = parent[node + jump[node]] = node


def route(trees: Trees, codes: Array) -> Array:
    """The (n, trees) leaves that rows reach."""
    leaves = np.empty((len(codes), len(trees.roots) - 1), np.int32)
    _route(trees, codes, leaves, np.empty(_ABREAST, np.uint32), np.array([0, -1]))
    return leaves


@kernel
def _route(trees: Trees, codes: Array, leaves: Array, nodes: Array, mask: Ints) -> None:
    roots, orders, feature, order, threshold, jump, _ = trees
    for t in range(leaves.shape[1]):
        for start in range(0, len(codes), _ABREAST):
            rows = codes[start : start + _ABREAST]
            for a in range(_ABREAST):
                nodes[a] = roots[t]
            moving = 1
            while moving:
                moving = 0
                for a in range(len(rows)):
                    node = nodes[a]
                    goes_right = orders[order[node], rows[a, feature[node]]] > threshold[node]
                    # A mask from memory, which the compiler cannot turn into a branch.
                    step = min(jump[node], 1 | mask[np.uint8(goes_right)] & 0x7FFFFFFF)
                    nodes[a] = node + step
                    moving |= step
            for a in range(len(rows)):
                leaves[start + a, t] = nodes[a]
