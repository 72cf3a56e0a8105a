"""The `map` command at full size: time, memory, and the gain from a second core (on Linux)."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.maps.tables import FILES, NHANES_LABS, read
from benchmarks.measure import data_folder, print_table, run_command


def enlarged(rows: int) -> pl.DataFrame:
    """NHANES rows drawn with replacement, each value moved by about 5% so that no two are equal."""
    values = read("NHANES").select(NHANES_LABS).sample(rows, with_replacement=True, seed=0)
    noise = np.random.default_rng(0).lognormal(0, 0.05, values.shape)
    return pl.DataFrame((values.to_numpy() * noise).round(2), NHANES_LABS).fill_nan(None)


def rows(folder: Path):
    def run(table, cores):
        pin = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
        return run_command("map", table, "--out", folder / "out", preexec_fn=pin)

    for size in 3000, 100_000, 1_000_000:
        enlarged(size).write_parquet(folder / f"{size}.parquet")
    run(folder / "3000.parquet", 2)  # Compile.
    yield "diabetes130", 101_766, 2, *run(data_folder() / FILES["diabetes130"], 2)
    for size, cores in (100_000, 2), (1_000_000, 2), (1_000_000, 1):
        yield "NHANES, enlarged", size, cores, *run(folder / f"{size}.parquet", cores)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        header = ["Table", "Rows", "Cores", "Wall seconds", "CPU seconds", "Peak GB"]
        print_table(header, rows(Path(folder)))
