"""relabel, review, score and demo, as a researcher runs them."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from undercoded import PUMixture, load
from undercoded.cli import main
from undercoded.simulate import examined_cohort, paper_case
from undercoded.workflows import batches, demonstration, results

READ = ["--label", "coded", "--id", "who", "--missing", "lab1=-999"]
QUICK = [*READ, "--family", "t"]


def run(*arguments):
    main([str(argument) for argument in arguments])


def read(path):
    return pl.read_csv(path, schema_overrides={"who": pl.String})


def summary_of(folder):
    return json.loads((folder / "shareable" / "summary.json").read_text())


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    X, labelled, truth = paper_case(1, n_labelled=150, n_unlabelled=850)
    ids = [f"{row:07}" for row in range(999, 0, -1)] + ["=1+1"]
    frame = X.with_columns(who=pl.Series(ids), coded=np.where(labelled, "yes", "no"))
    frame[0, "lab1"] = -999
    frame.write_csv(folder / "table.csv")
    run("relabel", folder / "table.csv", *QUICK, "--out", folder / "out")
    run("review", folder / "out", "--charts", 120, "--out", folder / "out" / "charts.csv")
    return folder, frame, truth


@pytest.fixture
def study(first_run, tmp_path):
    """A private copy of a finished run, with a sheet that waits for its answers."""
    folder, frame, truth = first_run
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    out, table = tmp_path / "out", tmp_path / "table.csv"
    answers = dict(
        zip(read(out / "patients.csv")["who"], np.where(truth, "yes", "no"), strict=True)
    )
    filled = read(out / "charts.csv").with_columns(answer=pl.col("who").replace_strict(answers))
    return SimpleNamespace(
        **{"folder": tmp_path, "frame": frame, "truth": truth, "table": table, "out": out},
        **{"sheet": out / "charts.csv", "filled": filled, "model": out / "model.undercoded"},
        relabel=["relabel", table, *QUICK, "--out", out],
    )


def test_the_files_agree_with_the_table_and_with_each_other(study):
    patients, summary = read(study.out / "patients.csv"), summary_of(study.out)
    assert patients.columns == ["who", "labelled", "probability", "relabelled"]
    assert patients["who"].to_list() == [*study.frame["who"][:-1], "'=1+1"]
    assert (patients["relabelled"].to_numpy() == study.truth).mean() > 0.88
    assert patients["probability"].mean() == pytest.approx(summary["prevalence"]["mean"], abs=0.005)
    assert summary["prevalence"]["low"] < study.truth.mean() < summary["prevalence"]["high"]
    assert summary["prevalence"] == load(study.model).prevalence_._asdict()
    assert read(study.out / "label_sets.csv").shape == (1000, 11)
    assert "coded at random, and that every code is true" in summary["headline"][0]
    assert summary["settings"]["coding"] == "random"
    assert b"0000999" not in b"".join([*files(study.out / "shareable").values()])


def test_the_default_gives_a_floor_and_withholds_what_needs_a_level(study, capsys):
    run("relabel", study.table, *READ, "--groups", "sex", "--out", study.out)
    summary, said = summary_of(study.out), capsys.readouterr().out
    prevalence = summary["prevalence"]
    assert (summary["verdict"]["status"], summary["rests_on"]) == ("at_least", "codes")
    assert 0.15 < prevalence["low"] < study.truth.mean() < prevalence["high"] == 1
    assert not (study.out / "label_sets.csv").exists()
    assert {group["missed_share"] for group in summary["subgroups"][0]["groups"]} == {None}
    assert "Cases missed" not in said
    parts = f"At least {prevalence['low']:.1%}", "no upper limit", "ranking is", "Next:", "scenario"
    assert sorted(parts, key=said.index) == list(parts)
    assert said.index(f"{prevalence['mean']:.1%} (") > said.index("scenario")


def test_a_drug_that_follows_the_code_is_named_as_the_next_step(study, capsys):
    chance = np.where(study.frame["coded"] == "yes", 0.8, 0.02)
    drug = np.random.default_rng(0).random(1000) < chance
    study.frame.with_columns(drug=drug).write_csv(study.table)
    run("relabel", study.table, *READ, "--out", study.out)
    assert "--exclude drug" in capsys.readouterr().out
    assert summary_of(study.out)["follows_diagnosis"] == ["drug"]
    assert "Run again without drug" in (study.out / "shareable/report.html").read_text("utf-8")


def test_every_finding_is_reachable_and_lands_in_the_summary(study, capsys):
    options = "--groups sex --coding random --other-priors 5,12 --masking 2"
    run("relabel", study.table, *READ, *options.split(), "--label-sets", 0, "--out", study.out)
    summary = summary_of(study.out)
    assert summary["scenarios"]["at_random"]["prevalence"] == summary["prevalence"]
    assert [group["level"] for group in summary["subgroups"][0]["groups"]] == ["female", "male"]
    assert summary["prior_sensitivity"]["scenarios"][1]["hidden_share_prior"] == [5, 12]
    assert summary["masking"]["repeats"] == 2
    assert "female minus male" in capsys.readouterr().out
    assert not (study.out / "label_sets.csv").exists()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, "--features lab1 lba2", "did you mean 'lab2'"),
        ({"coded": pl.lit("no")}, "", "no labelled patients"),
        ({"coded": pl.lit("yes")}, "", "no unlabelled patients"),
        ({"coded": pl.int_range(1000) < 3}, "", "3 found"),
        ({"coded": 1 + pl.int_range(1000) % 2}, "", "--positive"),
        ({"has_code": pl.col("coded")}, "", "'has_code' copies the label"),
        ({}, "--features lab1 coded", "is the label"),
        ({}, "--groups coded", "cannot serve as groups"),
        ({}, "--prior 5", "such as 5,12"),
        ({}, "--reviewed nowhere.csv", "no file nowhere.csv"),
    ],
)
def test_bad_input_gets_one_line_and_changes_nothing(study, refused, change, options, message):
    study.frame.with_columns(**change).write_csv(study.table)
    before = files(study.out)
    assert message in refused(*study.relabel, *options.split())
    assert files(study.out) == before


def test_results_never_overwrite_the_table(study, refused):
    table = shutil.copy(study.table, study.out / "patients.csv")
    assert "overwrite an input" in refused("relabel", table, *QUICK, "--out", study.out)
    assert "overwrite an input" in refused("score", study.model, table, "--out", table)


def test_ctrl_c_while_writing_leaves_the_earlier_run_whole(study, refused, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(results, "save_with_reading", interrupt)
    before = files(study.out)
    assert "Stopped" in refused(*study.relabel, "--seed", 1)
    assert files(study.out) == before


def test_the_sheet_shows_only_ids_and_is_never_overwritten(study, refused):
    assert read(study.sheet).columns == ["who", "answer"]
    assert read(study.sheet)["answer"].null_count() == 120
    assert "exists" in refused("review", study.out, "--charts", 50, "--out", study.sheet)
    study.sheet.unlink()
    assert "key.json exists" in refused("review", study.out, "--charts", 50, "--out", study.sheet)


def test_a_sheet_that_went_through_a_spreadsheet_corrects_the_run(study):
    filled = study.filled
    filled[0, "answer"], filled[1, "answer"], filled[2, "answer"] = "Can't tell", None, " NO "
    renamed = study.folder / "charts (final).csv"
    saved = filled.with_columns(pl.col("who").str.strip_chars_start("0"), notes=pl.lit("seen"))
    saved.reverse().write_csv(renamed, separator=";", line_terminator="\r\n")
    study.frame.reverse().write_csv(study.table)
    kept = {path: path.read_bytes() for path in study.out.glob("charts*")}

    run(*study.relabel, "--reviewed", renamed, "--min-count", 1)
    summary = summary_of(study.out)
    answers = summary["review"]["answers"]
    assert (answers["cannot_tell"], answers["blank"], answers["yes"] + answers["no"]) == (1, 1, 118)
    assert summary["prevalence"]["low"] < study.truth.mean() < summary["prevalence"]["high"]
    seen = read(study.out / "patients.csv").join(filled[2:], on="who")
    assert (seen["probability"] == (seen["answer"] == "yes")).all()
    assert {path: path.read_bytes() for path in kept} == kept


def test_a_sheet_with_faults_gets_its_rows_named(study, refused):
    study.filled[4, "who"], study.filled[6, "answer"] = "stranger", "maybe"
    study.filled.write_csv(study.sheet)
    message = refused(*study.relabel, "--reviewed", study.sheet)
    assert "row 5 ('stranger')" in message
    assert "row 7 ('maybe'" in message


def test_answers_need_their_key_and_their_cohort(study, refused):
    command, key = [*study.relabel, "--reviewed", study.sheet], study.out / "charts.key.json"
    assert "Only 0 charts" in refused(*command)
    study.filled.write_csv(study.sheet)
    study.frame[1:].write_csv(study.table)
    assert "other patients" in refused(*command)
    key.write_text(key.read_text().replace('"format_version": 3', '"format_version": 4'))
    assert "newer undercoded" in refused(*command)
    key.write_text("{")
    assert "cut short" in refused(*command)
    key.unlink()
    assert "sampling key" in refused(*command)


def test_score_reads_new_rows_as_the_fit_did(study):
    run("score", study.model, study.table, "--out", study.folder / "scores.csv")
    patients = read(study.out / "patients.csv")
    uncoded = patients["labelled"] == 0
    scores = read(study.folder / "scores.csv")
    assert scores["who"].equals(patients["who"])
    assert np.allclose(*(t["probability"].filter(uncoded) for t in (scores, patients)), atol=1e-5)

    study.frame[:1].drop("who", "coded").write_csv(study.table)
    run("score", study.model, study.table, "--out", study.folder / "one.csv")
    one = pl.read_csv(study.folder / "one.csv")
    assert one.row(0) == pytest.approx((1, *scores.row(0)[1:]), abs=1e-5)
    gap = load(study.model).predict_proba(study.frame[:1].with_columns(lab1=np.nan))
    assert one["probability"][0] == pytest.approx(gap[0, 1], abs=1e-5)


@pytest.mark.parametrize("name", ["scores.csv", "scores.csv.gz", "scores.parquet"])
def test_a_partitioned_data_set_is_scored_in_batches_like_one_table(study, monkeypatch, name):
    monkeypatch.setattr(batches, "BATCH_CELLS", 1500)
    study.frame.write_parquet(study.folder / "set", partition_by="sex")
    (study.folder / "set" / "_SUCCESS").touch()
    run("score", study.model, study.folder / "set", "--out", study.folder / name)
    run("score", study.model, study.table, "--out", study.folder / "whole.csv")
    streamed = (pl.read_parquet if "parquet" in name else read)(study.folder / name)
    streamed = streamed.with_columns(pl.col("who").replace("=1+1", "'=1+1")).sort("who")
    whole = read(study.folder / "whole.csv").sort("who")
    assert streamed["who"].equals(whole["who"])
    assert np.allclose(streamed["probability"], whole["probability"], atol=1e-5)


def test_score_writes_nothing_from_damaged_files(study, refused):
    out, parquet = study.folder / "scores.csv", study.folder / "table.parquet"
    study.frame.drop("lab3").write_parquet(parquet)
    assert "no column 'lab3'" in refused("score", study.model, parquet, "--out", out)
    parquet.write_bytes(parquet.read_bytes()[:-20])
    assert "cannot be read as Parquet" in refused("score", study.model, parquet, "--out", out)
    study.model.write_bytes(study.model.read_bytes()[:-200])
    assert "cut short" in refused("score", study.model, study.table, "--out", out)
    assert not list(study.folder.glob("*scores*"))


def test_when_the_data_cannot_tell_nobody_is_named(study):
    study.frame.with_columns(pl.col("coded").shuffle(seed=0)).write_csv(study.table)
    run("relabel", study.table, *READ, "--out", study.out)
    summary = summary_of(study.out)
    assert summary["verdict"]["status"] == "not_identified"
    assert (summary["counts"]["newly_relabelled"], summary["screening"]) == (0, [])
    assert not (study.out / "label_sets.csv").exists()


def test_a_review_measures_what_the_model_cannot_and_score_still_warns(study, capsys):
    labs = pl.col("lab1", "lab2", "lab3", "sex")
    study.frame.with_columns(labs.shuffle(seed=0)).write_csv(study.table)
    study.filled.write_csv(study.sheet)
    run("relabel", study.table, *READ, "--reviewed", study.sheet, "--out", study.out)
    summary = summary_of(study.out)
    assert (summary["rests_on"], summary["is_identified"]) == ("review", False)
    assert summary["prevalence"]["low"] < study.truth.mean() < summary["prevalence"]["high"] < 0.6
    assert (study.out / "label_sets.csv").exists()
    capsys.readouterr()
    run("score", study.model, study.table, "--out", study.folder / "scores.csv")
    assert "better than chance" in capsys.readouterr().out
    assert read(study.folder / "scores.csv")["relabelled"].sum() == 0


def test_a_review_that_refutes_the_floor_says_so(study, capsys):
    kept = pl.when(pl.int_range(pl.len()) % 4 == 0).then("answer").otherwise(pl.lit("no"))
    study.filled.with_columns(answer=kept).write_csv(study.sheet)
    run("relabel", study.table, *READ, "--reviewed", study.sheet, "--out", study.out)
    page = (study.out / "shareable/report.html").read_text("utf-8")
    for said in capsys.readouterr().out, page.partition('class="answer"')[0]:
        assert "fewer cases than the codes did" in said


def test_the_demo_says_that_it_is_simulated_and_shows_the_truth(tmp_path, capsys, monkeypatch):
    cohort = examined_cohort(6000)
    monkeypatch.setattr(demonstration, "examined_cohort", lambda seed: cohort)
    run("demo", "--out", tmp_path)
    said = capsys.readouterr().out
    assert said.startswith("This cohort is simulated")
    assert f"a prevalence of {cohort.prevalence:.1%}" in said
    by_exam, by_codes = (it["prevalence"] for it in summary_of(tmp_path)["sources"])
    assert by_exam["mean"] == pytest.approx(cohort.prevalence, abs=0.03)
    assert by_codes["low"] < by_codes["mean"] < cohort.prevalence / 2
    assert isinstance(load(tmp_path / "model.undercoded"), PUMixture)
