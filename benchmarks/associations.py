"""The odds ratio of disease for the uninsured, from 300 charts, beside ppi_py. NHANES tasks only.

python -m benchmarks.associations [DRAWS]

The target is the logistic regression of the truth on the exposure, age and sex. The planted
exposure is drawn from the truth with an odds ratio of 3, so that no feature explains it.
"""

import sys
import warnings
from contextlib import suppress

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from ppi_py import ppi_logistic_pointestimate
from sklearn.linear_model import LogisticRegression

from benchmarks.measure import print_table
from benchmarks.real_labels import runs
from benchmarks.waves import KEPT_ASIDE
from undercoded.workflows import relabel, review

c = pl.col
PEOPLE, CHARTS, PLANTED = 5000, 300, 3.0


def log_odds_ratio(terms, outcome):
    return LogisticRegression(C=1e9, solver="newton-cholesky").fit(terms, outcome).coef_[0, 0]


def by_ppi(terms, truth, predicted, rng):
    """Its charts are a random sample, as it requires. Draws on which it fails are left out."""
    design, is_read = np.c_[terms, np.ones(len(terms))], rng.permutation(len(terms)) < CHARTS
    read = design[is_read], 1.0 * truth[is_read], 1.0 * predicted[is_read]
    with warnings.catch_warnings(action="ignore"), suppress(np.linalg.LinAlgError):
        return ppi_logistic_pointestimate(*read, design[~is_read], 1.0 * predicted[~is_read])[0]
    return np.nan


def holds(estimate, value):
    return estimate.low <= value <= estimate.high


def measure(number, run, table, exposure, draws):
    table = table.drop_nulls(["cov_insured", "age", "sex"])
    table = table.sample(min(PEOPLE, len(table)), seed=1)
    truth, rng = table["truth"].to_numpy() == 1, np.random.default_rng(number)
    odds = np.where(truth, PLANTED, 1) / 4
    planted = (rng.random(truth.size) < odds / (1 + odds)).astype(int)
    table = table.with_columns(uninsured=1 - c("cov_insured"), planted=planted)
    study = {
        "exposure": [exposure],
        "adjust": ["age", "sex"],
        "definitions": ["treated"] * ("treated" in table),
    }
    first = relabel(table, "labelled", id="id", features=run["features"].split(), **study)
    terms = table.select(exposure, (c("age") - 50) / 20, c("sex") == "F").cast(float).to_numpy()
    target, coded, rows = log_odds_ratio(terms, truth), first.model.labelled_, []
    for seed in range(number * draws, (number + 1) * draws):
        drawn = review(first, CHARTS, seed=seed)
        results = first.with_answers(drawn, truth[drawn.sample.rows])
        found = results.associations[0].odds_ratio
        sets = [log_odds_ratio(terms, it) for it in results.label_sets]
        judged = [
            holds(estimate, value)
            for it in results.validation
            for meets in [coded if it.definition is None else table["treated"].to_numpy() == 1]
            for estimate, value in zip(it[3:], validity(meets, truth), strict=True)
            if estimate
        ]
        rows.append(
            {
                "ours": abs(np.log(found.mean) - target),
                "label sets": abs(np.mean(sets) - target),
                "ppi_py": abs(by_ppi(terms, truth, first.model.relabelled_, rng) - target),
                "codes": abs(np.log(results.associations[0].coded_odds_ratio.mean) - target),
                "our bias": np.log(found.mean) - target,
                "label sets' bias": np.mean(sets) - target,
                "holds": holds(found, np.exp(target)),
                "holds 3": holds(found, PLANTED) if exposure == "planted" else np.nan,
                "log width": np.log(found.high / found.low),
                "prevalence holds": holds(results.model.prevalence_, truth.mean()),
                "validation holds": np.mean(judged),
            }
        )
    errors = ["ours", "label sets", "ppi_py", "codes"]
    summary = pl.DataFrame(rows).select(
        c(*errors).fill_nan(None).median(), pl.exclude(errors).mean()
    )
    return {"exposure": exposure, "run": run["run"], "task": run["task"]} | summary.row(
        0, named=True
    )


def validity(meets, truth):
    return (
        meets[truth].mean(),
        1 - meets[~truth].mean(),
        truth[meets].mean(),
        1 - truth[~meets].mean(),
    )


def main():
    draws = int(sys.argv[1]) if sys.argv[1:] else 30
    tasks = (
        delayed(measure)(j, run, table, exposure, draws)
        for exposure in ("uninsured", "planted")
        for j, (run, table) in enumerate(runs())
        if "cov_insured" in table
    )
    found = pl.DataFrame(Parallel(-1)(tasks))
    print_table(found.columns, found.rows())
    aside = found.filter(c("task").is_in(KEPT_ASIDE)).with_columns(run=pl.lit("kept aside"))
    both = pl.concat([found, found.with_columns(run=pl.lit("all")), aside])
    summary = both.group_by("exposure", "run", maintain_order=True).agg(
        pl.len(), pl.exclude("task").mean(), c("holds").min().alias("least holds")
    )
    print_table(summary.columns, summary.rows())


if __name__ == "__main__":
    main()
