import json

import numpy as np
import polars as pl
import pytest

from undercoded import UndercodedError
from undercoded.cli import main
from undercoded.workflows import compare


@pytest.fixture(scope="module")
def table():
    """North has a higher bun, and south seldom measures crp."""
    rng = np.random.default_rng(0)
    site = np.repeat(["east", "north", "south"], 200)
    values = rng.normal(size=(600, 4))
    values[site == "north", 1] += 1.2
    values[rng.random(600) < np.where(site == "south", 0.6, 0.1), 2] = np.nan
    sites = pl.Series([None, None, "west", *site[3:].tolist()])
    return (
        pl.DataFrame(values, ["age", "bun", "crp", "wbc"]).fill_nan(None).with_columns(site=sites)
    )


def test_each_pair_is_compared_and_its_cause_named(table):
    results = compare(table, "site", permutations=199)
    assert (results.sizes, results.without_cohort) == ({"east": 197, "north": 200, "south": 200}, 3)
    causes = [(pair.second, *pair.columns[0][:7:6]) for pair in results.pairs[:2]]
    assert causes == [("north", "bun", "value"), ("south", "crp", "measured")]
    for pair in results.pairs:
        assert (pair.p_value, pair.adjusted_p_value) == pytest.approx((0.005, 0.015))
        assert sum(column.importance for column in pair.columns) == pytest.approx(pair.distance)


def test_the_command_prints_and_writes_the_comparison(table, tmp_path, capsys):
    table.write_csv(source := tmp_path / "in.csv")
    main(["compare", str(source), "--by", "site", "--permutations", "99", "--out", str(tmp_path)])
    assert "crp missing in" in capsys.readouterr().out
    assert len(json.loads((tmp_path / "shareable/summary.json").read_text())["pairs"]) == 3
    assert pl.read_csv(tmp_path / "importances.csv").height == 3 * 4


@pytest.mark.parametrize(
    ("by", "options", "message"),
    [
        ("age", {}, "at most 10 cohorts"),
        ("everyone", {}, "does not give two cohorts"),
        ("site", {"features": ["site", "age"]}, "is the cohort"),
        ("site", {"permutations": 0}, "--permutations"),
    ],
)
def test_what_cannot_be_compared_is_refused(table, by, options, message):
    with pytest.raises(UndercodedError, match=message):
        compare(table.with_columns(everyone=1), by, **options)
