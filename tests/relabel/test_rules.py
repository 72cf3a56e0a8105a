"""Each rule of the verdict, alone: one fault is put into a fit that has none."""

import numpy as np
import pytest
from scipy.special import logit

from undercoded.relabel.estimate import Estimate
from undercoded.relabel.sampling.convergence import Convergence
from undercoded.relabel.selection import Candidate, Selection
from undercoded.relabel.verdict import doubts_about, judge

NOISE = np.random.default_rng(0).normal(size=400)
NOISE -= NOISE.mean()


class Family:
    name = "t"


def rival(share, gain=1.0):
    return Candidate(Family, logit([share]), gain + NOISE, 0.8)


def doubts(is_random, share=(0.2, 0.3), auc=0.8, rhat=None, labelled=100, follow=(), **selection):
    chosen = Candidate(None, None, np.ones(400), auc)
    selection = Selection(chosen, None, False, "", True)._replace(**selection)
    convergence = Convergence(rhat or 1, 1000, rhat is None)
    facts = selection, convergence, Estimate(np.mean(share), *share), labelled, follow
    return doubts_about(*facts, is_coded_at_random=is_random)


def verdict(is_random, **fault):
    return judge(doubts(is_random, **fault), 0.8, is_coded_at_random=is_random)


# The fault, its words, the status under coding at random, and whether a floor is in doubt too.
RULES = [
    ({"has_signal": False}, "better than chance", "not_identified", True),
    ({"share": (0.98, 0.995)}, "every uncoded patient", "not_identified", True),
    ({"share": (0.05, 0.8)}, "anywhere from 5% to 80%", "not_identified", True),
    ({"share": (0.1, 0.7), "auc": 0.58}, "anywhere from 10% to 70%", "not_identified", True),
    ({"rhat": 1.25}, "had not settled", "not_identified", True),
    ({"auc": 0.58}, "barely tell", "weak", True),
    ({"labelled": 29}, "Fewer than 30", "weak", True),
    ({"share": (0.3, 0.52)}, "anywhere from 30% to 52%", "weak", False),
    ({"share": (0.1, 0.7)}, "anywhere from 10% to 70%", "weak", False),
    ({"share": (0.01, 0.05)}, "anywhere from 1% to 5%", "weak", False),
    ({"rhat": 1.15}, "had not settled", "weak", True),
    ({"fits_badly": True}, "t shape", "weak", True),
    ({"rival": rival(0.14)}, "near 14%", "weak", True),
    ({"rival": rival(0.36)}, "near 36%", "weak", False),
    ({"follow": ["insulin"]}, "insulin probably follows the diagnosis", "weak", True),
]


@pytest.mark.parametrize(("fault", "words", "status", "doubts_floor"), RULES)
def test_each_rule_bites(fault, words, status, doubts_floor):
    assumed, floor = verdict(True, **fault), verdict(False, **fault)
    assert assumed.status == status
    assert words in assumed.reasons[0]
    assert floor.status == status.replace("weak", "at_least")
    of_floor = "or most" if "anywhere" in words else words  # A floor's reasons quote no upper end.
    assert (of_floor in floor.reasons[0]) == doubts_floor


@pytest.mark.parametrize(
    "nearly",
    [
        {},
        {"share": (0.96, 0.985)},
        {"share": (0.3, 0.49)},
        {"share": (0.001, 0.03)},
        {"share": (0.02, 0.055)},
        {"auc": 0.61},
        {"labelled": 30},
        {"rival": rival(0.16)},
        {"rival": rival(0.34)},
        {"rival": rival(0.14, gain=0.85)},
        {"rival": rival(0.14)._replace(gain=100 * NOISE)},
    ],
)
def test_no_rule_bites_short_of_its_limit(nearly):
    assert verdict(True, **nearly).status == "ok"
    assert verdict(False, **nearly).status == "at_least"


def test_the_gravest_doubt_comes_first():
    assert "had not settled" in verdict(True, labelled=20, rhat=1.3).reasons[0]
