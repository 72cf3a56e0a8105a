"""Simulated records as a MEDS shard."""

import polars as pl

from undercoded.simulate.records import ASSAYS, Records


def meds_events(records: Records) -> pl.DataFrame:
    """One table of events, in order of subject and time, with static facts first."""
    people, diagnoses, results, _ = records
    loinc = pl.lit(pl.Series([assay.loinc for assay in ASSAYS])).gather(pl.col("assay"))
    parts = [
        people.select(
            "person_id", time=pl.col("birth").cast(pl.Datetime("us")), code=pl.lit("MEDS_BIRTH")
        ),
        people.select("person_id", code="GENDER//" + pl.col("sex")),
        diagnoses.select("person_id", "time", code=pl.lit("VISIT//OUTPATIENT")),
        diagnoses.select("person_id", "time", code=pl.format("{}/{}", "system", "code")),
        results.select(
            "person_id",
            "time",
            code=pl.format("LAB//{}//{}", loinc, "unit"),
            numeric_value=pl.col("value").cast(pl.Float32),
        ),
    ]
    events = pl.concat(parts, how="diagonal").rename({"person_id": "subject_id"})
    return events.sort("subject_id", "time", maintain_order=True)
