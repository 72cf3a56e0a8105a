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
CONVERTED = {
    3004410: "WHEN '%' THEN value WHEN 'mmol/mol' THEN 0.09148 * value + 2.152",
    3000963: "WHEN 'g/dL' THEN value WHEN 'g/L' THEN 0.1 * value",
    3013682: "WHEN 'mg/dL' THEN value WHEN 'mmol/L' THEN 2.8014 * value",
    3001802: "WHEN 'mg/g' THEN value WHEN 'mg/g{creat}' THEN value",
}
RESULTS = f"""(
    SELECT person_id, measurement_concept_id AS lab, measurement_datetime AS time,
        value_as_number AS value, unit_source_value AS unit
    FROM 'omop/measurement/*.parquet' WHERE lab IN {tuple(CONVERTED)}
)"""
LATEST = ", ".join(f"arg_max(value, time) FILTER (lab = {lab})" for lab in CONVERTED)
LATEST_CONVERTED = ", ".join(
    f"arg_max(CASE unit {cases} END, time) FILTER (lab = {lab})" for lab, cases in CONVERTED.items()
)
QUERIES = {
    "DuckDB: filter and group the labs, no more": f"""
        SELECT person_id, {LATEST} FROM {RESULTS} GROUP BY ALL""",
    "DuckDB: the same, with labels, window and units": f"""
        SELECT person_id, labelled, index_date, {LATEST_CONVERTED}
        FROM (
            SELECT person_id, max(condition_start_datetime) AS index_date,
                bool_or(condition_concept_id = 4226121) AS labelled
            FROM 'omop/condition_occurrence/*.parquet'
            WHERE condition_concept_id IN (201826, 4226121) GROUP BY ALL
        ) JOIN {RESULTS} USING (person_id)
        WHERE time BETWEEN index_date - INTERVAL 365 DAY AND index_date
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
    ours = runs["undercoded cohort"].wall
    print_table(
        ("", "Seconds", "CPU seconds", "Peak GB", "undercoded takes, times"),
        ((name, *usage, ours / usage.wall) for name, usage in runs.items()),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--keep", type=Path, help="keep the extract here, and reuse it")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        compare((options.keep or Path(scratch)).absolute(), options.rows)
