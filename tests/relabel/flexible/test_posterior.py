from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy.optimize import approx_fprime

from tests.relabel.cohorts import as_cohort, gaussian_labs, roughness, with_gaps
from tests.relabel.flexible import naive
from undercoded.relabel.flexible.design import learn_flexible
from undercoded.relabel.flexible.posterior import log_posterior
from undercoded.relabel.flexible.predictor import BLOCK, COMMON
from undercoded.relabel.flexible.scales import approximate_scaled
from undercoded.relabel.flexible.scores import Scores
from undercoded.relabel.lab_orders import with_lab_orders
from undercoded.relabel.prior import Prior
from undercoded.relabel.sampling.chains import Schedule, sample
from undercoded.relabel.sampling.target import SHARE, evaluate


@pytest.fixture(scope="module")
def fitted():
    X, labelled, _ = gaussian_labs(n=700, coded=0.12)
    site = np.random.default_rng(0).choice(["a", "b", "c", None], len(X)).tolist()
    X = pl.DataFrame(with_gaps(X, 0.15)).with_columns(site=pl.Series(site), sex=np.arange(700) % 2)
    cohort = as_cohort(X, labelled, groups=["site", "sex"])
    scores = Scores.of(cohort, cohort)
    cohort = with_lab_orders(cohort, scores)
    family, mode = learn_flexible(scores, cohort, cohort, Prior())
    rng, loading = np.random.default_rng(1), family.shape.loading
    family = family._replace(
        shape=family.shape._replace(carried=loading * rng.random(loading.shape))
    )
    return cohort.take(~cohort.has_no_labs), family, mode + rng.normal(0, 0.2, len(mode))


def test_the_example_has_every_kind_of_term_and_a_block_that_is_not_full(fitted):
    cohort, family, _ = fitted
    assert family.terms.has_worst
    assert min(len(family.terms.pairs), len(family.terms.gaps), cohort.ordering.std()) > 0
    assert len(family.rated) == 4 + 1
    assert BLOCK < len(cohort.values) < 2 * BLOCK


@pytest.mark.parametrize("share_prior", [(1, 1), (2, 5)])
def test_the_log_density_is_that_of_the_formula(fitted, share_prior):
    cohort, family, position = fitted
    target = family.target(cohort, Prior(hidden_share=share_prior))
    positions = position + np.random.default_rng(2).normal(0, 0.2, (8, len(position)))
    found = np.array([evaluate(target, each)[0] for each in positions])
    wanted = np.array([naive.log_posterior(cohort, family, share_prior, x) for x in positions])
    np.testing.assert_allclose(found - found[0], wanted - wanted[0], atol=0.05)


def test_the_gradient_is_that_of_the_formula(fitted):
    cohort, family, position = fitted
    wanted = approx_fprime(position, partial(naive.log_posterior, cohort, family, (2, 5)), 1e-6)
    found = evaluate(family.target(cohort, Prior(hidden_share=(2, 5))), position)[1]
    np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=0.01)


def test_the_hidden_share_is_the_mean_chance_of_the_unlabelled(fitted):
    cohort, family, position = fitted
    terms = naive.design(family, cohort.values[~cohort.labelled])
    chance = np.exp(naive.log_chance(terms, naive.natural(family.shape, position)))
    share = log_posterior(family.target(cohort, Prior()), position, np.empty_like(position))[1]
    assert share == pytest.approx(chance.mean(), abs=1e-5)


def test_the_log_odds_of_a_case_are_those_of_the_formula_even_near_certainty(fitted):
    cohort, family, position = fitted
    positions = np.tile(position, (4, 1))
    positions[:, SHARE] += [0, -12, 7, 16]
    terms = naive.design(family, cohort.values)
    log_u = naive.log_chance(terms, naive.natural(family.shape, positions))
    wanted = log_u - np.log(-np.expm1(log_u))
    assert wanted.min() < -12 < 12 < wanted.max()
    np.testing.assert_allclose(family.log_odds(cohort.values, positions), wanted, atol=3e-3)


def test_the_named_parameters_are_those_of_the_formula(fitted):
    _, family, position = fitted
    named, theta = family.parameters(position), naive.natural(family.shape, position)
    np.testing.assert_allclose(np.log(named["link_softness"]), theta.log_softness)
    np.testing.assert_allclose(named["log_prior_scale"], theta.scales)
    np.testing.assert_allclose(named["log_coding_rate"], theta.rates)
    np.testing.assert_allclose(named["coefficient"], theta.coefficients)


def test_the_log_density_stays_smooth_over_millions_of_rows():
    cohort = as_cohort(*gaussian_labs(n=2_000_000, coded=0.12)[:2])
    pilot = cohort.take(slice(8000))
    family, mode = learn_flexible(Scores.of(pilot, pilot), pilot, pilot, Prior())
    assert roughness(family.target(cohort, Prior()), mode) < 0.03


def test_the_chains_start_at_the_scales_that_they_end_up_at():
    cohort = as_cohort(*gaussian_labs(n=6000, coded=0.12, shift=0.4, labs=12)[:2])
    family, mode = learn_flexible(Scores.of(cohort, cohort), cohort, cohort, Prior())
    target, gaussian = approximate_scaled(
        family.target(cohort, Prior()), mode, family.rough_sd(cohort)
    )
    positions = sample(target, gaussian, Schedule(2, 100, 100), np.random.default_rng(0)).positions
    at = family.at.scales[COMMON]
    mean, sd = positions[..., at].mean(), positions[..., at].std()
    assert abs(gaussian[0][at] - mean) < 2 * sd < abs(mode[at] - mean)


def test_gaps_are_filled_with_their_conditional_means(fitted):
    cohort, family, _ = fitted
    filled, missing = family.terms.scores.filled(cohort.values)
    covariance = np.linalg.inv(family.terms.scores.precision)
    for row, gap in zip(filled[:100], missing[:100], strict=True):
        mean = covariance[gap][:, ~gap] @ np.linalg.solve(covariance[~gap][:, ~gap], row[~gap])
        np.testing.assert_allclose(row[gap], mean, atol=1e-3)


def test_a_row_with_a_power_counts_as_so_many_rows(fitted, monkeypatch):
    cohort, family, position = fitted
    power = np.random.default_rng(0).integers(4, size=len(cohort.values))
    wanted = evaluate(
        family.target(cohort.take(np.arange(len(power)).repeat(power)), Prior()), position
    )
    monkeypatch.setattr("undercoded.relabel.patients.effective", lambda weight: weight)
    found = evaluate(family.target(cohort._replace(weight=power), Prior()), position)
    assert found[0] == pytest.approx(wanted[0], rel=1e-5)
    np.testing.assert_allclose(found[1], wanted[1], atol=0.02)
