"""The paper's masking check (section 6.2): a test of the machinery, not of the assumption."""

from typing import Any, NamedTuple

import numpy as np

from undercoded.compute.progress import announce
from undercoded.compute.seeds import Seed, generators
from undercoded.errors import UndercodedError
from undercoded.relabel.assembly import fit_again
from undercoded.relabel.mixture import PUMixture
from undercoded.relabel.model import CUT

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
    model: PUMixture, X: Any = None, repeats: int = 30, masked_share: float = 0.3, seed: Seed = 0
) -> Masking:
    """Hide some of the codes among patients whom the model calls non-cases, and fit again.

    Parameters
    ----------
    model : PUMixture
    X : array or frame of shape (n, d), optional
    repeats : int
        Each takes all the coded patients and as many non-cases, drawn afresh.
    masked_share : float
        The share of the coded patients whose code is hidden.
    seed : int

    Examples
    --------
    >>> from undercoded.simulate import paper_case
    >>> X, labelled, _ = paper_case(1, n_labelled=300, n_unlabelled=1000)
    >>> masking_check(PUMixture(family="t").fit(X, labelled), X, repeats=2).auc.mean > 0.9
    True
    """
    from sklearn.metrics import roc_auc_score  # Slow to import, and most runs do without.

    fit = model.fit_on(X)
    if repeats < 2 or not 0 < masked_share < 1:
        raise UndercodedError("The masking check needs two repeats or more, and a share under 1.")
    coded, settings = fit.patients.labelled, fit.request.settings._replace(shards=None)
    cases, others = np.flatnonzero(coded), np.flatnonzero(~coded & ~fit.relabelled)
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
        try:
            other = fit_again(fit, rows, labelled, settings)
        except UndercodedError as error:
            raise UndercodedError(f"The masking check cannot run: {error}") from error
        probability, share = other.probability[n_coded:], other.level.hidden_share.mean
        accuracy = np.mean((probability >= CUT) == truth)
        results.append((accuracy, roc_auc_score(truth, probability), share))
    means, sds = np.mean(results, axis=0).tolist(), np.std(results, axis=0, ddof=1).tolist()
    accuracies, aucs, shares = map(Spread, means, sds)
    return Masking(repeats, accuracies, aucs, shares, float(truth.mean()))
