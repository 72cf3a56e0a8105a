import numpy as np
import pytest

from undercoded.atlas.gaps.little import little_test


def incomplete(seed, rows, by_value):
    state = np.random.RandomState(seed)  # Its stream is frozen, unlike a Generator's.
    values = state.normal(size=(rows, 1)) + state.normal(size=(rows, 4))
    gaps = state.uniform(size=(rows, 4)) < [0, 0.1, 0.2, 0.3]
    gaps[:, 3] |= by_value & (values[:, 0] > 1)
    return np.where(gaps, np.nan, values)


# The statistic, degrees of freedom and p-value from mcar_test in R's naniar 1.1.0, on these tables.
@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ((0, 60, False), (7.8997076, 13, 0.85007216)),
        ((1, 300, False), (15.012527, 15, 0.45051524)),
        ((2, 300, True), (65.429504, 16, 6.2131917e-08)),
    ],
)
def test_it_matches_naniar(table, expected):
    assert little_test(incomplete(*table)) == pytest.approx(expected, rel=1e-3)
