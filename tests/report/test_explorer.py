import json
import re
from base64 import b64decode

import numpy as np
import polars as pl

from undercoded.report.explorer import explorer_page


def test_a_large_table_is_sampled_and_its_rows_stay_whole(monkeypatch):
    monkeypatch.setattr("undercoded.report.explorer._MOST_PATIENTS", 100)
    row = np.arange(1000)
    ids, lab = pl.Series("mrn", row).cast(pl.String), pl.Series("lab", row / 2)
    page = explorer_page(np.column_stack([row, row % 7]), ids, [lab])
    assert "A random 100 of 1,000 patients" in page
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    shown, (column,) = np.array(data["ids"], int), data["columns"]
    assert len(set(shown)) == 100
    assert np.ptp(shown) > 900
    codes = np.frombuffer(b64decode(column["codes"]), np.uint8)
    assert np.array_equal(np.array(column["values"])[codes - 1], shown / 2)
    x = np.frombuffer(b64decode(data["x"]), "<f4")
    np.testing.assert_allclose(x * np.ptp(shown) + shown.min(), shown, atol=1e-3)
    assert "A random" not in explorer_page(np.ones((100, 2)), ids[:100], [lab[:100]])
