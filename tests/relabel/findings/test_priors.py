import numpy as np
import pytest
from scipy import integrate, optimize, stats

from undercoded import PUMixture
from undercoded.relabel.findings import local_sensitivity, masking_check, prior_scenarios
from undercoded.relabel.findings.priors import EPSILON, beta_distance
from undercoded.relabel.prior import Prior
from undercoded.simulate import paper_case


@pytest.fixture(scope="module")
def fitted():
    X, labelled, _ = paper_case(1, n_labelled=200, n_unlabelled=600)
    return PUMixture(family="t").fit(X, labelled), X


def test_the_distance_between_betas_is_hellingers():
    overlap, _ = integrate.quad(
        lambda x: np.sqrt(stats.beta.pdf(x, 2, 3) * stats.beta.pdf(x, 5, 12)), 0, 1
    )
    distance = beta_distance(np.array([2.0, 3.0]), np.array([5.0, 12.0]))
    assert distance == pytest.approx(np.sqrt(1 - overlap))


@pytest.mark.parametrize(("prior", "counts"), [((1, 1), (3, 7)), ((5, 12), (300, 700))])
def test_local_sensitivity_matches_the_closed_form_for_a_beta_binomial(prior, counts):
    prior, worst = np.array(prior, float), 0
    for angle in np.linspace(0, 2 * np.pi, 200):
        ray = np.array([np.cos(angle), np.sin(angle)])
        step = optimize.brentq(
            lambda step, ray=ray: beta_distance(prior + step * ray, prior) - EPSILON, 0, 0.5
        )
        worst = max(worst, beta_distance(prior + step * ray + counts, prior + counts) / EPSILON)
    draws = stats.beta.ppf((np.arange(20_000) + 0.5) / 20_000, *(prior + counts))
    assert local_sensitivity(draws, tuple(prior)).worst == pytest.approx(worst, rel=0.01)


def test_reweighting_agrees_with_a_refit(fitted):
    model, X = fitted
    prior = Prior(hidden_share=(42, 63))
    (scenario,) = prior_scenarios(model, X, [prior])
    refit = PUMixture(family="t", prior=prior).fit(X, model.labelled_).hidden_share_
    assert scenario.method == "reweighted"
    assert scenario.hidden_share == pytest.approx(refit, abs=0.006)
    assert refit.mean - model.hidden_share_.mean > 0.01


def test_a_distant_prior_is_refitted_or_left_open_but_never_reweighted(fitted):
    model, X = fitted
    distant = [Prior(hidden_share=(3000, 3000))]
    (refitted,) = prior_scenarios(model, X, distant)
    assert (refitted.method, round(refitted.hidden_share.mean, 1)) == ("refitted", 0.5)
    assert prior_scenarios(model, X, distant, refit=False)[0].hidden_share is None


def test_the_default_is_the_papers_five_scenarios_from_the_fit_itself(fitted):
    scenarios = prior_scenarios(*fitted, refit=False)
    assert [s.hidden_share_prior for s in scenarios] == [(1, 1), (0.5, 0.5), *[(5, 12)] * 3]
    assert scenarios[0].hidden_share == pytest.approx(fitted[0].hidden_share_, abs=1e-12)


def test_masked_codes_are_found_again(fitted):
    masking = masking_check(*fitted, repeats=2)
    assert masking.true_hidden_share == pytest.approx(60 / 260)
    assert masking.hidden_share.mean == pytest.approx(60 / 260, abs=0.06)
    assert masking.auc.mean > 0.9
