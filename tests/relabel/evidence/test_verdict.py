from types import SimpleNamespace

import pytest

from tests.relabel.test_rules import doubts
from undercoded.relabel.estimate import Estimate
from undercoded.relabel.evidence.level import Level
from undercoded.relabel.evidence.verdict import judge_evidence
from undercoded.relabel.evidence.weighing import Weighed


@pytest.mark.parametrize(("high", "status"), [(0.29, "ok"), (0.31, "weak")])
def test_a_review_is_judged_by_its_own_width_whatever_the_model(high, status):
    share = Estimate(0.2, 0.1, high)
    level = Level("review", 0.0, share, share, None, None)
    model = SimpleNamespace(
        level=level, description=SimpleNamespace(verdict=None), is_taught=False, learned=None
    )
    weighed = Weighed(model, None, None, (level, level), None, ())
    found = judge_evidence(weighed, doubts(False, has_signal=False, share=(0.05, 0.8)), None)
    assert found.status == status
    assert "better than chance" in " ".join(found.reasons)
    assert "or most" not in " ".join(found.reasons)
    assert "only the charts change a label" in found.reasons[-1]
