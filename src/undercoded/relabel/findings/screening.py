"""What examining the likeliest patients without a code would find."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from undercoded.compute.seeds import Seed, generators
from undercoded.errors import UndercodedError
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.mixture import PUMixture

_ROUND_SIZES = (20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000)
_DRAWS = 200


class Yield(NamedTuple):
    """The cases among the `screened` likeliest patients without a code.

    Without a level, each `low` is a floor, and their share of all hidden cases is not known.
    """

    screened: int
    cases_found: Estimate
    share_with_disease: Estimate
    share_of_hidden_found: float | None


def screening_yield(
    model: PUMixture, X: Any = None, sizes: Sequence[int] | None = None, seed: Seed = 0
) -> tuple[Yield, ...]:
    """Say how many cases screening the top k of the unlabelled patients would find.

    Parameters
    ----------
    model : PUMixture
        Patients who were tested, or whose chart was reviewed, are not screened again.
    X : array or frame of shape (n, d), optional
    sizes : sequence of int, optional
        The values of k. By default, round numbers up to half of the unlabelled.
    seed : int

    Examples
    --------
    >>> from undercoded.simulate import paper_case
    >>> X, labelled, _ = paper_case(1, n_unlabelled=1000)
    >>> (top,) = screening_yield(PUMixture(family="t").fit(X, labelled), X, sizes=[100])
    >>> top.cases_found.low > 90
    True
    """
    fit, (rng,) = model.fit_on(X), generators(seed, 1)
    likeliest = fit.in_doubt[::-1]
    if sizes is None:
        sizes = [size for size in _ROUND_SIZES if size <= likeliest.size / 2]
    if not all(1 <= size <= likeliest.size for size in sizes):
        raise UndercodedError(f"From 1 to {likeliest.size:,} patients can be screened.")
    if not len(sizes):
        return ()
    ends = np.unique(sizes)
    cases = np.hstack([block for _, block in fit.cases(likeliest[: ends[-1]], _DRAWS, rng)])
    found_in = [band.sum(axis=1, dtype=np.int32) for band in np.hsplit(cases, ends[:-1])]
    expected = np.cumsum(fit.probability[likeliest])
    table = []
    for size, draws in zip(ends.tolist(), np.cumsum(found_in, axis=0), strict=True):
        found = fit.level.stated(Estimate.of(draws, expected[size - 1]), most=size)
        of_hidden = None if fit.level.is_floor else found.mean / max(float(expected[-1]), 1e-12)
        table.append(Yield(size, found, Estimate(*(it / size for it in found)), of_hidden))
    return tuple(table)
