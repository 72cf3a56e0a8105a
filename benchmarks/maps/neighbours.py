"""The share of the complete table's nearest neighbours that is found once values are taken out."""

import numpy as np
from sklearn.preprocessing import scale

from benchmarks.maps import gaps, peers
from benchmarks.maps.tables import complete_sets, other_complete_sets
from benchmarks.measure import print_table
from undercoded import MuralForest, ValueDistance

ROWS = 2000
KS = 5, 10, 100
BY_VALUE = {
    "Top tenth of one lab": gaps.as_in_paper,
    "Top 30% of three labs": gaps.upper_tails,
    "One tail, three at random": gaps.mostly_at_random,
}
OTHERS = {"Low values, by chance": gaps.when_normal, "By another column": gaps.by_another}
RANDOM = {"A fifth of three columns": gaps.random_in_three, "A tenth of all": gaps.random_in_all}


def found_by(model, values, k=100):
    return model.fit(values).kneighbors(n_neighbors=k)[1]


METHODS = {
    "Mean imputation": lambda values: peers.neighbours(peers.mean_imputed(values), 100),
    "MICE with CART": lambda values: peers.neighbours(peers.mice_cart(values), 100),
    "IterativeImputer": lambda values: peers.neighbours(peers.iteratively_imputed(values), 100),
    "Values": lambda values: found_by(ValueDistance(), values),
}


def recovery(sets, remove):
    """The (methods, KS) precisions, as means over the tables."""
    results = []
    for values, truth in sets:
        incomplete = remove(values, np.random.default_rng(1))
        found = [method(incomplete) for method in METHODS.values()]
        results.append([[peers.precision(index, truth, k) for k in KS] for index in found])
    return np.mean(results, axis=0)


def row(name, precisions):
    cells = [" / ".join(f"{each:.2f}" for each in method) for method in precisions]
    return name, *cells, f"{precisions[-1, 1] - precisions[:-1, 1].max():+.3f}"


def recovery_rows(tuned, untuned):
    by_value = {name: recovery(tuned, remove) for name, remove in BY_VALUE.items()}
    yield from (row(*item) for item in by_value.items())
    yield row("Mean of those three", np.mean([*by_value.values()], axis=0))
    others = [recovery(untuned, remove) for remove in BY_VALUE.values()]
    yield row("The same, tables not tuned on", np.mean(others, axis=0))
    yield from (row(name, recovery(tuned, remove)) for name, remove in (OTHERS | RANDOM).items())


def retention_rows(names, sets):
    for name, (values, truth) in zip(names, sets, strict=True):
        tables = [values, *(remove(values, np.random.default_rng(1)) for remove in RANDOM.values())]
        whole, *rest = (peers.precision(found_by(MuralForest(), t, 10), truth, 10) for t in tables)
        yield name, f"{whole:.2f}", *(f"{each:.2f} ({each / whole:.0%})" for each in rest)


def with_truth(sets):
    return [(values, peers.neighbours(scale(values), 100)) for values in sets.values()]


if __name__ == "__main__":
    tables = dict(complete_sets(ROWS))
    tuned, untuned = with_truth(tables), with_truth(dict(other_complete_sets(ROWS)))
    print_table(["Gaps (k = 5 / 10 / 100)", *METHODS, "Lead at 10"], recovery_rows(tuned, untuned))
    print_table(["Forest at k = 10", "Complete", *RANDOM], retention_rows(tables, tuned))
