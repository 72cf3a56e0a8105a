import numpy as np

from undercoded.compute.sorting import stable_order


def test_ties_keep_their_order():
    values = np.random.default_rng(0).normal(size=200_000).round(2)
    np.testing.assert_array_equal(stable_order(values), np.argsort(values, kind="stable"))
