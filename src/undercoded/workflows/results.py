"""The results of relabelling a table, as an object, a summary and a folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from undercoded.compute.arrays import Bools
from undercoded.relabel import findings
from undercoded.relabel.findings.answer import Answer, answer
from undercoded.relabel.findings.associations import Association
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
from undercoded.relabel.findings.review import ReviewFindings, answer_counts, review_findings
from undercoded.relabel.findings.scenarios import Scenarios
from undercoded.relabel.findings.screening import Yield
from undercoded.relabel.findings.validation import Validity
from undercoded.relabel.mixture import PUMixture
from undercoded.report.disclosure.threshold import Json, Threshold
from undercoded.report.headline import headline
from undercoded.workflows.folder import FRAME, LABEL_SETS, MODEL, PATIENTS, RELABEL_FILES, WORKLIST
from undercoded.workflows.frames import frame_fields, frame_table
from undercoded.workflows.models import save_with_reading
from undercoded.workflows.order import row_order
from undercoded.workflows.reported import DECIMALS, Reported
from undercoded.workflows.sheets import Answers
from undercoded.workflows.worklist import worklist

if TYPE_CHECKING:
    from undercoded.workflows.overlay import Overlay
    from undercoded.workflows.reviewing import ChartReview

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
    masking : Masking or None
    sheets : Answers
        What the reviewers' sheets held, with the ids that are `disputed` between them.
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
    masking: Masking | None = None
    sheets: Answers = field(default_factory=Answers)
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

    @cached_property
    def review(self) -> ReviewFindings | None:
        return review_findings(self.model.fit_, self.sheets.pairs)

    @property
    def answers(self) -> dict[str, int] | None:
        """How many reviewed charts had each kind of answer."""
        return answer_counts(self.model.fit_) if self.model.fit_.waves else None

    @cached_property
    def subgroups(self) -> tuple[Subgroups, ...]:
        """One for each column of `groups`."""
        return findings.subgroups(self.model, seed=self._seed) if self.model.fit_.groupings else ()

    @cached_property
    def validation(self) -> tuple[Validity, ...]:
        """The code and the other `definitions`, if there are charts or tests to judge them by."""
        return findings.validation(self.model, seed=self._seed) if self.answer.is_measured else ()

    @cached_property
    def associations(self) -> tuple[Association, ...]:
        """One for each `exposure`, or for each of its levels but the reference."""
        has_study = self.model.fit_.request.evidence.study
        return findings.associations(self.model, seed=self._seed) if has_study else ()

    @cached_property
    def screening(self) -> tuple[Yield, ...]:
        """Empty, like `label_sets`, if the data cannot tell who is a case."""
        return findings.screening_yield(self.model, seed=self._seed) if self._is_known else ()

    @cached_property
    def label_sets(self) -> Bools:
        """(sets, n). There are none without a level."""
        if (
            not (n_sets := self.settings["label_sets"])
            or self.answer.is_floor
            or not self._is_known
        ):
            return np.empty((0, len(self.ids)), dtype=bool)
        return findings.label_sets(self.model, n_sets=n_sets, seed=self._seed)

    @cached_property
    def worklist(self) -> pl.DataFrame | None:
        """The likeliest patients with no code and no answer, each with reasons and values."""
        fit = self.model.fit_
        return worklist(fit, self.table, self.settings["worklist"] * fit.model.can_rank)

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

    def with_answers(self, drawn: "ChartReview", answers: ArrayLike) -> "Relabelling":
        """These results with one more wave of charts, as a new object. The mixture is not refitted.

        Parameters
        ----------
        drawn : ChartReview
            From `review`. A wave that was given before has its answers replaced.
        answers : array of shape (charts,)
            In the order of `drawn.sheet`: 1, 0, or NaN for a chart that could not tell.
        """
        model = self.model.with_waves(drawn.answered(self.table, self.model.fit_, answers))
        on_map = self.map and self.map.again(
            model, self.table.features, self.table.person, self._seed
        )
        return replace(self, model=model, map=on_map)

    def headline(self) -> list[str]:
        """The finding in a few plain sentences."""
        return headline(self.answer, self.review, self.tests, self.sources)

    def write(self, out: str | Path) -> None:
        frame = self.model.fit_.frame
        optional = {WORKLIST: self.worklist, FRAME: frame_table(frame, self.ids)}
        tables = {PATIENTS: self.patients, **self.other_tables}
        tables |= {name: it for name, it in optional.items() if it is not None}
        if len(self.label_sets):
            sets = {f"set_{j}": row.view(np.int8) for j, row in enumerate(self.label_sets, 1)}
            tables[LABEL_SETS] = self.ids.to_frame().with_columns(**sets)
        with self._writing(out, tables, row_order(self.table)) as scratch:
            for_review = frame_fields(frame, self.ids, FRAME in tables)
            save_with_reading(self.model, scratch / MODEL, self.settings, **for_review)

    def explorer(self) -> str | None:
        return self.map.explorer(self.patients, self.table.features) if self.map else None

    @property
    def _seed(self) -> int:
        return int(self.settings["seed"])

    @property
    def _is_known(self) -> bool:
        return bool(self.model.verdict_.status != "not_identified")

    def _findings(self) -> dict[str, Any]:
        """The answer, and each other finding under the name of its section of the report."""
        sets = self.label_sets
        cases = len(sets) and float(np.average(sets.mean(axis=0), weights=self.model.fit_.weight))
        return self.answer._asdict() | {
            "headline": self.headline(),
            "review": self.review,
            "tests": self.tests,
            "associations": self.associations,
            "validation": self.validation,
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
