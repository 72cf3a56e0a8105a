"""What turns an estimate into a finding: sensitivity, chart review, subgroups, the hand-off."""

from undercoded.relabel.findings.charts import draw_charts
from undercoded.relabel.findings.groups import subgroups
from undercoded.relabel.findings.handoff import label_sets, screening_yield
from undercoded.relabel.findings.masking import masking_check
from undercoded.relabel.findings.priors import local_sensitivity, prior_scenarios
from undercoded.relabel.findings.review import correct_by_review
from undercoded.relabel.findings.severity import severity_curve

__all__ = [
    "correct_by_review",
    "draw_charts",
    "label_sets",
    "local_sensitivity",
    "masking_check",
    "prior_scenarios",
    "screening_yield",
    "severity_curve",
    "subgroups",
]
