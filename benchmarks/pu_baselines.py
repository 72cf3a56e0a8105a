"""The three algorithms that the PU paper compares with, on scikit-learn's SVMs.

Each returns who is called a case. The cost is chosen from a smaller grid than the paper's, by
the cross-validated recall^2 / P(called a case), which needs no known negatives.
"""

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC

_COSTS = (0.01, 1, 100)


def two_step(X, labelled, rng):
    """Naive Bayes picks reliable negatives, and an SVM separates them from the labelled."""
    rows = labelled | ~GaussianNB().fit(X, labelled).predict(X)
    return SVC().fit(X[rows], labelled[rows]).predict(X)


def biased_svm(X, labelled, rng):
    def fit(X, labelled, cost):
        return LinearSVC(C=cost, class_weight="balanced").fit(X, labelled).decision_function

    return _tuned(fit, X, labelled)


def bagging_svm(X, labelled, rng):
    def fit(X, labelled, cost):
        coded, others = np.flatnonzero(labelled), np.flatnonzero(~labelled)
        bags = [np.r_[coded, rng.choice(others, len(coded))] for _ in range(10)]
        machines = [LinearSVC(C=cost).fit(X[bag], labelled[bag]) for bag in bags]
        weights = np.mean([np.r_[svm.intercept_, svm.coef_[0]] for svm in machines], axis=0)
        return lambda X: weights[0] + X @ weights[1:]

    return _tuned(fit, X, labelled)


def _tuned(fit, X, labelled):
    def merit(cost):
        called = np.zeros(len(X), dtype=bool)
        for train, test in StratifiedKFold(3).split(X, labelled):
            called[test] = fit(X[train], labelled[train], cost)(X[test]) > 0
        return called[labelled].mean() ** 2 / max(called.mean(), 1e-9)

    return fit(X, labelled, max(_COSTS, key=merit))(X) > 0


BASELINES = {"Two-step": two_step, "Biased SVM": biased_svm, "Bagging SVM": bagging_svm}
