"""Where everyone is tested, a prevalence is a count."""

import numpy as np
import pytest

from undercoded import load
from undercoded.simulate import examined_cohort
from undercoded.workflows import relabel

N = 2000
X, CODED, TRUTH = examined_cohort(N)
IS_SMALL_SITE = (~CODED).cumsum() * ~CODED % 10 == 1


def relabelled(truth, coded=CODED, w=1.0, **options):
    table = X.drop("eye_exam").with_columns(coded=coded, exam=truth, site=IS_SMALL_SITE, w=w)
    return relabel(table, "coded", features=["hba1c", "bun"], truth="exam", **options)


def counts_that_fit(share, patients):
    return np.arange(np.ceil(share["low"] * patients - 1e-6), share["high"] * patients + 1e-6)


@pytest.mark.parametrize("false_codes", [3, 30])
def test_a_few_false_codes_cannot_be_worked_out(false_codes):
    truth = TRUTH & ~(CODED & (CODED.cumsum() <= false_codes))
    shared = relabelled(truth).shareable
    tests, is_hidden = shared["tests"], false_codes < 11
    assert tests["confirmed_uncoded"] == (truth & ~CODED).sum()
    assert (tests["confirmed"] is None) == (tests["coded_but_negative"] is None) == is_hidden
    for prevalence in shared["prevalence"], shared["sources"][0]["prevalence"]:
        assert truth.sum() in (fitting := counts_that_fit(prevalence, N))
        assert (len(fitting) > 10) == is_hidden


def test_the_model_file_is_the_same_for_several_small_counts(tmp_path):
    saved = set()
    for cases in 3, 4, 5:
        relabelled(CODED | ((~CODED).cumsum() <= cases), out=tmp_path)
        model = load(tmp_path / "model.undercoded")
        saved.add((*model.hidden_share_, model.draws_["hidden_share"].min()))
    assert len(saved) == 1


def test_the_predictive_value_of_a_dozen_codes_counts_no_false_one():
    coded = CODED & (CODED.cumsum() <= 12)
    shared = relabelled(TRUTH & ~(coded & (coded.cumsum() <= 3)), coded).shareable
    assert len(counts_that_fit(shared["tests"]["positive_predictive_value"], 12)) > 5


@pytest.mark.parametrize("w", [1.0, 1.0 + 9 * IS_SMALL_SITE, 1.0 + 3 * (np.arange(N) % 3 == 0)])
def test_a_groups_few_cases_cannot_be_worked_out(w):
    truth = np.where(IS_SMALL_SITE, IS_SMALL_SITE.cumsum() <= 4, TRUTH)
    results = relabelled(truth, w=w, weights="w" if np.ndim(w) else None, groups=["site"])
    (column,) = results.shareable["subgroups"]
    assert column["groups"][1]["rounded_to"] >= 10 / IS_SMALL_SITE.sum()
    for group, rows in zip(column["groups"], (~IS_SMALL_SITE, IS_SMALL_SITE), strict=True):
        assert len(counts_that_fit(group["prevalence"], rows.sum())) > 10


def test_a_few_confirmed_cases_are_withheld_and_so_is_what_would_give_them():
    is_found = TRUTH & ~CODED & ((TRUTH & ~CODED).cumsum() <= 5)
    results = relabelled(np.where(is_found | CODED | ~TRUTH, TRUTH, np.nan))
    assert results.tests.confirmed_uncoded == 5
    tests = results.shareable["tests"]
    assert tests["confirmed_uncoded"] is tests["confirmed"] is None
    assert "are confirmed" not in (page := results.report())
    assert "rounded outwards to protect" in page
    assert "confidence interval" not in page


def test_a_few_false_codes_round_the_shares_however_many_are_untested():
    truth = np.where(np.arange(N) % 2, np.nan, TRUTH)
    truth[np.flatnonzero(CODED & (truth == 1))[:3]] = 0
    assert relabelled(truth).shareable["rounded_to"] == 0.01
