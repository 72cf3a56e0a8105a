"""How much more often labelled patients are tested, so that it is not taken for disease."""

import numpy as np
from scipy.special import expit, log_expit

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.relabel.cohort import Cohort

_SAMPLE = 10_000  # Labelled patients, and unlabelled ones.
# Prior precisions: a gap often follows from another gap, and seldom strongly from a value.
_LABEL, _OTHER_GAP, _OTHER_VALUE = 1.0, 0.01, 10.0


def testing_log_odds(cohort: Cohort, order: Ints, scores: Floats) -> Floats:
    """For each patient, log P(their gaps | labelled) - log P(their gaps | unlabelled).

    The pattern's probability is a chain of logistic regressions, one a feature with gaps, on the
    label, the earlier gaps, and the other features' `scores`, (n, d) with NaN in the gaps. So
    gaps that the observed values explain are not put down to the label.
    """
    missing, values = np.isnan(scores), np.nan_to_num(scores)
    is_labelled = cohort.labelled[order]
    rows = np.r_[order[is_labelled][:_SAMPLE], order[~is_labelled][:_SAMPLE]]
    counts = missing.sum(axis=0)
    chain = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    width = scores.shape[1]
    table = np.column_stack([np.ones(len(scores), np.float32), values, missing[:, chain]])
    precision = np.r_[_OTHER_GAP, np.full(width, _OTHER_VALUE), np.full(len(chain), _OTHER_GAP)]
    sample = np.column_stack([cohort.labelled[rows], table[rows]]).astype(np.float64)

    result = np.zeros(len(scores))
    for step, feature in enumerate(chain):
        used = np.delete(np.arange(1 + width + step), 1 + feature)
        fitted = _regress(
            sample[:, np.r_[0, used + 1]], missing[rows, feature], np.r_[_LABEL, precision[used]]
        )
        slopes = np.zeros(table.shape[1], table.dtype)
        slopes[used] = fitted[1:]
        sign, if_unlabelled = np.where(missing[:, feature], 1, -1), table @ slopes
        result += log_expit(sign * (if_unlabelled + fitted[0])) - log_expit(sign * if_unlabelled)
    return result


def _regress(design: Floats, outcome: Bools, precision: Floats) -> Floats:
    """Penalised logistic regression, by Newton's method.

    The first column is the label. Its penalty fades as its slope grows, so that a test that is
    kept almost wholly for coded patients is allowed for in full.
    """
    slopes = np.zeros(design.shape[1])
    for _ in range(25):
        precision[0] = _LABEL / (1 + (slopes[0] / 2) ** 2)
        chance = expit(design @ slopes)
        weighted = design * np.sqrt(chance * (1 - chance))[:, None]
        score = design.T @ (outcome - chance) - precision * slopes
        step = np.linalg.solve(weighted.T @ weighted + np.diag(precision), score)
        slopes += step
        if step @ score < 0.05:
            break
    return slopes
