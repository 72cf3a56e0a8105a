"""How well the mean outcome of a patient's 50 neighbours predicts their own, under real gaps."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.maps import peers
from benchmarks.maps.tables import other_outcome_sets, outcome_sets
from benchmarks.measure import print_table
from undercoded import MuralForest, ValueDistance

K = 50
BASELINES = {
    "Mean imputation": peers.mean_imputed,
    "IterativeImputer": peers.iteratively_imputed,
    "Scores and flags": peers.flagged_scores,
}
OURS = {"Paper's rules": MuralForest("paper"), "Values": ValueDistance(), "Forest": MuralForest()}


def rows(sets):
    results = []
    for name, table, outcome in sets:
        numbers = peers.as_numbers(table)
        found = [peers.neighbours(fill(numbers), K) for fill in BASELINES.values()]
        found += [model.fit(table).kneighbors(n_neighbors=K)[1] for model in OURS.values()]
        results.append([roc_auc_score(outcome, outcome[index].mean(axis=1)) for index in found])
        yield row(name, results[-1])
    yield row("Mean", np.mean(results, axis=0))


def row(name, aucs):
    return name, *(f"{auc:.3f}" for auc in aucs), f"{aucs[-1] - max(aucs[: len(BASELINES)]):+.3f}"


if __name__ == "__main__":
    print_table(["Table", *BASELINES, *OURS, "Lead"], rows(outcome_sets()))
    print_table(["Table not tuned on", *BASELINES, *OURS, "Lead"], rows(other_outcome_sets()))
