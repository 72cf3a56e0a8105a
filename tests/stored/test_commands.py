"""What the commands of any release wrote still gives what it gave. See `commands.py`."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.stored.commands import attributes
from undercoded import build_cohort, load
from undercoded.workflows import compare, relabel, review, save_figures, score

HERE = Path(__file__).parent


def each(pattern):
    """Run the test on every version's folder that holds such a file."""
    folders = sorted(path.parent for path in HERE.glob(f"*/commands/{pattern}"))
    assert folders
    return pytest.mark.parametrize("folder", folders, ids=lambda it: str(it.relative_to(HERE)))


def stored(path):
    return json.loads(path.read_bytes())


def close_to(value):
    if isinstance(value, dict):
        return {key: close_to(item) for key, item in value.items()}
    if isinstance(value, list):
        return [close_to(item) for item in value]
    return pytest.approx(value, rel=1e-5, abs=1e-8, nan_ok=True) if type(value) is float else value


@each("*/model.undercoded")
def test_a_model_scores_as_it_did(folder):
    scores = score(folder / "model.undercoded", folder.parent / "new.csv").patients
    expected = pl.read_csv(folder / "scores.csv")
    assert_frame_equal(scores, expected, check_dtypes=False, rel_tol=1e-3, abs_tol=1e-4)


@each("*/model.undercoded")
def test_a_model_has_the_attributes_that_it_had(folder):
    expected = stored(folder / "expected.json")["attributes"]
    assert attributes(load(folder / "model.undercoded")) == close_to(expected)


@each("*/expected.json")
def test_a_summary_gives_every_figure_that_it_gave(folder, tmp_path):
    drawn = {path.stem for path in save_figures(folder, tmp_path)}
    assert drawn >= set(stored(folder / "expected.json")["figures"])


@each("charts.csv")
def test_a_results_folder_gives_the_charts_that_it_gave(folder):
    drawn, key = review(folder / "groups", charts=60).key, stored(folder / "charts.key.json")
    assert drawn.cohort == key["cohort"]
    assert [chart._asdict() for chart in drawn.charts] == close_to(key["charts"])


@each("charts.csv")
def test_a_sheet_keeps_its_answers_and_a_results_folder_is_replaced(folder, tmp_path):
    out = shutil.copytree(folder / "reviewed", tmp_path / "results", copy_function=shutil.copy)
    sheet, table = folder / "charts.csv", folder / "table.csv"
    relabel(table, "coded", features=["hba1c"], family="t", reviewed=sheet, out=out)
    charts = pl.read_csv(sheet).join(pl.read_csv(out / "patients.csv"), on="patient_id")
    assert len(charts) == 60
    assert (charts["probability"] == (charts["answer"] == "yes")).all()


@each("wave2.csv")
def test_a_frame_gives_the_wave_that_it_gave_and_both_waves_count(folder):
    drawn, key = review(folder / "reviewed", charts=80).key, stored(folder / "wave2.key.json")
    assert [chart._asdict() for chart in drawn.charts] == close_to(key["charts"])
    sheets = [folder / "charts.csv", *folder.glob("wave2*.csv")]
    results = relabel(folder / "table.csv", "coded", features="hba1c", family="t", reviewed=sheets)
    assert (results.answers["charts"], results.review.agreement.charts) == (140, 20)


@each("study/study.toml")
def test_a_study_file_gives_the_table_that_it_gave(folder, tmp_path):
    cohort = build_cohort(folder / "study.toml", out=tmp_path / "cohort.csv")
    assert_frame_equal(pl.read_csv(tmp_path / "cohort.csv"), pl.read_csv(folder / "cohort.csv"))
    assert cohort.attrition["steps"] == stored(folder / "cohort.attrition.json")["steps"]


@each("study/cohort.attrition.json")
def test_an_attrition_record_reaches_a_report(folder):
    results = compare(folder / "cohort.csv", "sex", features=["age"], permutations=19)
    steps = stored(folder / "cohort.attrition.json")["steps"]
    assert results.summary()["attrition"]["steps"] == steps
    assert steps[-1]["step"] in results.report()
