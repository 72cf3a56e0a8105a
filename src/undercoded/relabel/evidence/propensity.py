"""Who gets tested: each patient's chance, and the kinds of patient who almost never are."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Array, Bools, Floats
from undercoded.relabel.evidence.learned import regression

SELDOM = 20  # A patient is almost never tested whose chance is this many times under the average.
_KINDS = 12
_BY_CHANCE = 2  # Tests that are added to a leaf's, before it is judged.


class Propensity(NamedTuple):
    """A logistic regression, and a tree whose leaves are kinds of patient.

    A curve cannot follow a policy such as "nobody under 50", which leaves a kind `is_bare`.
    """

    slopes: Floats
    least: float
    tree: Any
    is_bare: Bools

    def chances(self, terms: Array) -> Floats:
        """Each row's chance of a test: 0 if it is of a bare kind."""
        return np.where(self.is_bare[self.tree.apply(terms)], 0, expit(terms @ self.slopes))


def learn_propensity(
    terms: Array, is_tested: Bools, sizes: Array, scales: Floats, power: Floats
) -> Propensity:
    """From a sample of each of the untested and the tested, of whom there are `sizes` in all."""
    from sklearn.tree import DecisionTreeClassifier  # Only tests need it.

    stands_for, least = sizes / np.bincount(is_tested), sizes[1] / sizes.sum() / SELDOM
    smallest = int(np.ceil(_BY_CHANCE * SELDOM / is_tested.mean()))
    tree = DecisionTreeClassifier(
        criterion="entropy", max_leaf_nodes=_KINDS, min_samples_leaf=smallest, random_state=0
    )
    kind = tree.fit(terms, is_tested).apply(terms)
    counts = np.bincount(2 * kind + is_tested, minlength=2 * tree.tree_.node_count)
    others, tested = (counts.reshape(-1, 2) * stands_for).T
    # The tree has searched for empty leaves, so a leaf must be bare beyond the reach of chance.
    is_bare = tested + stands_for[1] * _BY_CHANCE < least * (tested + others)
    rest = ~is_bare[kind]
    slopes = regression(terms[rest], is_tested[rest], scales, power[rest]).slopes
    slopes[0] += np.log(stands_for[1] / stands_for[0])  # The rates of sampling move only this.
    return Propensity(slopes, least, tree.tree_, is_bare)
