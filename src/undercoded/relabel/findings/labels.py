"""Plausible sets of labels, for a later analysis to carry the uncertainty."""

from typing import Any, NamedTuple

import numpy as np

from undercoded.compute.arrays import Bools
from undercoded.compute.seeds import Seed, generators
from undercoded.errors import UndercodedError
from undercoded.relabel.evidence.tilt import tilt_to
from undercoded.relabel.limits import MOST_LABEL_SETS
from undercoded.relabel.mixture import PUMixture
from undercoded.relabel.odds import log_odds


class LabelSets(NamedTuple):
    """How many sets were drawn, and the share of cases in them."""

    sets: int
    mean_prevalence: float


def label_sets(model: PUMixture, X: Any = None, n_sets: int = 20, seed: Seed = 0) -> Bools:
    """Draw plausible answers to "who is a case?", which needs a level.

    Run the analysis once with each set and pool the results, as after multiple imputation.
    Unlike a cut at 0.5, the sets hold the right number of cases on average. They suit an analysis
    whose other columns were all features, or were given to `fit` as `exposure` or `adjust`.

    Parameters
    ----------
    model : PUMixture
        Fitted with evidence beyond the codes, or with ``coding="random"``.
    X : array or frame of shape (n, d), optional
    n_sets : int
        Each set comes from a posterior draw of its own.
    seed : int

    Returns
    -------
    ndarray of bool, shape (n_sets, n)

    Examples
    --------
    >>> from undercoded.simulate import paper_case
    >>> X, labelled, _ = paper_case(1, n_unlabelled=1000)
    >>> label_sets(PUMixture(family="t").fit(X, labelled), X, n_sets=5).shape
    (5, 1100)
    """
    fit, (rng,) = model.fit_on(X), generators(seed, 1)
    if not 1 <= n_sets <= MOST_LABEL_SETS:
        raise UndercodedError(f"Draw from 1 to {MOST_LABEL_SETS:,} label sets, not {n_sets:,}.")
    if fit.level.is_floor:
        raise UndercodedError(
            "Label sets need the number of cases, and codes alone give only a floor; fit with "
            'tests, a chart review or a known range, or with coding="random" if cases are coded so.'
        )
    everyone, tilts = np.arange(fit.probability.size), None
    if (study := fit.request.evidence.study) and (sample := fit.weighed.sample):
        sample = sample._replace(odds=log_odds(fit.weighed.predicted))
        tilts = tilt_to(sample, fit.patients.labelled, fit.weight, study.terms).drawn(n_sets, rng)
    return np.hstack([cases for _, cases in fit.cases(everyone, n_sets, rng, tilts)])
