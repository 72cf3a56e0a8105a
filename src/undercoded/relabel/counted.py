"""Whether the shares that answers give would count a few patients, which no shared file may do."""

from typing import Literal

import numpy as np

from undercoded.compute.arrays import Ints
from undercoded.relabel.evidence.survey import totals_in
from undercoded.relabel.fit import Fit

Shown = Literal["means", "ends", "counts"]

# Weights make a few patients hard to count if they vary by this part of their mean, in many steps.
_UNEQUAL, _MANY_WEIGHTS = 0.5, 100


def counts_a_few(fit: Fit, fewest: int, cell: Ints | None = None, shown: Shown = "ends") -> bool:
    """Whether under `fewest` have one result: of the coded, of the uncoded, or of a tally's `cell`.

    That shows in "means" where nearly all of a cell are tested. It may be one of the "ends" of an
    interval among the uncoded, or among the coded if nearly all of their uncoded fellows are
    tested. Beside the "counts" of the tested it can always be worked out. Charts are weighted, so
    they are counted only where nearly all are read.
    """
    if not (sample := fit.weighed.sample):
        return False
    cell = fit.patients.labelled.astype(np.intp) if cell is None else cell
    count, total, squares = (
        totals_in(cell, it) for it in (1.0 * (fit.weight > 0), fit.weight, fit.weight**2)
    )
    is_even = count * squares <= (1 + _UNEQUAL**2) * total**2
    is_even |= np.unique(fit.weight[:10_000]).size < _MANY_WEIGHTS
    sources = [(it.results.answer, shown) for it in fit.weighed.tests]
    for answer, how in [*sources, (sample.answer, "means")] if fit.review else sources:
        result = np.nan_to_num(answer, nan=2).astype(np.intp)
        counts = np.bincount(3 * cell + result, fit.weight > 0, 3 * count.size).reshape(-1, 3)
        is_shown = (counts[:, 2] < fewest) | (how == "counts")
        if how == "ends":
            is_shown[1::2] |= is_shown[::2]
            is_shown[::2] = True
        if ((few := counts[is_shown & is_even, :2]) < fewest)[few > 0].any():
            return True
    return False
