"""Waves and second reviewers, through folders and sheets."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

from undercoded import UndercodedError
from undercoded.cli import main
from undercoded.simulate import paper_case
from undercoded.workflows import relabel, review

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def two_waves(tmp_path_factory):
    out = tmp_path_factory.mktemp("waves")
    X, labelled, truth = paper_case(1, n_labelled=150, n_unlabelled=850)
    table = X.with_columns(coded=labelled, id=pl.format("P{}", pl.int_range(1000)))
    of_id = dict(zip(table["id"], np.where(truth, "yes", "no").tolist(), strict=True))
    sheets, drawn, runs = [], [], [relabel(table, "coded", family="t", out=out)]
    for wave in 1, 2:
        sheets.append(out / f"wave{wave}.csv")
        drawn.append(review(out, 60, double=0.5))
        drawn[-1].write(sheets[-1])
        for path, sheet in drawn[-1].sheets_at(sheets[-1]).items():
            sheet.with_columns(answer=pl.col("id").replace_strict(of_id)).write_csv(path)
        runs.append(relabel(table, "coded", family="t", reviewed=sheets, out=out))
    return SimpleNamespace(out=out, table=table, truth=truth, drawn=drawn, runs=runs)


@pytest.fixture
def study(two_waves, tmp_path):
    out = shutil.copytree(two_waves.out, tmp_path / "out")

    def run(*sheets, **options):
        paths = [it if isinstance(it, Path) else out / it for it in sheets]
        return relabel(two_waves.table, "coded", family="t", reviewed=paths, **options)

    def saved(name, sheet):
        sheet.write_csv(out / name)
        return name

    own = {"out": out, "run": run, "saved": saved, "read": lambda name: pl.read_csv(out / name)}
    return SimpleNamespace(**vars(two_waves) | own)


def test_answers_in_python_give_what_the_sheets_gave(study):
    results = study.runs[0]
    for drawn in study.drawn:
        results = results.with_answers(drawn, study.truth[drawn.sample.rows])
    assert results.answers["charts"] == 120
    assert results.patients.equals(study.runs[2].patients)
    assert results.summary()["prevalence"] == study.runs[2].summary()["prevalence"]
    assert review(results, 40).key == review(study.out, 40).key
    assert study.runs[0].answers is None


def test_a_wave_that_is_given_again_has_its_answers_replaced(study):
    unsure = np.where(np.arange(60) < 5, np.nan, study.truth[study.drawn[1].sample.rows])
    results = study.runs[2].with_answers(study.drawn[1], unsure)
    assert (results.review.waves, results.answers["cannot_tell"]) == (2, 5)
    assert not set(review(results, 880).sheet["id"]) & set(study.drawn[1].sheet["id"])


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ([1] * 59, "for each of the 60 charts"),
        ([2] * 60, "1, 0 or NaN"),
        (["yes"] * 60, "1, 0 or NaN"),
        ([1, None] * 30, "only yeses"),
    ],
)
def test_answers_that_cannot_be_counted_are_refused(study, answers, message):
    with pytest.raises(UndercodedError, match=message):
        study.runs[0].with_answers(study.drawn[0], answers)


def test_sheets_may_come_in_any_order_or_joined_under_any_name(study, tmp_path):
    joined = pl.concat(map(study.read, ["wave1.csv", "wave2.csv"])).sort("id")
    joined.write_csv(elsewhere := tmp_path / "all.csv")
    review(study.runs[0], 60, seed=9).write(study.out / "abandoned.csv")
    for results in [
        study.run("wave2.csv", "wave1.csv"),
        study.run(elsewhere, out=study.out),
        study.run(elsewhere, key=sorted(study.out.glob("wave*.key.json"))),
        study.run(study.saved("wave1.csv", joined)),
    ]:
        assert results.model.prevalence_ == study.runs[2].model.prevalence_


def test_a_later_wave_alone_is_refused(study):
    with pytest.raises(UndercodedError, match="after 60 charts had been read"):
        study.run("wave2.csv")
    with pytest.raises(UndercodedError, match="give every wave's sheet"):
        study.runs[0].with_answers(study.drawn[1], np.arange(60) % 2)


def test_blank_charts_are_drawn_again_and_count_once(study):
    half = study.read("wave1.csv").with_columns(pl.when(pl.int_range(60) < 30).then("answer"))
    results = study.run(study.saved("wave1.csv", half))
    (drawn := review(results, 970)).write(study.out / "rest.csv")
    rest = drawn.sheet.with_columns(answer=study.truth[drawn.sample.rows])
    results = study.run("wave1.csv", study.saved("rest.csv", rest))
    assert (results.answers["charts"], results.answers["blank"]) == (1000, 0)
    assert [wave.is_read.sum() for wave in results.model.fit_.waves] == [30, 970]
    assert results.model.prevalence_ == pytest.approx([study.truth.mean()] * 3)


def test_two_reviewers_get_their_kappa_and_a_third_settles_their_disputes(study):
    first, second = study.read("wave1.csv")[:30], study.read("wave1.second.csv")
    other = pl.col("answer").replace({"yes": "no", "no": "yes"})
    second = second.with_columns(pl.when(pl.int_range(30) < 4).then(other).otherwise("answer"))
    results = study.run("wave1.csv", study.saved("wave1.second.csv", second))
    found = results.review.agreement
    assert (found.charts, found.share.mean) == (30, pytest.approx(26 / 30))
    assert found.kappa.mean == pytest.approx(cohen_kappa_score(first["answer"], second["answer"]))
    assert found.kappa.low < found.kappa.mean - 0.2
    assert (results.sheets.disputed, results.answers["cannot_tell"]) == (tuple(first["id"][:4]), 4)
    assert results.shareable["review"]["agreement"]["share"]["mean"] in (None, 0.8)

    third = study.saved("third.csv", first[:4].with_columns(reviewer=pl.lit("Dr A")))
    settled = study.run(third, "wave1.second.csv", "wave1.csv")
    assert (settled.review.agreement, settled.sheets.disputed) == (found, ())
    assert settled.model.prevalence_ == study.runs[1].model.prevalence_


def test_a_copy_of_one_reviewers_sheet_is_no_second_reviewer(study):
    results = study.run("wave1.csv", study.saved("copy.csv", study.read("wave1.csv")))
    assert results.review.agreement is None


def test_a_sheet_of_the_first_release_is_a_first_wave(tmp_path):
    folder, options = STORED / "1/commands", {"features": ["hba1c"], "family": "t", "out": tmp_path}
    with pytest.raises(UndercodedError, match="does not record which charts were read"):
        review(folder / "reviewed", 40)
    first = relabel(folder / "table.csv", "coded", reviewed=folder / "charts.csv", **options)
    (drawn := review(tmp_path, 100)).write(sheet := tmp_path / "second.csv")
    drawn.sheet.with_columns(answer=first.model.relabelled_[drawn.sample.rows]).write_csv(sheet)
    both = relabel(
        folder / "table.csv", "coded", reviewed=[folder / "charts.csv", sheet], **options
    )
    assert (both.answers["charts"], both.review.waves) == (160, 2)


def test_a_width_says_how_many_charts_to_draw(study, capsys):
    wanted = study.runs[2].review.more_charts[0]
    main(
        ["review", str(study.out), "--width", str(wanted.width), "--out", str(study.out / "c.csv")]
    )
    assert wanted.charts - 10 < study.read("c.csv").height <= wanted.charts
    assert f"about {100 * wanted.width:.1f} percentage points" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("run", "options", "message"),
    [
        (0, {"width": 0.05}, "only from the first answers"),
        (2, {"width": 0.9}, "no chart is needed"),
        (2, {"width": 3}, "such as 0.05 for 5%"),
        (2, {"charts": 50, "double": 20}, "such as 0.05 for 5%"),
        (2, {}, "with --charts"),
        (2, {"charts": 881}, "between 1 and 880"),
    ],
)
def test_a_wave_that_cannot_be_drawn_is_refused(study, run, options, message):
    with pytest.raises(UndercodedError, match=message):
        review(study.runs[run], **options)


def test_a_reviewer_of_another_wave_may_settle_disputes_without_raising_the_agreement(study):
    first, wave = study.read("wave1.csv"), study.read("wave2.csv")
    second = first[:10].with_columns(reviewer=2, answer=pl.lit("no"))
    before = study.run("wave1.csv", study.saved("second.csv", second)).review.agreement
    senior = pl.concat([wave, first[:10].filter(answer="yes")]).with_columns(reviewer=pl.lit("Ann"))
    assert before.share.mean < 1
    assert (
        study.run("wave1.csv", "second.csv", study.saved("ann.csv", senior)).review.agreement
        == before
    )


def test_a_large_draw_that_was_abandoned_takes_no_joined_sheet(study, tmp_path):
    results, sheets = study.runs[0], []
    review(results, 900, seed=9).write(tmp_path / "abandoned.csv")
    for wave in range(8):
        (drawn := review(results, 30)).write(tmp_path / f"{wave}.csv")
        sheets.append(drawn.sheet.with_columns(answer=study.truth[drawn.sample.rows]))
        results = results.with_answers(drawn, sheets[-1]["answer"])
    pl.concat(sheets).write_csv(tmp_path / "all.csv")
    assert study.run(tmp_path / "all.csv").model.prevalence_ == results.model.prevalence_


def test_forgotten_blank_and_repeated_sheets_are_pointed_out(study, capsys):
    assert study.runs[2].sheets.notices == ()
    forgotten, blank = study.run(
        "wave1.csv", study.saved("blank.csv", study.drawn[0].sheet)
    ).sheets.notices
    assert ("wave2.key.json" in forgotten, "blank.csv has no answer" in blank) == (True, True)
    assert "wave2" not in str(study.run("wave1.csv").shareable)
    for name in "a.csv", "b.csv":
        main(["review", str(study.out), "--charts", "20", "--out", str(study.out / name)])
        assert ("20 of these charts are in" in capsys.readouterr().out) == (name == "b.csv")
