import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from undercoded.simulate import demo_cohort, group_gap, severity_gap


def test_the_severity_gap_is_the_odds_ratio_for_a_standard_deviation_among_cases():
    X, labelled, truth = severity_gap(3, n=60_000, severity="lab2")
    lab = X["lab2"].to_numpy()[truth, None]
    slope = LogisticRegression(C=1e6).fit(lab / lab.std(), labelled[truth]).coef_.item()
    assert slope == pytest.approx(np.log(3), abs=0.08)
    assert not labelled[~truth].any()


def test_groups_differ_in_coding_alone():
    X, labelled, truth = group_gap({"a": 0.4, "b": 0.2}, n=60_000)
    for name, coded in [("a", 0.4), ("b", 0.2)]:
        rows = (X["group"] == name).to_numpy()
        assert truth[rows].mean() == pytest.approx(0.25, abs=0.01)
        assert labelled[rows & truth].mean() == pytest.approx(coded, abs=0.02)


def test_the_demo_cohort_has_the_papers_size_plausible_labs_and_gaps():
    X, labelled, _ = demo_cohort()
    assert (labelled.sum(), (~labelled).sum()) == (1207, 39767)
    assert 4 < X["hba1c"].min() < X["hba1c"].max() < 25
    assert X["hemoglobin"].min() > 4
    gaps = X["albumin_ratio"].is_null().to_numpy()
    assert 0 < gaps[labelled].mean() < gaps[~labelled].mean()
