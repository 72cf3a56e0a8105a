"""Everything comes from one fit, and so agrees."""

import numpy as np
import polars as pl
import pytest

from tests.relabel.cohorts import gaussian_labs
from undercoded import PUMixture, UndercodedError, load
from undercoded.relabel import findings
from undercoded.relabel.estimate import Estimate
from undercoded.simulate import group_gap, severity_gap

FINDINGS = [
    findings.subgroups,
    findings.label_sets,
    findings.screening_yield,
    findings.prior_scenarios,
    findings.masking_check,
    findings.coding_scenarios,
]


def width(estimate):
    return estimate.high - estimate.low


def test_the_default_is_the_floor_of_the_same_fit(model, floor_model):
    assert (floor_model.verdict_.status, floor_model.rests_on_) == ("at_least", "codes")
    assert floor_model.hidden_share_ == model.hidden_share_._replace(high=1)
    assert floor_model.prevalence_ == model.prevalence_._replace(high=1)
    np.testing.assert_array_equal(floor_model.probability_, model.probability_)
    np.testing.assert_array_equal(floor_model.relabelled_, model.relabelled_)


def test_the_floor_holds_where_the_estimate_does_not():
    X, labelled, truth = severity_gap(odds_ratio=4, n=4000)
    model = PUMixture().fit(X, labelled)
    assert labelled.mean() < model.prevalence_.low < truth.mean()
    assert findings.coding_scenarios(model).at_random.prevalence.high < truth.mean()


def test_noise_has_no_floor_but_the_codes():
    X, labelled, _ = gaussian_labs(n=1500, shift=0)
    model = PUMixture(groups=[3], max_draws=500).fit(np.c_[X, np.arange(1500) % 2], labelled)
    assert Estimate.of(model.draws_["hidden_share"]).low > 0.01
    assert model.hidden_share_[1:] == (0, 1)
    assert model.prevalence_[1:] == (labelled.mean(), 1)
    assert findings.coding_scenarios(model).at_random is None
    for group in findings.subgroups(model)[0].groups:
        assert group.prevalence.low == group.coded_prevalence


@pytest.mark.parametrize("asked", [{"family": "t"}, {"sampler": "consensus"}])
def test_the_papers_model_implies_coding_at_random(asked):
    model = PUMixture(**asked, draws=100, max_draws=100).fit(*gaussian_labs(n=1000, coded=0.1)[:2])
    assert model.rests_on_ == "random_coding"
    assert model.hidden_share_.high < 0.6


def test_the_draws_are_those_of_the_headline_also_once_saved(either_model, tmp_path):
    either_model.save(tmp_path / "model")
    for model in either_model, load(tmp_path / "model"):
        for name, headline in (
            ("hidden_share", model.hidden_share_),
            ("prevalence", model.prevalence_),
        ):
            assert model.draws_[name].shape == model.draws_["link_softness"].shape
            assert Estimate.of(model.draws_[name]) == pytest.approx(headline, abs=0.005)


def test_label_sets_have_the_mean_and_the_spread_of_the_headline(either_model):
    prevalences = findings.label_sets(either_model, n_sets=400).mean(axis=1)
    headline = either_model.prevalence_
    assert prevalences.mean() == pytest.approx(headline.mean, abs=0.005)
    assert width(Estimate.of(prevalences)) == pytest.approx(width(headline), rel=0.15)


def test_a_review_that_finds_no_case_and_no_false_code_still_leaves_doubt():
    X, labelled, truth = gaussian_labs(prevalence=0.05)
    X, drawn = np.c_[X, np.arange(4000) % 2], np.arange(4000) % 19 == 0
    answers = np.where(drawn, truth, np.nan)
    model = PUMixture(groups=[3]).fit(X, labelled, reviewed=answers, inclusion=1 / 19)
    sets = Estimate.of(findings.label_sets(model, n_sets=400).mean(axis=1))
    assert model.hidden_share_.mean < 1e-4
    assert sets[1:] == pytest.approx(model.prevalence_[1:], abs=0.003)
    for group in findings.subgroups(model)[0].groups:
        assert width(group.prevalence) > width(model.prevalence_)


def test_the_model_file_does_not_count_a_few_true_codes(tmp_path):
    X, labelled, truth = gaussian_labs(n=1400, coded=0.005)
    truth[labelled.argmax()] = False
    inclusion = np.where(labelled, 1, 0.1)
    answers = np.where(labelled | (np.arange(1400) % 10 == 0), truth, np.nan)
    model = PUMixture(draws=20, max_draws=20).fit(
        X, labelled, reviewed=answers, inclusion=inclusion
    )
    assert model.review_.positive_predictive_value.mean == pytest.approx(6 / 7)
    assert (model.to_stored().arrays["true_code_draws"] == 0.8).all()  # As for 5 of 7.


@pytest.mark.parametrize("family", ["flexible", "t"])
def test_at_forty_thousand_rows_label_sets_and_subgroups_are_as_unsure_as_the_headline(family):
    """There the flexible family's interval is mostly its allowance for shape."""
    X, labelled, _ = group_gap({"nearly all": 0.3, "few": 0.3}, n=40_000)
    X = X.with_columns(group=pl.int_range(40_000) % 100 == 0)
    model = PUMixture(family, coding="random", groups=["group"]).fit(X, labelled)
    sets = Estimate.of(findings.label_sets(model, n_sets=400).mean(axis=1))
    nearly_all = findings.subgroups(model)[0].groups[0]
    assert nearly_all.patients == 39_600
    for each in sets, nearly_all.prevalence:
        assert width(each) == pytest.approx(width(model.prevalence_), rel=0.15)


@pytest.mark.parametrize("finding", FINDINGS)
def test_a_finding_refuses_any_table_but_the_fitted_one(finding, cohort, model, tmp_path):
    with pytest.raises(UndercodedError, match="fitted on 4,000 rows"):
        finding(model, cohort.X[:10])
    with pytest.raises(UndercodedError, match="not the table that was fitted"):
        finding(model, cohort.X.sort("group", "lab1"))
    edited = cohort.X.clone()
    edited[7, "lab2"] = None
    with pytest.raises(UndercodedError, match="'lab2' differs in row 8"):
        finding(model, edited)
    model.save(tmp_path / "model")
    with pytest.raises(UndercodedError, match="holds no patients"):
        finding(load(tmp_path / "model"), cohort.X)


def test_the_fitted_table_passes_in_any_form_and_a_later_change_to_it_does_no_harm():
    X, labelled, _ = gaussian_labs(n=600, coded=0.1)
    X[::7, 0] = np.nan
    model, original = PUMixture(draws=50, max_draws=50).fit(X, labelled), X.copy()
    before = findings.screening_yield(model, X)
    X[:], labelled[:] = X[::-1], False
    assert findings.screening_yield(model, original.tolist()) == before
    with pytest.raises(UndercodedError, match="not the table"):
        findings.screening_yield(model, X)
