"""Make a cohort of the features that can serve, and that a model file may keep."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import compress

import numpy as np
import polars as pl

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.errors import UndercodedError
from undercoded.relabel.patients import Patients
from undercoded.table.categories import is_no_result
from undercoded.table.features import Column, Features
from undercoded.table.fewest import MIN_COUNT
from undercoded.table.labels import decides_nothing
from undercoded.table.names import listed
from undercoded.table.people import People, count_people, rows_for
from undercoded.table.ranges import Range, range_of, without_zeros
from undercoded.table.suspects import stand_ins
from undercoded.table.usable import why_uniform

FEWEST_PATIENTS = 5  # Labelled, and unlabelled.
# scikit-learn's checks fit tables this small, with any two labels. Nobody could study one.
TOY = 20
_SAMPLE = 1000


def require_patients(labelled: Bools, features: int, fewest: int = FEWEST_PATIENTS) -> None:
    """Refuse a cohort with fewer than `fewest` labelled or unlabelled patients."""
    for kind, count in (("labelled", labelled.sum()), ("unlabelled", (~labelled).sum())):
        if count < fewest:
            raise UndercodedError(
                f"Too few {kind} patients: {count} found, and at least {fewest} are needed "
                f"to fit {features} feature(s)."
            )


def make_patients(
    features: Features,
    labelled: Bools,
    groups: Ints,
    people: People,
    apart: Iterable[tuple[int, str]] = (),
    named: Mapping[int, frozenset[str]] | None = None,
) -> tuple[Patients, list[str]]:
    """The cohort, and a sentence on each feature that cannot serve.

    What only a few people have is taken out, so that the model file neither names nor holds it.
    The columns that are `apart`, each with the reason, do not serve either, unless they are groups.
    Such a column keeps the levels that a rule has `named`, however rare.
    """
    require_patients(labelled, len(features.columns))
    notes = []
    for j, column in enumerate(features.columns):
        own = (named or {}).get(j, ()) if j not in groups else ()
        features, silent = _with_telling_levels(features, j, people.person, j in groups, own)
        notes += [f"In {column.name}, {level!r} counts as missing." for level in silent]
    columns, values = features
    faults = {j: reason for j, reason in apart if j not in groups}
    faults |= _faults(features, labelled, people, [*faults])
    left_out = [f"{columns[j].name} was left out: {it}." for j, it in sorted(faults.items())]
    if len(faults) == len(columns):
        raise UndercodedError(f"No feature can serve, so give others. {' '.join(left_out[:3])}")
    told = [
        note for j, note in zip(sorted(faults), left_out, strict=True) if j not in (named or {})
    ]
    used = np.setdiff1d(np.arange(len(columns)), list(faults))
    ordering, fewest = np.zeros(len(labelled)), rows_for(MIN_COUNT, people.person)
    return Patients(columns, values, labelled, used, groups, ordering, fewest), [
        *told,
        *_of_rule(columns, named or {}, groups),
        *notes,
    ]


def _of_rule(
    columns: tuple[Column, ...], named: Mapping[int, frozenset[str]], groups: Ints
) -> Iterator[str]:
    if names := [columns[j].name for j in named if j not in groups]:
        yield f"The rule uses {listed(names)}, so the mixture does not."
    for j, own in named.items():
        name, levels = columns[j]
        rest = [it for it in levels or () if it not in own and not decides_nothing([it])[0]]
        if rest and len(levels or ()) > 2:
            yield f"In {name}, the rule takes {listed(rest)} for a result, and not for a gap."


def lab_ranges(patients: Patients, person: Ints | None) -> dict[str, Range]:
    """Each lab's range among all patients and among the labelled, whom new ones may be like."""
    ranges = {}
    for j in patients.labs:
        values = without_zeros(patients.values[:, j])
        coded = np.where(patients.labelled, values, np.nan)
        if _varies_widely(values, person):
            cases = coded if _varies_widely(coded, person) else None
            ranges[patients.columns[j].name] = range_of(values, patients.fewest, cases)
    return ranges


def _with_telling_levels(
    features: Features, j: int, person: Ints | None, is_group: bool, named: Collection[str]
) -> tuple[Features, list[str]]:
    """Count a level as missing if few people have it, or if it says that there is no result.

    Also returns those of the second kind that are common enough to name.
    """
    columns, values = features
    if (levels := columns[j].levels) is None:
        return features, []
    codes = np.nan_to_num(values[:, j], nan=len(levels)).astype(np.intp)
    once_each = codes if person is None else np.unique(person * (len(levels) + 1) + codes)
    counts = np.bincount(once_each % (len(levels) + 1), minlength=len(levels) + 1)[:-1]
    is_common = counts >= MIN_COUNT
    is_kept = is_common & (is_group | ~_say_nothing(levels, codes))
    is_kept |= np.isin(levels, [*named])
    values[:, j] = np.append(np.where(is_kept, is_kept.cumsum() - 1, np.nan), np.nan)[codes]
    column = columns[j]._replace(levels=tuple(compress(levels, is_kept)))
    silent = list(compress(levels, is_common & ~is_kept))
    return Features((*columns[:j], column, *columns[j + 1 :]), values), silent


def _say_nothing(levels: tuple[str, ...], codes: Ints) -> Bools:
    """Which levels are words for no result, or numbers such as the 9 after 0 and 1."""
    numbers = pl.Series(levels, dtype=pl.String).cast(pl.Float64, strict=False)
    cells = numbers.extend_constant(None, 1).gather(codes)
    is_stand_in = numbers.is_in(pl.Series(stand_ins(cells), dtype=pl.Float64).implode())
    return (is_no_result(levels) | is_stand_in.fill_null(False)).to_numpy()


def _varies_widely(values: Floats, person: Ints | None) -> bool:
    """Whether enough people differ from the median for no summary to be of a few of them."""
    is_seen = ~np.isnan(values)
    if not len(seen := values[is_seen]):
        return False
    differs = is_seen & (values != np.median(seen[:: len(seen) // _SAMPLE + 1]))
    return count_people(differs, person) >= (MIN_COUNT if len(values) >= TOY else 3)


def _faults(
    features: Features, labelled: Bools, people: People, apart: list[int]
) -> Iterator[tuple[int, str]]:
    labs: list[int] = []
    for j, (column, values) in enumerate(zip(features.columns, features.values.T, strict=True)):
        if j in apart:
            continue
        seen = ~np.isnan(values)
        known = (count_people(seen & side, people.person) for side in (labelled, ~labelled))
        if column.name in people.identifiers:
            yield j, "it identifies people"
        elif why_uniform(pl.Series(values)):
            yield j, "it does not vary" + ", but for rare categories" * column.is_category
        elif min(known) < FEWEST_PATIENTS:
            yield j, "it is known for too few coded patients, or too few uncoded ones, to compare"
        elif column.is_category:
            continue
        elif not _varies_widely(values, people.person):
            yield j, "it varies in too few patients"
        else:
            sample = features.values[:: len(values) // _SAMPLE + 1]
            if same := [i for i in labs if _are_proportional(sample[:, i], sample[:, j])]:
                yield j, f"it repeats {features.columns[same[0]].name}"
            else:
                labs.append(j)


def _are_proportional(one: Floats, other: Floats) -> bool:
    """As one lab is in two units. The order must agree too: an outlier can fake a correlation."""
    seen = ~np.isnan(one)
    if seen.sum() < 30 or (seen == np.isnan(other)).any() or not np.ptp(one[seen]):
        return False
    steps = np.diff(other[seen][np.lexsort((other[seen], one[seen]))])
    return bool(
        (steps >= 0).all() and steps.any() and np.corrcoef(one[seen], other[seen])[0, 1] > 0.999
    )
