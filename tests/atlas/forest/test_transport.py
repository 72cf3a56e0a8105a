import numpy as np
import pytest
from scipy.optimize import linprog

from undercoded import MuralForest, UndercodedError


def exact_transport(cost):
    a, b = cost.shape
    sums = np.vstack([np.kron(np.eye(a), np.ones(b)), np.kron(np.ones(a), np.eye(b))])
    return linprog(cost.ravel(), A_eq=sums, b_eq=[1 / a] * a + [1 / b] * b).fun


@pytest.mark.parametrize("rules", ["default", "paper"])
@pytest.mark.parametrize("seed", range(3))
def test_one_trees_distance_equals_an_exact_transport_solver(clinic, rules, seed):
    forest = MuralForest(rules, n_estimators=1, random_state=seed).fit(clinic[0])
    A, B = clinic[0][:400:17], clinic[0][200::23]
    assert forest.wasserstein(A, B).distance == pytest.approx(
        exact_transport(forest.distances(A, B))
    )


def test_importances_add_up_and_do_not_depend_on_the_order(clinic):
    forest = MuralForest(n_estimators=20).fit(clinic[0])
    A, B = clinic[0][:350], clinic[0][350:]
    result = forest.wasserstein(A, B)
    assert sum(result.importance.values()) == pytest.approx(result.distance)
    assert forest.wasserstein(B, A).importance == pytest.approx(result.importance)
    for name, importance in result.importance.items():
        assert min(result.value[name], result.measured[name]) >= 0
        assert result.value[name] + result.measured[name] == pytest.approx(importance)
    assert forest.wasserstein(A, A).distance == pytest.approx(0)
    assert forest.wasserstein(A[:1], B[:1]).distance == pytest.approx(forest.distances(A, B)[0, 0])
    with pytest.raises(UndercodedError):
        forest.wasserstein(A, B[:0])


def test_random_halves_reject_about_one_time_in_twenty(clinic):
    rng = np.random.default_rng(0)
    X = clinic[0].drop("ward").to_numpy()[::4]
    forest = MuralForest(n_estimators=5).fit(X)
    results = [
        forest.set_params(random_state=seed).wasserstein(*np.split(rng.permutation(X), 2), 19)
        for seed in range(400)
    ]
    three_errors = 3 * np.sqrt(0.05 * 0.95 / 400)
    assert np.mean([it.p_value <= 0.05 for it in results]) == pytest.approx(0.05, abs=three_errors)
    any_column = [min(it.column_p_values.values()) <= 0.05 for it in results]
    assert np.mean(any_column) == pytest.approx(0.05, abs=three_errors)


@pytest.mark.parametrize("rules", ["default", "paper"])
@pytest.mark.parametrize("column", range(4))
def test_a_planted_shift_ranks_first(rules, column):
    rng = np.random.default_rng(column)
    X = rng.normal(size=(1200, 8))
    X[600:, column] += 0.7
    X[:, 1], X[:, 2], X[:, 3] = np.exp(X[:, 1]), X[:, 2] > 0.3, X[:, 3].round().clip(-1, 1)
    result = MuralForest(rules, n_estimators=50).fit(X).wasserstein(X[:600], X[600:], 19)
    assert max(result.importance, key=result.importance.get) == f"x{column}"
    assert result.p_value == 0.05


@pytest.mark.parametrize("gaps", [None, "informative"])
def test_being_measured_less_often_is_told_from_a_change_in_value(gaps):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 5))
    X[600:, 0] += 1
    X[rng.random(1200) < np.repeat([0.1, 0.5], 600), 1] = np.nan
    X[rng.random(1200) < 0.2, 0] = np.nan
    result = MuralForest(n_estimators=50, gaps=gaps).fit(X).wasserstein(X[:600], X[600:])
    assert result.value["x0"] > 5 * result.measured["x0"]
    assert result.measured["x1"] > 2 * result.value["x1"]
