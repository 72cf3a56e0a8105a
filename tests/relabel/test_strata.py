import numpy as np
import polars as pl

from tests.relabel.cohorts import as_cohort
from undercoded.relabel.strata import find_strata


def strata_of(labelled_by_site):
    """Each site has 100 patients."""
    site = np.repeat(list(labelled_by_site), 100)
    labelled = np.concatenate([np.arange(100) < n for n in labelled_by_site.values()])
    cohort = as_cohort(pl.DataFrame({"site": site}), labelled)
    return cohort, find_strata(cohort, cohort.groups)


def test_large_strata_stand_alone():
    cohort, strata = strata_of({"a": 20, "b": 30})
    assert strata.names(cohort.columns) == ["site = a", "site = b"]
    assert strata.note(cohort) == []


def test_small_strata_are_pooled_and_reported():
    cohort, strata = strata_of({"a": 40, "b": 8, "c": 9, "d": 0})
    assert strata.names(cohort.columns) == ["site = a", "all others"]
    assert np.bincount(strata.assign(cohort.values)).tolist() == [100, 300]
    assert strata.note(cohort)[0].startswith("3 strata of site were pooled")


def test_a_pool_that_is_too_small_takes_in_the_smallest_stratum():
    cohort, strata = strata_of({"a": 20, "b": 40, "c": 2})
    assert strata.names(cohort.columns) == ["site = b", "all others"]


def test_a_missing_category_may_be_any_stratum():
    _, strata = strata_of({"a": 20, "b": 30})
    assert strata.candidates(np.array([[1], [np.nan]])).T.tolist() == [[False, True], [True, True]]
