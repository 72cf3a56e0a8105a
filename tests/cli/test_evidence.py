"""Tests, rules, known ranges and a survey's design, as a researcher gives them to `relabel`."""

import numpy as np
import polars as pl
import pytest

from tests.cli.test_relabel import run, summary_of
from undercoded.simulate import examined_cohort
from undercoded.workflows import relabel, score
from undercoded.workflows.inputs import prepare

N = 1500
X, CODED, TRUTH = examined_cohort(N)
_rng = np.random.default_rng(0)
TABLE = X.with_columns(
    coded=CODED.astype(int),
    weight=_rng.lognormal(9, 0.5, N).round(),
    stratum=_rng.integers(5, size=N),
    psu=_rng.integers(2, size=N),
)
LABS = ["hba1c", "hemoglobin", "bun"]
TEST = ["--label", "coded", "--truth", "eye_exam"]


def page_of(folder):
    return " ".join((folder / "shareable/report.html").read_text("utf-8").split())


def test_every_source_is_shown_and_the_result_says_which_it_rests_on(tmp_path, capsys):
    TABLE.write_csv(table := tmp_path / "table.csv")
    design = "--weights", "weight", "--strata", "stratum", "--psu", "psu"
    others = "--rule", "albumin_ratio >= 30", "--known-prevalence", 0.01, 0.02, "--care", "visits"
    run("relabel", table, *TEST, *design, *others, "--groups", "sex", "--map", "--out", tmp_path)
    said, summary, page = capsys.readouterr().out, summary_of(tmp_path), page_of(tmp_path)
    sources = {it["rests_on"]: it["is_in_conflict"] for it in summary["sources"]}
    assert [*sources] == ["truth", "rule", "known_prevalence", "codes"]
    assert (summary["rests_on"], sources["known_prevalence"]) == ("truth", True)
    assert summary["features"] == [*LABS, "sex"]
    assert summary["coded_prevalence"] == pytest.approx(np.average(CODED, weights=TABLE["weight"]))
    assert summary["counts"]["labelled"] == CODED.sum()
    confirmed = X["eye_exam"].eq("yes").sum()
    for text in said, page:
        assert f"{confirmed} of {X['eye_exam'].count()} tested patients are confirmed" in text
        assert "from 0.5 to 1.5 times the odds" in text
    assert "10 primary sampling units in 5 strata" in page


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"known_sensitivity": (0.1, 0.2)}, "Set by the known sensitivity"),
        ({"known_prevalence": (0.01, 0.02)}, "in conflict with the codes"),
        (
            {"rule": "sex = 'female' AND bun > 25", "groups": ["sex"]},
            "= &#39;female&#39; AND bun &gt; 25",
        ),
    ],
)
def test_the_report_says_what_the_level_rests_on(options, words):
    assert words in " ".join(relabel(TABLE, "coded", features=LABS, **options).report().split())


def test_a_design_that_was_not_named_is_no_feature_and_is_pointed_out():
    results = relabel(TABLE.drop("eye_exam"), "coded")
    assert not {"weight", "stratum", "psu"} & set(results.answer.features)
    assert "add --weights weight --strata stratum --psu psu" in results.notes[0]


@pytest.mark.parametrize(
    ("name", "mean", "is_feature"),
    [
        *[
            (it, 50, False)
            for it in ("WTMEC2YR", "SDMVSTRA", "_LLCPWT", "WTDRD1PP", "sample_weight", "PSU")
        ],
        *[(it, 80, True) for it in ("weight", "Wt", "admission_weight", "risk_stratum")],
        *[(it, 1.1, True) for it in ("PWT", "final_weight", "wtloss1y", "weight_intervention")],
        ("weight", 3300, True),
        ("weight", 1, False),
        ("weight", 30_000, False),
    ],
)
def test_a_bodys_weight_is_told_from_a_surveys(name, mean, is_feature):
    values = np.random.default_rng(0).normal(1, 0.15, N)
    values *= mean / values.mean()
    table = X.select("bun").with_columns(**{name: values})
    assert prepare(table).reading(name)["used"] == is_feature
    assert prepare(table, features=[name]).reading(name)["used"]


def test_a_test_is_spelt_as_the_labels_are():
    spelt = TABLE.with_columns(2 - pl.col("coded"), pl.col("eye_exam").replace({"yes": 1, "no": 2}))
    plain, other = (
        relabel(table, "coded", positive=1, features=LABS, truth="eye_exam")
        for table in (TABLE, spelt)
    )
    assert other.tests == plain.tests


def test_a_result_beyond_a_bound_is_on_its_side_of_the_threshold_also_when_scored(tmp_path):
    ratio = pl.col("albumin_ratio")
    bounded = TABLE.with_columns(
        pl.when(ratio < 30).then(pl.lit("<30")).otherwise(ratio).alias("acr")
    )
    results = relabel(bounded, "coded", features=LABS, rule="acr >= 30", out=tmp_path)
    assert results.tests.confirmed == X["albumin_ratio"].ge(30).sum()
    scores = score(tmp_path / "model.undercoded", bounded).patients["probability"]
    assert scores.filter(X["albumin_ratio"] < 30).max() == 0
    with pytest.raises(ValueError, match=r"'<30' in row \d+, which may lie on either side"):
        relabel(bounded, "coded", features=LABS, rule="acr >= 20")
    with pytest.raises(ValueError, match="no number to calculate with"):
        relabel(bounded, "coded", features=LABS, rule="acr * 0.113 >= 3")


def test_a_column_in_place_of_its_name_is_refused():
    with pytest.raises(ValueError, match="--truth takes text, such as a column's name"):
        relabel(TABLE, "coded", truth=TABLE["eye_exam"])


def test_care_and_strata_may_be_groups_too():
    options = {"care": ["sex", "visits"], "strata": "stratum", "groups": ["sex", "stratum"]}
    results = relabel(TABLE, "coded", features=LABS, truth="eye_exam", **options)
    assert [len(column.groups) for column in results.subgroups] == [2, 5]
    assert results.survey.strata == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--truth", "coded"], "both the label and the test"),
        (["--truth", "visits"], "a test's result is yes, no or blank"),
        (["--truth", "eye_exam", "--features", "eye_exam", "bun"], "is the test, so it cannot"),
        (["--care", "visits", "--features", "visits", "bun"], "no evidence of disease"),
        (["--rule", "coded = 1 OR bun > 25"], "both the label and in the rule"),
        (["--rule", "hbaic > 6.5"], "did you mean 'hba1c'"),
        (["--rule", "hba1c > 48"], "in the column's unit"),
        (["--untested-odds", 1, 1], "only with --truth or --rule"),
        (["--known-prevalence", 10, 20], "--known-prevalence takes shares"),
        (["--psu", "psu"], "add --strata stratum"),
        (["--weights", "bun"], "column 'bun' is blank or no number in row"),
        (["--weights", "weight", "--sampler", "consensus"], "cannot follow a survey"),
    ],
)
def test_bad_evidence_stops_with_one_sentence(tmp_path, refused, arguments, message):
    TABLE.write_csv(table := tmp_path / "table.csv")
    assert message in refused("relabel", table, "--label", "coded", *arguments, "--out", tmp_path)
