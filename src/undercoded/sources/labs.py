"""One value of each lab for each person, from the window up to their index date."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from undercoded.errors import UndercodedError
from undercoded.sources.codes import SOURCE, SOURCE_TEXT, Name, Term
from undercoded.sources.diagnoses import no_hits
from undercoded.sources.layout import TERM_SCHEMA, Layout, same
from undercoded.sources.study import Lab
from undercoded.sources.units import Conversion, analyte_coded, conversion, unit_key
from undercoded.table.names import listed

# Of results at the same instant, the higher is the later: the order of rows must not matter.
# One integer says so at half the cost of comparing pairs.
_ORDER = f"epoch_us(time)::HUGEINT * {2**64} + coalesce(try_cast(value * 1e6 AS BIGINT), 0)"
_VALUES = {
    "last": f"arg_max(value, {_ORDER})",
    "first": f"arg_min(value, {_ORDER})",
    "mean": "favg(value)",
    "median": "median(value)",
    "min": "min(value)",
    "max": "max(value)",
}
_ASSAY_SCHEMA = {**TERM_SCHEMA, "unit": pl.String, "unit_concept": pl.Int64}
_ASSAY = ", ".join(_ASSAY_SCHEMA)
_DAY = 86_400_000_000  # Microseconds.
_WRITTEN = r"^\s*(?:[<>≤≥]=?)?\s*(-?[0-9]*\.?[0-9]+)\s*$"


class _Assay(NamedTuple):
    """The results in a lab's window that share a term and a unit."""

    key: tuple[Any, ...]
    code: str
    route: str
    measured: str | None
    units: list[str]
    results: int
    numbers: int
    bounds: int


def measure_labs(
    layout: Layout, people: str, labs: Sequence[Lab]
) -> tuple[list[pl.DataFrame], list[dict[str, Any]]]:
    """For each lab, a frame of `person_id` and its value, and a record of what went into it."""
    if not labs:
        return [], []
    engine = layout.engine
    windows = sorted({lab.lookback_days for lab in labs})
    # The one pass over the results. Nothing after an index date gets further than this.
    recent = engine.keep(f"""
        SELECT person_id, time, epoch_us(index_date) - epoch_us(time) AS lag, {_ASSAY},
            CASE WHEN isfinite(r.value) THEN r.value
                ELSE try_cast(regexp_extract(text, '{_WRITTEN}', 1) AS DOUBLE) END AS value,
            is_bound OR unicode(text) IN {tuple(map(ord, "<>≤≥"))} AS is_bound
        FROM ({layout.results(sorted({code for lab in labs for code in lab.codes}))}) r
        JOIN {people} USING (person_id)
        WHERE lag BETWEEN 0 AND {windows[-1] * _DAY}""")
    tallies = {
        days: engine.rows(f"""
            SELECT {_ASSAY}, count(*), count(value), count(value) FILTER (is_bound)
            FROM {recent} WHERE lag <= {days * _DAY} GROUP BY ALL ORDER BY ALL""")
        for days in windows
    }
    names = layout.names(list({Term(*row[:3]) for row in tallies[windows[-1]]}))

    frames, records = [], []
    for lab in labs:
        assays = _assays(layout, lab, tallies[lab.lookback_days], names)
        unit = _sole_unit(lab, assays) if lab.unit is None else lab.unit
        readings = [_conversion(lab, unit, assay) for assay in assays]
        usable = engine.table(
            (
                (*assay.key, *found)
                for assay, (_, found) in zip(assays, readings, strict=True)
                if found
            ),
            {**_ASSAY_SCHEMA, "factor": pl.Float64, "shift": pl.Float64},
        )
        values = engine.frame(f"""
            SELECT person_id, {_VALUES[lab.value]} AS value FROM (
                SELECT person_id, time, factor * r.value + shift AS value
                FROM {recent} r JOIN {usable} u ON {same(_ASSAY_SCHEMA, "r", "u")}
                WHERE r.value NOT NULL AND lag <= {lab.lookback_days * _DAY}
            ) GROUP BY person_id""")
        frames.append(values.select("person_id", pl.col("value").round_sig_figs(12)))
        records.append(_record(lab, unit, assays, readings, values.height))
    return frames, records


def _matching(lab: Lab, names: Sequence[Name]) -> tuple[str, str] | None:
    """The first of a lab's codes that one of `names` is, and the route."""
    for name in names:
        # Layouts select results by their text as it stands, so a code read out of it is no hit.
        if name.code.strip() in lab.codes and (name.system == SOURCE or name.route != SOURCE_TEXT):
            return name.code.strip(), name.route
    return None


def _assays(
    layout: Layout, lab: Lab, tallies: list[tuple[Any, ...]], names: dict[Term, list[Name]]
) -> list[_Assay]:
    assays = []
    for row in tallies:
        term = Term(*row[:3])
        if found := _matching(lab, names[term]):
            measured = analyte_coded(name.code.strip() for name in names[term])
            assays.append(
                _Assay(row[:5], *found, measured, layout.unit_names(term, *row[3:5]), *row[5:])
            )
    if not assays:
        present = layout.names([Term(*row) for row in layout.engine.rows(layout.result_terms())])
        if not any(_matching(lab, own) for own in present.values()):
            systems = {name.system for own in present.values() for name in own}
            raise no_hits(f"labs.{lab.name}.codes", list(lab.codes), present, systems)
    return assays


def _sole_unit(lab: Lab, assays: list[_Assay]) -> str:
    units = {unit_key(assay.units[0]): assay.units[0] for assay in assays if assay.numbers}
    if len(units) > 1:
        raise UndercodedError(
            f"labs.{lab.name}.unit is missing, and its results come in "
            f"{listed(list(units.values()))}; name the one to use."
        )
    return next(iter(units.values()), "")


def _conversion(lab: Lab, target: str, assay: _Assay) -> tuple[str, Conversion | None]:
    """The name of an assay's unit, and its conversion: the study's own, or else a known one."""
    for unit in assay.units:
        if unit_key(unit) in lab.conversions:
            return unit, lab.conversions[unit_key(unit)]
    for unit in assay.units:
        if found := conversion(unit, target, lab.analyte, assay.measured):
            return unit, found
    return assay.units[0], None


def _record(
    lab: Lab,
    unit: str,
    assays: list[_Assay],
    readings: list[tuple[str, Conversion | None]],
    people: int,
) -> dict[str, Any]:
    by_code: Counter[tuple[str, str | None]] = Counter()
    by_unit: Counter[tuple[str, Conversion | None]] = Counter()
    for assay, reading in zip(assays, readings, strict=True):
        by_code[assay.code, assay.route] += assay.results
        by_unit[reading] += assay.numbers
    by_unit = +by_unit
    if by_unit and not people:
        found = [name for name, _ in by_unit]
        raise UndercodedError(
            f"No result of labs.{lab.name} can be converted to {unit!r}: they come in "
            f'{listed(found)}; change its unit, or add convert = {{ "{found[0]}" = FACTOR }}.'
        )
    by_code.update({(code, None): 0 for code in set(lab.codes) - {code for code, _ in by_code}})
    return {
        "name": lab.name,
        "unit": unit,
        "value": lab.value,
        "lookback_days": lab.lookback_days,
        "people": people,
        "results": sum(assay.results for assay in assays),
        "without_number": sum(assay.results - assay.numbers for assay in assays),
        "bounds": sum(assay.bounds for assay in assays),
        "codes": [
            {"code": code, "route": route, "results": results}
            for (code, route), results in sorted(
                by_code.items(), key=lambda item: lab.codes.index(item[0][0])
            )
        ],
        "units": [
            {
                "unit": name,
                "results": results,
                "used": bool(found),
                **(found._asdict() if found else {}),
            }
            for (name, found), results in by_unit.most_common()
        ],
    }
