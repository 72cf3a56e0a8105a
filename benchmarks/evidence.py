"""A deciding test in a quarter of the patients of the real-label tasks, beside the whole truth.

python -m benchmarks.evidence [REPEATS]

The log odds of being tested rise by 1 for a code, and by 1 for each standard deviation of risk: the
log odds of a logistic regression of everyone's truth on the features. With a hunch, true cases have
twice the odds of a test beyond that. Each task's mixture is fitted once: tests do not enter it.
"""

import sys
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import print_table
from benchmarks.real_labels import runs
from undercoded import PUMixture
from undercoded.relabel import findings
from undercoded.relabel.evidence.given import read_evidence
from undercoded.relabel.evidence.weighing import weigh
from undercoded.relabel.odds import shift_to_share

c = pl.col
SETTINGS = {  # The hunch, and `untested_odds`.
    "No hunch, `1 1`": (1, (1, 1)),
    "No hunch, default": (1, (0.5, 1.5)),
    "A hunch of 2, default": (2, (0.5, 1.5)),
    "A hunch of 2, `1 1`": (2, (1, 1)),
}


def risk(X, truth):
    """Log odds by a logistic regression that has seen everyone's truth."""
    words = X.select(pl.col(pl.String)).columns
    numbers = X.to_dummies(words, drop_first=True).to_numpy().astype(float)
    steps = SimpleImputer(strategy="median", add_indicator=True), StandardScaler()
    peer = make_pipeline(*steps, LogisticRegression(max_iter=1000))
    return peer.fit(numbers, truth).decision_function(numbers)


def with_tests(model, truth, untested_odds, care=None):
    """What `fit` gives with `truth`, without sampling the same mixture again."""
    fit = model.fit_ if not hasattr(model, "by_codes") else model.by_codes
    model.by_codes, patients = fit, fit.patients
    columns, level = {"truth": truth, "care": care}, fit.level
    evidence = read_evidence(
        patients, patients.labelled, None, columns, (None, None), None, untested_odds=untested_odds
    )
    rng = np.random.default_rng(0)
    weighed = weigh(evidence, patients, fit.model, fit.probability, level.prevalence, rng)
    model.fit_ = replace(fit, model=weighed.model, weighed=weighed)
    return model.fit_


def holds(estimate, truth):
    return estimate.low - 1e-9 <= truth <= estimate.high + 1e-9


def of_groups(model, table, truth):
    """Whether each interval of a group's prevalence holds, and each of a difference."""
    groups, differences = [], []
    for column in findings.subgroups(model):
        level = table[column.column].cast(str).fill_null("(missing)").to_numpy()
        true = {it.level: truth[level == it.level].mean() for it in column.groups}
        groups += [holds(it.prevalence, true[it.level]) for it in column.groups]
        differences += [
            holds(it.prevalence, true[it.level] - true[it.minus]) for it in column.differences
        ]
    return {"groups": np.mean(groups), "differences": np.mean(differences)}


def measure(run, table, repeats):
    thirds = sum(c("age") > c("age").quantile(share) for share in (1 / 3, 2 / 3))
    table = table.with_columns(band=thirds.cast(str))
    X, care = table[run["features"].split()], table[run["care"].split()]
    coded, truth = (table[name].to_numpy() == 1 for name in ("labelled", "truth"))
    model = PUMixture(groups=["sex", "band"]).fit(X.with_columns(table["band"]), coded)
    odds, hidden, rng = risk(X, truth), truth[~coded].mean(), np.random.default_rng(1)
    for setting, (hunch, untested_odds) in SETTINGS.items():
        pull = coded + (odds - odds.mean()) / odds.std() + np.log(hunch) * truth
        chance = expit(pull + shift_to_share(pull, 0.25))
        for _ in range(repeats):
            tested = rng.random(truth.size) < chance
            fit = with_tests(model, np.where(tested, truth, np.nan), untested_odds, care)
            share, rest = fit.level.hidden_share, ~tested & ~coded
            yield {
                "task": run["task"],
                "setting": setting,
                "error": abs(share.mean - hidden),
                "holds": holds(share, hidden),
                "width": share.high - share.low,
                "prevalence": holds(fit.level.prevalence, truth.mean()),
                **of_groups(model, table, truth),
                "brier": np.mean((fit.probability - truth)[~tested] ** 2)
                / np.mean((expit(odds) - truth)[~tested] ** 2),
                "uncoded_brier": np.mean((fit.probability - truth)[rest] ** 2)
                / np.mean((expit(odds) - truth)[rest] ** 2),
                "auc": roc_auc_score(truth[rest], fit.probability[rest]),
                "unseen": fit.weighed.tested.unseen is not None,
                "as_well": abs((truth & tested)[~coded].mean() - hidden),
                "for_all": abs(truth[tested & ~coded].mean() - hidden),
            }


def by_dentist(run, table):
    """The truth is kept for those who saw a dentist in the last year, who are the healthier."""
    coded, truth = (table[name].to_numpy() == 1 for name in ("labelled", "truth"))
    tested = table["cov_dentist_1y"].eq(1).fill_null(False).to_numpy()
    care = table[run["care"].split()]
    each = {"None": None, "All but the visit": care.drop("cov_dentist_1y"), "All": care}
    for name, columns in each.items():
        model = PUMixture().fit(
            table[run["features"].split()],
            coded,
            truth=np.where(tested, truth, np.nan),
            care=columns,
        )
        yield name, truth[~coded].mean(), *model.hidden_share_, model.verdict_.status


def main():
    repeats = int(sys.argv[1]) if sys.argv[1:] else 20
    routine = [(run, table) for run, table in runs() if run["run"] == "routine"]
    results = pl.DataFrame([row for each in routine for row in measure(*each, repeats)])
    for rows in (
        results.filter(c("setting") == next(iter(SETTINGS))).drop("setting"),
        results.drop("task"),
    ):
        means = rows.group_by(rows.columns[0], maintain_order=True).mean()
        print_table(means.columns, means.rows())
    (gums,) = (each for each in routine if each[0]["task"] == "nhanes_periodontitis")
    print_table(["Care", "Truth", "Estimate", "Low", "High", "Verdict"], by_dentist(*gums))


if __name__ == "__main__":
    main()
