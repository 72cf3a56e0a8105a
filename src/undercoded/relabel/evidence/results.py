"""Who was tested and what was found: as a column says, or as a rule decides."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.errors import UndercodedError
from undercoded.relabel.evidence.review import FEWEST_ANSWERS
from undercoded.table.features import Features

if TYPE_CHECKING:
    from undercoded.relabel.evidence.rule import Rule

_SELDOM_KNOWN = 0.02


class Results(NamedTuple):
    """Each patient's result, and who may stand for whom.

    Attributes
    ----------
    found : ndarray of shape (n,)
        1, 0 or NaN, as the test or the rule has it.
    answer : ndarray of shape (n,)
        The same, with a 1 for the coded if their codes are taken as true.
    in_pool : ndarray of shape (n,)
        Who has no answer, or stands for those who have none.
    columns : int array
        Those of the rule.
    masks : ndarray of shape (n, columns)
        The values in them that the models must not see.
    rule : str or None
    """

    found: Floats
    answer: Floats
    in_pool: Bools
    columns: Ints
    masks: Bools
    rule: str | None = None

    def masked(self, values: Floats) -> Floats:
        """The features as the models may see them."""
        if self.masks.any():
            values = values.copy("K")
            values[:, self.columns] = np.where(self.masks, np.nan, values[:, self.columns])
        return values


def results_of_truth(truth: Floats, name: str, labelled: Bools) -> Results:
    """A no overrules a code. If no coded patient was tested, every code is taken as true."""
    is_tested = ~np.isnan(truth)
    _require_enough((is_tested & ~labelled).sum(), labelled, f"have a yes or a no in {name!r}")
    if not (truth == 0).any() and not is_tested.all():
        raise UndercodedError(
            f"Column {name!r} holds only yeses and blanks, and a blank means not tested; write no "
            "for those who were tested and found well or, if that is unknown, add it to the label."
        )
    in_pool = ~labelled | is_tested[labelled].any()
    none = np.empty(0, np.int64), np.empty((truth.size, 0), bool)
    return Results(truth, np.where(in_pool, truth, 1.0), in_pool, *none)


def results_of_rule(rule: "Rule", features: Features, labelled: Bools) -> Results:
    """The coded are cases, since treatment mends labs.

    One abnormal lab can decide a rule that one normal lab leaves open, so the decided are no
    sample of the rest. Only those with every lab are. Each of them is given the gaps of an
    undecided patient, and stands for the undecided if that leaves the rule open for them too.
    """
    own = rule.positions(features.columns)
    labs = Features(tuple(features.columns[j] for j in own), features.values[:, own])
    rule.check(labs)
    found, donors = rule.decide(labs), np.flatnonzero(~labelled & rule.is_complete(labs))
    in_pool, masks = ~labelled & np.isnan(found), np.zeros(labs.values.shape, bool)
    if in_pool.any() and donors.size:
        # The gaps are dealt out evenly along the labs' values, in whatever order the rows came.
        gaps, donors = rule.gaps(labs)[in_pool], donors[np.lexsort(labs.values[donors].T)]
        dealt = np.arange(donors.size) * (np.sqrt(5) - 1) / 2 % 1
        masks[donors] = gaps[np.lexsort(gaps.T)[(dealt * len(gaps)).astype(np.intp)]]
        masked = np.where(masks[donors], np.nan, labs.values[donors])
        donors = donors[np.isnan(rule.decide(labs._replace(values=masked)))]
    in_pool[donors] = True
    _require_enough(donors.size, labelled, "have all the values that the rule needs")
    return Results(found, np.where(labelled, 1.0, found), in_pool, own, masks, rule.text)


def parts_of_test(features: Features, truth: Floats) -> Ints:
    """The columns that most tested patients have and next to none of the others: its readings."""
    is_tested = ~np.isnan(truth)
    if is_tested.all():
        return np.empty(0, np.int64)
    is_known = ~np.isnan(features.values)
    tested, others = is_known[is_tested].mean(axis=0), is_known[~is_tested].mean(axis=0)
    return np.flatnonzero((tested > 0.5) & (others < _SELDOM_KNOWN))


def _require_enough(count: int, labelled: Bools, what: str) -> None:
    if count < min(FEWEST_ANSWERS, (~labelled).sum()):
        raise UndercodedError(
            f"Only {count} uncoded patients {what}, and at least {FEWEST_ANSWERS} are needed to "
            "stand for the rest; without that option, the codes give a floor."
        )
