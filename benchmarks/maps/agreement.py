"""Our PHATE beside the phate package, on the same distances. Give a path to draw the maps too."""

import sys
import warnings

import phate
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from benchmarks.maps import tables
from benchmarks.measure import print_table
from undercoded import PatientMap

ROWS = 3000


def maps():
    sets = {
        "Swiss roll": tables.swiss_roll(ROWS),
        "eICU": tables.read("eICU").select(tables.EICU_PAPER + tables.EICU_MORE),
        "SUPPORT2": tables.read("SUPPORT2").select(tables.SUPPORT_LABS).head(ROWS),
        "NHANES": tables.read("NHANES").select(tables.NHANES_LABS).sample(ROWS, seed=0),
    }
    for name, table in sets.items():
        for distance in "forest", "values":
            model = PatientMap(distance).fit(table)
            peer = phate.PHATE(knn_dist="precomputed_distance", random_state=0, verbose=0)
            theirs = peer.fit_transform(model.distance_.distances())
            yield name, distance, model.embedding_[model._reference], theirs


def draw(results, path):
    figure = Figure(figsize=(2.5 * len(results), 5), layout="constrained")
    for axes, (name, distance, *both) in zip(
        figure.subplots(2, len(results)).T, results, strict=True
    ):
        for axis, points, maker in zip(axes, both, ("ours", "phate"), strict=True):
            axis.scatter(*points.T, c=both[0][:, 0], s=2)
            axis.set(title=f"{name}, {distance}: {maker}", xticks=[], yticks=[])
    figure.savefig(path)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    results = list(maps())
    print_table(
        ["Table", "Distance", "Spearman"],
        (
            (name, distance, float(spearmanr(pdist(ours[::3]), pdist(theirs[::3])).statistic))
            for name, distance, ours, theirs in results
        ),
    )
    if sys.argv[1:]:
        draw(results, sys.argv[1])
