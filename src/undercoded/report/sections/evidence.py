"""Tests, sources and a survey's design, without the few results that a share would count."""

from itertools import product
from typing import Any

import numpy as np

from undercoded.relabel.findings.evidence import (
    COUNTED,
    BySource,
    ResultFindings,
    SurveyFindings,
    result_cells,
)
from undercoded.relabel.fit import Fit
from undercoded.report.disclosure.threshold import Threshold, with_digits
from undercoded.report.sections.answer import rounding_of, shareable_sensitivity, shareable_shares
from undercoded.report.sections.review import shareable_true_codes
from undercoded.report.sections.section import Section

_SIDES = (1, 1, 1, 0, 0, 0), (0, 0, 0, 1, 1, 1)


def _tests(found: ResultFindings, fit: Fit, threshold: Threshold) -> ResultFindings:
    """Each count in turn is shown unless, with those before it, it would give a small one."""
    cells = result_cells(fit)
    small = [it for it in product((0, 1), repeat=6) if threshold.is_small(int(cells @ it))]
    known = [*_SIDES, *np.eye(6)[cells == 0]]
    withheld: dict[str, Any] = {}
    for name, among in COUNTED.items():
        rank = np.linalg.matrix_rank(trial := [*known, among])
        if any(np.linalg.matrix_rank([*trial, it]) == rank for it in small):
            withheld[name] = None
        else:
            known = trial
    sensitivity = shareable_sensitivity(found.sensitivity, fit, threshold)
    checked, step = cells[3:5], threshold.step(int(cells[3:5].sum()) // 2)
    true_codes = shareable_true_codes(found.positive_predictive_value, checked, threshold, step)
    found = found._replace(sensitivity=sensitivity, positive_predictive_value=true_codes)
    return found._replace(**withheld, auc=round(found.auc, 2))


def _sources(rows: tuple[BySource, ...], fit: Fit, threshold: Threshold) -> tuple[BySource, ...]:
    *others, by_codes = rows
    return *(shareable_shares(row, fit, threshold) for row in others), by_codes


def _design(found: SurveyFindings, fit: Fit, threshold: Threshold) -> SurveyFindings:
    """Where each person is a PSU, their number would count the rows that repeat one."""
    rows = fit.probability.size
    psus = None if threshold.is_small(rows - (found.psus or 0)) else found.psus
    worth = int(with_digits(float(found.effective_patients), 2))
    errors = {} if rounding_of(fit, threshold) else with_digits(found.standard_errors, 3)
    return SurveyFindings(found.strata, psus, worth, errors)


TESTS = Section("tests", ResultFindings, _tests)
SOURCES = Section("sources", tuple[BySource, ...], _sources)
SURVEY = Section("survey", SurveyFindings, _design)
