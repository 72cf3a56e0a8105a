"""The code and other definitions against the answers, in steps too coarse to count a few."""

import math
from itertools import groupby

import numpy as np

from undercoded.compute.arrays import Bools
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.findings.groups import Subgroups
from undercoded.relabel.findings.validation import Validity
from undercoded.relabel.fit import Fit
from undercoded.report import wording
from undercoded.report.disclosure.threshold import Threshold, only_widened, widened
from undercoded.report.sections.section import Section, Table

_FINEST, _OF_A_FEW = 0.01, 0.1
_HEADER = ["Sensitivity", "Specificity", "PPV", "NPV"]


def tables(rows: tuple[Validity, ...], is_rounded: bool = False) -> list[Table]:
    """In words, for the page and the terminal: everyone, and then each definition by group."""

    def line(name: str, row: Validity) -> list[str]:
        return [name, *(wording.estimate(it, is_rounded) if it else wording.NONE for it in row[3:])]

    overall = [line(it.definition or "The code", it) for it in rows if it.column is None]
    found = [[["Definition", *_HEADER], *overall]] if overall else []
    for (name, column), own in groupby(rows, lambda it: (it.definition, it.column)):
        if column is not None:
            header = [f"{name or 'The code'}, by {column}", *_HEADER]
            found.append([header, *(line(str(it.level), it) for it in own)])
    return found


def in_groups(rows: tuple[Validity, ...], shown: tuple[Subgroups, ...]) -> list[Validity]:
    """Without the groups whose own counts are not `shown`."""
    counted = {(it.column, group.level) for it in shown for group in it.groups if group.patients}
    return [row for row in rows if row.column is None or (row.column, row.level) in counted]


def _disclose(rows: tuple[Validity, ...], fit: Fit, threshold: Threshold) -> tuple[Validity, ...]:
    """Without a row in which few meet the definition, or few do not."""
    labelled, definitions = fit.patients.labelled, fit.request.evidence.definitions
    groupings, shown = {it.column: it for it in fit.groupings}, []
    for row in rows:
        meets = labelled if row.definition is None else definitions[row.definition]
        among = np.ones_like(meets)
        if grouping := groupings.get(row.column or ""):
            among = grouping.level == grouping.levels.index(row.level or "")
        sides = among & meets, among & ~meets
        if not threshold.of_people.is_small(*map(threshold.people, sides)):
            shown.append(Validity._make([*row[:3], *_rounded(row, *sides, fit, threshold)]))
    return tuple(shown)


def _rounded(
    row: Validity, meets: Bools, fails: Bools, fit: Fit, threshold: Threshold
) -> list[Estimate | None]:
    """Each share in steps worth 11 patients or more of its denominator.

    Where few answers of one kind lie behind the predictive value, it is only an interval, and so is
    the specificity, which would give it back.
    """
    sample = fit.weighed.sample
    if threshold.min_count == 1 or not sample:
        return [it and widened(it, 0.001) for it in row[3:]]
    cases = float(fit.probability[meets | fails].sum())
    wholes = np.array([cases, (meets | fails).sum() - cases, meets.sum(), fails.sum()])
    steps = [max(threshold.step(int(it) // 2), _FINEST) for it in wholes]
    if not fit.weighed.tests and np.isnan(sample.answer[fails]).sum() > max(
        fails.sum() / 2, threshold.rows
    ):
        steps[0] = steps[3] = _FINEST  # A thin sample of weighted charts counts nobody.
    checked = np.bincount(sample.answer[meets & ~np.isnan(sample.answer)].astype(np.intp), None, 2)
    if is_few := bool(checked.min() < threshold.rows):
        steps[2] = max(steps[2], _OF_A_FEW)
        as_many = threshold.step(int(threshold.rows / 2 * wholes[1] / max(steps[2] * wholes[2], 1)))
        steps[1] = max(steps[1], as_many)
    figures = [it and only_widened(it, step) for it, step in zip(row[3:], steps, strict=True)]
    for j in (1, 2) * is_few:
        figures[j] = (it := figures[j]) and it._replace(mean=math.nan)
    return figures


VALIDATION = Section("validation", tuple[Validity, ...], _disclose)
