import numpy as np
import pytest

from undercoded import PUMixture, UndercodedError
from undercoded.relabel.findings import severity_curve
from undercoded.relabel.findings.gap import Belief, draw_hidden_shares, pool
from undercoded.simulate import severity_gap


@pytest.fixture(scope="module")
def gapped():
    cohort = severity_gap(3, n=5000, severity="lab1")
    return cohort, PUMixture(family="flexible").fit(cohort.X, cohort.labelled)


@pytest.mark.parametrize("seed", range(2))
def test_the_curve_holds_the_truth_at_the_true_gap_and_misses_it_at_none(seed):
    X, labelled, truth = severity_gap(3, n=5000, seed=seed)
    model = PUMixture(family="flexible").fit(X, labelled)
    at_random, at_gap = (p.prevalence for p in severity_curve(model, X, odds_ratios=[3]).points)
    assert at_random.high < truth.mean()
    assert at_gap.low < truth.mean() < at_gap.high < 2 * truth.mean()


def test_the_curve_rises_from_the_models_own_estimate(cohort, model):
    curve = severity_curve(model, cohort.X)
    assert [point.odds_ratio for point in curve.points] == [1, 1.5, 2, 3, 4]
    assert curve.points[0].prevalence == pytest.approx(model.prevalence_)
    assert curve.points[1].prevalence.mean > model.prevalence_.high
    assert (curve.low, curve.high) == pytest.approx(
        (model.prevalence_.low, curve.points[-1].prevalence.high)
    )


def test_a_named_severity_may_run_either_way_in_any_unit_and_have_gaps(gapped):
    cohort, model = gapped
    plain = severity_curve(model, cohort.X, "lab1", [3])
    assert plain.points[1].prevalence.low < cohort.prevalence < plain.high
    turned = 50 - 10 * cohort.X["lab1"].to_numpy()
    turned[::20] = np.nan
    other = severity_curve(model, cohort.X, turned, [3])
    assert (plain.sicker, other.sicker) == ("higher", "lower")
    assert other.points[1].prevalence == pytest.approx(plain.points[1].prevalence, abs=0.03)


def test_a_severity_that_only_coded_patients_have_is_refused(gapped):
    cohort, model = gapped
    stage = np.where(cohort.labelled, cohort.X["lab1"], np.nan)
    with pytest.raises(UndercodedError, match="mostly missing among unlabelled"):
        severity_curve(model, cohort.X, stage)


def test_coded_patients_who_all_look_alike_still_give_a_curve():
    rng, labelled = np.random.default_rng(0), np.arange(400) < 10
    odds = np.where(labelled, rng.normal(2, 1e-4, 400), rng.normal(-2, 2, 400))
    cells = pool(labelled, odds, None, np.zeros(400, int), np.array([-1.0]))
    shares = draw_hidden_shares(cells, np.array([4.0]), Belief(1, 1, 0), 50, rng)
    assert ((shares > 0) & (shares < 1)).all()
