"""Who stands for the patients whom a rule leaves undecided.

One abnormal lab can decide a rule that one normal lab leaves open, so the decided are no sample of
the rest. Donors are: those for whom every comparison that matters can be made. Each is given the
gaps of an undecided patient, whom they must match in the comparisons that remain.
"""

from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Array, Bools, Floats, Ints
from undercoded.compute.sorting import stable_order
from undercoded.errors import UndercodedError
from undercoded.relabel.evidence.results import NO_DONORS, Donors, Results, require_enough
from undercoded.relabel.evidence.review import FEWEST_ANSWERS
from undercoded.relabel.evidence.rule import UNKNOWN, Rule
from undercoded.table.features import Features

_SELDOM_UNKNOWN = 0.01  # A comparison with so few gaps, as of sex, says which others matter.
_MOST_UNMATCHED = 0.05  # Of the uncoded. Fewer are left to the models.
_MOST_PAIRS, _ROUNDS = 2_000_000, 100
_FEWEST_DRILLS, _DRILLS, _BLANKED = 200, 5000, 0.65


class _Kinds(NamedTuple):
    """Patients, sorted by how the comparisons came out for them: all known, or not.

    `shares` is (partial kinds, whole kinds): what the former would have turned out to be.
    """

    of_row: Ints
    size: Ints
    whole: Ints
    partial: Ints
    shares: Floats


def results_of_rule(rule: Rule, features: Features, labelled: Bools) -> Results:
    """The coded are cases, since treatment mends labs."""
    own = rule.positions(features.columns)
    labs = Features(tuple(features.columns[j] for j in own), features.values[:, own])
    rule.check(labs)
    states, rows = rule.comparisons(labs), np.flatnonzero(~labelled)
    found = rule.outcome(states)
    total = np.nan_to_num(labs.values[rows]).sum(axis=1)
    rows = rows[stable_order(total)]  # So that the table's own order does not matter.
    is_sure = (states[rows] == UNKNOWN).mean(axis=0) < _SELDOM_UNKNOWN
    kinds = _kinds(rule, rule.without_moot(states[rows], is_sure))

    is_open, donors, most = np.isnan(found[rows]), NO_DONORS, _DRILLS
    if is_open.any():
        chosen, like, power = _deal(kinds, is_open)
        require_enough(chosen.size, labelled, "have all the values that the rule needs")
        donors = Donors(rows[chosen], rule.gaps(labs)[rows[like]], power / power.mean())
        most = int(np.clip(chosen.size // 2, _FEWEST_DRILLS, _DRILLS))
    in_pool, answer = ~labelled & np.isnan(found), np.where(labelled, 1.0, found)
    in_pool[donors.rows] = True
    levels = {int(j): rule.named(features.columns[j]) for j in own}
    drills = _drills(rule, labs, rows, kinds, most)
    return Results(found, answer, in_pool, rule.text, levels, donors, drills)


def _kinds(rule: Rule, states: Array) -> _Kinds:
    """The shares are found by EM, which lets one lab be ordered because of another's result."""
    key = (2 * states).astype(np.int64) @ 3 ** np.arange(states.shape[1])
    _, first, of_row, count = np.unique(key, True, True, True)
    kinds, is_open = states[first], np.isnan(rule.outcome(states[first]))
    # Where one lab decides and the next is then hardly ever done, the next does not matter.
    whole, partial, matches = _matches(kinds)
    settled = partial[~is_open[partial] & (matches @ count[whole] < FEWEST_ANSWERS)]
    kinds[settled] = kinds[settled] == 1
    whole, partial, matches = _matches(kinds)
    if (share := count[partial] @ ~matches.any(axis=1) / count.sum()) > _MOST_UNMATCHED:
        raise UndercodedError(
            f"The rule leaves {share:.0%} of the uncoded undecided for want of a value that nobody "
            "with their other results has, so nobody can stand for them; drop that comparison."
        )
    patients = count[whole].astype(np.float64)
    for _ in range(_ROUNDS):
        shares = matches * patients
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
        patients = count[whole] + count[partial] @ shares
    return _Kinds(of_row, count, whole, partial, shares)


def _matches(kinds: Array) -> tuple[Ints, Ints, Bools]:
    """The whole kinds, the partial ones, and which of those agree with which of these."""
    is_whole, yes, no = (kinds != UNKNOWN).all(axis=1), kinds == 1, kinds == 0
    whole, partial = np.flatnonzero(is_whole), np.flatnonzero(~is_whole)
    if whole.size * partial.size > _MOST_PAIRS:
        raise UndercodedError("The rule has too many comparisons with gaps; use a shorter one.")
    return whole, partial, ~(yes[partial] @ no[whole].T | no[partial] @ yes[whole].T)


def _deal(kinds: _Kinds, is_open: Bools) -> tuple[Ints, Ints, Floats]:
    """The donors, an undecided patient for each to be like, and how many each stands for."""
    of_row, count, whole, partial, shares = kinds
    owed = np.bincount(of_row, is_open)[partial] * shares.T / count[whole, None]
    power = np.zeros(count.size)
    power[whole] = owed.sum(axis=1)
    order = stable_order(of_row)
    donors, owing = order[power[of_row[order]] > 0], np.flatnonzero(power[whole])
    # Steps of an irrational size deal the gaps out evenly along the labs' values.
    first, second = np.outer([np.sqrt(5) / 2 - 0.5, np.sqrt(2)], np.arange(donors.size) + 0.5) % 1
    edges = (owed[owing] / power[whole[owing], None]).cumsum()
    place = edges.searchsorted(whole[owing].searchsorted(of_row[donors]) + first)
    kind = partial[place % partial.size]
    like = order[(count.cumsum() - count)[kind] + (second * count[kind]).astype(np.intp)]
    return donors, like, power[of_row[donors]]


def _drills(rule: Rule, labs: Features, rows: Ints, kinds: _Kinds, most: int) -> Donors:
    """Donors with gaps of every kind, since new patients may have some that nobody here has."""
    power = np.zeros(len(kinds.size))
    power[kinds.whole] = 1 + kinds.size[kinds.partial] @ kinds.shares / kinds.size[kinds.whole]
    chosen = np.flatnonzero(power[kinds.of_row])
    chosen = chosen[:: 1 + chosen.size // most]
    masks = np.random.default_rng(0).random((chosen.size, len(labs.columns))) < _BLANKED
    masked = np.where(masks, np.nan, labs.values[rows[chosen]])
    is_open = np.isnan(rule.decide(labs._replace(values=masked)))
    is_open |= is_open.sum() < FEWEST_ANSWERS  # A rule that takes a gap for a no is never open.
    powers = power[kinds.of_row[chosen]]
    return Donors(rows[chosen][is_open], masks[is_open], powers[is_open] / powers.mean())
