"""MIMIC-IV's hospital tables."""

import re
from collections.abc import Collection, Sequence

from undercoded.sources.codes import SOURCE, Name, Term, stated_name
from undercoded.sources.layout import NO_CONCEPTS, Layout
from undercoded.sources.stores import Kind

_DIAGNOSIS: dict[str, Kind] = {"icd_code": "text", "icd_version": "integer"}
_DIAGNOSIS_TERM = f"'ICD' || icd_version || '/' || trim(icd_code) AS code, {NO_CONCEPTS}"
_BOUND = "^[<>]=?[0-9.]*[0-9]"
_RESULT_TERM = f"itemid::VARCHAR AS code, {NO_CONCEPTS}"


class Mimic(Layout):
    def people(self) -> str:
        patients = self.store.read(
            "patients",
            {
                "subject_id": "integer",
                "gender": "text",
                "anchor_age": "integer",
                "anchor_year": "integer",
            },
        )
        return f"""
            SELECT subject_id AS person_id, make_date(anchor_year - anchor_age, 1, 1) AS birth,
                gender AS sex
            FROM {patients}"""

    def visits(self) -> str:
        admissions = self.store.read(
            "admissions", {"subject_id": "integer", "hadm_id": "integer", "dischtime": "time"}
        )
        return f"""
            SELECT subject_id AS person_id, hadm_id, max(dischtime) AS time
            FROM {admissions} GROUP BY ALL"""

    def diagnosis_terms(self) -> str:
        return (
            f"SELECT DISTINCT {_DIAGNOSIS_TERM} FROM {self.store.read('diagnoses_icd', _DIAGNOSIS)}"
        )

    def diagnoses(self, terms: Collection[Term]) -> str:
        billed = self.store.read(
            "diagnoses_icd", {"subject_id": "integer", "hadm_id": "integer", **_DIAGNOSIS}
        )
        # Diagnoses carry no time of their own: they are billed at discharge.
        return f"""
            SELECT subject_id AS person_id, time, {_DIAGNOSIS_TERM}
            FROM {billed} LEFT JOIN ({self.visits()}) USING (hadm_id)"""

    def result_terms(self) -> str:
        items = self.store.read("labevents", {"itemid": "integer"}, distinct=True)
        return f"SELECT {_RESULT_TERM} FROM {items}"

    def results(self, codes: Collection[str]) -> str:
        events = self.store.read(
            "labevents",
            {
                "subject_id": "integer",
                "itemid": "integer",
                "charttime": "time",
                "valuenum": "number",
            },
            {"valueuom": "text", "value": "text", "comments": "text"},
            among={"itemid": [int(code) for code in codes if re.fullmatch("[0-9]{1,18}", code)]},
        )
        # A result below the limit of detection is often only in the comments: "<0.01.  CTROPNT..."
        return f"""
            SELECT subject_id AS person_id, charttime AS time, {_RESULT_TERM}, valuenum AS value,
                coalesce(nullif(e.value, '___'), regexp_extract(comments, '{_BOUND}')) AS text,
                false AS is_bound, valueuom AS unit, NULL::BIGINT AS unit_concept
            FROM {events} e"""

    def names(
        self, terms: Sequence[Term], ancestors: Collection[int] = ()
    ) -> dict[Term, list[Name]]:
        names = {}
        for term in terms:
            stated = stated_name(term.code or "", "code")
            own = Name(SOURCE, stated.code if stated else term.code or "", "code")
            names[term] = [stated, own] if stated else [own]
        return names
