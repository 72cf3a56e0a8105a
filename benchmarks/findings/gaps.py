"""Simulated gaps in coding: does the severity curve cover the truth, and do the groups?

python -m benchmarks.findings.gaps [RUNS]
"""

import sys

import numpy as np

from benchmarks.measure import print_table
from undercoded import PUMixture
from undercoded.relabel.findings import severity_curve, subgroups
from undercoded.simulate import demo_cohort, group_gap, severity_gap
from undercoded.simulate.coding import code_by_severity

PATIENTS = 5000
SEVERITY_GAPS = [(2, None), (4, None), (4, "lab1"), (3, "hemoglobin")]


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def cohort(odds_ratio, severity, seed):
    """Three normal labs or, for hemoglobin, the demo's skewed labs with their gaps."""
    if severity != "hemoglobin":
        return severity_gap(odds_ratio, PATIENTS, severity=severity, seed=seed)
    X, _, truth = demo_cohort(0, PATIENTS, seed)
    low = -X[severity].fill_null(strategy="mean").to_numpy()
    return X, code_by_severity(truth, low, odds_ratio, 0.25, np.random.default_rng(seed + 1)), truth


def severity_row(odds_ratio, severity, runs):
    rows = []
    for seed in range(runs):
        X, labelled, truth = cohort(odds_ratio, severity, seed)
        curve = severity_curve(PUMixture().fit(X, labelled), X, severity, [odds_ratio])
        at_random, at_gap = (point.prevalence for point in curve.points)
        rows.append(
            [
                *(holds(at_random, truth.mean()), holds(at_gap, truth.mean())),
                *(truth.mean(), at_random.mean, at_gap.mean, at_gap.high - at_gap.low),
            ]
        )
    means = np.mean(rows, axis=0)
    counts = (f"{round(share * runs)} of {runs}" for share in means[:2])
    return severity or "log odds", odds_ratio, *counts, *(f"{x:.3f}" for x in means[2:])


def group_rows(runs):
    found = {"Prevalence": [], "Share of cases missed": []}
    for seed in range(runs):
        X, labelled, truth = group_gap({"a": 0.4, "b": 0.2}, PATIENTS, seed=seed)
        (by_group,) = subgroups(PUMixture(groups=["group"]).fit(X, labelled), X)
        (gap,), in_a = by_group.differences, (X["group"] == "a").to_numpy()
        prevalence = truth[in_a].mean() - truth[~in_a].mean()
        missed = labelled[truth & ~in_a].mean() - labelled[truth & in_a].mean()
        found["Prevalence"].append((prevalence, gap.prevalence))
        found["Share of cases missed"].append((missed, gap.missed_share))
    for name, pairs in found.items():
        truths, estimates = zip(*pairs, strict=True)
        mean, low, high = np.mean(estimates, axis=0)
        figures = (f"{x:.3f}" for x in (np.mean(truths), mean, high - low))
        yield name, *figures, f"{sum(map(holds, estimates, truths))} of {runs}"


def main(runs=25):
    header = ["Severity", "True odds ratio", "Holds at 1", "Holds at the true ratio", "Truth"]
    header += ["Estimate at 1", "At the true ratio", "Width there"]
    print_table(header, (severity_row(*gap, runs) for gap in SEVERITY_GAPS))
    print_table(
        ["First group minus second", "Truth", "Estimate", "Width", "Holds"], group_rows(runs)
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
