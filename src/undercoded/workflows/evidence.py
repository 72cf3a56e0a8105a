"""Read the table of a relabelling: its features, its label, and the columns of its evidence."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from undercoded.compute.arrays import Bools
from undercoded.errors import UndercodedError
from undercoded.options.commands import RelabelOptions
from undercoded.relabel.evidence.given import Columns
from undercoded.table.design import PSUS, STRATA, WEIGHTS, role_by_name
from undercoded.table.labels import parse_definition, parse_labels, parse_results
from undercoded.table.names import quoted, same_name
from undercoded.table.usable import UNUSABLE_KINDS
from undercoded.workflows.inputs import Prepared, thresholds_of
from undercoded.workflows.results import RESULT_COLUMNS
from undercoded.workflows.sheets import ANSWER
from undercoded.workflows.start import read_table


class Read(NamedTuple):
    """`X` is the features and then the rule's other columns. `columns` go to `fit` by name."""

    data: Prepared
    X: pl.DataFrame
    labelled: Bools
    blank_labels: int
    columns: Columns


def read_with_evidence(options: RelabelOptions) -> Read:
    """A column that has another role too is taken from among the features if it is one."""
    options, is_feature = _with_study(options)
    ruled = {name: it for name, it in thresholds_of(options).items() if not is_feature(name)}
    # As a rule's columns are, a study's are kept apart and yet checked as features.
    study = [name for name in (*options.exposure, *options.adjust) if not is_feature(name)]
    care = [name for name in options.care if not is_feature(name)]
    design = {"sample_weight": options.weights, "strata": options.strata, "psu": options.psu}
    own = {"the label": options.label, "the test": options.truth, "the weights": options.weights}
    roles = {name: role for role, name in own.items() if name}
    others = {"care": care, "the rule": [*ruled]}
    others |= {"--exposure": [*options.exposure], "--adjust": [*options.adjust]}
    _refuse_two_roles(own, others)
    data = read_table(
        options,
        roles=roles | dict.fromkeys(care, "of care, and no evidence of disease"),
        keep=[it for it in (*design.values(), *options.definitions) if it and not is_feature(it)],
        thresholds={name: [] for name in study} | ruled,
        groups=options.groups,
        results=(*RESULT_COLUMNS, ANSWER),
    )
    data = data._replace(notes=(*data.notes, *_unused_design(options, data)))

    def column(name: str) -> pl.Series:
        found = data.reading(name)["name"]
        if found not in data.kept and found not in data.features:
            reason = data.reading(name)["reason"] or "the id"
            raise UndercodedError(f"Column {name!r} cannot serve as it is named ({reason}).")
        return data.kept[found] if found in data.kept else data.features[found]

    def table(names: Iterable[str]) -> pl.DataFrame:
        return pl.DataFrame({(it := column(name)).name: it for name in names})

    labelled, blanks = parse_labels(data.kept[options.label], options.positive)
    columns = Columns(**{key: column(name) for key, name in design.items() if name})  # type: ignore[typeddict-item]
    if options.truth:
        results = column(options.truth)
        columns["truth"] = pl.Series(results.name, parse_results(results, options.positive))
    for name in care:
        if kind := UNUSABLE_KINDS.get(data.reading(name)["kind"]):
            raise UndercodedError(f"Column {name!r} looks like {kind}, so it cannot serve as care.")
    if care:
        columns["care"] = table(care)
    if options.exposure:
        columns["exposure"] = table(options.exposure)
    if options.adjust:
        columns["adjust"] = table(options.adjust)
    if options.definitions:
        meets = {
            it.name: parse_definition(it, options.positive) for it in table(options.definitions)
        }
        columns["definitions"] = pl.DataFrame(meets)
    X = data.features.with_columns(*table(ruled))
    return Read(data, X, labelled, blanks, columns)


def _with_study(options: RelabelOptions) -> tuple[RelabelOptions, Callable[[str], bool]]:
    """The options with their full features, and whether a column of another role is among those.

    A group is a feature. An exposure is not, since the mixture would take its effect on being coded
    for one on disease. But where the level is assumed, no answer can carry a study's columns into
    the label sets, and the mixture must.
    """
    features, study = [*options.groups], [*options.exposure, *options.adjust]
    is_assumed = options.coding == "random" or options.family == "t" or options.sampler != "exact"
    is_assumed |= bool(options.known_sensitivity or options.known_prevalence)
    if is_assumed and not (options.truth or options.rule or options.reviewed):
        features += _without(study, options.exclude)
        if options.features:
            options = replace(
                options, features=[*options.features, *features[len(options.groups) :]]
            )
    elif not options.features:
        apart = [*options.exposure, *options.exclude, *options.care, *thresholds_of(options)]
        features += _without(options.adjust, apart)
    return options, lambda name: not _without([name], features)


def _without(names: Iterable[str], others: Sequence[str]) -> list[str]:
    return [name for name in names if not any(same_name(name, other) for other in others)]


def _refuse_two_roles(alone: dict[str, str | None], others: dict[str, list[str]]) -> None:
    named = [(name, role) for role, name in alone.items() if name]
    rest = [(name, f"in {role}") for role, names in others.items() for name in names]
    for place, (name, role) in enumerate(named, 1):
        for other, second in [*named[place:], *rest]:
            if same_name(name, other):
                raise UndercodedError(f"Column {name!r} cannot be both {role} and {second}.")


def _unused_design(options: RelabelOptions, data: Prepared) -> list[str]:
    """A note on the parts of a survey's design that the table seems to have, and were not named."""
    flags = {WEIGHTS: "weights", STRATA: "strata", PSUS: "psu"}
    unused = {
        flag: reading["name"]
        for reading in reversed(data.readings)
        if reading["role"] == "left out" and reading["reason"] != "excluded"
        if (flag := flags.get(role_by_name(reading["name"]) or str(reading["reason"])))
        if getattr(options, flag) is None
    }
    if not unused:
        return []
    if options.psu and (name := unused.get("strata")):
        raise UndercodedError(
            f"PSUs are often numbered afresh in each stratum, so add --strata {quoted(name)} or, "
            "if that column is not the design's, --exclude it."
        )
    if options.weights is None:
        unused.setdefault("weights", "COLUMN")
    advice = " ".join(
        f"--{flag} {quoted(unused[flag])}" for flag in flags.values() if flag in unused
    )
    return [f"This seems to be a survey. For shares of its population, add {advice}."]
