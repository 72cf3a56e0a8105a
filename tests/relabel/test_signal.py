import numpy as np
import polars as pl
import pytest
from scipy import integrate, stats
from scipy.special import expit, log_expit

from tests.relabel.cohorts import as_cohort, gaussian_labs, with_gaps
from undercoded.relabel.flexible.design import learn_flexible
from undercoded.relabel.flexible.scores import Scores
from undercoded.relabel.lab_orders import with_lab_orders
from undercoded.relabel.logistic import regress
from undercoded.relabel.prior import Prior
from undercoded.relabel.signal import is_signal, odds_by_chance


def with_chance(X, labelled):
    cohort = as_cohort(X, labelled)
    scores = Scores.of(cohort, cohort)
    cohort = with_lab_orders(cohort, scores)
    family, _ = learn_flexible(scores, cohort, cohort, Prior())
    return cohort, family, odds_by_chance(cohort, family)


def is_evident(X, labelled):
    return is_signal(*with_chance(X, labelled))


def test_noise_is_no_evidence_in_a_hundred_tables():
    for seed in range(100):
        X, labelled, _ = gaussian_labs(n=500, shift=0, coded=0.1, labs=1 + seed % 5, seed=seed)
        assert not is_evident(with_gaps(X, np.where(labelled, 0.1, 0.6), seed), labelled)


def test_tied_labs_do_not_carry_the_gaps_into_the_testing_odds():
    """Most values are zero, and some patients are seldom tested for anything."""
    rng = np.random.default_rng(0)
    X, labelled, _ = gaussian_labs(n=10_000, shift=0, coded=0.25, labs=8)
    X = np.maximum(X + rng.standard_normal((len(X), 1)) - 1, 0)
    X = with_gaps(X, np.where(labelled, 0.1, 0.6) * rng.uniform(0, 2, len(X)), 1)
    cohort, whole = as_cohort(X, labelled), ~np.isnan(X).any(axis=1)
    assert with_lab_orders(cohort, Scores.of(cohort, cohort)).ordering[whole].std() < 0.05
    assert not is_evident(X, labelled)


def test_chance_gives_the_labelled_share_of_those_who_had_every_test():
    X, labelled, _ = gaussian_labs(n=4000, shift=0, coded=0.3, labs=12)
    X = with_gaps(X, ~labelled * np.random.default_rng(1).choice([0, 0.3, 0.9], len(X)))
    whole, base = ~np.isnan(X).any(axis=1), with_chance(X, labelled)[2]
    assert expit(base[whole]).mean() == pytest.approx(labelled[whole].mean(), abs=0.01)


@pytest.mark.parametrize("kind", ["shift", "spread", "correlation", "one of many", "category"])
def test_each_kind_of_difference_is_evidence(kind):
    rng = np.random.default_rng(0)
    labelled = np.arange(2000) < 150
    X = rng.standard_normal((2000, 60 if kind == "one of many" else 4))
    if kind == "shift":
        X[labelled] += 0.3
    elif kind == "spread":
        X[labelled] *= 1.4
    elif kind == "correlation":
        X[labelled, 1] = 0.8 * X[labelled, 0] + 0.6 * X[labelled, 1]
    elif kind == "one of many":
        X[labelled, 0] = np.abs(X[labelled, 0]) - 0.4
    else:
        X = pl.DataFrame({"flag": rng.random(2000) < np.where(labelled, 0.15, 0.02)})
    assert is_evident(X, labelled)


def test_a_regressions_evidence_is_its_integrated_likelihood():
    """The outcome is rare and far from its offset, where plain Newton steps would diverge."""
    x = np.random.default_rng(0).standard_normal(2000)
    outcome = np.abs(x - 2) < 0.3

    def height(slope):
        odds = slope * x**2 - 8
        return log_expit(np.where(outcome, odds, -odds)).sum() + stats.norm.logpdf(slope, 0, 2)

    (slope,), found, _ = regress(x[:, None] ** 2, outcome, lambda _: np.array([0.25]), -8.0)
    area, _ = integrate.quad(lambda b: np.exp(height(b) - found), slope - 0.5, slope + 0.5)
    assert area == pytest.approx(1, abs=0.02)
