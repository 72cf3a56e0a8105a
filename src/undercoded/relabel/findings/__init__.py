"""What follows from a fit, each in a module of its own.

Each function takes a fitted `PUMixture`. It may be given the table too, and then checks that it is
the one that was fitted.
"""

from undercoded.relabel.evidence.charts import draw_charts as draw_charts
from undercoded.relabel.findings.associations import associations as associations
from undercoded.relabel.findings.groups import subgroups as subgroups
from undercoded.relabel.findings.labels import label_sets as label_sets
from undercoded.relabel.findings.masking import masking_check as masking_check
from undercoded.relabel.findings.priors import local_sensitivity as local_sensitivity
from undercoded.relabel.findings.priors import prior_scenarios as prior_scenarios
from undercoded.relabel.findings.scenarios import coding_scenarios as coding_scenarios
from undercoded.relabel.findings.screening import screening_yield as screening_yield
from undercoded.relabel.findings.validation import validation as validation
