import numpy as np
import pytest

from undercoded import MuralForest
from undercoded.atlas.forest.trees import BY_GAP, BY_VALUE, UNIT


@pytest.fixture(scope="module")
def table():
    """Columns 0 and 1 are complete, 2 is informatively missing and 3 is binary."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 4))
    X[X[:, 0] + rng.normal(size=1000) > 0.5, 2] = np.nan
    X[:, 3] = X[:, 3] > 0
    return X


def grown(table, rules="paper", **options):
    return MuralForest(rules, n_estimators=40, **options).fit(table)._index.trees


def test_the_papers_splits_go_four_ways_on_gaps_and_binaries(table):
    trees = grown(table, max_depth=1, gap_depth=0)
    assert set(trees.feature[trees.roots[:-1]]) == {0, 1, 2, 3}
    for root, end in zip(trees.roots, trees.roots[1:], strict=False):
        leaves = trees.height[root:end][trees.jump[root:end] == 0]
        assert leaves.tolist() == [UNIT] * (4 if trees.feature[root] >= 2 else 2)
        left, right = root + 1, root + trees.jump[root]
        if trees.feature[root] == 2:
            assert (trees.order[root], trees.order[left]) == (BY_GAP, BY_VALUE)
            assert trees.feature[left] == 2 != trees.feature[right]
        if trees.feature[root] == 3:
            assert trees.feature[left] == trees.feature[right] < 2


def test_the_papers_gaps_are_kept_from_the_root(table):
    trees = grown(table)
    assert trees.height[trees.order == BY_GAP].min() == 3 * UNIT
    assert trees.height.max() == 10 * UNIT


@pytest.mark.parametrize("rules", ["default", "paper"])
def test_trees_grow_without_any_complete_column(rules):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 1)) + rng.normal(size=(500, 3)) / 3
    X[rng.random(X.shape) < 0.2] = np.nan
    assert np.diff(grown(X, rules, gaps="informative").roots).min() > 100


def test_a_default_edge_weighs_the_log_ratio_of_sizes(table):
    forest = MuralForest(n_estimators=3).fit(table)
    leaves = forest.apply(table)
    sizes = np.bincount(leaves.ravel())[leaves]
    assert sizes.min() == 2
    height = forest._index.trees.height[leaves] / UNIT
    np.testing.assert_allclose(height, np.log(1000 / sizes), atol=1 / UNIT)


@pytest.mark.parametrize("entropy", ["marginal", "joint"])
def test_thresholds_fall_between_groups(entropy):
    X = np.random.default_rng(0).normal(size=(500, 4)) + 12 * (np.arange(500) < 150)[:, None]
    leaves = MuralForest("paper", n_estimators=10, max_depth=1, entropy=entropy).fit(X).apply(X)
    assert np.mean((leaves == leaves[0]) == (np.arange(500) < 150)[:, None]) > 0.99


def test_the_order_of_a_categorys_levels_means_nothing():
    X = (np.arange(600) % 6)[:, None]
    distance = MuralForest(categorical=[0]).fit(X).distances(X[:6])
    apart = distance[np.triu_indices(6, 1)]
    assert apart.max() / apart.min() < 1.2
