import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def clinic():
    """Three kinds of patient, with numbers, categories, a random gap and an informative one."""
    rng = np.random.default_rng(0)
    kind = np.repeat([0, 1, 2], [300, 200, 100])
    labs = (
        rng.normal(size=(600, 5)) + 6 * np.array([[0] * 5, [1, 1, 1, 0, 0], [0, 0, 1, 1, 1]])[kind]
    )
    table = pl.DataFrame(labs, ["a", "b", "c", "d", "e"]).with_columns(
        b=pl.Series(np.where(rng.random(600) < 0.15, np.nan, labs[:, 1])),
        lactate=pl.Series(np.where(kind == 0, np.nan, rng.lognormal(size=600))),
        ward=pl.Series(np.array(["general", "icu", "renal"])[kind]),
        score=pl.Series(rng.integers(1, 6, 600)),
    )
    return table, kind
