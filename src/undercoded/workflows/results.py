"""The results of relabelling a table, as an object, a summary and a folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from undercoded.compute.arrays import Bools
from undercoded.relabel.evidence.charts import shares_above
from undercoded.relabel.findings.answer import Answer, answer
from undercoded.relabel.findings.evidence import (
    BySource,
    ResultFindings,
    SurveyFindings,
    by_source,
    findings_of_tests,
    survey_design,
)
from undercoded.relabel.findings.groups import Subgroups
from undercoded.relabel.findings.labels import LabelSets
from undercoded.relabel.findings.masking import Masking
from undercoded.relabel.findings.priors import LocalSensitivity, PriorSensitivity, Scenario
from undercoded.relabel.findings.review import ReviewFindings, review_findings
from undercoded.relabel.findings.scenarios import Scenarios
from undercoded.relabel.findings.screening import Yield
from undercoded.relabel.mixture import PUMixture
from undercoded.report.disclosure.threshold import Json, Threshold
from undercoded.report.headline import headline
from undercoded.workflows.folder import LABEL_SETS, MODEL, PATIENTS, RELABEL_FILES
from undercoded.workflows.models import save_with_reading
from undercoded.workflows.order import row_order
from undercoded.workflows.reported import DECIMALS, Reported

if TYPE_CHECKING:
    from undercoded.workflows.overlay import Overlay

RESULT_COLUMNS = ("labelled", "probability", "relabelled")


@dataclass(frozen=True)
class Relabelling(Reported):
    """Everything that one run of `relabel` found.

    Attributes
    ----------
    model : PUMixture
        The fit, with the estimates, the verdict and any chart review.
    blank_labels : int
        Patients whose label was blank, and who count as unlabelled.
    scenarios : Scenarios
    local_sensitivity : LocalSensitivity
    prior_scenarios : tuple of Scenario
    subgroups : tuple of Subgroups
        One for each column of `groups`.
    screening : tuple of Yield
    label_sets : ndarray of bool, shape (sets, n)
        Empty without a level and, like `screening`, if the data cannot tell who is a case.
    masking : Masking or None
    answers : dict or None
        How many reviewed charts had each kind of answer.
    truth : dict or None
        For a simulated cohort, its true `hidden_share` and `prevalence`.
    map : Overlay or None
        The patient map and the distances between coded, relabelled and remaining patients.
    other_tables : mapping
        Further patient-level files to write, by name.
    """

    command, files = "relabel", RELABEL_FILES

    model: PUMixture
    blank_labels: int
    scenarios: Scenarios
    local_sensitivity: LocalSensitivity
    prior_scenarios: tuple[Scenario, ...]
    subgroups: tuple[Subgroups, ...]
    screening: tuple[Yield, ...]
    label_sets: Bools
    masking: Masking | None = None
    answers: dict[str, int] | None = None
    truth: dict[str, float] | None = None
    map: "Overlay | None" = None
    other_tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)

    @property
    def ids(self) -> pl.Series:
        """Each row's id, as typed."""
        return self.table.ids

    @property
    def patients(self) -> pl.DataFrame:
        """One row for each input row: the id, `labelled`, `probability` and `relabelled`."""
        return self.ids.to_frame().with_columns(
            labelled=self.model.labelled_.astype(np.int8),
            probability=self.model.probability_.astype(np.float64).round(DECIMALS),
            relabelled=self.model.relabelled_.astype(np.int8),
        )

    @property
    def answer(self) -> Answer:
        """The headline's figures."""
        return answer(self.model.fit_, self.blank_labels, self.truth)

    @property
    def review(self) -> ReviewFindings | None:
        return review_findings(self.model.fit_, self.answers or {})

    @property
    def tests(self) -> ResultFindings | None:
        """What `truth` found, or else `rule`."""
        return findings_of_tests(self.model.fit_)

    @property
    def sources(self) -> tuple[BySource, ...]:
        """What each source of evidence gives alone, the most trusted first."""
        return by_source(self.model.fit_)

    @cached_property
    def survey(self) -> SurveyFindings | None:
        return survey_design(self.model.fit_)

    @property
    def plausible_shares(self) -> list[float]:
        """The hidden shares that the design of a review should be ready for."""
        return shares_above(self.model.hidden_share_.mean)

    def headline(self) -> list[str]:
        """The finding in a few plain sentences."""
        return headline(self.answer, self.review, self.tests, self.sources)

    def write(self, out: str | Path) -> None:
        tables = {PATIENTS: self.patients, **self.other_tables}
        if len(self.label_sets):
            sets = {f"set_{j}": row.view(np.int8) for j, row in enumerate(self.label_sets, 1)}
            tables[LABEL_SETS] = self.ids.to_frame().with_columns(**sets)
        with self._writing(out, tables, row_order(self.table)) as scratch:
            shares = self.plausible_shares  # `review` cannot count on a summary under disclosure.
            save_with_reading(self.model, scratch / MODEL, self.settings, plausible_shares=shares)

    def explorer(self) -> str | None:
        return self.map.explorer(self.patients, self.table.features) if self.map else None

    def _findings(self) -> dict[str, Any]:
        """The answer, and each other finding under the name of its section of the report."""
        sets = self.label_sets
        cases = len(sets) and float(np.average(sets.mean(axis=0), weights=self.model.fit_.weight))
        return self.answer._asdict() | {
            "headline": self.headline(),
            "review": self.review,
            "tests": self.tests,
            "sources": self.sources,
            "survey": self.survey,
            "scenarios": self.scenarios,
            "subgroups": self.subgroups,
            "screening": self.screening,
            "label_sets": LabelSets(len(sets), cases) if len(sets) else None,
            "prior_sensitivity": PriorSensitivity(self.local_sensitivity, self.prior_scenarios),
            "masking": self.masking,
            "classes": self.model.fit_.model.description.class_summary,
        }

    def _disclose(self, summary: Json, threshold: Threshold) -> Json:
        from undercoded.report.disclosure.relabelling import shareable_relabelling  # It draws too.

        fit, X = self.model.fit_, self.table.features
        shared = shareable_relabelling(summary, self.answer, self._findings(), fit, threshold)
        return shared | {"map": self.map and shared["counts"] and self.map.shareable(X, threshold)}
