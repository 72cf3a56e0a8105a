"""What evidence adds to the time of `undercoded relabel`: python -m benchmarks.evidence_speed"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import print_table, run_command
from undercoded.simulate import examined_cohort

LABS = ["--features", "hba1c", "hemoglobin", "bun", "sex"]
TEST = ["--truth", "eye_exam", "--care", "visits"]
DESIGN = ["--weights", "w", "--strata", "stratum", "--psu", "psu"]
EVIDENCE = {
    "Codes alone": [],
    "`--truth`, `--care`": TEST,
    "`--rule`": ["--rule", "albumin_ratio >= 30 OR creatinine > 1.5"],
    "`--known-sensitivity`": ["--known-sensitivity", 0.1, 0.2],
    "`--truth`, `--care` and a design": [*TEST, *DESIGN],
}


def write_table(rows, path):
    (X, labelled, _), rng = examined_cohort(rows, seed=3), np.random.default_rng(0)
    X.with_columns(
        coded=labelled.astype(int),
        creatinine=(pl.col("bun") / 18 * rng.lognormal(0, 0.2, rows)).round(2),
        w=rng.lognormal(9, 0.7, rows).round(1),
        stratum=rng.integers(15, size=rows),
        psu=rng.integers(2, size=rows),
    ).write_csv(path)


def measure(rows, repeats, folder):
    write_table(rows, table := folder / f"{rows}.csv")
    command = "relabel", table, "--label", "coded", *LABS, "--out", folder / "out"
    # In turns, so a slow spell falls on all alike, and with seeds, since a chain's length is luck.
    usages = [
        [run_command(*command, *it, "--seed", seed) for it in EVIDENCE.values()]
        for seed in range(repeats)
    ]
    wall, cpu, _ = np.mean(usages, axis=0).T
    for name, own_wall, own_cpu in zip(EVIDENCE, wall, cpu, strict=True):
        added = (f"{ratio - 1:+.0%}" for ratio in (own_wall / wall[0], own_cpu / cpu[0]))
        yield rows, name, own_wall, own_cpu, *added


def main():
    header = ["Rows", "Evidence", "Seconds", "CPU seconds", "Added", "Added, in CPU"]
    with tempfile.TemporaryDirectory() as folder:
        sizes = (500, 4), (40_000, 4), (1_000_000, 4)
        print_table(header, (row for size in sizes for row in measure(*size, Path(folder))))


if __name__ == "__main__":
    main()
