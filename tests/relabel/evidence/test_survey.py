import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit, logit

from tests.relabel.cohorts import gaussian_labs
from undercoded import PUMixture, UndercodedError
from undercoded.relabel import findings

N = 3000
QUICK = {"chains": 2, "draws": 200, "max_draws": 200}
X, CODED, TRUTH = gaussian_labs(N, coded=0.08, shift=1.8)
_rng = np.random.default_rng(1)
STRATUM, PSU = _rng.integers(6, size=N), _rng.integers(3, size=N)
PSU[TRUTH & (_rng.random(N) < 0.3)] = 0
WEIGHT = _rng.lognormal(8, 0.6, N) * np.where(TRUTH, 1, 2) * (_rng.random(N) < 0.98)
DESIGN = {"sample_weight": WEIGHT, "strata": STRATUM, "psu": PSU}
GROUP = np.where(_rng.random(N) < 0.3 + 0.1 * PSU, "a", "b")


def linearised(part, whole):
    """A ratio of weighted totals, and each row's influence on it."""
    share = WEIGHT @ part / (WEIGHT @ whole)
    return share, WEIGHT * (1.0 * part - share * whole) / (WEIGHT @ whole)


def standard_error(influence):
    totals = np.bincount(3 * STRATUM + PSU, influence).reshape(6, 3)
    return np.sqrt((3 * totals.var(axis=1, ddof=1)).sum())


def textbook(part, whole):
    share, influence = linearised(part, whole)
    reach = stats.t(12).ppf(0.975) * standard_error(influence) / (share * (1 - share))
    return expit(logit(share) + np.array([0, -reach, reach]))


@pytest.fixture(scope="module")
def measured():
    table = pl.DataFrame(X).with_columns(group=GROUP)
    return PUMixture(groups=["group"], **QUICK).fit(table, CODED, truth=TRUTH, **DESIGN)


def test_with_nothing_missing_the_shares_are_the_textbooks(measured):
    assert measured.prevalence_ == pytest.approx(textbook(TRUTH, np.ones(N)), abs=1e-6)
    assert measured.hidden_share_ == pytest.approx(textbook(TRUTH & ~CODED, ~CODED), abs=1e-6)


def test_groups_and_their_differences_keep_the_whole_design(measured):
    (column,) = findings.subgroups(measured)
    influences = []
    for group in column.groups:
        own = group.level == GROUP
        assert group.prevalence == pytest.approx(textbook(TRUTH & own, own), abs=1e-6)
        missed = textbook(TRUTH & own & ~CODED, TRUTH & own)
        assert group.missed_share == pytest.approx(missed, abs=1e-6)
        assert group.coded_prevalence == pytest.approx(linearised(CODED & own, own)[0])
        assert (group.patients, group.labelled) == (own.sum(), (own & CODED).sum())
        influences.append(linearised(TRUTH & own, own)[1])
        assert group.standard_error == pytest.approx(standard_error(influences[-1]))
    mean, _, high = column.differences[0].prevalence
    reach = stats.t(12).ppf(0.975) * standard_error(np.subtract(*influences))
    assert high - mean == pytest.approx(reach)


def test_a_group_without_a_case_is_not_sure_to_have_none():
    table = pl.DataFrame(X).with_columns(group=(~TRUTH).cumsum() * ~TRUTH % 40 == 1)
    model = PUMixture(groups=["group"], **QUICK).fit(table, CODED, truth=TRUTH, **DESIGN)
    well = findings.subgroups(model)[0].groups[1]
    assert well.prevalence[:2] == (0, 0)
    assert 2 < well.prevalence.high * well.patients < 5


@pytest.mark.parametrize("family", ["t", "flexible"])
def test_the_mixture_gives_the_populations_share_when_cases_were_oversampled(family):
    model = PUMixture(family, coding="random", **QUICK).fit(X, CODED, sample_weight=WEIGHT)
    hidden = linearised(TRUTH & ~CODED, ~CODED)[0]
    assert model.hidden_share_.low < hidden < model.hidden_share_.high < TRUTH[~CODED].mean()
    sets = findings.label_sets(model, n_sets=100)
    assert np.mean(sets @ WEIGHT) / WEIGHT.sum() == pytest.approx(model.prevalence_.mean, abs=0.004)


def test_clusters_widen_the_mixtures_interval_and_equal_weights_change_no_draw():
    plain, clustered = (
        PUMixture("t", **QUICK).fit(X, CODED, **it)
        for it in ({}, {"psu": PSU, "sample_weight": np.full(N, 7)})
    )
    np.testing.assert_array_equal(clustered.probability_, plain.probability_)
    assert np.ptp(clustered.prevalence_) > 3 * np.ptp(plain.prevalence_)


def test_a_review_follows_the_weights():
    sample = findings.draw_charts(expit(X.sum(axis=1) - 3), CODED, 400)
    answers = np.where(np.isin(np.arange(N), sample.rows), TRUTH, np.nan)
    model = PUMixture(**QUICK).fit(
        X, CODED, reviewed=answers, inclusion=sample.inclusion, sample_weight=WEIGHT
    )
    share = linearised(TRUTH, np.ones(N))[0]
    assert model.prevalence_.low < share < model.prevalence_.high < TRUTH.mean()


def with_cell(column, value):
    return [*column[:4].tolist(), value, *column[5:].tolist()]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sample_weight": with_cell(WEIGHT, -1)}, "is negative in row 5;"),
        ({"sample_weight": with_cell(WEIGHT, None)}, "is blank or no number in row 5;"),
        ({"sample_weight": WEIGHT * ~CODED}, "every coded patient a weight of 0"),
        ({"strata": with_cell(STRATUM, None)}, "stratum in column 'strata' is blank in row 5"),
        ({"psu": with_cell(PSU.astype(str), " ")}, "PSU in column 'psu' is blank in row 5"),
        ({"psu": PSU * (STRATUM != 4)}, "stratum '4' has only one PSU"),
        ({"psu": PSU * 0, "strata": None}, "only one PSU"),
    ],
)
def test_a_faulty_design_is_refused(change, message):
    with pytest.raises(UndercodedError, match=message):
        PUMixture().fit(X, CODED, **DESIGN | change)


def test_without_a_floor_the_prevalence_may_be_as_low_as_the_coded_share_may():
    by_lot = np.random.default_rng(0).permutation(CODED)
    model = PUMixture(**QUICK).fit(X, by_lot, **DESIGN)
    assert model.verdict_.status == "not_identified"
    assert model.prevalence_.low == pytest.approx(textbook(by_lot, np.ones(N))[1], abs=1e-6)
