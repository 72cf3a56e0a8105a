"""The report of a relabelling: a module and a template for each finding."""

from typing import Any

from undercoded.report.sections import (
    associations,
    convergence,
    evidence,
    labs,
    odds,
    overlay,
    priors,
    review,
    scenarios,
    screening,
    subgroups,
    validation,
)
from undercoded.report.sections.section import Section

# In the order of the page.
SECTIONS: tuple[Section[Any], ...] = (
    review.REVIEW,
    review.CALIBRATION,
    evidence.TESTS,
    associations.ASSOCIATIONS,
    validation.VALIDATION,
    evidence.SOURCES,
    evidence.SURVEY,
    labs.LABS,
    labs.CLASSES,
    odds.ODDS,
    overlay.MAP,
    subgroups.SUBGROUPS,
    screening.SCREENING,
    screening.LABEL_SETS,
    scenarios.SCENARIOS,
    scenarios.SEVERITY,
    priors.PRIORS,
    convergence.TRACES,
    convergence.MASKING,
)
