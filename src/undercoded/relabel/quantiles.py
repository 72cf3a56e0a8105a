"""Bins of a lab's values, so that no summary rests on a single patient."""

import numpy as np

from undercoded.compute.arrays import Floats, Ints

FEWEST_IN_BIN = 11


def bin_edges(ordered: Floats, shares: Floats, fewest: int = FEWEST_IN_BIN) -> Ints:
    """Where to cut sorted values, from 0 to their number, near the cumulative `shares`.

    Equal values stay together, and a bin has `fewest` values or more unless it is the only one.
    """
    wanted = ordered[(shares * len(ordered)).astype(np.intp)]
    cuts = np.union1d(*(np.searchsorted(ordered, wanted, side) for side in ("left", "right")))
    edges = [0]
    for cut in cuts:
        if cut - edges[-1] >= fewest and len(ordered) - cut >= fewest:
            edges.append(cut)
    return np.array([*edges, len(ordered)])


def bin_means(ordered: Floats, edges: Ints) -> Floats:
    return np.asarray(np.add.reduceat(ordered, edges[:-1]) / np.diff(edges))


def observed(values: Floats) -> Floats:
    """The values that are not missing, sorted."""
    return np.sort(values[~np.isnan(values)])
