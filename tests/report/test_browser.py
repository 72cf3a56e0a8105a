"""The report and the explorer in headless Chromium."""

import numpy as np
import polars as pl
import pytest

from tests.report.chromium import NEXT_FRAME, needs_chromium, opened
from undercoded.report.explorer import explorer_page

pytestmark = needs_chromium


def picture(page):
    page.evaluate(NEXT_FRAME)
    return page.evaluate("document.querySelector('canvas').toDataURL()")


def ring(page):
    page.evaluate(NEXT_FRAME)
    box = page.locator("#ring").bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


@pytest.mark.parametrize("width", [1280, 360])
def test_a_report_opens_offline_fits_the_screen_and_shows_text_as_text(
    browser, run, planted, width
):
    with opened(browser, run.out / "shareable/report.html", width) as page:
        page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert planted.script in page.inner_text("#columns")
        assert planted.odd_level in page.inner_text("body")
        assert page.locator("svg").first.bounding_box()["height"] > 50


def test_a_phone_shows_the_floor_the_ranking_and_the_next_step_without_scrolling(browser, runs):
    with opened(browser, runs["floor"].out / "shareable/report.html", 375) as page:
        for words in "At least", "no upper limit", "AUC", "Next:":
            box = page.get_by_text(words).first.bounding_box()
            assert box["y"] + box["height"] < 667, words


@pytest.mark.parametrize("command", ["map", "relabel"])
def test_the_explorer_is_marked_and_recolours(browser, runs, planted, command):
    with opened(browser, runs[command].out / "explore.html") as page:
        assert "Patient-level data" in page.inner_text("header")
        pictures = {picture(page)}
        for name in planted.script, "site":
            page.select_option("#colour", label=name)
            pictures.add(picture(page))
        assert planted.odd_level in page.inner_text("#legend")
        page.click("#legend >> text=Rareville")
        assert len(pictures | {picture(page)}) == 4


def test_hover_zoom_and_pan_among_100_000_points(browser, tmp_path):
    points = np.random.default_rng(0).normal(size=(100_000, 2))
    points[:2] = [6, 0], [6, 1]
    ids = pl.Series("mrn", [f"P{j}" for j in range(len(points))])
    path = tmp_path / "explore.html"
    path.write_text(explorer_page(points, ids, [pl.Series("lab", points[:, 1])]), encoding="utf-8")
    with opened(browser, path) as page:
        whole, places = picture(page), []
        for name in "P0", "P1":
            page.fill("#find", name)
            page.click("#reset")
            places.append(ring(page))
        first, second = places

        page.mouse.move(*first)
        assert page.inner_text("#tooltip").split() == ["mrn", "P0", "lab", "0"]
        page.mouse.wheel(0, -np.log(2) / 0.002)
        assert picture(page) != whole
        assert ring(page) == pytest.approx(first, abs=1.5)
        page.mouse.move(*(first + 2 * (second - first)))
        assert page.inner_text("#tooltip").split() == ["mrn", "P1", "lab", "1"]

        page.mouse.down()
        page.mouse.move(*(first - [200, 0]))
        page.mouse.up()
        page.mouse.move(*(first - [199, 0]))
        assert ring(page) == pytest.approx(first - [200, 0], abs=2)
        page.click("#reset")
        assert picture(page) == whole
