"""A user's file or frame, ready to fit or to score: the one reader behind every command."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from undercoded.compute.arrays import Ints
from undercoded.errors import UndercodedError
from undercoded.options.commands import PrepareOptions
from undercoded.options.definition import takes
from undercoded.table.attrition import read_attrition
from undercoded.table.categories import as_text, is_no_result
from undercoded.table.columns import Typed, as_category, as_number
from undercoded.table.design import design_role
from undercoded.table.features import Column
from undercoded.table.labels import with_value_labels
from undercoded.table.limits import check_levels
from undercoded.table.names import Missing, find_column, listed, names_an_id
from undercoded.table.opened import OpenTable, opened
from undercoded.table.readings import Reading
from undercoded.table.sheet import Wanted
from undercoded.table.usable import UNUSABLE_KINDS, as_flag, why_unusable

_ADVICE = {
    "date": "give an age or a count of days instead",
    "pairs": "give each number its own column",
    "other": "leave it out",
}


class Prepared(NamedTuple):
    """A table, typed.

    Attributes
    ----------
    ids : polars.Series of shape (n,)
        Text as typed, under the id column's name; row numbers under ``row`` if there is none.
    features : polars.DataFrame of shape (n, d)
        Float64 for numbers and text for categories, with null for gaps.
    kept : polars.DataFrame
        The columns named in `keep`, under their own names and as they were asked for. Codes
        that carry value labels are written ``1 = Yes``.
    readings : list of dict
        What each column was taken to be, and how many of its cells were changed.
    sha256 : str or None
        Of the file's bytes, or of the frame's content. Rows that are only scored have none.
    attrition : dict or None
        What ``undercoded cohort`` recorded beside the table.
    notes : tuple of str
        What was passed over in the file, such as a title or other worksheets.
    person : ndarray of shape (n,) or None
        If some people have several rows, each row's person, numbered from zero.
    """

    ids: pl.Series
    features: pl.DataFrame
    kept: pl.DataFrame
    readings: list[Reading]
    sha256: str | None
    attrition: dict[str, Any] | None = None
    notes: tuple[str, ...] = ()
    person: Ints | None = None

    def reading(self, name: str) -> Reading:
        """How the column that a user calls `name` was read."""
        readings = {reading["name"]: reading for reading in self.readings}
        return readings[find_column(name, list(readings))]


@takes(PrepareOptions)
def prepare(options: PrepareOptions) -> Prepared:
    """Read a table with one row a person, and type its columns.

    Examples
    --------
    >>> table = pl.DataFrame({"MRN": ["007", "008"], "crp": ["<0.1", "4,5"], "sex": ["F", "m "]})
    >>> prepared = prepare(table)
    >>> prepared.ids.to_list(), prepared.features.rows()
    (['007', '008'], [(0.1, 'F'), (4.5, 'm')])
    """
    asked, categorical = options.features or (), options.categorical
    thresholds, exclude = options.thresholds or {}, options.exclude
    keep = [*options.keep, *thresholds]
    wanted = Wanted([*asked, *categorical, *keep, *exclude], verbatim=categorical)
    with opened(options.table, options.id, wanted, options.missing, options.person) as source:
        aliases = {name: source.find(name) for name in keep}
        kept = list(aliases.values())
        excluded = [source.find(name) for name in exclude]
        apart = {*kept, *excluded}
        categories = [source.find(name) for name in categorical]
        named = [source.find(name) for name in asked]
        named += [name for name in categories if name not in apart]
        if source.id in named:
            raise UndercodedError(f"Column {source.id!r} is the id, so it cannot be a feature.")
        others = [name for name in source.frame.columns if name not in apart and name != source.id]
        chosen = list(dict.fromkeys(named if asked else [*others, *named]))
        ruled = {aliases[name]: numbers for name, numbers in thresholds.items()}
        typed = source.typed([*chosen, *kept], categories, lossless=set(kept) - set(ruled))
        for name in ruled:
            typed[name] = as_flag(_as_asked(source, typed[name]), source.frame[name])

        for name in set(excluded) - {source.id}:
            source.pass_over(name, "excluded")
        for name in kept:
            is_personal = names_an_id(name) or name in source.people.identifiers
            if typed[name].kind == "id" and not is_personal:
                typed[name] = _as_numbers_if_possible(source, typed[name])
            source.record(typed[name], "kept")
        reasons = {}
        for name in chosen:
            if name in named:
                typed[name] = _as_asked(source, typed[name])
            typed[name] = as_flag(typed[name], source.frame[name])
            role = None if name in named else design_role(typed[name], source.frame.columns)
            reasons[name] = role or why_unusable(typed[name], is_named=name in named)
            source.record(typed[name], "left out" if reasons[name] else "feature", reasons[name])
        used = [typed[name] for name in chosen if not reasons[name]]
        if not used:
            told = "; ".join(f"{name!r}: {reasons[name]}" for name in chosen[:8])
            raise UndercodedError(f"No column can serve as a feature ({told or 'there is none'}).")
        source.check_numbers([*used, *(typed[name] for name in ruled if name not in chosen)])
        own = {name: _labelled(source, typed[name]) for name in kept}
        own |= {name: source.against(typed[name], it).values for name, it in ruled.items()}
        aliases = {name: name for name in kept} | aliases
        extras = [own[name].alias(alias) for alias, name in aliases.items()]
    return _prepared(source, [each.values for each in used], extras, source.sha256())


def prepare_like(
    table: Any,
    columns: Sequence[Column],
    id: str | None = None,
    missing: Missing | None = None,
    thresholds: Mapping[str, Sequence[float]] | None = None,
) -> Prepared:
    """Read new rows, even a single one, as a fitted model's `columns`.

    The types come from the model, and the features bear its names. A category that the model
    has not seen is missing, and is counted. The other arguments are as for `prepare`.
    """
    categories = [column.name for column in columns if column.is_category]
    wanted = Wanted([column.name for column in columns], verbatim=categories)
    with opened(table, id, wanted, missing) as source:
        used = []
        for column in columns:
            series = source.cells(source.find(column.name), column.levels or ())
            if column.levels is None:
                typed, expected = as_number(series, source.notation), "numbers"
            else:
                typed, expected = as_category(series, column.levels), listed(column.levels, "or")
            if column.levels != () and _is_coded_otherwise(series, typed):
                raise UndercodedError(
                    f"Column {series.name!r} holds none of what the model was fitted on "
                    f"({expected}); write it as in the table that was fitted."
                )
            source.record(typed, "feature")
            used.append(typed)
        source.check_numbers(used, is_part=True)
        names = [column.name for column in columns]
        for name, numbers in (thresholds or {}).items():
            j = names.index(find_column(name, names))
            used[j] = source.against(used[j], numbers)
    renamed = [each.values.alias(column.name) for each, column in zip(used, columns, strict=True)]
    return _prepared(source, renamed, [], None)


def thresholds_of(owner: Any) -> dict[str, list[float]]:
    """Those of the `rule` that some options or a model may have."""
    if (rule := getattr(owner, "rule", None)) is None:
        return {}
    from undercoded.relabel.evidence.rule import Rule  # Only a rule needs its parser.

    return Rule(rule).thresholds()


def _prepared(
    source: OpenTable, features: list[pl.Series], kept: list[pl.Series], sha256: str | None
) -> Prepared:
    attrition = read_attrition(source.path, source.frame.height) if source.path else None
    frames = pl.DataFrame(features), pl.DataFrame(kept)
    readings, person = source.readings(), source.people.person
    return Prepared(source.ids, *frames, readings, sha256, attrition, source.notes, person)


def _as_asked(source: OpenTable, typed: Typed) -> Typed:
    """A column that the user named as a feature, which must then be one."""
    name = typed.values.name
    if name in source.people.identifiers:
        raise UndercodedError(
            f"Column {name!r} identifies people, so it cannot be a feature or a group; leave it "
            "out or, if patients share its values, head it as 'site' or add --person none."
        )
    if typed.kind in ("id", "date"):
        typed = _as_numbers_if_possible(source, typed)
    if typed.kind in UNUSABLE_KINDS:
        advice = _ADVICE.get(typed.kind, "leave it out, or name it in --categorical")
        raise UndercodedError(f"Column {name!r} looks like {UNUSABLE_KINDS[typed.kind]}; {advice}.")
    check_levels(name, typed.levels or 0)
    return typed


def _labelled(source: OpenTable, typed: Typed) -> pl.Series:
    """A kept column, with its value labels unless it is a measurement."""
    labels = source.labels.get(typed.values.name)
    is_coded = labels and (typed.kind == "category" or typed.values.drop_nulls().n_unique() <= 2)
    return with_value_labels(typed.values, labels) if labels and is_coded else typed.values


def _is_coded_otherwise(series: pl.Series, typed: Typed) -> bool:
    """One new value throughout is a new site, say. Several are another way of coding."""
    if typed.words + typed.unseen < 10 or typed.values.count() > typed.bounds:
        return False
    cells = as_text(series).drop_nulls()
    answers = cells.filter(~is_no_result(cells))
    return len(answers) - typed.bounds >= 10 and answers.n_unique() > 1


def _as_numbers_if_possible(source: OpenTable, typed: Typed) -> Typed:
    numbers = as_number(source.cells(typed.values.name), source.notation)
    return typed if numbers.words else numbers
