"""Prevalence, and the share of cases that codes miss, group by group."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from undercoded.compute.arrays import Floats, Ints
from undercoded.compute.seeds import Seed, generators
from undercoded.errors import UndercodedError
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.survey import Figures, totals_in
from undercoded.relabel.evidence.tally import Tally, coded_share, missed_share, prevalence
from undercoded.relabel.fit import Fit, Grouping
from undercoded.relabel.mixture import PUMixture

_ALL_PAIRS_UP_TO = 6


class Group(NamedTuple):
    """One level of a column. `missed_share` is the share of its cases that carry no code.

    Without a level, `prevalence` is a floor and `missed_share` is None. Disclosure control may
    withhold more, and round the rest to `rounded_to`. In a survey the shares are weighted and the
    counts are not, and a prevalence that was measured has its `standard_error`.
    """

    level: str
    patients: int | None
    labelled: int | None
    coded_prevalence: float | None
    prevalence: Estimate
    missed_share: Estimate | None
    rounded_to: float | None = None
    standard_error: float | None = None


class Difference(NamedTuple):
    """One group's figures minus another's. Floors cannot be subtracted, so those give None."""

    level: str
    minus: str
    coded_prevalence: float | None
    prevalence: Estimate | None
    missed_share: Estimate | None
    rounded_to: float | None = None


class Subgroups(NamedTuple):
    """The groups of one column, and every pair of them or, past six, each against the largest."""

    column: str
    groups: tuple[Group, ...]
    differences: tuple[Difference, ...]
    has_withheld: bool = False


def subgroups(model: PUMixture, X: Any = None, seed: Seed = 0) -> tuple[Subgroups, ...]:
    """Break the result down by each column that the model was given as `groups`.

    Each group has its own coding rate, and the groups' cases add up to the model's total. With
    charts or tests, each group's figures rest on its own.

    Parameters
    ----------
    model : PUMixture
        Fitted with `groups`.
    X : frame of shape (n, d), optional
    seed : int

    Examples
    --------
    >>> from undercoded.simulate import group_gap
    >>> X, labelled, _ = group_gap({"north": 0.5, "south": 0.25}, n=4000)
    >>> (by_group,) = subgroups(PUMixture(coding="random", groups=["group"]).fit(X, labelled), X)
    >>> by_group.differences[0].missed_share.high < 0  # The north misses fewer.
    True
    """
    fit = model.fit_on(X)
    if not fit.groupings:
        raise UndercodedError("Fit the model with `groups`, so that each has its own coding rate.")
    each = zip(fit.groupings, group_tallies(fit, seed), strict=True)
    return tuple(_summarise(fit, *column) for column in each)


def group_tallies(fit: Fit, seed: Seed) -> list[Tally]:
    """For each column. Cell 2 j holds the uncoded patients of level j, and the next its coded."""
    cells = [2 * grouping.level + fit.patients.labelled for grouping in fit.groupings]
    tallies = fit.tallies(cells, generators(seed, 1)[0]) if cells else []
    return [scaled_to_headline(fit, *it) for it in zip(cells, tallies, strict=True)]


def _summarise(fit: Fit, grouping: Grouping, found: Tally) -> Subgroups:
    levels, patients = grouping.levels, np.bincount(grouping.level)
    coded = np.bincount(grouping.level, fit.patients.labelled)
    coded_shares, least, _ = np.transpose(found.estimates(coded_share)).tolist()
    is_floor, errors = fit.level.is_floor, [None] * len(levels)
    if fit.survey and fit.weighed.sample:
        errors = found.standard_errors(prevalence).tolist()

    groups = tuple(
        Group(
            levels[j],
            int(patients[j]),
            int(coded[j]),
            coded_shares[j],
            fit.level.stated(share, least[j]),
            None if is_floor else missed,
            standard_error=errors[j],
        )
        for j, (share, missed) in enumerate(
            zip(found.estimates(prevalence), found.estimates(missed_share), strict=True)
        )
    )
    pairs = list(combinations(range(len(levels)), 2))
    if len(levels) > _ALL_PAIRS_UP_TO:
        largest = int(patients.argmax())
        pairs = [(j, largest) for j in range(len(levels)) if j != largest]
    gaps = (_gaps(found, it, pairs) for it in (prevalence, missed_share))
    differences = tuple(
        Difference(
            levels[a],
            levels[b],
            coded_shares[a] - coded_shares[b],
            None if is_floor else in_prevalence,
            None if is_floor else in_missed,
        )
        for (a, b), in_prevalence, in_missed in zip(pairs, *gaps, strict=True)
    )
    return Subgroups(grouping.column, groups, differences)


def _gaps(found: Tally, figures: Figures, pairs: list[tuple[int, int]]) -> list[Estimate]:
    first, second = np.array(pairs, np.intp).reshape(-1, 2).T

    def differences(cases: Floats, sizes: Floats) -> Floats:
        shares = figures(cases, sizes)
        return shares[..., first] - shares[..., second]

    return found.estimates(differences, are_shares=False) if pairs else []


def scaled_to_headline(fit: Fit, cell: Ints, found: Tally, is_by_code: bool = True) -> Tally:
    """With the cases in doubt scaled to add up: on each side, if the cells part by the code."""
    sample = fit.weighed.sample
    answer = np.nan_to_num(sample.answer) if sample else fit.patients.labelled
    known = totals_in(cell, fit.weight * answer)
    rest = np.maximum(found.cases - known, 0)
    if sample:  # A few answers that happen to be alike say less than the model does.
        chance = expit(sample.odds)
        trust = totals_in(
            cell, chance * (1 - chance) * (~np.isnan(sample.answer) & (sample.chance < 1))
        )
        predicted = totals_in(cell, fit.weight * fit.probability * np.isnan(sample.answer))
        rest = (trust * rest + predicted) / (trust + 1)
    hidden = fit.level.hidden_share.mean * found.sizes[::2].sum()
    cases = fit.level.prevalence.mean * found.sizes.sum()
    totals = [hidden, cases - hidden] if is_by_code else [cases]
    for first, total in enumerate(totals):
        side = slice(first, None, len(totals))
        rest[side] *= max(total - known[side].sum(), 0) / max(rest[side].sum(), 1e-12)
    # Bounds come from whole patients as they were drawn, and means from counts that add up.
    draws = found.draws if fit.survey else np.rint(found.draws)
    return found._replace(cases=np.minimum(known + rest, found.sizes), draws=draws)
