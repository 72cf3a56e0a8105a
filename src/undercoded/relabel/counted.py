"""Whether the shares that tests give would count a few patients, which no shared file may do."""

import numpy as np

from undercoded.compute.arrays import Ints
from undercoded.relabel.evidence.survey import totals_in
from undercoded.relabel.fit import Fit

_UNEQUAL = 0.5  # Weights that vary by this part of their mean make a few patients hard to count.


def counts_a_few(
    fit: Fit, fewest: int, cell: Ints | None = None, has_intervals: bool = True
) -> bool:
    """Whether under `fewest` have one result: of the coded, of the uncoded, or of a tally's `cell`.

    That shows in an estimate where nearly all of the cell are tested. Among the uncoded it may also
    be an end of an interval, if the cells `has_intervals` of their own.
    """
    cell = fit.patients.labelled.astype(np.intp) if cell is None else cell
    count, total, squares = (
        totals_in(cell, it) for it in (1.0 * (fit.weight > 0), fit.weight, fit.weight**2)
    )
    is_even = count * squares <= (1 + _UNEQUAL**2) * total**2
    for tested in fit.weighed.tests:
        result = np.nan_to_num(tested.results.answer, nan=2).astype(np.intp)
        counts = np.bincount(3 * cell + result, fit.weight > 0, 3 * count.size).reshape(-1, 3)
        is_shown = counts[:, 2] < fewest
        is_shown[::2] |= has_intervals
        shown = counts[is_shown & is_even, :2]
        if ((shown > 0) & (shown < fewest)).any():
            return True
    return False
