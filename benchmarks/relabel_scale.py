"""The time and memory of `relabel` as tables grow longer, wider and gappier.

Name the parts to run: t, default, millions, cores.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import print_table, run_command

# Rows, labs, share of values missing, whether the labs are skewed, and the family.
PARTS = {
    "t": [
        (41_000, 3, 0, False, "t"),
        (41_000, 10, 0, False, "t"),
        (41_000, 10, 0.15, False, "t"),
        (41_000, 26, 0, False, "t"),
        (41_000, 26, 0.15, False, "t"),
        (400_000, 3, 0, False, "t"),
    ],
    "default": [(500, 3, 0.1, True, "auto"), (100_000, 30, 0.1, True, "auto")],
    "millions": [
        *((rows, 3, 0, False, "auto") for rows in (500_000, 5_000_000)),
        *((rows, 3, 0.1, True, "flexible") for rows in (500_000, 5_000_000)),
    ],
    "cores": [(rows, 3, 0, False, "auto") for rows in (1_000_000, 5_000_000)],
}


def table(rows, labs, gaps, skewed):
    """Correlated t labs in two strata. A quarter are cases, and 3% of everyone is coded."""
    rng = np.random.default_rng(0)
    place = rng.permutation(rows) / rows
    is_case, is_coded, female = place < 0.25, place < max(0.03, 50 / rows), rng.random(rows) < 0.5
    noise = rng.standard_normal((rows, labs)) + 0.5 * rng.standard_normal((rows, 1))
    values = noise * np.sqrt(5 / rng.chisquare(5, (rows, 1))) + 0.5 * female[:, None]
    values += is_case[:, None] * 2.5 / np.sqrt(1 + np.arange(labs)) * (-1) ** np.arange(labs)
    if skewed:
        values += is_case[:, None] * rng.exponential(size=(rows, labs))
    values[rng.random(values.shape) < gaps] = np.nan
    frame = pl.DataFrame(values.round(3), schema=[f"lab{j}" for j in range(labs)]).fill_nan(None)
    frame = frame.with_columns(sex=np.where(female, "F", "M"), coded=is_coded)
    return frame, is_case[~is_coded].mean()


def measure(rows, labs, gaps, skewed, family, cores=None):
    frame, truth = table(rows, labs, gaps, skewed)
    pin = (lambda: os.sched_setaffinity(0, range(cores))) if cores else None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        frame.write_parquet(folder / "table.parquet")
        options = "--label", "coded", "--family", family, "--out", folder / "out"
        usage = run_command("relabel", folder / "table.parquet", *options, preexec_fn=pin)
        summary = json.loads((folder / "out/shareable/summary.json").read_text())
    found = summary["family"], summary["verdict"]["status"], summary["hidden_share"]["mean"] - truth
    return rows, labs, f"{gaps:.0%}", cores or "all", *found, *usage


def main(parts):
    for family in ("t", "flexible"):  # Compiling is not counted.
        measure(2000, 3, 0.1, False, family)
    usage = "Wall s", "CPU s", "GB"
    header = "Rows", "Labs", "Gaps", "Cores", "Family", "Verdict", "Error", *usage
    cases = [
        (*case, cores)
        for part in parts
        for case in PARTS[part]
        for cores in ((1, 2) if part == "cores" else (None,))
    ]
    print_table(header, (measure(*case) for case in cases))


if __name__ == "__main__":
    main(sys.argv[1:] or PARTS)
