"""NHANES with its real labels: the floor without review, and what 200 charts make of it.

python -m benchmarks.findings.nhanes
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import binomtest

from benchmarks.measure import data_folder, print_table
from undercoded.report.wording import estimate, percent
from undercoded.workflows import relabel, review

CHARTS = 200
REPEATS = 100


class Task(NamedTuple):
    file: str
    label: str
    truth: str
    features: str


ADULTS = "nhanes_adults_2005_2018.csv.gz"
TASKS = {
    "Retinopathy": Task(
        "nhanes_retinopathy_pu.csv", "labelled", "truth", "hba1c hemoglobin bun sex"
    ),
    "Kidney disease": Task(ADULTS, "told_kidney", "lab_ckd", "bun creatinine hemoglobin acr"),
    "Diabetes": Task(
        ADULTS,
        "told_diabetes",
        "lab_diabetes",
        "age sex bmi waist glucose_serum triglycerides cholesterol sbp bun acr",
    ),
}


def fit(task):
    """Relabel the people whose truth is known, and return the results and that truth."""
    table = pl.read_csv(data_folder() / "nhanes" / task.file, infer_schema_length=None)
    table = table.drop_nulls([task.label, task.truth])
    results = relabel(table, task.label, id="SEQN", features=task.features.split())
    return results, table[task.truth].to_numpy() == 1


def without_review(name, results, truth):
    model, at_random = results.model, results.scenarios.at_random
    labelled = model.labelled_
    return (
        *(name, truth.size, int(labelled.sum()), model.verdict_.status),
        *map(percent, (truth[~labelled].mean(), model.hidden_share_.low)),
        estimate(at_random.hidden_share) if at_random else "",
        percent(truth[labelled].mean()),
    )


def with_review(name, results, truth):
    labelled, rng = results.model.labelled_, np.random.default_rng(0)
    hidden, rows = truth[~labelled].mean(), []
    for seed in range(REPEATS):
        sample = (drawn := review(results, CHARTS, seed=seed)).sample
        found = results.with_answers(drawn, truth[sample.rows]).model
        share, prevalence = found.hidden_share_, found.prevalence_
        at_random = rng.choice(truth[~labelled], CHARTS, replace=False).sum()
        wilson = binomtest(at_random, CHARTS).proportion_ci(method="wilson")
        rows.append(
            (
                share.low <= hidden <= share.high,
                prevalence.low <= truth.mean() <= prevalence.high,
                share.high - share.low,
                wilson.high - wilson.low,
            )
        )
    holds, holds_prevalence, width, wilson = np.mean(rows, axis=0)
    promised = "{:.3f} to {:.3f}".format(*sample.hidden_share_width)
    shares = (f"{share:.0%}" for share in (holds, holds_prevalence))
    return name, *shares, f"{width:.3f}", promised, f"{wilson:.3f}", f"{1 - width / wilson:.0%}"


def main():
    fits = [(name, *fit(task)) for name, task in TASKS.items()]
    header = ["Task", "People", "Told", "Verdict", "True hidden share", "Floor"]
    header += ["If coded at random", "Told and true"]
    print_table(header, (without_review(*fitted) for fitted in fits))
    header = ["Task", "Holds the hidden share", "Holds the prevalence", "Width", "Width expected"]
    print_table(
        [*header, "Wilson's width", "Narrower by"], (with_review(*fitted) for fitted in fits)
    )


if __name__ == "__main__":
    main()
