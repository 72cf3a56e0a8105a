"""Subgroups, without the small ones and without the sums that would give those away."""

import numpy as np

from undercoded.compute.arrays import Bools, Ints
from undercoded.relabel.counted import counts_a_few
from undercoded.relabel.findings.answer import Answer
from undercoded.relabel.findings.groups import Difference, Group, Subgroups
from undercoded.relabel.fit import Fit
from undercoded.report import wording
from undercoded.report.disclosure.overlap import withheld_groups
from undercoded.report.disclosure.threshold import (
    Json,
    Threshold,
    only_widened,
    to_step,
    widened,
    with_digits,
)
from undercoded.report.plots.canvas import BLUE, ORANGE, Key, Plot
from undercoded.report.plots.marks import FLOOR_KEYS, rows_panel, share_row
from undercoded.report.sections.section import Section, Table, answer_in

_MOST_DRAWN = 20


def tables(found: Subgroups, answer: Answer) -> tuple[Table, Table]:
    """The groups and their differences in words, for the page and the terminal."""
    groups = [[found.column, "Patients", "Coded", "Prevalence", "Cases missed"]]
    for level, patients, _, coded, prevalence, missed, step, _ in found.groups:
        shares = wording.stated(prevalence, answer.is_floor, step), wording.estimate(missed, step)
        groups.append([level, wording.count(patients), wording.share(coded, step), *shares])
    differences = [["Difference, in points", "Coded", "Prevalence", "Cases missed"]]
    for level, minus, *figures, step in found.differences:
        differences.append(
            [f"{level} minus {minus}", *(wording.points(it, step) for it in figures)]
        )
    if answer.is_floor or not answer.is_known:
        return [row[: 3 + answer.is_known] for row in groups], [row[:2] for row in differences]
    return groups, differences


def _disclose(
    columns: tuple[Subgroups, ...], fit: Fit, threshold: Threshold
) -> tuple[Subgroups, ...]:
    if fit.review:  # In full, they would give the exact fraction of codes that are true.
        columns = with_digits(columns, 3)
    levels, labelled = [it.level for it in fit.groupings], fit.patients.labelled
    each = zip(columns, *withheld_groups(levels, labelled, threshold), strict=True)
    are_counts = _are_counts(fit, threshold)
    return tuple(shareable_column(*it, fit.level.is_floor, threshold, are_counts) for it in each)


def _are_counts(fit: Fit, threshold: Threshold) -> bool:
    """Whether a prevalence would count a few results, in a group or where several overlap."""
    if not fit.weighed.sample:
        return False
    labelled, joint = fit.patients.labelled, np.zeros(fit.probability.size, np.intp)
    for _, levels, level in fit.groupings:
        if counts_a_few(fit, threshold.rows, 2 * level + labelled):
            return True
        joint = np.unique(joint * len(levels) + level, return_inverse=True)[1]
    return counts_a_few(fit, threshold.rows, 2 * joint + labelled, "means")


def shareable_column(
    found: Subgroups,
    hidden: Bools,
    people: Ints,
    is_floor: bool,
    threshold: Threshold,
    are_counts: bool = False,
) -> Subgroups:
    """One column's groups. `people` has the coded, the uncoded and all people of each.

    A group of few patients is left out, name and all. A group with few coded or few uncoded
    patients keeps only its prevalence. These, and as many others as it takes to cover them, are
    `hidden`: they lose their counts, and their shares are rounded. If the prevalences `are_counts`
    of results, everyone's are rounded, and twice as coarsely.
    """
    shown: dict[str, Group] = {}
    for group, counts, is_hidden in zip(found.groups, people, hidden, strict=True):
        if not (is_hidden or are_counts):
            shown[group.level] = group
        elif counts[-1] >= threshold.min_count:
            has_few = is_hidden and counts.min() < threshold.min_count
            rounded = _rounded(group, has_few, is_floor, are_counts, threshold)
            if not is_hidden:
                rounded = rounded._replace(patients=group.patients, labelled=group.labelled)
            shown[group.level] = rounded
    differences = tuple(
        _difference(it, shown[it.level], shown[it.minus], are_counts)
        for it in found.differences
        if it.level in shown and it.minus in shown
    )
    return Subgroups(found.column, tuple(shown.values()), differences, bool(hidden.any()))


def _rounded(
    group: Group, has_few: bool, is_floor: bool, are_counts: bool, threshold: Threshold
) -> Group:
    """Without its counts."""
    patients, exact = group.patients or 0, group.coded_prevalence or 0
    widen, step = widened, threshold.step(patients)
    of_cases = step
    if are_counts:
        widen, step = only_widened, threshold.step(patients // 2)
        of_cases = threshold.step(int(group.prevalence.mean * patients) // 2)
    prevalence, coded = widen(group.prevalence, step), to_step(exact, step)
    if is_floor:  # It may be the coded share itself, which rounding a second way would narrow down.
        hidden = (group.prevalence.low - exact) // step * step
        prevalence = prevalence._replace(low=to_step(max(coded - step * has_few + hidden, 0), step))
    if has_few:
        return Group(group.level, None, None, None, prevalence, None, step)
    missed = group.missed_share and widen(group.missed_share, of_cases)
    return Group(group.level, None, None, coded, prevalence, missed, step)


def _difference(found: Difference, first: Group, second: Group, are_counts: bool) -> Difference:
    if not (step := max(first.rounded_to or 0, second.rounded_to or 0)):
        return found
    coded, missed = None, None
    if first.coded_prevalence is not None and second.coded_prevalence is not None:
        # From the exact shares, it would narrow down what the groups' own rounding leaves open.
        coded = to_step(first.coded_prevalence - second.coded_prevalence, step)
        missed = None if are_counts else found.missed_share and widened(found.missed_share, step)
    prevalence = found.prevalence and (only_widened if are_counts else widened)(
        found.prevalence, step
    )
    return Difference(found.level, found.minus, coded, prevalence, missed, step)


def _plot(columns: tuple[Subgroups, ...], summary: Json) -> Plot:
    """Each group's coded share and prevalence and, with a level, the share of its cases missed."""
    is_floor, panels = answer_in(summary).is_floor, []
    for column in columns:
        if not (groups := column.groups[:_MOST_DRAWN]):
            continue
        rows = [
            share_row(it.level, it.prevalence, is_floor, it.coded_prevalence, it.rounded_to)
            for it in groups
        ]
        panels.append(rows_panel(f"Prevalence, by {column.column}", rows, "Share of the group"))
        if not is_floor:
            rows = [share_row(it.level, it.missed_share, step=it.rounded_to) for it in groups]
            label = "Share of the group's cases without a code"
            panels.append(rows_panel(f"Cases missed, by {column.column}", rows, label))
    estimated = Key("Coded", BLUE), Key("Estimated, with 95% interval", ORANGE, "dot")
    return Plot(panels, FLOOR_KEYS if is_floor else estimated)


SUBGROUPS = Section("subgroups", tuple[Subgroups, ...], _disclose, {"subgroups": _plot})
