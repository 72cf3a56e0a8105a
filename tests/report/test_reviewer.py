"""The reviewer's page in headless Chromium, from `review` and back into `relabel`."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from tests.report.chromium import needs_chromium, opened
from undercoded.simulate import paper_case
from undercoded.workflows import relabel, review

pytestmark = needs_chromium
ODD = '=1+{}, "</script><b>Zo\u00eb'


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("page")
    X, labelled, truth = paper_case(1, n_labelled=100, n_unlabelled=400)
    table = X.with_columns(coded=labelled, mrn=pl.Series([ODD.format(j) for j in range(500)]))

    def run(**options):
        return relabel(table, "coded", id="mrn", family="t", out=out, **options)

    run()
    (drawn := review(out, 30, double=0.2, question="<i>Gout</i>?")).write(out / "charts.csv")
    return SimpleNamespace(out=out, run=run, drawn=drawn, answers=truth[drawn.sample.rows])


def saved(page, folder):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def test_keys_answer_through_a_reload_and_the_saved_sheet_counts(browser, study, tmp_path):
    ids, keys = study.drawn.ids, np.where(study.answers, "y", "N").tolist()
    with opened(browser, study.out / "charts.html") as page:
        for j, key in enumerate(["c", *keys[1:]]):
            if j == 12:
                page.reload()
                page.keyboard.press("Control+c")
            assert page.inner_text("#id") == ids[j] == ODD.format(study.drawn.sample.rows[j])
            page.keyboard.press("y" if j == 29 else key)
        page.keyboard.press("Delete")
        page.keyboard.press("ArrowLeft")
        assert page.inner_text("#id") == ids[28]
        assert (
            page.locator("[aria-pressed=true]").get_attribute("data-answer")[0] == keys[28].lower()
        )
        assert "Zo" not in page.evaluate("JSON.stringify(localStorage)")
        first = saved(page, tmp_path)
        page.goto((study.out / "charts.html").as_uri())
        assert page.inner_text("#count") == "29 of 30 answered"
    with opened(browser, study.out / "charts.second.html") as page:
        page.keyboard.type("".join(keys[:6]))
        second = saved(page, tmp_path)
    results = study.run(reviewed=[first, second])
    assert (results.answers["blank"], results.review.agreement.charts) == (1, 5)
    assert (results.model.probability_[study.drawn.sample.rows] == study.answers)[:29].all()


def test_a_held_key_or_a_double_click_answers_one_chart_on_a_phone_too(browser, study):
    with opened(browser, study.out / "charts.html", 360) as page:
        for _ in range(3):
            page.keyboard.down("y")
        page.dblclick("[data-answer=no]")
        assert page.inner_text("#count") == "2 of 30 answered"
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_page_holds_nothing_but_what_the_sheet_does(browser, study):
    with opened(browser, study.out / "charts.html") as page:
        assert page.inner_text("h1") == "<i>Gout</i>?"
        data = page.evaluate("JSON.parse(document.getElementById('data').textContent)")
    assert data.keys() == {"ids", "rows", "file", "store"}
    assert [*map(tuple, data["rows"][1:])] == study.drawn.sheet.rows()
