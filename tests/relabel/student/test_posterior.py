import numpy as np
import pytest
from scipy import stats

from tests.relabel.cohorts import numerical_gradient, roughness, with_gaps
from undercoded.relabel.prior import Prior
from undercoded.relabel.sampling.mode import optimise
from undercoded.relabel.sampling.target import SHARE, evaluate
from undercoded.relabel.student.position import Index, to_parameters, to_positions
from undercoded.relabel.student.posterior import StudentTarget, log_joints
from undercoded.relabel.student.rows import arrange

STRATA = 3


def example(n, labs, gaps):
    rng = np.random.default_rng(labs)
    values = with_gaps(rng.standard_t(4, (n, labs)), gaps)
    values[: n // 4, 0] = np.nan if gaps else 0.5  # One pattern is common, and the others are not.
    position = rng.normal(0, 0.2, Index.of(STRATA, labs).size)
    return values, rng.integers(STRATA, size=n), rng.random(n) < 0.2, position


def naive_log_joint(row, parameters, k, j):
    share, stratum_share, location, scatter, freedom = parameters
    weight, seen = np.log([share, 1 - share][k] * stratum_share[k, j]), ~np.isnan(row)
    if not seen.any():
        return weight
    margin = stats.multivariate_t(location[k, j, seen], scatter[k, j][seen][:, seen], freedom[k, j])
    return weight + margin.logpdf(row[seen])


@pytest.mark.parametrize(("labs", "gaps"), [(1, 0.3), (3, 0), (3, 0.4), (10, 0.3)])
def test_densities_are_the_margins_of_the_observed_labs(labs, gaps):
    values, strata, _, position = example(2400, labs, gaps)
    rows, order = arrange(values, strata, np.zeros(len(values), bool))
    out = np.empty((1, 2, len(values)), np.float32)
    log_joints(rows, Index.of(STRATA, labs), position[None], order, out)
    parameters, some = to_parameters(position, Index.of(STRATA, labs)), range(0, len(values), 16)
    naive = [[naive_log_joint(values[i], parameters, k, strata[i]) for i in some] for k in (0, 1)]
    np.testing.assert_allclose(out[0][:, some], naive, atol=2e-4)


@pytest.mark.parametrize(("labs", "gaps", "group"), [(3, 0, [0, 0, 0]), (4, 0.3, [0, 1, 1])])
def test_the_gradient_is_that_of_the_log_density(labs, gaps, group):
    values, strata, labelled, position = example(600, labs, gaps)
    prior = Prior((2, 3), (4, 0.5), 2, 3, 1.5, 1)
    target = StudentTarget.of(arrange(values, strata, labelled)[0], np.array(group), prior)
    np.testing.assert_allclose(
        evaluate(target, position)[1], numerical_gradient(target, position), atol=0.05, rtol=1e-3
    )


def test_the_log_density_stays_smooth_over_millions_of_rows():
    values, strata, labelled, position = example(2_000_000, 3, 0)
    target = StudentTarget.of(arrange(values, strata, labelled)[0], np.zeros(STRATA, int), Prior())
    _, mode = optimise(target, position, np.full(len(position), 0.002), steps=40)
    assert roughness(target, mode) < 0.03


def test_the_log_density_stays_smooth_on_the_side_of_a_narrow_component():
    """The position is given, since where a search stops depends on the processor's rounding."""
    values = np.random.default_rng(0).normal(0.7, 0.003, (500_000, 1))
    rows, _ = arrange(values, np.zeros(len(values), int), np.ones(len(values), bool))
    position = np.array([0, 0.7005, -np.log(0.003), 3, 0, 0, 3])
    assert roughness(StudentTarget.of(rows, np.zeros(1, int), Prior()), position, 1e-5) < 0.03


def test_the_log_density_stays_smooth_where_millions_of_rows_share_their_gaps():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((2_000_000, 4)) * [1, np.nan, np.nan, np.nan]
    rows, _ = arrange(values, np.zeros(len(values), int), np.ones(len(values), bool))
    position = rng.normal(0, 0.2, Index.of(1, 4).size)
    assert roughness(StudentTarget.of(rows, np.zeros(1, int), Prior()), position) < 0.03


def test_parameters_and_positions_are_inverses():
    position = example(10, 4, 0)[3]
    np.testing.assert_allclose(to_positions(to_parameters(position, Index.of(STRATA, 4))), position)


def test_positions_keep_the_order_in_which_model_files_hold_them():
    at = Index.of(strata=2, labs=2)
    lower = at.root[..., *np.tril_indices(2)]
    components = np.concatenate([at.location, lower, at.freedom[..., None]], axis=-1)
    np.testing.assert_array_equal(np.r_[SHARE, at.ratios.ravel(), components.ravel()], range(27))
    assert at.size == 27


def test_a_row_with_a_power_counts_as_so_many_rows():
    values, strata, labelled, position = example(600, 3, 0.3)
    power = np.random.default_rng(0).integers(4, size=len(values))
    copies = (each.repeat(power, axis=0) for each in (values, strata, labelled))
    found, wanted = (
        evaluate(StudentTarget.of(rows, np.array([0, 1, 1]), Prior()), position)
        for rows, _ in (arrange(values, strata, labelled, power), arrange(*copies))
    )
    assert found[0] == pytest.approx(wanted[0], rel=1e-5)
    np.testing.assert_allclose(found[1], wanted[1], atol=0.02)
