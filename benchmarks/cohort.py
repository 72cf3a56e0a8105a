"""Time `undercoded cohort` on a simulated OMOP extract, beside hand-written DuckDB queries.

Each contender runs in a process of its own, from start-up to a written file.

    python -m benchmarks.cohort [--rows 50000000] [--keep FOLDER]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from polars.testing import assert_frame_equal

from benchmarks.measure import print_table, run_command, run_python

RESULTS_A_PERSON = 100
STUDY_RESULTS_A_PERSON = 13.3
CONCEPTS = {"hba1c": 3004410, "hemoglobin": 3000963, "bun": 3013682, "albumin_ratio": 3001802}
RESULTS = f"""(
    FROM 'omop/measurement/*.parquet' WHERE measurement_concept_id IN {tuple(CONCEPTS.values())}
)"""
LATEST = ", ".join(
    f"arg_max(value_as_number, measurement_datetime) FILTER (measurement_concept_id = {concept})"
    f" AS {name}"
    for name, concept in CONCEPTS.items()
)
QUERIES = {
    "DuckDB: filter and group the labs": f"SELECT person_id, {LATEST} FROM {RESULTS} GROUP BY ALL",
    "DuckDB: the same, with labels and a window": f"""
        SELECT person_id, labelled, index_date, {LATEST}
        FROM (
            SELECT person_id, max(condition_start_datetime) AS index_date,
                bool_or(condition_concept_id = 4226121) AS labelled
            FROM 'omop/condition_occurrence/*.parquet'
            WHERE condition_concept_id IN (201826, 4226121) GROUP BY ALL
        ) JOIN {RESULTS} USING (person_id)
        WHERE measurement_datetime BETWEEN index_date - INTERVAL 365 DAY AND index_date
        GROUP BY ALL""",
}
RUN_QUERY = "import duckdb, sys; duckdb.sql(sys.argv[1]).write_csv('by_hand.csv')"
SIMULATE = """
import sys
from undercoded.simulate import write_extract
write_extract(sys.argv[1], int(sys.argv[2]), other_results=int(sys.argv[3]))
"""


def compare(folder: Path, rows: int) -> None:
    if not (folder / "study.toml").exists():
        # In a process of its own, since a child's peak memory starts from its parent's.
        others = round(RESULTS_A_PERSON - STUDY_RESULTS_A_PERSON)
        run_python("-c", SIMULATE, folder, rows // RESULTS_A_PERSON, others)
    runs = {
        name: min(run_python("-c", RUN_QUERY, query, cwd=folder) for _ in range(3))
        for name, query in QUERIES.items()
    }
    runs["undercoded cohort"] = min(
        run_command("cohort", "study.toml", "--out", "cohort.csv", cwd=folder) for _ in range(3)
    )
    truth = pl.read_csv(folder / "truth.csv").drop("truth")
    assert_frame_equal(pl.read_csv(folder / "cohort.csv").select(truth.columns), truth)

    written = pl.scan_parquet(folder / "omop/measurement").select(pl.len()).collect().item()
    print(f"{written:,} measurement rows; {len(truth):,} people in the cohort; best of 3.\n")
    fastest = next(iter(runs.values())).wall
    print_table(
        ("", "Seconds", "CPU seconds", "Peak GB", "Times the first"),
        ((name, *usage, usage.wall / fastest) for name, usage in runs.items()),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--keep", type=Path, help="keep the extract here, and reuse it")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        compare((options.keep or Path(scratch)).absolute(), options.rows)
