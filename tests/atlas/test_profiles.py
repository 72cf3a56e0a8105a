import numpy as np
import polars as pl
import pytest

from undercoded.atlas.profiles import profiles
from undercoded.atlas.significance import holm
from undercoded.table.features import encode


def test_traits_are_means_levels_and_gaps_with_their_counts():
    table = pl.DataFrame(
        {
            "bun": [30.0, 50] * 10 + [10.0, 20, 30, None] * 10,
            "vent": [1] * 15 + [0] * 45,
            "noise": [1, 2, 3, 4] * 15,
        }
    )
    first, second = profiles(encode(table), np.repeat([0, 1], [20, 40]), 2)
    assert list(map(str, first)) == [
        "vent = 1 in 75% against 0%",
        "bun 40 against 20",
        "bun missing in 0% against 25%",
    ]
    assert first[0][-4:] == (15, 0, 20, 40)
    assert second[1].effect == -first[1].effect


def test_holms_adjustment():
    assert holm(np.array([0.04, 0.01, 0.03, 0.5])) == pytest.approx([0.09, 0.04, 0.09, 0.5])
