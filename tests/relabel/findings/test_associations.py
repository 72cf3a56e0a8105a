from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import expit

from undercoded import PUMixture, UndercodedError
from undercoded.relabel.findings import associations, label_sets
from undercoded.workflows import relabel, review

N, QUICK = 4000, {"family": "flexible", "chains": 2, "draws": 50, "max_draws": 50}


@pytest.fixture(scope="module")
def study():
    """The exposed have three times the odds of disease, and a third of the chance of a code."""
    rng = np.random.default_rng(0)
    age, lab, site = (
        rng.normal(60, 10, N),
        rng.normal(size=N),
        rng.choice([*"abc"], N, p=[0.2, 0.5, 0.3]),
    )
    exposed = rng.random(N) < expit((age - 65) / 10)
    truth = rng.random(N) < expit(np.log(3) * exposed + (age - 60) / 20 + lab - 2)
    coded = truth & (rng.random(N) < np.where(exposed, 0.2, 0.6))
    columns = {"lab": lab, "age": age, "site": site, "exposed": np.where(exposed, "yes", "no")}
    table = pl.DataFrame(columns).with_columns(coded=coded, truth=truth)
    terms = np.c_[np.ones(N), exposed, age]
    return SimpleNamespace(table=table, truth=truth, coded=coded, terms=terms)


def fitted(study, exposure="exposed", adjust="age", **columns):
    named = {"exposure": study.table[exposure], "adjust": study.table[adjust]}
    return PUMixture(**QUICK).fit(study.table[["lab"]], study.coded, **named, **columns)


def logistic(outcome, terms, **options):
    return sm.Logit(1.0 * outcome, terms).fit(disp=0, **options)


def test_with_everyone_tested_the_figures_are_those_of_statsmodels(study):
    (found,) = associations(fitted(study, truth=study.truth))
    assert found[:5] == ("exposed", "yes", "no", ("age",), N)
    for outcome, (odds, risk, difference) in (study.truth, found[5:8]), (study.coded, found[8:11]):
        fit = logistic(outcome, study.terms, cov_type="HC0")
        assert odds == pytest.approx(np.exp([fit.params[1], *fit.conf_int()[1]]), rel=1e-3)
        margin = fit.get_margeff(dummy=True)
        assert difference == pytest.approx([margin.margeff[0], *margin.conf_int()[0]], abs=3e-4)
        none, every = (
            fit.predict(np.c_[np.ones(N), np.full(N, it), study.terms[:, 2]]) for it in (0, 1)
        )
        assert risk.mean == pytest.approx(every.mean() / none.mean())


def test_the_risk_ratio_has_the_textbooks_interval(study):
    model = PUMixture(**QUICK).fit(study.table[["lab"]], study.coded, exposure=study.terms[:, 1])
    (a, n), (c, m) = (
        (study.coded[it].sum(), it.sum()) for it in (study.terms[:, 1] == j for j in (1, 0))
    )
    reach = 1.96 * np.sqrt(1 / a - 1 / n + 1 / c - 1 / m) * np.array([0, -1, 1])
    assert associations(model)[0].coded_risk_ratio == pytest.approx(
        a / n / (c / m) * np.exp(reach), rel=1e-3
    )


def test_a_surveys_weights_and_clusters_are_followed(study):
    weight, psu = (
        np.exp(study.table["lab"].to_numpy() / 2),
        study.table["age"].rank().to_numpy() // 41,
    )
    (found,) = associations(fitted(study, truth=study.truth, sample_weight=weight, psu=psu))
    glm = sm.GLM(1.0 * study.truth, study.terms, sm.families.Binomial(), var_weights=weight)
    with pytest.warns(Warning, match="cov_type"):
        fit = glm.fit(cov_type="cluster", cov_kwds={"groups": psu.astype(int)}, use_t=True)
    assert found.odds_ratio.mean == pytest.approx(np.exp(fit.params[1]))
    assert np.log(found.odds_ratio.high / found.odds_ratio.mean) == pytest.approx(
        1.985 * fit.bse[1], rel=5e-3
    )


def test_categories_go_against_the_commonest_and_numbers_by_the_unit_without_their_gaps(study):
    age = study.table["age"].scatter(range(100), None)
    exposure = pl.DataFrame([study.table["site"], age])
    model = PUMixture(**QUICK).fit(study.table[["lab"]], study.coded, exposure=exposure, adjust=age)
    c, a, per_year = associations(model)
    assert [it[1:5] for it in (c, a)] == [(it, "b", ("age",), N - 100) for it in "ca"]
    fit = logistic(study.coded[100:], study.terms[100:, [0, 2]])
    assert per_year[:4] == ("age", None, None, ())
    assert per_year.coded_odds_ratio.mean == pytest.approx(np.exp(fit.params[1]))
    assert (per_year.odds_ratio, "Codes alone" in per_year.caveats[0]) == (None, True)


def test_charts_find_an_effect_that_the_codes_reverse_and_so_do_the_label_sets(study):
    first = relabel(study.table, "coded", features=["lab"], exposure="exposed", adjust="age")
    target, found, pooled = logistic(study.truth, study.terms).params[1], [], []
    for seed in range(12):
        drawn = review(first, 600, seed=seed)
        results = first.with_answers(drawn, study.truth[drawn.sample.rows])
        found.append(np.log(results.associations[0].odds_ratio))
        pooled.append([logistic(it, study.terms).params[1] for it in results.label_sets])
    mean, low, high = np.transpose(found)
    assert results.summary()["associations"][0]["coded_odds_ratio"]["high"] < 1.1
    assert ((low < target) & (target < high)).sum() >= 10
    assert 0.7 * target < mean.mean() < target
    assert np.mean(pooled) == pytest.approx(target, abs=0.15)
    assert np.std(pooled, axis=1).mean() > 0.7 * np.mean(pooled, axis=1).std()


def test_label_sets_without_the_exposure_lose_its_effect(study):
    exam = np.where(np.arange(N) % 8 == 0, study.truth, np.nan)
    blind = PUMixture(**QUICK).fit(study.table[["lab"]], study.coded, truth=exam)
    slopes = [
        np.mean([logistic(it, study.terms).params[1] for it in label_sets(model)])
        for model in (blind, fitted(study, truth=exam))
    ]
    assert slopes[0] < 0.3 < 0.7 < slopes[1]


def test_tests_that_go_to_the_exposed_sick_bias_nothing(study):
    chance = expit(-1.5 + 2 * study.terms[:, 1] + study.table["lab"].to_numpy() + study.coded)
    exam = np.where(np.random.default_rng(1).random(N) < chance, study.truth, np.nan)
    (found,) = associations(fitted(study, truth=exam))
    target = np.exp(logistic(study.truth, study.terms).params[1])
    assert found.odds_ratio.mean == pytest.approx(target, rel=0.25)


def test_an_assumed_level_makes_the_exposure_a_feature_and_says_what_it_assumes(study):
    table = study.table.drop("site").with_columns(coded=study.truth & (np.arange(N) % 3 == 0))
    options = {"exposure": "exposed", "adjust": "age", "exclude": "truth"}
    assert "exposed" not in relabel(table, "coded", **options).answer.features
    results = relabel(table, "coded", features="lab", coding="random", **options)
    (found,) = results.associations
    assert set(results.answer.features) == {"lab", "age", "exposed"}
    assert found.odds_ratio.low < 3 < found.odds_ratio.high
    assert "no effect on which cases are coded" in found.caveats[0]


def test_a_level_without_a_code_has_no_figure_for_it(study):
    rare = np.where(~study.coded & (np.arange(N) < 300), "rare", "usual")
    model = PUMixture(**QUICK).fit(
        study.table[["lab"]], study.coded, truth=study.truth, exposure=rare
    )
    (found,) = associations(model)
    assert (found.coded_odds_ratio, found.odds_ratio.high < 2) == (None, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"adjust": "age"}, "only with --exposure"),
        ({"exposure": "coded"}, "both the label and in --exposure"),
        ({"exposure": "same"}, "does not vary"),
        ({"exposure": "exposed", "adjust": "copy"}, "follows wholly from"),
        ({"exposure": "many"}, "up to 20"),
        ({"exposure": "stand_in"}, "--missing"),
    ],
)
def test_an_analysis_that_cannot_be_done_is_refused(study, options, message):
    row = pl.int_range(N)
    table = study.table.with_columns(
        same=1,
        copy=pl.col("exposed") == "no",
        many=pl.format("ward {}", row % 25),
        stand_in=pl.when(row % 30 == 0).then(-999).otherwise("age"),
    )
    with pytest.raises(UndercodedError, match=message):
        relabel(table, "coded", features="lab", **options)


def test_an_assumed_level_gives_nothing_for_an_exposure_that_the_mixture_never_saw(study):
    model = PUMixture(coding="random", **QUICK)
    (found,) = associations(
        model.fit(study.table[["lab"]], study.coded, exposure=study.table["age"])
    )
    assert (found.odds_ratio, "serve as features" in found.caveats[0]) == (None, True)


def test_a_measurement_that_decides_the_disease_is_held_and_a_long_tail_is_refused(study):
    level = np.random.default_rng(2).normal(size=N)
    truth = study.coded | (level + study.table["lab"].to_numpy() / 4 > 1)
    table = study.table.with_columns(level=level, skewed=np.exp(2 * level))
    table = table.with_columns(gappy=pl.when(pl.int_range(N) % 30 == 0).then("age"))
    first = relabel(table, "coded", features="lab", exposure=["level", "skewed", "gappy"])
    drawn = review(first, 300)
    decides, skewed, gappy = first.with_answers(drawn, truth[drawn.sample.rows]).associations
    target = np.exp(logistic(truth, np.c_[np.ones(N), level]).params[1])
    assert gappy.odds_ratio
    assert 2 < decides.odds_ratio.low < target < decides.odds_ratio.high
    assert (skewed.odds_ratio, "logarithm" in skewed.caveats[0]) == (None, True)
