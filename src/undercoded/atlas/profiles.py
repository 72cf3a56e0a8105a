"""What sets a group of patients apart: its values, its categories and its gaps."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from undercoded.compute.arrays import Floats, Ints
from undercoded.table.blocks import by_columns
from undercoded.table.features import Column, Features

_WORTH_NAMING = 0.2
_MOST_TRAITS = 10


class Trait(NamedTuple):
    """One way in which a group differs from the other patients.

    Attributes
    ----------
    column : str
    aspect : {"mean", "level", "missing"}
        What `inside` and `outside` are: the mean of the observed values, the share of them that
        are `level`, or the share of patients who lack the column.
    level : str or None
    inside, outside : float
        In the group, and among the others.
    effect : float
        Their difference, in standard deviations of the whole table.
    count_inside, count_outside : int
        The patients whom `inside` and `outside` count: measured, at the level, or missing.
    total_inside, total_outside : int
        The patients whom they are taken over.
    """

    column: str
    aspect: Literal["mean", "level", "missing"]
    level: str | None
    inside: float
    outside: float
    effect: float
    count_inside: int
    count_outside: int
    total_inside: int
    total_outside: int

    def __str__(self) -> str:
        if self.aspect == "mean":
            return f"{self.column} {self.inside:.4g} against {self.outside:.4g}"
        what = "missing" if self.aspect == "missing" else f"= {self.level}"
        return f"{self.column} {what} in {self.inside:.0%} against {self.outside:.0%}"


def profiles(features: Features, labels: Ints, groups: int) -> list[tuple[Trait, ...]]:
    """Each group's strongest traits, strongest first."""
    found: list[list[Trait]] = [[] for _ in range(groups)]
    for traits in all_traits(features, labels, groups):
        for group, trait in traits:
            if abs(trait.effect) >= _WORTH_NAMING:
                found[group].append(trait)
    return [tuple(sorted(each, key=lambda it: -abs(it.effect))[:_MOST_TRAITS]) for each in found]


def all_traits(features: Features, labels: Ints, groups: int) -> list[list[tuple[int, Trait]]]:
    """For each column, the groups and their traits in it."""
    return by_columns(
        lambda column, values: list(_column_traits(column, values, labels, groups)), features
    )


def _column_traits(
    column: Column, values: Floats, labels: Ints, groups: int
) -> Iterator[tuple[int, Trait]]:
    """For each group: its gaps in this column, and its mean or its most telling level."""
    is_seen = ~np.isnan(values)
    seen, of_seen = values[is_seen], labels[is_seen]
    sizes, measured = np.bincount(labels, minlength=groups), np.bincount(of_seen, minlength=groups)
    yield from _shares(column.name, (None,), (sizes - measured)[:, None], sizes)
    if not len(seen):
        return
    levels, high = column.levels, seen.max()
    if levels is None and ((seen == high) | (seen == seen.min())).all():
        levels, seen = (f"{seen.min():g}", f"{high:g}"), (seen == high).astype(float)
    if levels is not None:
        cells = of_seen * len(levels) + seen.astype(np.intp)
        counts = np.bincount(cells, minlength=groups * len(levels)).reshape(groups, -1)
        yield from _shares(column.name, levels, counts, measured)
        return
    sums, deviation = np.bincount(of_seen, seen, groups), seen.std()
    for group in np.flatnonzero((measured > 0) & (measured < len(seen))).tolist():
        own, rest = int(measured[group]), int(len(seen) - measured[group])
        inside, outside = float(sums[group] / own), float((sums.sum() - sums[group]) / rest)
        effect = float((inside - outside) / deviation) * _trust(own, int(sizes[group]))
        yield group, Trait(column.name, "mean", None, inside, outside, effect, own, rest, own, rest)


def _trust(measured: int, size: int) -> float:
    """A mean of a few patients of a large group does not describe it."""
    return float(measured >= min(10, size / 2))


def _shares(
    name: str, levels: tuple[str | None, ...], counts: Ints, totals: Ints
) -> Iterator[tuple[int, Trait]]:
    everyone, total = counts.sum(axis=0), int(totals.sum())
    deviation = np.sqrt(everyone / total * (1 - everyone / total))
    if not deviation.any():
        return
    for group in np.flatnonzero((totals > 0) & (totals < total)).tolist():
        own, rest = int(totals[group]), total - int(totals[group])
        inside, outside = counts[group] / own, (everyone - counts[group]) / rest
        at = int(np.argmax(inside - outside))
        effect = (inside[at] - outside[at]) / max(deviation[at], 1e-9)
        figures = float(inside[at]), float(outside[at]), float(effect)
        counted = int(counts[group, at]), int(everyone[at] - counts[group, at]), own, rest
        aspect: Literal["level", "missing"] = "missing" if levels[at] is None else "level"
        yield group, Trait(name, aspect, levels[at], *figures, *counted)
