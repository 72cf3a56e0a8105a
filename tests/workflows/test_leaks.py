from contextlib import nullcontext

import numpy as np
import polars as pl
import pytest

from undercoded import UndercodedError
from undercoded.workflows.leaks import refuse_copies

CODED = np.arange(3000) < 300
NOISE = np.random.default_rng(0).random(3000)
COPIES = {
    "same": CODED * 1.0,
    "all but one": (np.arange(3000) < 299) * 1.0,
    "reversed, as in surveys": 2.0 - CODED,
    "a count of codes": CODED * np.ceil(9 * NOISE),
    "age at diagnosis": np.where(CODED, 80 * NOISE, np.nan),
    "words": np.where(CODED, np.where(NOISE < 0.5, "E11.3", "E10.3"), "none"),
}
OTHERS = {
    "a strong lab": NOISE + 0.8 * CODED,
    "a drug that half of the coded take": (CODED & (NOISE < 0.5)) * 1.0,
    "a level for each patient": np.arange(3000).astype(str),
}


@pytest.mark.parametrize("name", [*COPIES, *OTHERS])
def test_only_copies_of_the_label_stop_a_run(name):
    features = pl.DataFrame({name: (COPIES | OTHERS)[name]}, nan_to_null=True)
    with pytest.raises(UndercodedError, match=name) if name in COPIES else nullcontext():
        refuse_copies(features, CODED, "coded")
