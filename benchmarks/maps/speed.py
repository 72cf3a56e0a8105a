"""From a table to a 2-D map, beside umap-learn and phate on the imputed table."""

import warnings

import numpy as np
import phate
import umap

from benchmarks.maps.peers import as_numbers, mean_imputed
from benchmarks.maps.tables import NHANES_LABS, read
from benchmarks.measure import print_table, timed
from undercoded import PatientMap

METHODS = {
    "umap-learn": lambda table: umap.UMAP().fit_transform(mean_imputed(as_numbers(table))),
    "phate": lambda table: phate.PHATE(n_jobs=-1, verbose=0).fit_transform(
        mean_imputed(as_numbers(table))
    ),
    "PatientMap": lambda table: PatientMap().fit_transform(table),
}


def recall(model, table, probes=300):
    """The share of the 15 neighbours found that are as near as the true 15th."""
    forest, reference = model.distance_, table[model._reference]
    queries = reference.sample(probes, seed=1)
    radius = np.sort(forest.distances(queries, reference), axis=1)[:, 15:16]
    return float(np.mean(forest.kneighbors(queries, 16)[0][:, 1:] <= radius))


def rows(nhanes):
    for size in 10_000, 36_000:
        table = nhanes.sample(size, seed=0)
        times = np.array([timed(method, table)[1:] for method in METHODS.values()])
        wall, cpu = times[:-1].min(axis=0) / times[-1]
        cells = (f"{wall:.1f} / {cpu:.1f}" for wall, cpu in times)
        yield size, *cells, f"{wall:.1f} / {cpu:.1f}", recall(PatientMap().fit(table), table)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    nhanes = read("NHANES").select(NHANES_LABS)
    for name in "umap-learn", "PatientMap":  # Compile, on enough rows to take the same paths.
        METHODS[name](nhanes.head(4200))
    print_table(["Rows (wall / CPU seconds)", *METHODS, "Times faster", "Recall"], rows(nhanes))
