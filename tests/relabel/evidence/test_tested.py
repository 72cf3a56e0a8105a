"""A deciding test in some patients, who are no random sample."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, logit

from undercoded import PUMixture, UndercodedError, load
from undercoded.relabel import findings

N = 8000
QUICK = {"chains": 2, "draws": 100, "max_draws": 100}
AS_FOUND = {"untested_odds": (1, 1), **QUICK}


@pytest.fixture(scope="module")
def people():
    """`sign` bears on being coded, `quiet` on the disease alone, and `visits` on both."""
    rng = np.random.default_rng(0)
    sign, quiet, visits = rng.standard_normal((3, N))
    site = rng.choice(["east", "north", "west"], N, p=[0.4, 0.4, 0.2])
    odds = -1.5 + sign + 1.2 * quiet + 0.8 * visits + 1.2 * (site == "west")
    truth = rng.random(N) < expit(odds)
    coded = rng.random(N) < np.where(truth, expit(-1 + sign - quiet), 0.01)
    X = pl.DataFrame({"sign": sign, "quiet": quiet, "site": site})
    return SimpleNamespace(**locals(), hidden=truth[~coded].mean())


def kept(people, odds, seed=1):
    is_tested = np.random.default_rng(seed).random(N) < expit(odds)
    return np.where(is_tested, people.truth, np.nan)


def fit(people, truth, care=None, **options):
    return PUMixture(**AS_FOUND | options).fit(people.X, people.coded, truth=truth, care=care)


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.fixture(scope="module")
def results(people):
    return kept(people, -1.3 + people.coded + 0.7 * people.quiet + people.visits)


@pytest.fixture(scope="module")
def model(people, results):
    return fit(people, results, people.visits, groups=["site"])


def test_the_estimate_holds_where_the_tested_are_far_sicker(people, results, model):
    assert np.nanmean(results[~people.coded]) > people.hidden + 0.1
    assert holds(model.hidden_share_, people.hidden)
    assert holds(model.prevalence_, people.truth.mean())
    assert model.hidden_share_.high - model.hidden_share_.low < 0.05
    assert (model.rests_on_, model.verdict_.status) == ("truth", "ok")


def test_without_the_care_that_led_to_the_tests_it_is_too_high(people, results):
    assert fit(people, results).hidden_share_.low > people.hidden + 0.03


def test_a_result_is_kept_and_a_no_overrules_a_code(people, results, model):
    is_tested = ~np.isnan(results)
    assert (people.coded & (results == 0)).sum() > 5
    assert (model.probability_[is_tested] == results[is_tested]).all()
    assert (model.relabelled_[is_tested] == results[is_tested]).all()
    assert model.probability_.mean() == pytest.approx(model.prevalence_.mean, abs=1e-5)


def test_probabilities_learn_what_the_codes_could_not_show_but_not_from_care(
    people, results, model
):
    rest = np.isnan(results) & ~people.coded
    terms = np.column_stack([np.ones(N), people.sign, people.quiet, people.visits])[rest]
    by_codes = PUMixture(**QUICK).fit(people.X, people.coded).probability_
    before, after = (
        np.linalg.lstsq(terms, logit(each[rest]))[0] for each in (by_codes, model.probability_)
    )
    assert before[2] < 0.5 * before[1]
    assert after[1:] == pytest.approx([0.6, 1.2, 0], abs=0.25)


def test_the_saved_model_scores_as_the_fit_did_without_care(people, results, model, tmp_path):
    model.save(tmp_path / "model")
    saved, rest = load(tmp_path / "model"), np.isnan(results) & ~people.coded
    scores = saved.predict_proba(people.X)[:, 1]
    assert scores[rest] == pytest.approx(model.probability_[rest], abs=1e-4)
    assert (saved.rests_on_, saved.prevalence_) == ("truth", model.prevalence_)
    assert saved.get_params() == model.get_params()


def test_groups_rest_on_their_own_results_and_add_up(people, model):
    (column,) = findings.subgroups(model)
    true = {it.level: people.truth[people.site == it.level].mean() for it in column.groups}
    for group in column.groups:
        assert group.prevalence.mean == pytest.approx(true[group.level], abs=0.03)
    assert all(holds(it.prevalence, true[it.level] - true[it.minus]) for it in column.differences)
    cases = sum(it.prevalence.mean * it.patients for it in column.groups)
    assert cases / N == pytest.approx(model.prevalence_.mean)


def test_by_default_the_interval_allows_for_a_hunch(people):
    results = kept(people, -1.5 + people.coded + np.log(1.8) * people.truth)
    assert fit(people, results).hidden_share_.low > people.hidden
    model = PUMixture(**QUICK).fit(people.X, people.coded, truth=results)
    assert holds(model.hidden_share_, people.hidden)
    assert "from 0.5 to 1.5 times the odds" in model.verdict_.reasons[0]
    shares = findings.label_sets(model, n_sets=200)[:, ~people.coded].mean(axis=1)
    assert np.quantile(shares, [0.025, 0.975]) == pytest.approx(model.hidden_share_[1:], abs=0.012)


def test_a_stated_hunch_moves_the_estimate_back(people):
    results = kept(people, -1.5 + people.coded + np.log(4) * people.truth)
    assert holds(fit(people, results, untested_odds=(0.25, 0.25)).hidden_share_, people.hidden)


@pytest.mark.parametrize("kind", ["a high quiet", "site = west"])
def test_a_kind_who_is_never_tested_is_named_and_widens_the_interval(people, model, kind):
    is_unseen = people.site == "west" if "site" in kind else people.quiet > 0.8
    found = fit(people, kept(people, np.where(is_unseen, -np.inf, -1)))
    assert f"chiefly those with {kind}" in " ".join(found.verdict_.reasons)
    assert found.fit_.weighed.tested.unseen.share == pytest.approx(is_unseen.mean(), abs=0.03)
    assert holds(found.hidden_share_, people.hidden)
    assert found.hidden_share_.high - found.hidden_share_.low > 0.08
    assert "never tested" not in " ".join(model.verdict_.reasons)


@pytest.mark.parametrize("kind", ["reading", "stage of cases", "stage, or else 0"])
def test_what_only_the_test_could_give_is_left_out(people, results, kind):
    grade = {
        "reading": np.where(np.isnan(results), np.nan, 3 * people.truth + people.sign),
        "stage of cases": np.where(results == 1, people.sign, np.nan),
        "stage, or else 0": np.where(results == 1, abs(people.sign), 0),
    }
    X = people.X.with_columns(grade=grade[kind])
    found = PUMixture(**AS_FOUND).fit(X, people.coded, truth=results, care=people.visits)
    assert "grade was left out: only the tested have it" in found.notes_[0]
    assert found.hidden_share_ == pytest.approx([people.hidden] * 3, abs=0.04)


def test_a_site_that_alone_tests_is_no_part_of_the_test(people):
    X = people.X.with_columns(site=people.site == "west")
    truth = np.where(people.site == "west", people.truth, np.nan)
    found = PUMixture(**AS_FOUND).fit(X, people.coded, truth=truth)
    assert "never tested: 80% of all" in " ".join(found.verdict_.reasons)


def test_a_test_that_is_upside_down_is_doubted(people, results):
    verdict = fit(people, 1 - results).verdict_
    assert verdict.status == "weak"
    assert "Check that a yes means disease" in verdict.reasons[0]


def test_a_group_whose_few_results_are_alike_is_not_taken_to_have_no_case(people):
    is_few = (people.site == "west") & ~people.coded
    results = np.where(is_few, np.nan, kept(people, 0))
    results[np.flatnonzero(is_few & ~people.truth)[:3]] = 0
    west = findings.subgroups(fit(people, results, groups=["site"]))[0].groups[2]
    assert west.missed_share.mean > 0.2


def test_if_everyone_is_tested_the_shares_are_exact(people):
    found = fit(people, people.truth)
    assert found.prevalence_ == pytest.approx([people.truth.mean()] * 3)


def test_one_tested_code_does_not_speak_for_the_rest(people, results):
    results, first = np.where(people.coded, np.nan, results), people.coded.argmax()
    results[first] = 0
    found = fit(people, results)
    assert found.probability_[people.coded].tolist() == [0] + [1] * (people.coded.sum() - 1)
    assert "so it is taken as true" in " ".join(found.verdict_.reasons)


def test_tests_answer_where_the_codes_alone_cannot(people):
    results = kept(people, -1 + 0.7 * people.quiet)
    by_lot = np.random.default_rng(2).permutation(people.coded)
    found = PUMixture(**AS_FOUND).fit(people.X, by_lot, truth=results)
    assert (found.is_identified_, found.verdict_.status) == (False, "ok")
    assert holds(found.prevalence_, people.truth.mean())
    assert 0.1 < found.predict(people.X).mean() < 0.3


@pytest.mark.parametrize("coded_charts", [0, 60])
def test_beside_tests_the_charts_stand_for_the_untested(people, coded_charts):
    """The tested are far sicker than any model can see, and a third of the codes are false."""
    truth = people.truth & ~(people.coded & (np.arange(N) % 3 == 0))
    is_tested = np.random.default_rng(1).random(N) < np.where(truth | people.coded, 0.7, 0.3)
    sample = findings.draw_charts(np.full(N, 0.2), people.coded, 500, coded_charts=coded_charts)
    answers = np.where(np.isin(np.arange(N), sample.rows), truth, np.nan)
    found = PUMixture(**AS_FOUND).fit(
        people.X,
        people.coded,
        truth=np.where(is_tested, truth, np.nan),
        reviewed=answers,
        inclusion=sample.inclusion,
    )
    by_review, by_tests, _ = found.fit_.weighed.levels
    assert found.prevalence_ == by_review.prevalence
    assert found.prevalence_.mean == pytest.approx(truth.mean(), abs=0.025)
    assert by_tests.prevalence.low > truth.mean() + 0.05
    assert found.review_.positive_predictive_value.mean == pytest.approx(0.63, abs=0.08)
    assert (found.probability_ == truth)[is_tested].all()
    assert found.probability_.mean() == pytest.approx(found.prevalence_.mean, abs=1e-5)


def test_a_pandas_column_in_another_order_is_refused(people, results):
    with pytest.raises(UndercodedError, match="truth has the rows of X in another order"):
        PUMixture().fit(people.X.to_pandas(), people.coded, truth=pd.Series(results).sort_values())


@pytest.mark.parametrize(
    "spell",
    [
        lambda it: pd.Series(it).astype("boolean"),
        lambda it: [None if np.isnan(each) else int(each) for each in it],
        lambda it: np.select([it == 1, it == 0], ["Positive", "no"], "not done"),
    ],
)
def test_a_result_may_be_spelt_in_other_ways(people, results, model, spell):
    found = fit(people, spell(results), pd.Series(people.visits), groups=["site"])
    assert found.prevalence_ == model.prevalence_


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda it: np.where(it == 1, 1, np.nan), "only yeses and blanks"),
        (lambda it: np.where(np.arange(N) < 20, it, np.nan), "at least 10 are needed"),
        (lambda it: it + 1, "holds '1' and '2'"),
        (lambda it: it[1:], "truth has 7,999"),
        (lambda it: 1, "one value for each"),
    ],
)
def test_results_that_cannot_serve_are_refused(people, results, change, message):
    with pytest.raises(UndercodedError, match=message):
        fit(people, change(results))


def test_a_misspelt_keyword_is_not_passed_over(people, results):
    with pytest.raises(TypeError, match="'truths'"):
        PUMixture().fit(people.X, people.coded, truths=results)


def test_a_symptom_that_prompts_the_test_is_kept(people):
    symptom = np.random.default_rng(3).random(N) < np.where(people.truth, 0.4, 0.01)
    truth = kept(people, np.where(symptom, 2.7, -1.4))
    found = PUMixture(**AS_FOUND).fit(
        people.X.with_columns(symptom=symptom), people.coded, truth=truth
    )
    assert found.prevalence_.mean == pytest.approx(people.truth.mean(), abs=0.025)
