"""The paper's masking check (section 6.2): a test of the machinery, not of the assumption."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.base import clone

from undercoded.compute.progress import announce
from undercoded.compute.seeds import Seed, generators
from undercoded.errors import UndercodedError
from undercoded.relabel.findings.cohort import fitted_rows

if TYPE_CHECKING:
    from undercoded.relabel.mixture import PUMixture

MEANING = (
    "This checks the machinery, not the assumption: the masked cases are coded patients hidden at "
    "random, and the non-cases are the model's own, so it cannot show whether real hidden cases "
    "resemble coded ones."
)


class Spread(NamedTuple):
    """A mean and a standard deviation over repeats."""

    mean: float
    sd: float


class Masking(NamedTuple):
    """How well refits find coded patients whose code was hidden from them."""

    repeats: int
    accuracy: Spread
    auc: Spread
    hidden_share: Spread
    true_hidden_share: float
    meaning: str = MEANING


def masking_check(
    model: "PUMixture", X: Any, repeats: int = 30, masked_share: float = 0.3, seed: Seed = 0
) -> Masking:
    """Hide some of the codes among patients whom the model calls non-cases, and fit again.

    Parameters
    ----------
    model : PUMixture
        Fitted on `X`.
    X : array or frame of shape (n, d)
    repeats : int
        Each takes all the coded patients and as many non-cases, drawn afresh.
    masked_share : float
        The share of the coded patients whose code is hidden.
    seed : int

    Examples
    --------
    >>> from undercoded import PUMixture
    >>> from undercoded.simulate import paper_case
    >>> X, labelled, _ = paper_case(1, n_labelled=300, n_unlabelled=1000)
    >>> masking_check(PUMixture(family="t").fit(X, labelled), X, repeats=2).auc.mean > 0.9
    True
    """
    from sklearn.metrics import roc_auc_score  # Slow to import, and most runs do without.

    frame = fitted_rows(model, X)
    if repeats < 2 or not 0 < masked_share < 1:
        raise UndercodedError("The masking check needs two repeats or more, and a share under 1.")
    cases, others = np.flatnonzero(model.labelled_), np.flatnonzero(~model.relabelled_)
    others = others[~model.labelled_[others]]
    if not others.size:
        raise UndercodedError("The masking check needs non-cases, and the model found none.")
    n_masked = max(1, round(masked_share * cases.size))
    n_coded, n_others = cases.size - n_masked, min(cases.size, others.size)
    labelled = np.arange(cases.size + n_others) < n_coded
    truth = np.arange(n_masked + n_others) < n_masked
    results = []
    for repeat, rng in enumerate(generators(seed, repeats)):
        announce("Masking codes", repeat, repeats)
        rows = np.append(rng.permutation(cases), rng.choice(others, n_others, replace=False))
        other = clone(model).set_params(family=model.family_, shards=None, pos_label=None)
        try:
            probability = other.fit(frame[rows], labelled).probability_[n_coded:]
        except UndercodedError as error:
            raise UndercodedError(f"The masking check cannot run: {error}") from error
        accuracy = np.mean((probability >= 0.5) == truth)
        results.append((accuracy, roc_auc_score(truth, probability), other.hidden_share_.mean))
    accuracy, auc, share = (
        Spread(float(values.mean()), float(values.std(ddof=1))) for values in np.array(results).T
    )
    return Masking(repeats, accuracy, auc, share, float(truth.mean()))
