"""Validity and associations give away no small count, and no rare level's name."""

import json

import numpy as np
import pytest

from undercoded.simulate import paper_case
from undercoded.workflows import relabel


@pytest.fixture(scope="module")
def results():
    """Everyone is tested. Three codes are false, and they are all among the `exposed`."""
    X, labelled, truth = paper_case(1, n_labelled=300, n_unlabelled=900)
    row, false_codes = np.arange(1200), np.flatnonzero(labelled)[:6:2]
    exposed = (row % 2 == 0) | np.isin(row, false_codes)
    table = X.with_columns(
        coded=labelled,
        exam=truth & ~np.isin(row, false_codes),
        exposed=exposed,
        job=np.where(row % 200 == 0, "astronaut", np.where(row % 3, "clerk", "nurse")),
        ward=np.where(row % 170 == 0, "Rareville", "main"),
        seldom=row % 150 == 0,
    )
    named = {"exposure": ["exposed", "job"], "definitions": "seldom", "groups": "ward"}
    return relabel(table, "coded", truth="exam", **named)


def test_no_rare_level_is_named(results):
    for secret in "astronaut", "Rareville":
        assert secret in json.dumps(results.summary())
        assert secret not in json.dumps(results.shareable) + results.report()


def test_only_everyones_row_for_the_code_is_left_and_it_hides_the_false_codes(results):
    (row,) = results.shareable["validation"]
    assert (row["definition"], row["column"]) == (None, None)
    assert row["positive_predictive_value"] == {"mean": None, "low": 0.9, "high": 1.0}
    others = (results.model.probability_ == 0).sum()
    assert row["specificity"]["mean"] is None
    assert others * (row["specificity"]["high"] - row["specificity"]["low"]) >= 11


def test_the_diseases_figures_go_where_they_would_count_false_codes(results):
    exposed, job = results.shareable["associations"]
    assert results.associations[0].odds_ratio
    assert (exposed["odds_ratio"], bool(exposed["coded_odds_ratio"])) == (None, True)
    assert job["coded_odds_ratio"] is job["level"] is None
