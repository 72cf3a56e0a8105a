"""Real tables with a known truth, of which a random part is revealed as labels."""

# ruff: noqa: E501  (a task reads best on one line)

from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.measure import data_folder

c = pl.col
_NHANES = "nhanes/nhanes_adults_2005_2018.csv.gz"
_ANEMIA = c("hemoglobin") < pl.when(c("sex") == "male").then(13).otherwise(12)
# The priors were compared on these, as well as on the panel.
DEVELOPMENT = {
    "sick euthyroid": ("tables/thyroid.csv", c("class_sick") == "sick", "age TSH T3 TT4 T4U FTI sex"),
    "hepatitis C": ("tables/hcv.csv", ~c("Category").str.starts_with("0"), "ALB ALP ALT AST BIL CHE GGT Sex"),
    "liver disease": ("tables/ilpd.csv", c("Selector") == 1, "Age TB Alkphos Sgpt Sgot ALB Gender"),
    "SUPPORT2 death": ("tables/support2.csv.gz", c("hospdead") == 1, "age scoma aps avtisst meanbp crea bili"),
    "eICU death": ("tables/eicu_demo_flat.csv", c("hospital_death") == 1, "age motor verbal heartrate respiratoryrate bun wbc vent"),
    "obesity": (_NHANES, c("bmi") >= 30, "waist age triglycerides sex"),
    "diabetes by labs": (_NHANES, c("lab_diabetes") == 1, "glucose_serum triglycerides age waist acr"),
    "kidney by labs": (_NHANES, c("lab_ckd") == 1, "age bun creatinine uric_acid urine_albumin sbp sex"),
    "anemia": (_NHANES, _ANEMIA, "hematocrit mcv rdw sex"),
    "male sex": (_NHANES, c("sex") == "male", "hemoglobin creatinine uric_acid platelets"),
    "age over 65": (_NHANES, c("age") >= 65, "sbp dbp bun hba1c creatinine rdw acr mcv"),
    "hypertension": (_NHANES, c("sbp") >= 140, "age dbp acr bmi sex"),
}  # fmt: skip
# No setting was chosen on these.
HELD_OUT = {
    "raised ALT": (_NHANES, c("alt") > 40, "ast alp bmi age sex"),
    "low eGFR": (_NHANES, c("egfr") < 60, "bun uric_acid age hemoglobin potassium sex"),
    "on insulin": (_NHANES, c("insulin") == 1, "hba1c glucose_serum acr age bmi"),
    "HbA1c of 5.7": (_NHANES, c("hba1c") >= 5.7, "glucose_serum age waist triglycerides rdw"),
    "microcytosis": (_NHANES, c("mcv") < 80, "rdw hemoglobin platelets sex"),
    "ventilated": ("tables/physionet2012_set_a.csv", c("MechVentDuration").is_not_null(), "GCS_last SOFA SAPS-I Age CSRU"),
    "eICU creatinine over 2": ("tables/eicu_demo_flat.csv", c("creatinine") > 2, "bun hematocrit age meanbp dialysis"),
    "SUPPORT2 cirrhosis": ("tables/support2.csv.gz", c("dzgroup") == "Cirrhosis", "bili alb age sod num.co temp"),
    "SUPPORT2 death in 6 months": ("tables/support2.csv.gz", c("d.time") < 180, "age sps scoma ca adlsc dzclass"),
    "hypothyroid without TSH": ("tables/thyroid.csv", c("class_hypothyroid") != "negative", "T3 TT4 FTI on_thyroxine age"),
}  # fmt: skip
_MOST_ROWS = 4000
_REVEALED = (0.15, 0.3, 0.5)


class Run(NamedTuple):
    task: str
    mask: int
    X: pl.DataFrame
    labelled: np.ndarray
    truth: np.ndarray


def panel():
    """The panel's tables, each with its three given masks."""
    for path in sorted((data_folder() / "pu_panel").glob("*.csv")):
        table = pl.read_csv(path, infer_schema_length=None)
        X, truth = table.drop("id", "truth", "^labelled_.*$"), table["truth"].to_numpy() == 1
        for mask in (1, 2, 3):
            yield Run(path.stem, mask, X, table[f"labelled_{mask}"].to_numpy() == 1, truth)


def fresh_panel(rng):
    for run in panel():
        yield _masked(run.task, run.mask, run.X, run.truth, rng)


def other_tasks(tasks, rng):
    for name, (file, outcome, features) in tasks.items():
        table = pl.read_csv(data_folder() / file, infer_schema_length=None)
        table = table.with_columns(outcome_=outcome).drop_nulls("outcome_")
        table = table[rng.permutation(len(table))[:_MOST_ROWS]]
        for mask in (1, 2, 3):
            yield _masked(name, mask, table[features.split()], table["outcome_"].to_numpy(), rng)


def _masked(task, mask, X, truth, rng):
    count = max(30, round(_REVEALED[mask - 1] * truth.sum()))
    labelled = np.zeros(len(truth), dtype=bool)
    labelled[rng.choice(np.flatnonzero(truth), count, replace=False)] = True
    return Run(task, mask, X, labelled, truth)
