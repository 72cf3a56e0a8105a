"""Who was tested, what was found, and who may stand for whom."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.errors import UndercodedError
from undercoded.relabel.evidence.review import FEWEST_ANSWERS
from undercoded.table.features import Features

_SELDOM = 0.003  # Of the untested. A sign that prompts a test is commoner among them.
_SAMPLE = 1000


class Donors(NamedTuple):
    """Patients as the models see them: without the values of a rule's columns that `masks` has.

    `power` is what each counts for in a regression.
    """

    rows: Ints
    masks: Bools
    power: Floats


NO_DONORS = Donors(np.empty(0, np.int64), np.empty((0, 0), bool), np.empty(0))


class Results(NamedTuple):
    """Those of a test, or of a rule.

    Attributes
    ----------
    found : ndarray of shape (n,)
        1, 0 or NaN, as the test or the rule has it.
    answer : ndarray of shape (n,)
        The same, with a 1 for the coded whose codes are taken as true.
    in_pool : ndarray of shape (n,)
        Who has no answer, or stands for those who have none.
    rule : str or None
    levels : mapping
        For the position of each of the rule's columns, the categories that the rule tells apart.
    donors, drills : Donors
        Those who stand for the undecided, and others from whom only the probabilities learn.
    """

    found: Floats
    answer: Floats
    in_pool: Bools
    rule: str | None = None
    levels: Mapping[int, frozenset[str]] = {}
    donors: Donors = NO_DONORS
    drills: Donors = NO_DONORS

    @property
    def columns(self) -> Ints:
        return np.array([*self.levels], np.int64)

    def masked(self, values: Floats, donors: Donors) -> Floats:
        """The rows of `values` that are the `donors`', with their gaps."""
        own = values[donors.rows]
        if donors.rows.size:
            own[:, self.columns] = np.where(donors.masks, np.nan, own[:, self.columns])
        return own


def results_of_truth(truth: Floats, name: str, labelled: Bools) -> Results:
    """A no overrules a code. If too few codes were tested to judge the rest, those are true."""
    is_tested = ~np.isnan(truth)
    require_enough((is_tested & ~labelled).sum(), labelled, f"have a yes or a no in {name!r}")
    if not (truth == 0).any() and not is_tested.all():
        raise UndercodedError(
            f"Column {name!r} holds only yeses and blanks, and a blank means not tested; write no "
            "for those who were tested and found well or, if that is unknown, add it to the label."
        )
    in_pool = ~labelled | (is_tested[labelled].sum() >= min(FEWEST_ANSWERS, labelled.sum() / 2))
    return Results(truth, np.where(in_pool | is_tested, truth, 1.0), in_pool)


def parts_of_test(features: Features, truth: Floats) -> list[int]:
    """The columns that hold a test's readings, or what follows from its result, such as a stage.

    Next to all of the untested have a gap there, and the tested do not; or they have one value,
    and so do those found well, but the cases do not.
    """
    is_tested, is_open = ~np.isnan(truth), np.isnan(truth)
    if not (untested := is_open.sum()):
        return []
    kinds, parts = (is_tested, is_open, truth == 0, truth == 1), []
    for j, values in enumerate(features.values.T):
        usual = np.sort(values[is_open][:_SAMPLE])
        usual = usual[usual.size // 2]
        differs = ~np.isnan(values) & (values != usual)
        tested, others, well, cases = (differs[it].sum() / max(it.sum(), 1) for it in kinds)
        if np.isnan(usual):
            is_part = tested > max(5 * others, FEWEST_ANSWERS / untested)
        else:
            is_part = cases > max(10 * well, 0.25) and tested * untested > FEWEST_ANSWERS
        if is_part and others < _SELDOM:
            parts.append(j)
    return parts


def require_enough(count: int, labelled: Bools, what: str) -> None:
    if count < min(FEWEST_ANSWERS, (~labelled).sum()):
        raise UndercodedError(
            f"Only {count} uncoded patients {what}, and at least {FEWEST_ANSWERS} are needed to "
            "stand for the rest; without that option, the codes give a floor."
        )
