"""The public tables of the map benchmarks, with their features and outcomes."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from sklearn.datasets import make_swiss_roll

from benchmarks.measure import data_folder

FILES = {
    "eICU": "tables/eicu_demo_flat.csv",
    "SUPPORT2": "tables/support2.csv.gz",
    "PhysioNet": "tables/physionet2012_set_a.csv",
    "thyroid": "tables/thyroid.csv",
    "hepatitis C": "tables/hcv.csv",
    "NHANES": "nhanes/nhanes_adults_2005_2018.csv.gz",
    "diabetes130": "tables/diabetes130.csv.gz",
}


def _names(text: str) -> list[str]:
    return text.split()


EICU_PAPER = _names("bilirubin bun creatinine albumin hematocrit age eyes motor verbal vent")
EICU_MORE = _names("""gender intubated dialysis urine wbc temperature respiratoryrate sodium
    heartrate meanbp ph pao2 pco2 glucose fio2""")
SUPPORT_LABS = _names("bili crea wblc alb meanbp age hrt resp temp sod pafi ph glucose bun urine")
SUPPORT_MORE = _names("sex dzgroup num.co edu income scoma race diabetes dementia ca adlp adls")
NHANES_LABS = _names("""glucose_serum creatinine alt age bmi hba1c hemoglobin bun albumin sbp wbc
    platelets sodium potassium cholesterol triglycerides uric_acid glucose_fasting""")
PHYSIONET_TEN = _names("""Bilirubin_first BUN_first Creatinine_first HCT_first HCO3_first Na_first
    WBC_first HR_first GCS_first Age""")


def read(name: str) -> pl.DataFrame:
    return pl.read_csv(data_folder() / FILES[name], infer_schema_length=None)


def outcome_sets() -> Iterator[tuple[str, pl.DataFrame, np.ndarray]]:
    """Tables with their real gaps, and an outcome that the features do not give away."""
    eicu = (
        read("eICU")
        .drop_nulls("hospital_death")
        .unique("uniquepid", keep="first", maintain_order=True)
    )
    death = eicu["hospital_death"].to_numpy()
    yield "eICU, the paper's 10", eicu.select(EICU_PAPER), death
    yield "eICU, 25", eicu.select(EICU_PAPER + EICU_MORE), death
    support = read("SUPPORT2")
    death = support["hospdead"].to_numpy()
    yield "SUPPORT2, 15", support.select(SUPPORT_LABS), death
    yield "SUPPORT2, 27", support.select(SUPPORT_LABS + SUPPORT_MORE), death
    physionet = read("PhysioNet")
    death = physionet["In-hospital_death"].to_numpy()
    yield "PhysioNet, first values", physionet.select("Age", "Gender", "^.*_first$"), death
    yield "PhysioNet, all", physionet[:, 6:], death
    thyroid = read("thyroid")
    features = thyroid.drop("^class_.*$", "^.*_measured$", "TBG")
    yield "thyroid, sick", features, (thyroid["class_sick"] != "negative").to_numpy()
    labs = thyroid.select("age", "sex", "TSH", "T3", "TT4", "T4U", "FTI")
    yield "thyroid, hypothyroid", labs, (thyroid["class_hypothyroid"] != "negative").to_numpy()


def other_outcome_sets() -> Iterator[tuple[str, pl.DataFrame, np.ndarray]]:
    """Tables and outcomes that played no part in choosing the default rules."""
    nhanes = read("NHANES").drop_nulls(["told_diabetes", "told_kidney"]).sample(6000, seed=0)
    yield "NHANES, diabetes", nhanes.select(NHANES_LABS), nhanes["told_diabetes"].to_numpy()
    yield "NHANES, kidney", nhanes[:, 2:43], nhanes["told_kidney"].to_numpy()
    visits = read("diabetes130").unique("patient_nbr", keep="first", maintain_order=True)
    visits = visits.sample(6000, seed=0)
    features = visits[:, 2:-1].drop("^diag_.*$")
    yield "diabetes130, readmitted", features, (visits["readmitted"] != "NO").to_numpy()
    for name in ("heart_disease", "icu_death", "nhanes_retinopathy"):
        table = pl.read_csv(data_folder() / f"pu_panel/{name}.csv", infer_schema_length=None)
        yield name, table.drop("id", "truth", "^labelled.*$"), table["truth"].to_numpy()


def swiss_roll(rows: int = 3000, seed: int = 0) -> np.ndarray:
    """A Swiss roll turned at random into five dimensions, with a little noise."""
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.normal(size=(5, 3)))[0]
    return make_swiss_roll(rows, random_state=seed)[0] @ rotation.T + rng.normal(0, 0.1, (rows, 5))


def complete_sets(rows: int = 3000) -> Iterator[tuple[str, np.ndarray]]:
    """Complete cases of ten variables. The first three are labs with a long upper tail."""
    yield "Swiss roll", swiss_roll(rows)
    yield "eICU", complete_cases("eICU", EICU_PAPER, rows)
    yield "SUPPORT2", complete_cases("SUPPORT2", SUPPORT_LABS[:10], rows)
    yield "NHANES", complete_cases("NHANES", NHANES_LABS[:10], rows)
    yield "PhysioNet", complete_cases("PhysioNet", PHYSIONET_TEN, rows)


def other_complete_sets(rows: int = 3000) -> Iterator[tuple[str, np.ndarray]]:
    """Tables and columns that played no part in designing `ValueDistance`."""
    columns = _names("cholesterol uric_acid waist sbp calcium hematocrit bmi triglycerides rdw age")
    yield "NHANES, other labs", complete_cases("NHANES", columns, rows)
    yield "thyroid", complete_cases("thyroid", _names("TSH T3 TT4 T4U FTI age"), rows)
    columns = _names("AST GGT BIL ALB ALP ALT CHE CHOL CREA Age")
    yield "hepatitis C", complete_cases("hepatitis C", columns, rows)


def complete_cases(name: str, columns: list[str], rows: int) -> np.ndarray:
    table = read(name).select(columns).drop_nulls()
    return table.sample(min(rows, len(table)), seed=0).to_numpy().astype(float)
