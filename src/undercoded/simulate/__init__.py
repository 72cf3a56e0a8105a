"""Simulated cohorts whose truth is known."""

from undercoded.simulate.coding import group_gap, severity_gap
from undercoded.simulate.demo import demo_cohort, examined_cohort
from undercoded.simulate.extract import write_extract
from undercoded.simulate.paper import label_switching, paper_case
from undercoded.simulate.truth import Simulated

__all__ = [
    "Simulated",
    "demo_cohort",
    "examined_cohort",
    "group_gap",
    "label_switching",
    "paper_case",
    "severity_gap",
    "write_extract",
]
