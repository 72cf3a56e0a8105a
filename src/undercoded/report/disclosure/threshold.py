"""The smallest count that may be shown, and how counts and shares are made to respect it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar, cast

import numpy as np

from undercoded.compute.arrays import Array, Bools, Floats, Ints
from undercoded.relabel.estimate import Estimate
from undercoded.table.fewest import MIN_COUNT
from undercoded.table.notes import Counted
from undercoded.table.people import count_people, rows_for

Json = dict[str, Any]
Record = TypeVar("Record")

_STEPS = (0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5)


class Share(NamedTuple):
    """A rounded share, or with `bound` a value that the share lies under or over."""

    value: float
    bound: Literal["under", "over"] | None = None


@dataclass(frozen=True)
class Threshold:
    """Counts from 1 to `min_count` - 1 are small, and must not be shown or derivable.

    Where people have several rows, `person` says whose each is. Rows that are at hand are counted
    with `people`. A bare count of rows is small unless any so many are of `min_count` people.

    Examples
    --------
    >>> threshold = Threshold(11)
    >>> threshold.count(7, of=500), threshold.count(493, of=500), threshold.count(40, of=500)
    (None, None, 40)
    >>> threshold.withheld([300, 193, 7]).tolist()
    [False, True, True]
    >>> threshold.share(7, 500)
    Share(value=0.04, bound='under')
    """

    min_count: int = MIN_COUNT
    person: Ints | None = None

    @cached_property
    def rows(self) -> int:
        """The smallest count of rows that may be shown."""
        return rows_for(self.min_count, self.person)

    @cached_property
    def group(self) -> int:
        """The fewest rows behind a bin, a mean or the end of an axis: never a few people's."""
        return rows_for(max(self.min_count, 5), self.person)

    @property
    def of_people(self) -> "Threshold":
        """The threshold for what counts people already."""
        return Threshold(self.min_count)

    def among(self, rows: Array | slice) -> "Threshold":
        """The threshold for counts within these rows, which the busiest people may not be in."""
        return self if self.person is None else Threshold(self.min_count, self.person[rows])

    def people(self, rows: Array) -> int:
        """How many people these rows are of."""
        return count_people(rows, self.person)

    def large(self, cohorts: Mapping[str, Ints]) -> dict[str, Ints]:
        """Those of the `cohorts`, each given by its rows, that are of a `group` of people."""
        fewest = self.of_people.group
        return {name: rows for name, rows in cohorts.items() if self.people(rows) >= fewest}

    def weighed(self, bins: Ints) -> Floats:
        """The people in each bin, given each row's, in a way that adds up and is never too many.

        A person's rows weigh one between them.
        """
        weights = None if self.person is None else 1 / np.bincount(self.person)[self.person]
        return np.asarray(np.bincount(bins, weights).round(9), np.float64)

    def is_small(self, *counts: int) -> bool:
        """Whether any of the `counts` is small."""
        return any(0 < count < self.rows for count in counts)

    def count(self, count: int, of: int = 0) -> int | None:
        """The count, unless it or the rest of a known total is small."""
        return None if count and self.is_small(count, of - count) else count

    def withheld(
        self, parts: Sequence[int], together: Callable[[Bools], int] | None = None
    ) -> Bools:
        """Which of the counts that make up a known total to withhold.

        The small ones go, and then the smallest others, until what can be had by subtraction is
        not small either. Parts that share people do not add up, so `together` counts a choice.
        """
        counts = np.array(parts, dtype=np.int64)
        hidden = np.array([self.is_small(count) for count in parts], dtype=bool)
        for j in np.argsort(counts, kind="stable"):
            if not self.is_small(together(hidden) if together else counts[hidden].sum()):
                break
            hidden[j] |= counts[j] > 0
        return hidden

    def note(self, note: str) -> str:
        """A note, with its count put in words if that is small."""
        if isinstance(note, Counted) and self.of_people.is_small(note.number):
            return note.under(self.min_count)
        return str(note)

    @cached_property
    def rows_each(self) -> float:
        return 1 if self.person is None else len(self.person) / len(np.unique(self.person))

    def step(self, total: int) -> float:
        """What to round a share of `total` patients to, for it not to pin down their number."""
        blur = (self.min_count - 1) / 2 * self.rows_each
        return next((step for step in _STEPS if step * total > blur), _STEPS[-1])

    def share(self, count: int, total: int, people: tuple[int, int] | None = None) -> Share | None:
        """A share that says no more than the threshold allows, if there is one.

        Nobody and a few look alike, or the zeros would show where a known total lies.
        `people` counts those who are in the share and those who are not, if that is known.
        """
        step = max(self.step(total), 0.01)
        if self.min_count == 1:
            return Share(to_step(count / total, step))
        few, nearly_all = count < self.rows, total - count < self.rows
        if people is not None:
            few, nearly_all = (each < self.min_count for each in people)
        # A bound must hold, however many rows the few people have.
        is_many_rows = (few or nearly_all) and (count if few else total - count) >= self.min_count
        rows = self.rows if is_many_rows else self.min_count
        least = to_step(math.ceil(rows / total / step - 1e-9) * step, step)
        if few or nearly_all:
            if (few and nearly_all) or least >= 1:
                return None
            return Share(least, "under") if few else Share(to_step(1 - least, step), "over")
        least = min(least, 0.5)
        return Share(round(min(max(to_step(count / total, step), least), 1 - least), 4))


def to_step(value: float, step: float) -> float:
    """The multiple of `step` that is nearest to `value`."""
    return round(round(value / step) * step, 4) + 0.0


def widened(estimate: Estimate, step: float) -> Estimate:
    """An estimate rounded to `step`, with its interval rounded outwards."""
    low, high = math.floor(estimate.low / step) * step, math.ceil(estimate.high / step) * step
    return Estimate(*(to_step(it, step) for it in (estimate.mean, low, high)))


def only_widened(estimate: Estimate, step: float) -> Estimate:
    """The same, without the mean if the interval is so narrow that a rounded one would mislead."""
    wide = widened(estimate, step)
    return wide._replace(mean=math.nan) if estimate.high - estimate.low < 2 * step else wide


def significant(value: float, digits: int = 3) -> float:
    """The value with so many significant digits."""
    return float(f"{value:.{digits}g}")


def with_digits(record: Record, digits: int) -> Record:
    """A record or a piece of a summary, in which every float has so many significant digits."""
    node: Any = record
    if isinstance(node, dict):
        node = {name: with_digits(child, digits) for name, child in node.items()}
    elif isinstance(node, list | tuple):
        node = getattr(node, "_make", type(node))(with_digits(child, digits) for child in node)
    return cast(Record, significant(node, digits) if isinstance(node, float) else node)


def picked(source: Mapping[str, Any], names: str) -> Json:
    """Those fields of `source` that are among the `names`, which spaces part."""
    return {name: source[name] for name in names.split() if name in source}
