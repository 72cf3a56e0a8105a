"""Pages in headless Chromium. Under .ci/chromium these tests cannot skip."""

import os
import shutil
from contextlib import contextmanager
from importlib.util import find_spec

import pytest

REQUIRED = os.environ.get("UNDERCODED_TEST_CHROMIUM")
CHROMIUM = REQUIRED or shutil.which("chromium")
needs_chromium = pytest.mark.skipif(
    not REQUIRED and not (CHROMIUM and find_spec("playwright")),
    reason="needs Chromium and Playwright: .ci/chromium uv run --group browser pytest",
)
NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


@contextmanager
def opened(browser, path, width=1280):
    """The page, which must raise no error or dialog, and ask for nothing but itself."""
    page, faults = browser.new_page(viewport={"width": width, "height": 800}, offline=True), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda it: it.url == path.as_uri() or faults.append(it.url))
    page.goto(path.as_uri())
    page.evaluate(NEXT_FRAME)
    yield page
    page.close()
    assert faults == []
