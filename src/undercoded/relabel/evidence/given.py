"""The evidence that a fit is given beside the codes, read and checked before the work starts."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
import polars as pl

from undercoded.compute.arrays import Bools, Floats, Ints
from undercoded.errors import UndercodedError
from undercoded.relabel.evidence.known import Known
from undercoded.relabel.evidence.results import (
    Results,
    parts_of_test,
    results_of_truth,
)
from undercoded.relabel.evidence.review import check_review
from undercoded.relabel.evidence.study import Study, read_study
from undercoded.relabel.evidence.survey import Survey, read_survey, weights_in
from undercoded.relabel.limits import (
    MOST_CARE_LEVELS,
    MOST_DEFINITIONS,
    MOST_FEATURES,
    UNTESTED_ODDS,
    range_fault,
)
from undercoded.table.features import Column, Features, encode
from undercoded.table.frames import as_frame, as_series, has_names
from undercoded.table.labels import parse_definition, parse_results

_TABLES = "care", "exposure", "adjust", "definitions"


class Columns(TypedDict, total=False):
    """What `PUMixture.fit` may be told of each patient. Its docstring explains each."""

    truth: Any
    care: Any
    exposure: Any
    adjust: Any
    definitions: Any
    sample_weight: Any
    strata: Any
    psu: Any


class Evidence(NamedTuple):
    """`results` and `known` are each in order of trust. `apart` says why a column is no feature."""

    review: tuple[Floats, Floats] | None = None
    results: tuple[Results, ...] = ()
    untested_odds: tuple[float, float] = UNTESTED_ODDS
    care: Features | None = None
    known: tuple[Known, ...] = ()
    survey: Survey | None = None
    apart: tuple[tuple[int, str], ...] = ()
    study: Study | None = None
    definitions: Mapping[str, Bools] = {}


def read_evidence(
    features: Features,
    labelled: Bools,
    person: Ints | None,
    columns: Columns,
    review: tuple[Any, Any],
    rule: str | None,
    **ranges: Sequence[float] | None,
) -> Evidence:
    """`review` is the answers and their chances. `ranges` are the estimator's, by their names."""
    for name in columns.keys() - Columns.__annotations__:
        raise TypeError(f"fit() got an unexpected keyword argument {name!r}")
    for name, pair in ranges.items():
        if fault := range_fault(name, pair):
            raise UndercodedError(f"{name} {fault}.")
    given: dict[str, Any] = {
        name: _as_table(it, name) if name in _TABLES else as_series(it, name)
        for name, it in columns.items()
        if it is not None
    }
    for name, column in given.items():
        if len(column) != labelled.size:
            raise UndercodedError(f"X has {labelled.size:,} rows, but {name} has {len(column):,}.")

    results, apart = [], {}
    if "truth" in given:
        truth = parse_results(given["truth"])
        results.append(results_of_truth(truth, given["truth"].name, labelled))
        reason = "only the tested have it, so it is a part of the test or follows from it"
        apart = dict.fromkeys(parts_of_test(features, truth), reason)
    if rule is not None:
        # Only a rule needs its parser.
        from undercoded.relabel.evidence.donors import results_of_rule
        from undercoded.relabel.evidence.rule import Rule

        results.append(results_of_rule(Rule(rule), features, labelled))
        reason = "it is in the rule"
        apart |= dict.fromkeys(results[-1].levels, reason)
    ends: dict[Any, Any] = {
        name: tuple(map(float, it)) for name, it in ranges.items() if it is not None
    }
    design = given.get("sample_weight"), given.get("strata"), given.get("psu")
    survey = read_survey(*design, labelled, person)
    coded = np.average(labelled, weights=weights_in(survey, labelled.size))
    if (highest := ends.get("known_sensitivity", (1, 1))[1]) <= coded:
        raise UndercodedError(
            f"{coded:.1%} of the patients are coded, so a known sensitivity of {highest:g} at most "
            "would make more cases than patients; give the share of all cases who carry the code."
        )
    study = _study(given, weights_in(survey, labelled.size))
    is_tested = ~np.isnan(results[0].answer) if results else np.zeros_like(labelled)
    return Evidence(
        review=None if review[0] is None else check_review(labelled, *review, is_tested),
        results=tuple(results),
        untested_odds=ends.pop("untested_odds", UNTESTED_ODDS),
        care=_with_study(_care(given["care"]) if "care" in given else None, study, features),
        known=tuple(Known(name, *it) for name, it in ends.items()),
        survey=survey,
        apart=tuple(apart.items()),
        study=study,
        definitions=_definitions(given["definitions"]) if "definitions" in given else {},
    )


def _as_table(columns: Any, name: str) -> pl.DataFrame:
    is_one = not has_names(columns) and len(np.shape(columns)) == 1
    return as_series(columns, name).to_frame() if is_one else as_frame(columns)


def _definitions(given: pl.DataFrame) -> dict[str, Bools]:
    if given.width > MOST_DEFINITIONS:
        raise UndercodedError(f"Up to {MOST_DEFINITIONS} definitions can be judged at once.")
    return {column.name: parse_definition(column) for column in given}


def _study(given: dict[str, Any], weight: Floats) -> Study | None:
    if "exposure" not in given:
        if "adjust" in given:
            raise UndercodedError("`adjust` is of use only with an `exposure`.")
        return None
    adjust = encode(given["adjust"]) if "adjust" in given else None
    return read_study(encode(given["exposure"]), adjust, weight > 0)


def _with_study(care: Features | None, study: Study | None, features: Features) -> Features | None:
    """A study's columns may bear on who is tested, so they are care unless they are features."""
    columns, values = care or Features((), np.empty((len(features.values), 0)))
    for it in study.variables if study else ():
        if it.name not in (column.name for column in (*columns, *features.columns)):
            columns, values = (
                (*columns, Column(it.name, it.levels or None)),
                np.c_[values, it.values],
            )
    return Features(columns, values) if columns else None


def _care(given: pl.DataFrame) -> Features:
    care = encode(given)
    if len(care.columns) > MOST_FEATURES:
        raise UndercodedError(f"There may be up to {MOST_FEATURES} columns of care.")
    for name, levels in care.columns:
        if len(levels or ()) > MOST_CARE_LEVELS:
            raise UndercodedError(
                f"Column {name!r} has {len(levels or ()):,} categories, and one of care may have "
                f"up to {MOST_CARE_LEVELS}; put them into groups."
            )
    return care
