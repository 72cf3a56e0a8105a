"""From a table's codes and a choice of rules to a grown forest."""

import numpy as np

from undercoded.atlas.binning import GAP, Bins
from undercoded.atlas.forest.grower import Rules, Training, grow
from undercoded.atlas.forest.trees import MAX_DEPTH, Trees, draw_orders, join
from undercoded.compute.arrays import Array, Floats
from undercoded.compute.parallel import parallel_map

_EVERY = 2**30
K = dict(size=4096, bins=0, wpow=0.0)

RULES = {
    "default": Rules(
        max_depth=MAX_DEPTH,
        min_leaf=2,
        candidates=1,
        gap_depth=0,
        residuals=8,
        joint=False,
        judged_rows=128,
        as_paper=False,
    ),
    "paper": Rules(
        max_depth=10,
        min_leaf=1,
        candidates=1,
        gap_depth=3,
        residuals=_EVERY,
        joint=False,
        judged_rows=_EVERY,
        as_paper=True,
    ),
}


def plant(codes: Array, bins: Bins, rules: Rules, count: int, rng: np.random.Generator) -> Trees:
    """Grow `count` trees on `codes`, whose remaining gaps are informative."""
    n, d = codes.shape
    size = n if rules.as_paper else min(n, max(K["size"], min(n // 8, 32768)))
    sturges = K["bins"] or int(np.ceil(np.log2(size))) + 1
    counts = np.array([np.bincount(column, minlength=GAP + 1) for column in codes.T])
    coarse = np.array([_coarse(bins, j, counts[j], sturges, rules.as_paper) for j in range(d)])
    training = Training(
        codes=codes,
        coarse=np.ascontiguousarray(coarse[np.arange(d), codes]),
        bins=sturges + 1,
        orders=draw_orders(rng),
        nominal=bins.nominal,
        binary=np.count_nonzero(counts[:, :GAP], axis=1) == 2,
        has_gaps=counts[:, GAP] > 0,
        weight=np.ones(d) if rules.as_paper else _weights(counts),
    )
    rules = rules._replace(residuals=min(3 if rules.joint else rules.residuals, d))
    grown = parallel_map(grow, rng.spawn(count), training, rules, size, stage="Growing trees")
    return join(grown, training.orders)


def _coarse(bins: Bins, j: int, counts: Array, number: int, equal_widths: bool) -> Array:
    """Map column j's codes to `number` bins for entropy, and a gap to one more."""
    used = np.flatnonzero(counts[:GAP])
    coarse = np.minimum(np.arange(GAP + 1), number - 1)
    if len(used) and used[-1] >= number and not bins.nominal[j]:
        if equal_widths:
            ceilings = bins.ceiling[bins.starts[j] : bins.starts[j + 1] - 1]
            ceilings = np.append(ceilings, ceilings[-1])
            position = (ceilings - ceilings[0]) / (ceilings[-1] - ceilings[0])
        else:
            position = (counts[:GAP].cumsum() - counts[:GAP] / 2) / counts[:GAP].sum()
        coarse[: len(position)] = np.minimum(position * number, number - 1)
    coarse[GAP] = number
    return coarse.astype(np.uint8)


def _weights(counts: Array) -> Floats:
    share = counts / counts.sum(axis=1, keepdims=True)
    w = np.maximum(1 - (share**2).sum(axis=1), 0.02) ** K["wpow"]
    if "w" in K:
        w = w * K["w"]
    return np.maximum(w / w.max(), 0.02)
