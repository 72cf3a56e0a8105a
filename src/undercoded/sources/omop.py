"""The OMOP Common Data Model, versions 5.3 and 5.4."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from undercoded.errors import UndercodedError
from undercoded.sources.codes import (
    CONCEPT,
    DESCENDANT,
    SOURCE,
    SOURCE_TEXT,
    SYSTEMS,
    Name,
    Term,
    guessed_names,
    system_named,
)
from undercoded.sources.layout import Layout
from undercoded.sources.stores import Among, Kind
from undercoded.sources.units import UNIT_CONCEPTS

_BOUNDS = (4171756, 4171754, 4172704, 4171755)  # The operators <, <=, > and >=.
_SEXES = "CASE gender_concept_id WHEN 8507 THEN 'M' WHEN 8532 THEN 'F' ELSE gender_source_value END"


class Omop(Layout):
    def people(self) -> str:
        person = self.store.read(
            "person",
            {"person_id": "integer", "year_of_birth": "integer"},
            {
                "month_of_birth": "integer",
                "day_of_birth": "integer",
                "gender_concept_id": "integer",
                "gender_source_value": "text",
            },
        )
        return f"""
            SELECT person_id, {_SEXES} AS sex, coalesce(
                try(make_date(year_of_birth, month_of_birth, coalesce(day_of_birth, 1))),
                try(make_date(nullif(year_of_birth, 0), 1, 1))
            ) AS birth
            FROM {person}"""

    def visits(self) -> str:
        visits = self.store.read(
            "visit_occurrence",
            {"person_id": "integer", "visit_start_date": "time"},
            {
                "visit_start_datetime": "time",
                "visit_end_date": "time",
                "visit_end_datetime": "time",
            },
        )
        end, start = _time("visit_end"), _time("visit_start")
        return f"SELECT person_id, coalesce({end}, {start}) AS time FROM {visits}"

    def periods(self) -> str | None:
        if not self.store.has("observation_period"):
            return None
        start, end = "observation_period_start_date", "observation_period_end_date"
        periods = self.store.read(
            "observation_period", {"person_id": "integer", start: "time", end: "time"}
        )
        return f"""
            SELECT person_id, {start}::DATE AS opens, coalesce({end}::DATE, 'infinity') AS closes
            FROM {periods}"""

    def diagnosis_terms(self) -> str:
        return self._terms("condition_occurrence", "condition")

    def diagnoses(self, terms: Collection[Term]) -> str:
        among: Among = {
            "condition_source_value": {term.code.strip(" ") for term in terms if term.code},
            "condition_concept_id": {
                term.concept for term in terms if term.concept and not term.code
            },
            "condition_source_concept_id": {
                term.source_concept for term in terms if term.source_concept and not term.code
            },
        }
        conditions = self.store.read(
            "condition_occurrence",
            {"person_id": "integer", "condition_start_date": "time"},
            {"condition_start_datetime": "time", **_term_columns("condition")},
            among,
        )
        return f"""
            SELECT person_id, {_time("condition_start")} AS time, {_term("condition")}
            FROM {conditions}"""

    def result_terms(self) -> str:
        return self._terms("measurement", "measurement")

    def results(self, codes: Collection[str]) -> str:
        concepts = {int(code) for code in codes if re.fullmatch("[1-9][0-9]{0,17}", code)}
        concepts |= self._concepts({"concept_code": codes}).keys()
        measurements = self.store.read(
            "measurement",
            {"person_id": "integer", "measurement_date": "time", "value_as_number": "number"},
            {
                "measurement_datetime": "time",
                **_term_columns("measurement"),
                "operator_concept_id": "integer",
                "value_source_value": "text",
                "unit_concept_id": "integer",
                "unit_source_value": "text",
            },
            among={
                "measurement_concept_id": concepts,
                "measurement_source_concept_id": concepts,
                "measurement_source_value": codes,
            },
        )
        return f"""
            SELECT person_id, {_time("measurement")} AS time, {_term("measurement")},
                value_as_number AS value, value_source_value AS text,
                operator_concept_id IN {_BOUNDS} AS is_bound,
                unit_source_value AS unit, unit_concept_id AS unit_concept
            FROM {measurements}"""

    def names(
        self, terms: Sequence[Term], ancestors: Collection[int] = ()
    ) -> dict[Term, list[Name]]:
        ids = {concept for term in terms for concept in term[1:] if isinstance(concept, int)}
        vocabulary = self._concepts({"concept_id": ids - {0}})
        above = self._ancestors(ancestors)
        names = {}
        for term in terms:
            own = []
            for concept, route in (
                (term.concept, "standard concept"),
                (term.source_concept, "source concept"),
            ):
                if concept:
                    own.append(Name(CONCEPT, str(concept), route))
                    own += [Name(*vocabulary[concept], route)] if concept in vocabulary else []
            own += [
                Name(CONCEPT, str(each), DESCENDANT) for each in above.get(term.concept or 0, ())
            ]
            if term.code:
                # Where the source concept gives the system, the look of the text has no say.
                if vocabulary.get(term.source_concept or 0, ("", ""))[0] not in SYSTEMS:
                    own += guessed_names(term.code, SOURCE_TEXT)
                own.append(Name(SOURCE, term.code, SOURCE_TEXT))
            names[term] = own
        return names

    def unit_names(self, term: Term, unit: str | None, unit_concept: int | None) -> list[str]:
        if not unit_concept:
            return [unit or ""]
        standard = UNIT_CONCEPTS.get(unit_concept) or self._units.get(unit_concept)
        return [name for name in (standard, unit) if name] or [f"concept {unit_concept}"]

    @cached_property
    def _units(self) -> dict[int, str]:
        return {id: code for id, (_, code) in self._concepts({"vocabulary_id": ["UCUM"]}).items()}

    def _terms(self, table: str, prefix: str) -> str:
        terms = self.store.read(table, {}, _term_columns(prefix), distinct=True)
        return f"SELECT {_term(prefix)} FROM {terms}"

    def _concepts(self, among: Among) -> dict[int, tuple[str, str]]:
        """The system and code of each concept."""
        if not self.store.has("concept"):
            return {}
        columns: dict[str, Kind] = {
            "concept_id": "integer",
            "vocabulary_id": "text",
            "concept_code": "text",
        }
        rows = self.engine.rows(f"FROM {self.store.read('concept', columns, among=among)}")
        return {
            id: (system_named(system), code) for id, system, code in rows if id and system and code
        }

    def _ancestors(self, ancestors: Collection[int]) -> dict[int, list[int]]:
        above = defaultdict(list)
        if ancestors and not self.store.has("concept_ancestor"):
            raise UndercodedError(
                "The extract has no table 'concept_ancestor', so descendants cannot be found; add "
                "it, or list every concept and set descendants = false."
            )
        if ancestors:
            columns: dict[str, Kind] = {
                "ancestor_concept_id": "integer",
                "descendant_concept_id": "integer",
            }
            pairs = self.store.read(
                "concept_ancestor", columns, among={"ancestor_concept_id": ancestors}
            )
            for ancestor, descendant in self.engine.rows(f"FROM {pairs}"):
                above[descendant].append(ancestor)
        return dict(above)


def _term_columns(prefix: str) -> dict[str, Kind]:
    return {
        f"{prefix}_source_value": "text",
        f"{prefix}_concept_id": "integer",
        f"{prefix}_source_concept_id": "integer",
    }


def _term(prefix: str) -> str:
    code, concept, source_concept = _term_columns(prefix)
    return f"{code} AS code, {concept} AS concept, {source_concept} AS source_concept"


def _time(prefix: str) -> str:
    return f"coalesce({prefix}_datetime, {prefix}_date)"
