"""Validity and associations give away no small count, and no rare level's name."""

import json
import re

import numpy as np
import polars as pl
import pytest

from undercoded.report import wording
from undercoded.simulate import paper_case
from undercoded.workflows import relabel, review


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


@pytest.mark.parametrize(
    "named", [{"exposure": ["one", "other"]}, {"exposure": "other", "groups": "one"}]
)
def test_two_columns_that_differ_in_a_few_patients_are_not_both_given(named):
    X, labelled, _ = paper_case(1, n_labelled=300, n_unlabelled=900)
    row = np.arange(1200)
    table = X.with_columns(
        coded=labelled, one=row % 2 == 0, other=(row % 2 == 0) | (row % 300 == 1)
    )
    *shown, other = relabel(table, "coded", features="lab1", **named).shareable["associations"]
    assert all(it["coded_odds_ratio"] for it in shown)
    assert other["coded_odds_ratio"] is None


def test_a_ratio_for_a_small_unit_keeps_its_digits():
    X, labelled, _ = paper_case(1, n_labelled=300, n_unlabelled=900)
    table = X.with_columns(coded=labelled, income=1000 * (pl.col("lab2") + 20))
    results = relabel(table, "coded", features="lab1", exposure="income")
    exact, shown = results.associations[0].coded_odds_ratio, results.shareable["associations"][0]
    assert shown["coded_odds_ratio"] == pytest.approx(
        exact._asdict(), abs=(exact.high - exact.low) / 20
    )
    assert wording.ratio(exact) in re.sub("<.*?>", "", results.report())


def test_reading_every_chart_does_not_count_the_false_codes():
    X, labelled, truth = paper_case(1, n_labelled=54, n_unlabelled=346)
    truth = truth & ~np.isin(np.arange(400), np.flatnonzero(labelled)[:4])
    results = relabel(X.with_columns(coded=labelled), "coded", family="t")
    drawn = review(results, 400)
    results = results.with_answers(drawn, truth[drawn.sample.rows])
    assert results.shareable["counts"]["newly_relabelled"] is None
    assert results.shareable["rounded_to"]
    assert results.model.to_stored().arrays["true_code_draws"].mean() != pytest.approx(50 / 54)


def test_the_predictive_value_of_no_code_does_not_count_a_few_cases_among_those_all_read():
    X, labelled, _ = paper_case(1, n_labelled=170, n_unlabelled=90)
    truth = labelled | np.isin(np.arange(260), np.flatnonzero(~labelled)[:4])
    results = relabel(X.with_columns(coded=labelled), "coded", family="t")
    drawn = review(results, 105, coded_charts=15)
    (row,) = results.with_answers(drawn, truth[drawn.sample.rows]).shareable["validation"]
    shown = row["negative_predictive_value"]
    assert 90 * (shown["high"] - shown["low"]) >= 11


def test_adjusting_does_not_show_a_level_with_a_few_hidden_cases():
    X, labelled, truth = paper_case(1, n_labelled=300, n_unlabelled=900)
    kinds = (labelled, 12), (truth & ~labelled, 3), (~truth, 25)
    exposed = np.isin(np.arange(1200), np.concatenate([np.flatnonzero(it)[:n] for it, n in kinds]))
    table = X.with_columns(coded=labelled, exam=truth, exposed=exposed)
    results = relabel(table, "coded", truth="exam", exposure="exposed", adjust="sex")
    (found,) = results.shareable["associations"]
    assert (found["risk_difference"], bool(found["coded_risk_difference"])) == (None, True)
