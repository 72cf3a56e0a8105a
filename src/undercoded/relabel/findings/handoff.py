"""What later analyses and screening programmes take from a fit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.compute.seeds import Seed, generators
from undercoded.errors import UndercodedError
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.findings.cohort import case_draws, fitted_rows

if TYPE_CHECKING:
    from undercoded.relabel.mixture import PUMixture

MOST_LABEL_SETS = 1000
_ROUND_SIZES = (20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000)
_YIELD_DRAWS = 200


class Yield(NamedTuple):
    """What examining the `screened` likeliest patients without a code would turn up."""

    screened: int
    cases_found: Estimate
    share_with_disease: Estimate
    share_of_hidden_found: float


def label_sets(model: "PUMixture", X: Any, n_sets: int = 20, seed: Seed = 0) -> Bools:
    """Draw plausible answers to "who is a case?", for analyses that carry the uncertainty.

    Run the analysis once with each set and pool the results, as after multiple imputation.
    Unlike a cut at 0.5, the sets hold the right number of cases on average.

    Parameters
    ----------
    model : PUMixture
        Fitted on `X`.
    X : array or frame of shape (n, d)
    n_sets : int
        Each set comes from a posterior draw of its own.
    seed : int

    Returns
    -------
    ndarray of bool, shape (n_sets, n)

    Examples
    --------
    >>> from undercoded import PUMixture
    >>> from undercoded.simulate import paper_case
    >>> X, labelled, _ = paper_case(1, n_unlabelled=1000)
    >>> label_sets(PUMixture(family="t").fit(X, labelled), X, n_sets=5).shape
    (5, 1100)
    """
    if not 1 <= n_sets <= MOST_LABEL_SETS:
        raise UndercodedError(f"Draw from 1 to {MOST_LABEL_SETS:,} label sets, not {n_sets:,}.")
    frame, (rng,) = fitted_rows(model, X), generators(seed, 1)
    blocks = case_draws(model, frame, np.arange(frame.height), n_sets, rng)
    return np.hstack([cases for _, cases in blocks])


def screening_yield(
    model: "PUMixture", X: Any, sizes: Sequence[int] | None = None, seed: Seed = 0
) -> tuple[Yield, ...]:
    """Say how many cases screening the top k of the unlabelled patients would find.

    Parameters
    ----------
    model : PUMixture
        Fitted on `X`. Patients whose chart was reviewed are not screened again.
    X : array or frame of shape (n, d)
    sizes : sequence of int, optional
        The values of k. By default, round numbers up to half of the unlabelled.
    seed : int

    Examples
    --------
    >>> from undercoded import PUMixture
    >>> from undercoded.simulate import paper_case
    >>> X, labelled, _ = paper_case(1, n_unlabelled=1000)
    >>> (top,) = screening_yield(PUMixture(family="t").fit(X, labelled), X, sizes=[100])
    >>> top.cases_found.low > 90
    True
    """
    frame, (rng,) = fitted_rows(model, X), generators(seed, 1)
    review = model.review_
    unknown = np.flatnonzero(~model.labelled_ & ~(review.answered if review else np.False_))
    if sizes is None:
        sizes = [size for size in _ROUND_SIZES if size <= unknown.size / 2]
    if not all(1 <= size <= unknown.size for size in sizes):
        raise UndercodedError(f"From 1 to {unknown.size:,} patients can be screened.")
    if not len(sizes):
        return ()
    ends = np.unique(sizes)
    ranked = unknown[_highest(model.probability_[unknown], ends[-1])]
    cases = np.hstack([block for _, block in case_draws(model, frame, ranked, _YIELD_DRAWS, rng)])
    found_in = [band.sum(axis=1, dtype=np.int32) for band in np.hsplit(cases, ends[:-1])]
    hidden = max(model.probability_[unknown].sum(), 1e-12)
    expected = np.cumsum(model.probability_[ranked])[ends - 1]
    table = []
    totals = np.cumsum(found_in, axis=0)
    for size, mean, draws in zip(ends.tolist(), expected.tolist(), totals, strict=True):
        _, low, high = Estimate.of(draws)
        found = Estimate(mean, min(low, mean), max(high, mean))
        table.append(Yield(size, found, Estimate(*(x / size for x in found)), mean / float(hidden)))
    return tuple(table)


def _highest(values: Floats, count: int) -> Ints:
    """Where the `count` highest values are, from the top down. The rest are not sorted."""
    top = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return top[np.argsort(-values[top], kind="stable")[:count]]
