import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from undercoded import PUMixture, UndercodedError, load
from undercoded.relabel.evidence.rule import Rule
from undercoded.table.features import encode

GRID = (
    pl.DataFrame({"a": [None, 1.0, 2, 4]})
    .join(pl.DataFrame({"b c": [None, -1.0, 0, 3]}), how="cross")
    .join(pl.DataFrame({"sex": [None, "F", "M"]}), how="cross")
)
COMPARISONS = [
    *("a < 2", "2 <= a", 'a > "b c"', '"b c" <> 0', "a BETWEEN 2 AND 3", "a NOT IN (1, 4)"),
    *("sex = 'F'", "'M' != sex", "sex IN ('F', 'M')", "sex IS NULL", "a IS NOT NULL"),
    *('(a + 1) * 2 - 3 >= abs("b c")', 'coalesce(a, "b c") / 2 > -0.4'),
]
RULES = st.recursive(
    st.sampled_from(COMPARISONS),
    lambda part: st.one_of(
        st.builds("{} {} {}".format, part, st.sampled_from(["AND", "or"]), part),
        st.builds("NOT ({})".format, part),
    ),
    max_leaves=5,
)
QUICK = {"chains": 2, "draws": 100, "max_draws": 100, "untested_odds": (1, 1)}
KIDNEY = "egfr < 60 OR acr >= 30"


@settings(derandomize=True, max_examples=80, deadline=None)
@given(RULES)
def test_a_rule_decides_as_a_database_does(text):
    wanted = duckdb.sql(f"SELECT ({text})::DOUBLE FROM GRID").pl().to_series().to_numpy()
    np.testing.assert_array_equal(Rule(text).decide(encode(GRID)), wanted)


@pytest.mark.parametrize(
    ("cells", "text", "wanted"),
    [
        (["Yes", "No", "unknown"], "x", [1, 0, np.nan]),
        (["Yes", "No", "unknown"], "x = 1", [1, 0, np.nan]),
        (["Yes", "No", "unknown"], "X = 'y'", [1, 0, np.nan]),
        (["Yes", "No", "unknown"], "x IS NULL", [0, 0, 1]),
        (["mild", "Ungradable", "none"], "x = 'mild'", [1, np.nan, 0]),
        (["x", None, "x"], "x = TRUE", [1, 0, 1]),
        ([2.0, 0.0, 1.0], "1 / x > 0.6", [0, np.nan, 1]),
    ],
)
def test_categories_are_read_as_the_table_spells_them(cells, text, wanted):
    np.testing.assert_array_equal(Rule(text).decide(encode(pl.DataFrame({"x": cells}))), wanted)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("aa < 2", "no column 'aa'; did you mean 'a'"),
        ("a >= 48", "against 48, but its values lie from 1 to 4"),
        ("0.2 > a", "against 0.2"),
        ("sex = 'woman'", "holds only 'F' and 'M'"),
        ("sex > 1", "takes for numbers"),
        ("a = 'F'", "holds numbers"),
        ("a", "not a yes or a no"),
        ("1 < a < 3", "cannot use"),
        ("a < 2 | a > 3", "cannot use"),
        ("a < 1e", "cannot be read"),
        ("a BETWEEN 3 AND 2", "lower end first"),
        (" OR ".join(["a < 2"] * 40), "up to 39 comparisons"),
        ("a + 1", "cannot use"),
        ("a ≥ 2", "cannot be read"),
        ("sex = 'F", "cannot be read"),
        ("", "one condition"),
        ("1 < 2", "one condition"),
        ("a < 2; a > 3", "one condition"),
        ("a IN (SELECT a FROM 'labs.csv')", "one condition"),
        ("read_text('labs.csv') = a", "cannot use"),
        ("(" * 900 + "a < 2" + ")" * 900, "cannot be read"),
        ("a < 2 OR " * 300 + "a > 3", "up to 2,000 characters"),
    ],
    ids=lambda it: it[:30],
)
def test_a_faulty_rule_stops_with_its_cause(text, message):
    with pytest.raises(UndercodedError, match=message):
        PUMixture(rule=text).fit(GRID, np.arange(len(GRID)) % 2)


@pytest.fixture(scope="module")
def kidneys():
    """Urine is tested where eGFR is low. Half of the coded have been treated back to normal."""
    rng, n = np.random.default_rng(0), 8000
    age, sugar, own, leak = rng.standard_normal((4, n))
    egfr, acr = 85 - 12 * age - 14 * own, np.exp(2.4 + 0.5 * sugar + 0.3 * own + 0.8 * leak)
    meets = (egfr < 60) | (acr >= 30)
    coded = rng.random(n) < np.where(meets, 0.15, 0.04)
    egfr = np.where(rng.random(n) < 0.95, egfr, np.nan)
    acr = np.where(rng.random(n) < expit(-1.2 + 0.4 * own + 0.5 * sugar), acr, np.nan)
    X = pl.DataFrame({"age": age, "sugar": sugar, "egfr": egfr, "acr": acr}, nan_to_null=True)
    return X, coded, meets, PUMixture(rule=KIDNEY, **QUICK).fit(X, coded)


def test_those_whom_one_lab_decides_do_not_stand_for_the_undecided(kidneys):
    X, coded, meets, model = kidneys
    decided = Rule(KIDNEY).decide(encode(X))
    as_a_test = PUMixture(**QUICK).fit(X["age", "sugar"], coded, truth=decided)
    assert as_a_test.hidden_share_.low > meets[~coded].mean() + 0.05
    assert model.hidden_share_.low < meets[~coded].mean() < model.hidden_share_.high
    assert model.hidden_share_.high - model.hidden_share_.low < 0.04
    assert "never tested" not in " ".join(model.verdict_.reasons)


def test_the_coded_stay_cases_and_the_mixture_does_without_the_rules_columns(kidneys):
    X, coded, _, model = kidneys
    decided = Rule(KIDNEY).decide(encode(X))
    assert (coded & (decided == 0)).sum() > 20
    assert (model.probability_[coded] == 1).all()
    assert (model.probability_ == decided)[~coded & ~np.isnan(decided)].all()
    assert model.fit_.patients.used.tolist() == [0, 1]


def test_the_saved_model_applies_the_rule_and_scores_the_rest(kidneys, tmp_path):
    X, coded, meets, model = kidneys
    model.save(tmp_path / "model")
    scores = load(tmp_path / "model").predict_proba(X)[:, 1]
    assert scores[~coded] == pytest.approx(model.probability_[~coded], abs=1e-4)
    no_urine, neither = (
        ~coded & (X["acr"].is_null() & it).to_numpy()
        for it in (X["egfr"].ge(60).fill_null(False), X["egfr"].is_null())
    )
    assert scores[no_urine].mean() == pytest.approx(meets[no_urine].mean(), abs=0.025)
    assert scores[neither].mean() > scores[no_urine].mean() + 0.02


def test_a_lab_that_is_ordered_on_anothers_result_does_not_bias_those_who_have_neither():
    rng, n = np.random.default_rng(0), 20_000
    age, own, leak = rng.standard_normal((3, n))
    egfr, acr = 85 - 10 * age + 18 * own, np.exp(2.3 + 0.5 * age + leak)
    meets = (egfr < 60) | (acr >= 30)
    has_egfr = rng.random(n) < 0.6
    has_acr = has_egfr & (rng.random(n) < np.where(egfr < 60, 0.8, 0.2))
    labs = {"egfr": np.where(has_egfr, egfr, np.nan), "acr": np.where(has_acr, acr, np.nan)}
    coded = meets & (rng.random(n) < 0.2)
    model = PUMixture(rule=KIDNEY, **QUICK).fit(pl.DataFrame({"age": age, **labs}), coded)
    assert model.prevalence_.mean == pytest.approx(meets.mean(), abs=0.015)


def test_a_model_from_complete_labs_scores_patients_who_lack_some():
    rng, n = np.random.default_rng(0), 4000
    age, own, leak = rng.standard_normal((3, n))
    X = pl.DataFrame({"age": age, "egfr": 80 - 12 * age - 14 * own, "acr": np.exp(2.4 + leak)})
    is_low, leaks = X["egfr"].to_numpy() < 60, X["acr"].to_numpy() >= 30
    coded = (is_low | leaks) & (rng.random(n) < 0.2)
    model = PUMixture(rule=KIDNEY, **QUICK).fit(X, coded)
    for lacking in ["acr"], ["egfr", "acr"]:
        scores = model.predict_proba(X.with_columns(pl.col(lacking) * np.nan))[~coded, 1]
        assert scores.mean() == pytest.approx(model.hidden_share_.mean, abs=0.03)


def test_each_branch_of_a_rule_needs_only_its_own_labs_and_a_rare_category_is_kept(tmp_path):
    rng, n = np.random.default_rng(0), 4000
    (age, own), is_male = rng.standard_normal((2, n)), rng.random(n) < 0.5
    marker, is_seen, is_rare = 10 + age + own, rng.random(n) < 0.5, np.arange(n) < 6
    X = pl.DataFrame(
        {
            "age": age,
            "sex": np.where(is_male, "M", "F"),
            "psa": np.where(is_male & is_seen, marker, np.nan),
            "ca": np.where(~is_male & is_seen, marker, np.nan),
            "biopsy": np.where(is_rare, "severe", "none"),
        }
    )
    meets = (marker > np.where(is_male, 11, 12)) | is_rare
    rule = "(sex = 'M' AND psa > 11) OR (sex = 'F' AND ca > 12) OR biopsy = 'severe'"
    model = PUMixture(rule=rule, **QUICK).fit(X, meets & (rng.random(n) < 0.2))
    assert model.prevalence_.mean == pytest.approx(meets.mean(), abs=0.02)
    assert (model.predict_proba(X[:6])[:, 1] == 1).all()


def test_a_rule_that_takes_a_gap_for_a_no_decides_everyone(kidneys):
    X, coded, _, _ = kidneys
    model = PUMixture(rule="acr IS NOT NULL AND acr >= 30", **QUICK).fit(X, coded)
    meets = X["acr"].ge(30).fill_null(False).to_numpy()
    assert model.prevalence_ == pytest.approx([(meets | coded).mean()] * 3)
    assert (model.predict_proba(X)[:, 1] == meets).all()


def screened(is_confirmed):
    """Urine is tested strictly by the eGFR, which 60% have."""
    rng, n = np.random.default_rng(0), 12_000
    age, own, leak = rng.standard_normal((3, n))
    egfr, acr, has_egfr = 85 - 10 * age + 18 * own, np.exp(3 + leak), rng.random(n) < 0.6
    seen = np.where([has_egfr, has_egfr & is_confirmed(egfr)], [egfr, acr], np.nan)
    return pl.DataFrame({"age": age, "egfr": seen[0], "acr": seen[1]}), egfr < 60, acr >= 30


@pytest.mark.parametrize("join", ["AND", "OR"])
def test_a_second_lab_that_is_done_only_where_it_matters_biases_nothing(join):
    X, is_low, leaks = screened(lambda egfr: (egfr < 60) == (join == "AND"))
    meets = is_low & leaks if join == "AND" else is_low | leaks
    coded = meets & (np.arange(len(X)) % 5 == 0)
    model = PUMixture(rule=f"egfr < 60 {join} acr >= 30", **QUICK).fit(X, coded)
    assert model.prevalence_.mean == pytest.approx(meets.mean(), abs=0.012)


def test_a_second_lab_that_is_never_done_where_it_matters_stops_the_fit():
    X, is_low, _ = screened(lambda egfr: egfr < 60)
    with pytest.raises(UndercodedError, match="nobody can stand for them"):
        PUMixture(rule=KIDNEY).fit(X, is_low & (np.arange(len(X)) % 5 == 0))


def test_charts_that_contradict_a_rule_correct_it(kidneys):
    X, coded, meets, _ = kidneys
    truth = coded | (meets & (np.arange(len(X)) % 2 == 0))
    answers = np.where(np.random.default_rng(1).random(len(X)) < 0.15, truth, np.nan)
    model = PUMixture(rule=KIDNEY, **QUICK).fit(
        X, coded, reviewed=answers, inclusion=np.where(np.isnan(answers), np.nan, 0.15)
    )
    assert model.prevalence_.mean == pytest.approx(truth.mean(), abs=0.02)
    assert model.probability_.mean() == pytest.approx(model.prevalence_.mean, abs=1e-5)
    assert "Some charts contradict" in " ".join(model.verdict_.reasons)
