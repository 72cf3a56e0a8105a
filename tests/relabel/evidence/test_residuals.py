import numpy as np
import pytest
from scipy.special import expit

from undercoded.relabel.evidence.residuals import Sample, tally_sample
from undercoded.relabel.evidence.survey import Survey
from undercoded.relabel.evidence.tally import hidden_share

N, RUNS = 6000, 100
_rng = np.random.default_rng(0)
SIGN = _rng.standard_normal(N)
ODDS, CHANCE = 1.5 * SIGN - 1.5, expit(0.8 * SIGN - 0.7)
TRUTH = _rng.random(N) < expit(ODDS)


def estimate(sample, survey=None, seed=0):
    cell = np.zeros(sample.answer.size, np.intp)
    return tally_sample(sample, cell, survey, np.random.default_rng(seed)).estimates(hidden_share)[
        0
    ]


@pytest.mark.parametrize("are_odds_right", [True, False])
@pytest.mark.parametrize("are_chances_right", [True, False])
def test_it_takes_both_models_to_be_wrong_for_the_count_to_be(are_odds_right, are_chances_right):
    odds, chance = ODDS * are_odds_right, CHANCE if are_chances_right else np.full(N, 0.3)
    answers = np.where(np.random.default_rng(1).random((RUNS, N)) < CHANCE, TRUTH, np.nan)
    mean, low, high = np.transpose([estimate(Sample(it, chance, odds)) for it in answers])
    is_unbiased = abs(mean.mean() - TRUTH.mean()) < 4 * mean.std() / np.sqrt(RUNS) + 0.003
    assert is_unbiased == (are_odds_right or are_chances_right)
    if is_unbiased:
        assert np.mean((low <= TRUTH.mean()) & (TRUTH.mean() <= high)) >= 0.88
    if are_odds_right and are_chances_right:
        assert np.mean(high - low) < 1.25 * 3.92 * mean.std()


def test_under_a_survey_the_interval_holds_the_populations_share_and_is_no_wider():
    """Clusters differ in what no feature shows, and a third of their patients are tested."""
    rng, psu, found = np.random.default_rng(2), np.arange(N) % 40, []
    for _ in range(2 * RUNS):
        weight = rng.lognormal(0, 0.5, N)
        truth = rng.random(N) < expit(SIGN + rng.normal(0, 0.4, 40)[psu])
        sample = Sample(np.where(rng.random(N) < CHANCE, truth, np.nan), CHANCE, SIGN)
        found.append(estimate(sample, Survey(weight, psu, np.arange(40) // 2)))
    (mean, low, high), share = np.transpose(found), np.mean(expit(SIGN))
    assert np.mean((low <= share) & (share <= high)) >= 0.9
    assert np.mean(high - low) == pytest.approx(2 * 2.09 * mean.std(), rel=0.15)
