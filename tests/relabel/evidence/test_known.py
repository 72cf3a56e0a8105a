import numpy as np
import pytest

from tests.relabel.cohorts import gaussian_labs
from undercoded import PUMixture, UndercodedError, load
from undercoded.relabel import findings

X, CODED, TRUTH = gaussian_labs(2000, coded=0.1, shift=2)


def fit(y=CODED, truth=None, **options):
    return PUMixture(chains=2, draws=200, max_draws=200, **options).fit(X, y, truth=truth)


@pytest.fixture(scope="module")
def floor():
    return fit().prevalence_.low


def test_a_sensitivity_sets_the_level_and_the_probabilities_follow(tmp_path):
    model = fit(known_sensitivity=(0.22, 0.28))
    assert (model.rests_on_, model.verdict_.status) == ("known_sensitivity", "ok")
    assert model.prevalence_ == pytest.approx([0.1 / 0.25, 0.1 / 0.28, 0.1 / 0.22])
    assert model.hidden_share_.mean == pytest.approx(0.3 / 0.9)
    assert model.probability_.mean() == pytest.approx(0.4, abs=1e-4)
    assert findings.label_sets(model, n_sets=100).mean() == pytest.approx(0.4, abs=0.01)
    model.save(tmp_path / "model")
    scores = load(tmp_path / "model").predict_proba(X[~CODED])[:, 1]
    assert scores == pytest.approx(model.probability_[~CODED], abs=1e-4)


def test_the_part_of_a_range_that_is_under_the_floor_is_left_out(floor):
    model = fit(known_prevalence=(0.05, 0.3))
    assert model.prevalence_[1:] == (floor, 0.3)
    assert "under the floor" in " ".join(model.verdict_.reasons)


@pytest.mark.parametrize(
    "known", [{"known_prevalence": (0.12, 0.15)}, {"known_sensitivity": (0.8, 1)}]
)
def test_a_range_under_the_floor_is_a_conflict_and_sets_no_level(floor, known):
    model = fit(**known)
    assert (model.rests_on_, model.prevalence_.low) == ("codes", floor)
    assert "in conflict with the codes" in model.verdict_.reasons[0]


def test_tests_prevail_over_a_range_and_a_conflict_is_named():
    model = fit(truth=TRUTH, known_prevalence=(0.4, 0.5))
    assert (model.rests_on_, model.verdict_.status) == ("truth", "ok")
    assert "known prevalence is in conflict with that by the tests" in model.verdict_.reasons[-1]


def test_a_range_gives_a_level_but_no_label_where_the_features_say_nothing():
    by_lot = np.random.default_rng(0).permutation(CODED)
    model = fit(by_lot, known_prevalence=(0.7, 0.8))
    assert (model.verdict_.status, model.prevalence_.mean) == ("ok", 0.75)
    assert (model.relabelled_ == by_lot).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"known_prevalence": (10, 20)}, "such as 0.2 for 20%"),
        ({"known_sensitivity": (0, 0.5)}, "above 0"),
        ({"known_sensitivity": (0.5, 0.4)}, "low end first"),
        ({"known_sensitivity": 0.5}, "two numbers"),
        ({"known_sensitivity": (0.01, 0.05)}, "more cases than patients"),
        ({"untested_odds": (0, 1)}, "ratios above 0"),
    ],
)
def test_a_faulty_range_is_refused(options, message):
    with pytest.raises(UndercodedError, match=message):
        fit(**options)
