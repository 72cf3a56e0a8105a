"""Waves of charts, on a disease that one lab decides and that the codes rank poorly."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from undercoded import PUMixture, UndercodedError, load
from undercoded.relabel.evidence.charts import draw_wave
from undercoded.relabel.evidence.waves import Wave, some_tested

N, QUICK = 3000, {"family": "flexible", "chains": 2, "draws": 50, "max_draws": 50}


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    X = pl.DataFrame(rng.normal(size=(N, 4)), ["decides", "seen", "a", "b"])
    truth = X["decides"].to_numpy() > 0.8
    coded = truth & (X["seen"].to_numpy() + rng.normal(size=N) / 2 > 0.6)
    model = PUMixture(**QUICK).fit(X, coded)
    return SimpleNamespace(X=X, truth=truth, coded=coded, model=model)


def next_wave(model, truth, seed, charts=50, coded_charts=0):
    frame = model.fit_.frame
    sample = draw_wave(frame, charts, coded_charts, seed)
    rows, before = sample.rows, (int(frame.is_read.sum()), some_tested(frame))
    own = sample.stratum[rows], sample.inclusion[rows], 1.0 * truth[rows]
    return Wave(rows, *own, np.ones(charts, bool), *before), sample


def in_waves(model, truth, seed, count=4, **options):
    for _ in range(count):
        model = model.with_waves([*model.fit_.waves, next_wave(model, truth, seed, **options)[0]])
    return model


def holds(estimate, value):
    return estimate.low <= value <= estimate.high


def test_waves_learn_the_deciding_lab_and_beat_random_charts_many_times(study):
    hidden = study.truth[~study.coded]
    models = [in_waves(study.model, study.truth, seed) for seed in range(8)]
    errors = np.array([it.hidden_share_.mean - hidden.mean() for it in models])
    assert (errors**2).mean() < hidden.var() / 200 / 15
    assert all(holds(it.hidden_share_, hidden.mean()) for it in models)
    unread = models[0].fit_.in_doubt
    assert unread.size == hidden.size - 200
    before, after = (it.probability_[unread] for it in (study.model, models[0]))
    assert roc_auc_score(study.truth[unread], before) < 0.97
    assert roc_auc_score(study.truth[unread], after) > 0.995


def test_the_interval_allows_for_exceptions_that_no_chart_showed(study):
    """Two in a hundred of those whom the lab clears are cases, and none of them is drawn."""
    model = in_waves(study.model, study.truth, seed=0)
    hidden = study.truth[~study.coded].mean()
    assert model.hidden_share_.high > hidden + 0.02 * (1 - hidden)


def test_intervals_hold_where_one_answer_in_twenty_is_flipped(study):
    truth = study.truth ^ (np.random.default_rng(1).random(N) < 0.05)
    shares = [in_waves(study.model, truth, seed, 3).hidden_share_ for seed in range(30)]
    hidden = truth[~study.coded].mean()
    assert sum(holds(it, hidden) for it in shares) >= 25
    assert np.mean([it.mean for it in shares]) == pytest.approx(hidden, abs=0.012)


@pytest.mark.parametrize("features", [["decides", "seen", "a", "b"], ["seen", "a"]])
def test_the_charts_stand_for_everyone_even_if_the_features_have_changed(study, features):
    """Without their own chances, charts near the threshold would stand for too many."""
    other, is_near = (
        PUMixture(**QUICK).fit(study.X[features], study.coded),
        abs(study.X["decides"] - 0.8) < 0.3,
    )
    is_near, totals = is_near.to_numpy() & ~study.coded, []
    for seed in range(12):
        review = other.with_waves(in_waves(study.model, study.truth, seed, 3).fit_.waves).review_
        stands_for = np.nan_to_num(1 / review.inclusion)
        totals.append([stands_for.sum(), stands_for @ is_near])
    assert np.mean(totals, axis=0) == pytest.approx([(~study.coded).sum(), is_near.sum()], rel=0.12)


def test_a_later_waves_width_is_foretold_and_so_are_the_charts_for_one(study):
    noisy = study.truth ^ (np.random.default_rng(1).random(N) < 0.2)
    model = in_waves(study.model, noisy, seed=0, count=2)
    charts = model.fit_.frame.outlook.charts_for(0.07)
    wave, sample = next_wave(model, noisy, 0, charts)
    reached = model.with_waves([*model.fit_.waves, wave]).prevalence_
    assert sample.prevalence_width == pytest.approx((0.07, 0.07), rel=0.01)
    assert reached.high - reached.low == pytest.approx(0.07, rel=0.25)


def test_later_waves_go_to_the_coded_if_the_doubt_lies_there(study):
    half_false = study.truth & ~(study.coded & (np.arange(N) % 2 == 0))
    model = in_waves(study.model, half_false, seed=0, count=3, coded_charts=2)
    assert study.coded[next_wave(model, half_false, 0, coded_charts=None)[0].rows].sum() > 12


def test_reading_every_chart_in_waves_leaves_no_doubt(study):
    model = in_waves(study.model, study.truth, 0, count=3, charts=N // 3, coded_charts=None)
    assert model.prevalence_ == pytest.approx([study.truth.mean()] * 3)
    with pytest.raises(UndercodedError, match="no chart is left"):
        next_wave(model, study.truth, 0)


def test_a_saved_model_scores_as_the_charts_taught(study, tmp_path):
    model = in_waves(study.model, study.truth, seed=0, count=2)
    model.save(tmp_path / "model")
    unread = model.fit_.in_doubt
    scores = load(tmp_path / "model").predict_proba(study.X[unread])[:, 1]
    assert scores == pytest.approx(model.probability_[unread], abs=1e-3)
    assert study.model.rests_on_ == "codes"


def test_charts_rank_patients_whom_random_codes_could_not(study):
    model = PUMixture(**QUICK).fit(study.X, np.arange(N) % 20 == 0)
    taught, unread = in_waves(model, study.truth, 0, 2), np.arange(N) % 20 != 0
    assert not model.is_identified_
    assert (taught.relabelled_ == study.truth)[unread].mean() > 0.95
    assert "rests on the charts" in taught.verdict_.reasons[-1]


def test_the_tested_are_not_drawn_and_their_tests_must_come_back(study):
    exam = np.where(study.X["a"] > 0, study.truth, np.nan)
    tested = PUMixture(**QUICK).fit(study.X, study.coded, truth=exam)
    model = in_waves(tested, study.truth, seed=0, count=2, coded_charts=None)
    assert np.isnan(exam[model.review_.answered]).all()
    assert holds(model.prevalence_, study.truth.mean())
    with pytest.raises(UndercodedError, match="give the --truth or --rule"):
        study.model.with_waves(model.fit_.waves)


def test_heavy_patients_of_a_survey_are_drawn_more_and_its_error_is_foretold(study):
    weight = np.where(study.X["b"] > 0.84, 6.0, 1.0)
    survey = PUMixture(**QUICK).fit(study.X, study.coded, sample_weight=weight)
    model = in_waves(survey, study.truth, seed=0, count=3)
    assert (weight[model.review_.answered] == 6).mean() > 0.45
    assert holds(model.prevalence_, np.average(study.truth, weights=weight))
    assert model.fit_.frame.outlook.charts_for(0.02) is None


def test_another_test_cannot_stand_in_for_the_one_that_a_wave_passed_over(study):
    one, other = (
        PUMixture(**QUICK).fit(study.X, study.coded, truth=np.where(it, study.truth, np.nan))
        for it in (study.X["a"] > 0.5, study.X["b"] > 0)
    )
    with pytest.raises(UndercodedError, match="give the --truth or --rule"):
        other.with_waves(in_waves(one, study.truth, seed=0, count=1).fit_.waves)


def test_once_a_test_is_in_doubt_the_charts_of_the_tested_stand_for_others(study):
    is_wrong = ~study.coded & (np.arange(N) % 5 == 0)
    exam = np.where(study.X["a"] > -0.5, study.truth ^ is_wrong, np.nan)
    tested = PUMixture(**QUICK).fit(study.X, study.coded, truth=exam)
    first = tested.with_waves(in_waves(study.model, study.truth, seed=0, count=1).fit_.waves)
    review = in_waves(first, study.truth, seed=0, count=2).review_
    assert (review.answered & ~np.isnan(exam)).sum() > 80
    assert np.nanmax(review.inclusion) < 1


@pytest.mark.parametrize("by", ["charts", "tests"])
def test_a_model_keeps_no_slope_that_rests_on_a_few_yeses(study, by):
    """With one yes, the slopes would be that patient's values."""
    wave = next_wave(study.model, study.truth, seed=0)[0]
    wave = wave._replace(answer=1.0 * (np.arange(50) == 0))
    model = study.model.with_waves([wave])
    if by == "tests":
        exam = np.where(model.review_.answered, model.probability_, np.nan)
        model = PUMixture(**QUICK).fit(study.X, study.coded, truth=exam)
    assert not model.to_stored().arrays["learned.slopes"][:, 2:].any()
    assert "still that of the codes" in " ".join(model.verdict_.reasons)
    unread = model.fit_.in_doubt
    scores = model.predict_proba(study.X[unread])[:, 1]
    assert scores == pytest.approx(model.probability_[unread], abs=1e-3)
