"""Time the table reader on a million rows, beside polars' own read of the same file.

python -m benchmarks.reading [--rows 1000000]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.measure import print_table, timed
from undercoded.table.features import encode
from undercoded.workflows.inputs import prepare


def patients(rows: int) -> pl.DataFrame:
    """An id, a label, an age, two categories and ten labs, a tenth of them missing."""
    rng = np.random.default_rng(0)
    labs = rng.lognormal(2, 0.5, (10, rows)).round(2)
    labs[rng.random(labs.shape) < 0.1] = np.nan
    columns = {
        "patient_id": rng.permutation(rows) + 10_000_000,
        "labelled": (rng.random(rows) < 0.03).astype(int),
        "age": rng.integers(18, 95, rows),
        "sex": rng.choice(["F", "M"], rows),
        "site": rng.choice([f"Clinic {i}" for i in range(20)], rows),
    }
    return pl.DataFrame(columns | {f"lab_{j}": lab for j, lab in enumerate(labs)}, nan_to_null=True)


def best(function, *arguments, **options):
    return min(timed(function, *arguments, **options)[1:] for _ in range(5))


def compare(path: Path, rows: int) -> Iterator[tuple]:
    table = patients(rows)
    labs = pl.col("^lab_.*$")
    censored = pl.when(labs < 3).then(pl.lit("<3")).otherwise(labs.cast(pl.String)).name.keep()
    european = {"separator": ";", "decimal_comma": True}
    for name, frame, written, read in (
        ("Clean", table, {}, {}),
        ("Gaps written as NA", table, {"null_value": "NA"}, {"null_values": "NA"}),
        ("Semicolons and decimal commas", table, european, european),
        ("`<3` in every lab (polars leaves them as text)", table.with_columns(censored), {}, {}),
    ):
        frame.write_csv(path, **written)
        peer, ours = best(pl.read_csv, path, **read), best(prepare, path, keep=["labelled"])
        yield name, peer[0], ours[0], ours[0] / peer[0], ours[1] / peer[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with TemporaryDirectory() as scratch:
        print_table(
            (f"{rows:,} rows, 15 columns", "polars, s", "undercoded, s", "Ratio", "Ratio in CPU"),
            compare(Path(scratch) / "patients.csv", rows),
        )
    features = pl.concat([patients(rows).drop("patient_id", "labelled")] * 5)
    print(f"An estimator encodes {len(features):,} rows in {best(encode, features)[0]:.2f} s.")
