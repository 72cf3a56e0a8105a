"""What the report adds to `relabel`, how large the pages are, and how smooth the explorer is.

Run as ``python -m benchmarks.report``. The explorer needs Chromium and the `browser` group.
"""

import shutil
import tempfile
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl

from benchmarks.measure import print_table, run_command, run_python
from undercoded.report.explorer import explorer_page

REPEATS, POINTS = 3, 100_000
# The same command, which then neither draws nor imports anything to draw with.
WITHOUT_REPORT = """
from undercoded.cli import program
from undercoded.workflows.reported import Reported
assert Reported.report and Reported.shareable
Reported.report, Reported.shareable = lambda self: None, {}
program()
"""
MILLISECONDS = """action => {
    const start = performance.now(), run = new Function(action);
    for (let i = 0; i < 50; i++) run();
    return (performance.now() - start) / 50;
}"""
ACTIONS = {
    "Draw a frame, while panning or zooming": "draw()",
    "Find the patient under the pointer": "pick(nearest(500, 400))",
    "Recolour": "recolour(); draw()",
}


def time_commands(folder):
    demo, out = folder / "demo", folder / "out"
    run_command("demo", "--out", demo)  # Also compiles the kernels.
    relabel = ["relabel", demo / "simulated_cohort.csv", "--label", "coded", "--out", out]
    relabel += ["--truth", "eye_exam", "--care", "visits"]
    commands = {
        "`relabel` without the report": lambda: run_python("-c", WITHOUT_REPORT, *relabel),
        "`relabel`": lambda: run_command(*relabel),
        "`demo`, with its map": lambda: run_command("demo", "--out", demo),
    }
    rounds = [[command() for command in commands.values()] for _ in range(REPEATS)]
    wall, cpu = np.median(rounds, axis=0).T[:2].tolist()
    added = [f"{it / cpu[0] - 1:+.0%}" for it in cpu]
    header = ["On the demo's cohort", "Wall seconds", "CPU seconds", "CPU added"]
    print_table(header, zip(commands, wall, cpu, added, strict=True))
    pages = {
        "`report.html`": out / "shareable/report.html",
        "`report.html` with the map": demo / "shareable/report.html",
        "`explore.html`": demo / "explore.html",
    }
    print_table(["File", "MB"], [(name, it.stat().st_size / 1e6) for name, it in pages.items()])


def time_explorer(folder):
    from playwright.sync_api import sync_playwright

    values = np.random.default_rng(0).normal(size=(POINTS, 10))
    ids = pl.Series("id", np.arange(POINTS)).cast(pl.String)
    path = folder / "explore.html"
    path.write_text(explorer_page(values, ids, pl.DataFrame(values)), encoding="utf-8")
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(path.as_uri())
        rows = [
            (name, median(page.evaluate(MILLISECONDS, action) for _ in range(REPEATS)))
            for name, action in ACTIONS.items()
        ]
    print_table([f"The explorer, at {POINTS:,} points", "Milliseconds"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        time_commands(Path(scratch))
        time_explorer(Path(scratch))
