import numpy as np
import pytest
from scipy.stats import entropy

from undercoded.atlas.forest.splitting import best_threshold


def naive_gain(symbols, goes_left):
    def mean_entropy(rows):
        return np.mean([entropy(np.bincount(column)) for column in rows.T])

    sides = goes_left, ~goes_left
    return mean_entropy(symbols) - sum(side.mean() * mean_entropy(symbols[side]) for side in sides)


@pytest.mark.parametrize("rows", [8, 24, 25, 200])
def test_the_threshold_has_the_greatest_gain(rows):
    rng = np.random.default_rng(rows)
    keys = rng.integers(256, size=rows).astype(np.uint8)
    symbols = ((keys[:, None] + rng.integers(99, size=(rows, 3))) // 90 + [0, 4, 8]).astype(
        np.uint32
    )
    sizes = np.arange(rows + 2.0)
    counts = np.zeros((2, 257), np.uint32)
    threshold, gain = best_threshold(
        keys, symbols, 2, sizes * np.log(np.maximum(sizes, 1)), counts, np.empty(rows, np.uint32)
    )
    allowed = [key for key in keys if 2 <= (keys <= key).sum() <= rows - 2]
    assert gain == pytest.approx(max(naive_gain(symbols, keys <= key) for key in allowed))
    assert gain == pytest.approx(naive_gain(symbols, keys <= threshold))
    assert not counts.any()
