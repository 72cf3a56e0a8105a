import numpy as np
import pytest

from undercoded import MuralForest, UndercodedError
from undercoded.atlas.gaps.triage import column_tests


def decisions(table, **options):
    forest = MuralForest(n_estimators=1, **options).fit(table)
    return {each.column: each for each in forest.missingness_.decisions}


@pytest.mark.parametrize("rules", ["default", "paper"])
def test_each_incomplete_column_gets_a_decision(clinic, rules):
    found = decisions(clinic[0], rules=rules)
    assert {name: each.informative for name, each in found.items()} == {"b": False, "lactate": True}
    assert found["lactate"].missing == 300


def test_gaps_that_go_with_informative_gaps_are_informative():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))
    panel, too_well = rng.random(2000) < 0.2, X[:, 0] < -0.5
    X[panel | too_well, 1] = X[panel, 2] = X[rng.random(2000) < 0.2, 3] = np.nan
    assert [each.informative for each in decisions(X).values()] == [True, True, False]


def test_the_user_can_overrule(clinic):
    found = decisions(clinic[0], gaps={"b": "informative", "lactate": "random"})
    assert (found["b"].informative, found["lactate"].informative) == (True, False)
    assert found["b"].reason == "set by the user"
    with pytest.raises(UndercodedError, match="no column 'lactat'"):
        decisions(clinic[0], gaps={"lactat": "random"})
    with pytest.raises(UndercodedError, match="not 'mnar'"):
        decisions(clinic[0], gaps="mnar")


def test_column_tests_are_calibrated_when_a_panel_is_missing_at_random():
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(400):
        scores = rng.normal(size=(300, 1)) + rng.normal(size=(300, 5))
        scores[rng.random(300) < 0.3, 2] = np.nan
        scores[rng.random(300) < 0.3, :2] = np.nan
        p_values.append(column_tests(scores - np.nanmean(scores, axis=0), np.arange(5), [2])[0])
    assert np.mean(np.array(p_values) < 0.05) == pytest.approx(0.05, abs=0.033)
