"""One table with everything planted in it that must not get out, and each command run on it."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from tests.report.chromium import CHROMIUM
from undercoded.simulate import demo_cohort
from undercoded.workflows import compare, map_patients, relabel

SCRIPT = "<script>alert(1)</script>"
ODD_LEVEL = 'Zoë\'s "$5 & $10" </script>'
PATIENTS, RARE = 1500, 7


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    X, labelled, truth = demo_cohort(300, PATIENTS - 300)
    site = np.array([ODD_LEVEL] * 880 + ["south"] * 613 + ["Rareville"] * RARE, dtype=object)
    site = np.random.default_rng(1).permutation(site)
    row = pl.int_range(pl.len())
    table = X.drop("sex").with_columns(
        mrn=pl.format("ZQ{}X", row + 730_000),
        site=pl.Series(site.tolist()),
        coded=pl.when(row.is_in(np.flatnonzero(~labelled)[:4].tolist()))
        .then(None)
        .otherwise(pl.Series(labelled.astype(int))),
        hba1c=pl.when(row >= 9).then(pl.col("hba1c").fill_null(7.0)),
        hemoglobin=pl.when(row == 20).then(98765.0).otherwise("hemoglobin"),
    )
    path = tmp_path_factory.mktemp("ward-of-dr-secret") / "patients-2031.csv"
    table.rename({"bun": SCRIPT}).write_csv(path)
    return SimpleNamespace(
        path=path,
        table=table,
        truth=truth,
        script=SCRIPT,
        odd_level=ODD_LEVEL,
        secrets=["ZQ73", "Rareville", "98765", "98,765", "dr-secret", "patients-2031"],
    )


@pytest.fixture(scope="session")
def runs(planted, tmp_path_factory):
    """For each command, its `results` and the folder `out` that it wrote."""
    path, folder = planted.path, tmp_path_factory.mktemp("runs")
    studied = planted.table.rename({"bun": SCRIPT}).with_columns(
        exam=pl.when(pl.int_range(PATIENTS) % 3 > 0).then(pl.Series(planted.truth)),
        arm=pl.Series([ODD_LEVEL, "other"] * (PATIENTS // 2)),
        high=pl.col("hba1c") > 8,
    )
    named = {"exposure": ["arm", "site", SCRIPT], "adjust": [SCRIPT], "definitions": ["high"]}
    results = {
        "relabel": relabel(path, "coded", id="mrn", groups=["site"], map=True, coding="random"),
        "study": relabel(studied, "coded", id="mrn", truth="exam", groups=["site"], **named),
        "floor": relabel(path, "coded", id="mrn", groups=["site"]),
        "map": map_patients(path, id="mrn", colour=["site", "coded", "hemoglobin"]),
        "compare": compare(path, "site", id="mrn", permutations=99),
    }
    for name, each in results.items():
        each.write(folder / name)
    return {name: SimpleNamespace(results=it, out=folder / name) for name, it in results.items()}


@pytest.fixture(params=["relabel", "study", "floor", "map", "compare"])
def run(request, runs):
    return runs[request.param]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)
