import numpy as np
import polars as pl
import pytest

from undercoded import UndercodedError
from undercoded.workflows import relabel, review


@pytest.fixture(scope="module")
def table(cohort):
    """A tenth of the codes are false."""
    truth = cohort.truth & ~(cohort.labelled & (np.arange(cohort.truth.size) % 10 == 0))
    high = pl.when(pl.col("lab1") > 1).then(pl.lit("Yes"))
    return cohort.X.with_columns(coded=cohort.labelled, truth=truth, high=high, nobody=0)


def true_figures(table, row):
    own = table.filter(pl.col("group") == row.level) if row.column else table
    meets = own["coded"] if row.definition is None else own["high"].is_not_null()
    meets, truth = meets.to_numpy(), own["truth"].to_numpy()
    return (
        meets[truth].mean(),
        1 - meets[~truth].mean(),
        truth[meets].mean(),
        1 - truth[~meets].mean(),
    )


def test_with_everyone_tested_the_figures_are_the_two_by_two_tables(table):
    results = relabel(table, "coded", truth="truth", groups="group", definitions=["high", "nobody"])
    rows = [it for it in results.validation if it.definition != "nobody"]
    assert [it[:3] for it in rows[:3]] == [
        (None, None, None),
        *((None, "group", it) for it in ("north", "south")),
    ]
    assert len(rows) == 6
    for row in rows:
        assert [it.mean for it in row[3:]] == pytest.approx(true_figures(table, row))
    assert results.validation[-1].positive_predictive_value is None
    assert "high" not in results.answer.features


@pytest.fixture(scope="module")
def first(table):
    return relabel(table.drop("truth"), "coded", groups="group", definitions="high")


def test_charts_give_intervals_that_hold_and_that_match_the_other_findings(table, first):
    assert first.validation == ()
    held = []
    for seed in range(10):
        drawn = review(first, 300, seed=seed)
        results = first.with_answers(drawn, table["truth"][drawn.sample.rows])
        for row in results.validation:
            pairs = zip(row[3:], true_figures(table, row), strict=True)
            held += [it.low <= value <= it.high for it, value in pairs]
    assert np.mean(held) > 0.92
    code, north, _, high, *_ = results.validation
    assert high.sensitivity.high - high.sensitivity.low < 0.25
    assert code.sensitivity == results.review.sensitivity
    assert north.sensitivity.low == pytest.approx(
        1 - results.subgroups[0].groups[0].missed_share.high
    )


def test_codes_that_nobody_checked_are_not_called_perfect(table, first):
    drawn = review(first, 100, coded_charts=0)
    results = first.with_answers(drawn, table["truth"][drawn.sample.rows])
    code = results.summary()["validation"][0]
    assert code["specificity"] is code["positive_predictive_value"] is None
    assert "Every code is taken as true" in results.report()


def test_a_definition_is_a_yes_or_a_no(table):
    with pytest.raises(UndercodedError, match="a definition is yes, no or blank"):
        relabel(table, "coded", definitions="group")


def test_a_definition_that_no_reviewed_patient_meets_has_no_predictive_value(table, first):
    drawn = review(first, 100)
    unread = ~np.isin(np.arange(len(table)), drawn.sample.rows) & (table["lab1"].to_numpy() > 3.5)
    results = relabel(
        table.drop("truth").with_columns(unread=unread), "coded", definitions="unread"
    )
    _, row = results.with_answers(drawn, table["truth"][drawn.sample.rows]).validation
    assert unread.any()
    assert (row.positive_predictive_value, row.negative_predictive_value.mean > 0) == (None, True)
