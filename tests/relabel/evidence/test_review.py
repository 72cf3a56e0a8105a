import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binomtest

from undercoded import UndercodedError
from undercoded.relabel.evidence.review import check_review, correct_by_review
from undercoded.relabel.findings import draw_charts
from undercoded.relabel.odds import log_odds

N, CODED = 4000, 400
LABELLED = np.arange(N) < CODED
_rng = np.random.default_rng(0)
RISK = np.where(LABELLED, 0.8, expit(_rng.normal(-3, 2.5, N)))
TRUTH = _rng.random(N) < RISK
HIDDEN = TRUTH[~LABELLED].mean()
MODELS = {
    "right": RISK,
    "far too low": expit(logit(RISK) - 3),
    "noise": _rng.permutation(RISK),
    "upside down": 1 - RISK,
}


def counted(probability, labelled, answers, inclusion):
    labelled = labelled.astype(bool)
    charts = check_review(labelled, answers, inclusion, np.zeros_like(labelled))
    odds = np.where(labelled, 0, log_odds(probability))
    return correct_by_review(odds, labelled, *charts, np.random.default_rng(0))


def reviewed(probability, seed, charts=200, **options):
    sample = draw_charts(probability, LABELLED, charts, [0.1, 0.3], seed=seed, **options)
    answers = np.full(N, np.nan)
    answers[sample.rows] = TRUTH[sample.rows]
    return counted(probability, LABELLED, answers, sample.inclusion), sample


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


@pytest.mark.parametrize("model", MODELS)
def test_intervals_hold_the_truth_whatever_the_model(model):
    reviews = [reviewed(MODELS[model], seed)[0] for seed in range(60)]
    for name, truth in [
        ("hidden_share", HIDDEN),
        ("prevalence", TRUTH.mean()),
        ("sensitivity", LABELLED[TRUTH].mean()),
        ("positive_predictive_value", TRUTH[LABELLED].mean()),
    ]:
        estimates = [getattr(review, name) for review in reviews]
        assert sum(holds(estimate, truth) for estimate in estimates) >= 52, name
        means = np.array([estimate.mean for estimate in estimates])
        assert means.mean() == pytest.approx(truth, abs=4 * means.std() / np.sqrt(60)), name


def test_a_good_ranking_beats_a_random_sample_by_about_what_was_promised():
    runs = [reviewed(RISK, seed) for seed in range(20)]
    width = np.mean([review.hidden_share.high - review.hidden_share.low for review, _ in runs])
    wilson = binomtest(round(200 * HIDDEN), 200).proportion_ci(method="wilson")
    assert width < 0.8 * (wilson.high - wilson.low)
    assert runs[0][1].hidden_share_width[0] < width < 1.2 * runs[0][1].hidden_share_width[1]


@pytest.mark.parametrize("cases", [0, 3, 50, 100])
def test_a_random_sample_without_a_model_gives_wilsons_interval(cases):
    answers = np.full(100_000, np.nan)
    answers[:100] = np.arange(100) < cases
    review = counted(np.full(100_000, 0.2), np.zeros(100_000), answers, 0.001)
    wilson = binomtest(cases, 100).proportion_ci(method="wilson")
    assert review.hidden_share == pytest.approx((cases / 100, *wilson), abs=0.002)


def test_answers_are_kept_and_the_probabilities_add_up_to_the_prevalence():
    review, sample = reviewed(MODELS["far too low"], seed=0)
    assert (review.probability[sample.rows] == TRUTH[sample.rows]).all()
    assert review.probability.mean() == pytest.approx(review.prevalence.mean, abs=1e-5)
    rest = ~review.answered & ~LABELLED
    recalibrated = review.recalibration.apply(MODELS["far too low"][rest])
    assert recalibrated == pytest.approx(review.probability[rest])
    assert np.abs(recalibrated - RISK[rest]).mean() < 0.05


def test_reviewing_everyone_leaves_no_doubt():
    review, _ = reviewed(RISK, seed=0, charts=N)
    assert review.prevalence == pytest.approx([TRUTH.mean()] * 3)


def test_codes_are_taken_as_true_if_none_was_checked():
    review, _ = reviewed(RISK, seed=0, coded_charts=0)
    assert review.positive_predictive_value is None
    assert (review.probability[LABELLED] == 1).all()


@pytest.mark.parametrize(
    ("answer", "answered", "inclusion", "message"),
    [
        (2, 500, 0.1, "must be 1, 0 or NaN"),
        (1, 500, 0.0, "above 0"),
        (1, 500, None, "need `inclusion`"),
        (1, 500, np.ones(3), "one value for each"),
        (1, 5, 0.1, "at least 10"),
        (TRUTH, 200, 1.0, "only some of the unlabelled"),
    ],
)
def test_a_review_that_cannot_stand_for_the_cohort_is_refused(answer, answered, inclusion, message):
    answers = np.where(np.arange(N) >= N - answered, answer, np.nan)
    with pytest.raises(UndercodedError, match=message):
        counted(RISK, LABELLED, answers, inclusion)


def drawn(keep, answers=TRUTH):
    """The answers that `keep` picks from a sample of 200, by their place and their answer."""
    sample = draw_charts(RISK, LABELLED, 200, [0.1, 0.3])
    rows = sample.rows[keep(np.arange(200), answers[sample.rows])]
    return np.where(np.isin(np.arange(N), rows), answers, np.nan), sample.inclusion


@pytest.mark.parametrize("is_known_for_all", [True, False])
@pytest.mark.parametrize(
    ("keep", "meant"),
    [
        (lambda place, answer: answer, "no"),
        (lambda place, answer: answer | (place < 8), "no"),
        (lambda place, answer: ~answer, "yes"),
    ],
)
def test_gaps_that_stand_for_an_answer_are_refused(keep, meant, is_known_for_all):
    answers, chance = drawn(keep)
    chance = np.where(is_known_for_all | ~np.isnan(answers), chance, np.nan)
    with pytest.raises(UndercodedError, match=f"stand for {meant}"):
        counted(RISK, LABELLED, answers, chance)


def test_only_noes_are_refused_even_where_cases_are_few():
    sample = draw_charts(RISK, LABELLED, 60, coded_charts=0)
    answers = np.where(np.isin(np.arange(N), sample.rows[3:]), 0, np.nan)
    with pytest.raises(UndercodedError, match="stand for yes"):
        counted(RISK, LABELLED, answers, sample.inclusion)


def test_an_unfinished_review_and_a_unanimous_one_count():
    half = counted(RISK, LABELLED, *drawn(lambda place, answer: place < 100))
    assert holds(half.hidden_share, HIDDEN)
    whole = counted(RISK, LABELLED, *drawn(lambda place, _: place >= 0, np.ones(N)))
    assert whole.prevalence.mean == pytest.approx(1, abs=0.001)
