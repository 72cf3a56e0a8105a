"""The manual's examples run as written, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from undercoded.cli import main
from undercoded.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
by_name = {"ids": lambda page: page.name}


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith("undercoded ")
    ]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], **by_name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.name == "tutorial.md":  # The other pages' commands read the user's own files.
        for arguments in commands(page):
            main(arguments)
        assert (tmp_path / "results/shareable/report.html").exists()
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], **by_name)
def test_the_commands_parse(page):
    for arguments in commands(page):
        command, *_ = app.parse_args(arguments, exit_on_error=False)
        assert command.__module__.startswith("undercoded.cli")


@pytest.mark.parametrize("page", PAGES, **by_name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
