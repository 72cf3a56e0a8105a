"""The two halves together: a relabelling's patients on the map, and the distances between them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from undercoded.atlas.comparison import Pair, compare_pairs
from undercoded.atlas.forest.mural import MuralForest
from undercoded.atlas.patient_map import PatientMap
from undercoded.compute.arrays import Floats, Ints
from undercoded.compute.progress import announce
from undercoded.relabel.mixture import PUMixture
from undercoded.report.disclosure.cohorts import shareable_pairs
from undercoded.report.disclosure.mapping import shareable_overlay
from undercoded.report.disclosure.threshold import Json, Threshold
from undercoded.storage.records import as_plain

# Enough for a binned picture and for the distances, and a small part of the fit's time.
_TREES, _REFERENCE, _LANDMARKS = 100, 4000, 400
_MOST_COMPARED, _FEWEST_COMPARED, _PERMUTATIONS = 2000, 5, 199


class Overlay(NamedTuple):
    """Where a relabelling's patients lie, and how its three kinds of patient differ.

    Attributes
    ----------
    embedding : ndarray of shape (n, 2)
    cohorts : dict
        The rows of the "coded", the "relabelled" and the "remaining" patients.
    pairs : tuple of Pair
        Their tree-Wasserstein distances, with the means and shares of the whole groups.
    samples : dict
        The rows behind those distances, up to 2,000 of each kind.
    """

    embedding: Floats
    cohorts: dict[str, Ints]
    pairs: tuple[Pair, ...]
    samples: dict[str, Ints]

    def shareable(self, X: pl.DataFrame, threshold: Threshold) -> Json:
        named = {name: self.cohorts[name] for name in threshold.large(self.samples)}
        is_sampled = any(len(rows) > _MOST_COMPARED for rows in named.values())
        return {
            "pairs": shareable_pairs(as_plain(self.pairs), X, named, threshold),
            "distances_from": _MOST_COMPARED if is_sampled else None,
            "hexagons": shareable_overlay(self.embedding, self.cohorts, threshold),
        }

    def again(self, model: PUMixture, X: pl.DataFrame, person: Ints | None, seed: int) -> "Overlay":
        """The same map, under another `model`'s labels."""
        return _compared(self.embedding, model, X, person, seed)

    def explorer(self, patients: pl.DataFrame, X: pl.DataFrame) -> str:
        """``explore.html`` for the rows of ``patients.csv`` and their features."""
        from undercoded.report.explorer import explorer_page
        from undercoded.report.plots.maps import COHORTS

        group = np.empty(len(X), dtype=object)
        for name, rows in self.cohorts.items():
            group[rows] = COHORTS[name].label
        columns = [pl.Series("group", group.tolist()), patients["probability"], *X]
        colours = {key.label: key.colour for key in COHORTS.values()}
        return explorer_page(self.embedding, patients.to_series(), columns, colours)


def overlay(model: PUMixture, X: pl.DataFrame, person: Ints | None, seed: int) -> Overlay:
    """Map the patients that `model` was fitted on. The map and the forest never see a label.

    As in the model, a gap is no evidence on the map: coded patients are tested more, and would
    stand apart for that alone. The map is of the labs where there are several, since every
    category would cut it into islands. The distances are over all features.
    """
    labs = [column.name for column in model.columns_ if not column.is_category]
    labs = [name for name in labs if name in X]  # A rule's columns need not be features.
    atlas = PatientMap("values", n_reference=_REFERENCE, n_landmarks=_LANDMARKS, random_state=seed)
    embedding = atlas.fit(X.select(labs) if len(labs) > 1 else X).embedding_
    return _compared(embedding, model, X, person, seed)


def _compared(
    embedding: Floats, model: PUMixture, X: pl.DataFrame, person: Ints | None, seed: int
) -> Overlay:
    announce("Comparing the relabelled with the coded")
    labelled, is_case = model.labelled_, model.relabelled_
    cohorts: dict[str, Ints] = {
        "coded": np.flatnonzero(labelled),
        "relabelled": np.flatnonzero(~labelled & is_case),
        "remaining": np.flatnonzero(~labelled & ~is_case),
    }
    rng = np.random.default_rng(seed)
    samples = {
        name: np.sort(rng.permutation(cohorts[name])[:_MOST_COMPARED])
        for name in ("relabelled", "coded", "remaining")
        if len(cohorts[name]) >= _FEWEST_COMPARED
    }
    if len(samples) < 2:
        return Overlay(embedding, cohorts, (), samples)
    forest = MuralForest(n_estimators=_TREES, gaps="random", random_state=seed)
    forest.fit(X[np.concatenate(list(samples.values()))])
    pairs = compare_pairs(forest, X, cohorts, _PERMUTATIONS, person, samples)
    return Overlay(embedding, cohorts, pairs, samples)
