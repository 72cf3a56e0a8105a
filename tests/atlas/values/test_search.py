import numpy as np
import pytest
from scipy.spatial.distance import cdist

from undercoded.atlas.values import search

RNG = np.random.default_rng(0)
TABLES = {
    "narrow": RNG.normal(size=(3000, 2)),
    "wide": RNG.normal(size=(1500, 70)),
    "long-tailed": RNG.standard_cauchy(size=(3000, 4)) ** 3,
    "far from the origin": 1000 + RNG.normal(size=(3000, 5)) / 10,
    "tied": RNG.integers(3, size=(3000, 5)),
    "two crowds": RNG.integers(2, size=(3000, 1)),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("k", [1, 16, 600])
def test_neighbours_are_those_of_a_full_sort(name, k):
    rows = TABLES[name].clip(-1e6, 1e6).astype(np.float32)
    points, tiles = rows[::10], search.as_tiles(rows)
    dense = search.distances(rows, points)
    np.testing.assert_allclose(dense, cdist(points, rows), rtol=1e-6)
    distance, index = search.nearest(tiles, k, points)
    assert np.array_equal(index, np.argsort(dense, kind="stable")[:, :k])
    assert np.array_equal(distance, np.take_along_axis(dense, index, axis=1))
    assert np.array_equal(search.nearest(tiles, k, points[7:8])[1], index[7:8])


@pytest.mark.parametrize("levels", [2, 10**6])
def test_a_search_of_a_narrow_table_skips_most_rows(levels):
    rows = np.random.default_rng(0).integers(levels, size=(40_000, 2)).astype(np.float32)
    assert search.work(search.as_tiles(rows), 16, rows[:50]) < 0.05 * 50 * rows.size
