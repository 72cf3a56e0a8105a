import numpy as np
import pytest
from scipy import stats

from undercoded import UndercodedError
from undercoded.simulate import label_switching, paper_case

# The distribution of one lab, by case of the paper, for (is a case, sex).
MARGINS = {
    1: lambda case, female: stats.t(2 if case else 5, 1 + female + 2 * (not case)),
    2: lambda case, female: stats.gamma(5 if female else 2, 2 * (not case), 0.5 if female else 1),
    3: lambda case, female: stats.cauchy(1 + female + 2 * (not case), 0.5),
}


@pytest.mark.parametrize("number", MARGINS)
def test_labs_follow_the_papers_distributions(number):
    X, _, truth = paper_case(number, 0.5, n_unlabelled=20_000)
    for case in (True, False):
        for female in (True, False):
            rows = (truth == case) & ((X["sex"] == "female").to_numpy() == female)
            margin = MARGINS[number](case, female)
            assert stats.kstest(X["lab2"].to_numpy()[rows], margin.cdf).pvalue > 0.001


def test_labelled_patients_are_cases_and_the_hidden_share_is_as_asked():
    cohort = paper_case(1, hidden_share=0.6, n_labelled=50, n_unlabelled=10_000)
    assert cohort.labelled.sum() == 50
    assert cohort.truth[cohort.labelled].all()
    assert cohort.hidden_share == pytest.approx(0.6, abs=4 * np.sqrt(0.24 / 10_000))


def test_the_seed_decides_the_cohort():
    assert label_switching(seed=3).X.equals(label_switching(seed=3).X)
    assert not label_switching(seed=3).X.equals(label_switching(seed=4).X)


@pytest.mark.parametrize("arguments", [(4,), (1, 30)])
def test_settings_that_the_paper_lacks_are_refused(arguments):
    with pytest.raises(UndercodedError):
        paper_case(*arguments)
