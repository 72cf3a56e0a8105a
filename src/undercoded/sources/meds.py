"""The Medical Event Data Standard: one table of events, whose codes each dataset spells its way."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from undercoded.sources.codes import SOURCE, Name, Term, stated_name
from undercoded.sources.layout import NO_CONCEPTS, Layout
from undercoded.sources.stores import Kind

_EVENT: dict[str, Kind] = {"subject_id": "integer", "time": "time", "code": "text"}
_RESULT: dict[str, Kind] = {"numeric_value": "number", "text_value": "text", "unit": "text"}
_BIRTH = re.compile(r"MEDS_BIRTH(//.*)?")
_SEX = re.compile(r"(GENDER|SEX)[/:_].*", re.IGNORECASE)
_VISIT = re.compile(r"(HOSPITAL_DISCHARGE|VISIT|ENCOUNTER)(/.*)?", re.IGNORECASE)
_LAB = re.compile(
    r"(?:(?:LABS?|RESULT|VITALS?|MEASUREMENT|LOINC)//?)+(.+?)(?://(.*))?", re.IGNORECASE
)


class Meds(Layout):
    def people(self) -> str:
        everyone = self.store.read("data", {"subject_id": "integer"}, distinct=True)
        births, sexes = (
            self._events(filter(form.fullmatch, self._codes)) for form in (_BIRTH, _SEX)
        )
        # Births are not grouped: a person in two shards must show as a duplicate.
        return f"""
            SELECT subject_id AS person_id, birth.time::DATE AS birth, sex
            FROM {everyone}
            LEFT JOIN {births} birth USING (subject_id)
            LEFT JOIN (
                SELECT subject_id,
                    first(regexp_extract(code, '[^/:_]*$') ORDER BY time NULLS FIRST, code) AS sex
                FROM {sexes} GROUP BY subject_id
            ) USING (subject_id)"""

    def visits(self) -> str:
        visits = self._events(filter(_VISIT.fullmatch, self._codes))
        return f"SELECT subject_id AS person_id, time FROM {visits}"

    def diagnosis_terms(self) -> str:
        return f"SELECT unnest({self.engine.texts(self._codes)}) AS code, {NO_CONCEPTS}"

    result_terms = diagnosis_terms

    def diagnoses(self, terms: Collection[Term]) -> str:
        events = self._events(term.code or "" for term in terms)
        return f"SELECT subject_id AS person_id, time, code, {NO_CONCEPTS} FROM {events}"

    def results(self, codes: Collection[str]) -> str:
        events = self._events(
            term.code or ""
            for term, names in self.names([Term(code) for code in self._codes]).items()
            if any(name.code.strip() in codes for name in names)
        )
        return f"""
            SELECT subject_id AS person_id, time, code, {NO_CONCEPTS}, numeric_value AS value,
                text_value AS text, false AS is_bound, unit, NULL::BIGINT AS unit_concept
            FROM {events}"""

    def names(
        self, terms: Sequence[Term], ancestors: Collection[int] = ()
    ) -> dict[Term, list[Name]]:
        names = {}
        for term in terms:
            code = term.code or ""
            lab = _LAB.fullmatch(code)
            found = [
                stated_name(code, "code"),
                *(stated_name(parent, "parent code") for parent in self._parents.get(code, ())),
                Name(SOURCE, lab[1], "code") if lab else None,
                Name(SOURCE, code, "code"),
            ]
            names[term] = [name for name in found if name]
        return names

    def unit_names(self, term: Term, unit: str | None, unit_concept: int | None) -> list[str]:
        lab = _LAB.fullmatch(term.code or "")
        return [unit or (lab[2] if lab else None) or ""]

    def _events(self, codes: Iterable[str]) -> str:
        return self.store.read(
            "data", _EVENT, _RESULT, among={"code": [code.strip() for code in codes]}
        )

    @cached_property
    def _codes(self) -> list[str]:
        codes = self.store.read("data", {"code": "text"}, distinct=True)
        return [
            code for (code,) in self.engine.rows(f"FROM {codes} WHERE code NOT NULL ORDER BY 1")
        ]

    @cached_property
    def _parents(self) -> dict[str, list[str]]:
        if not self.store.has("codes"):
            return {}
        raw = self.store.raw("codes", ("code", "parent_codes"), None, False)
        if "code" not in raw.types or raw.types.get("parent_codes") != "VARCHAR[]":
            return {}
        query = f"SELECT code, list_filter(parent_codes, lambda p: p NOT NULL) FROM {raw.relation}"
        return {code: parents for code, parents in self.engine.rows(query) if parents}
