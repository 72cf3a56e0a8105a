"""How well the code, and other definitions of a case, tell who has the disease."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.compute.seeds import Seed, generators
from undercoded.errors import UndercodedError
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.survey import totals_in
from undercoded.relabel.evidence.tally import (
    Tally,
    sensitivity,
    specificity,
    true_blanks,
    true_codes,
)
from undercoded.relabel.findings.groups import group_tallies, scaled_to_headline
from undercoded.relabel.fit import Fit, Grouping
from undercoded.relabel.mixture import PUMixture


class Validity(NamedTuple):
    """One `definition`, or the code if that is None, in everyone or in one `level` of a `column`.

    A figure is None if nobody in its denominator has an answer. So are the two that only repeat an
    assumption, if no code was checked and all are taken as true.
    """

    definition: str | None
    column: str | None
    level: str | None
    sensitivity: Estimate | None
    specificity: Estimate | None
    positive_predictive_value: Estimate | None
    negative_predictive_value: Estimate | None


def validation(model: PUMixture, X: Any = None, seed: Seed = 0) -> tuple[Validity, ...]:
    """Judge the code and any other `definitions` against the charts or tests, also by group.

    Parameters
    ----------
    model : PUMixture
        Fitted with charts, a test or a rule.
    X : frame of shape (n, d), optional
    seed : int

    Examples
    --------
    >>> from undercoded.simulate import paper_case
    >>> X, labelled, truth = paper_case(1, n_unlabelled=1000)
    >>> exam = np.where(np.arange(1100) % 3 == 0, truth, np.nan)
    >>> model = PUMixture(family="t").fit(X, labelled, truth=exam, definitions=truth)
    >>> code, perfect = validation(model)
    >>> code.sensitivity.high < 0.5 < perfect.sensitivity.low
    True
    """
    fit, (_, rng) = model.fit_on(X), generators(seed, 2)
    if not (accuracy := fit.weighed.accuracy):
        raise UndercodedError("A code can be judged only against charts, a test or a rule.")
    is_checked, found = bool(accuracy.positive_predictive_value), list[Validity]()
    groupings: list[Grouping | None] = [None, *fit.groupings]
    tallies = [accuracy.tally, *group_tallies(fit, seed)]
    for grouping, cell, tally in zip(
        groupings, _cells(fit, fit.patients.labelled), tallies, strict=True
    ):
        found += _rows(None, grouping, tally, totals_in(cell, fit.answered), is_checked)
    for name, meets in fit.request.evidence.definitions.items():
        cells = _cells(fit, meets)
        for grouping, cell, tally in zip(groupings, cells, fit.tallies(cells, rng), strict=True):
            scaled = scaled_to_headline(fit, cell, tally, is_by_code=False)
            found += _rows(name, grouping, scaled, totals_in(cell, fit.answered), True)
    return tuple(found)


def _cells(fit: Fit, meets: Bools) -> list[Ints]:
    return [meets.astype(np.intp), *(2 * it.level + meets for it in fit.groupings)]


def _rows(
    name: str | None, grouping: Grouping | None, tally: Tally, answers: Floats, is_checked: bool
) -> Iterator[Validity]:
    cases, others = (
        it.reshape(-1, 2).sum(axis=1) for it in (tally.cases, tally.sizes - tally.cases)
    )
    fails, meets = answers[::2], answers[1::2] * is_checked
    is_seen = fails + answers[1::2] > 0
    wholes = cases * is_seen, others * is_seen * is_checked, meets, fails
    figures = [tally.estimates(it) for it in (sensitivity, specificity, true_codes, true_blanks)]
    for j in range(cases.size):
        own = (
            it[j] if whole[j] > 1e-9 else None for it, whole in zip(figures, wholes, strict=True)
        )
        where = (grouping.column, grouping.levels[j]) if grouping else (None, None)
        yield Validity(name, *where, *own)
