import numpy as np
import pytest

from undercoded import UndercodedError, load
from undercoded.relabel.findings import label_sets, screening_yield


def test_label_sets_have_the_mean_and_the_spread_of_the_estimate(cohort, either_model):
    prevalences = label_sets(either_model, cohort.X, 200).mean(axis=1)
    mean, low, high = either_model.prevalence_
    assert prevalences.mean() == pytest.approx(mean, abs=4 * prevalences.std() / np.sqrt(200))
    assert 3.92 * prevalences.std() == pytest.approx(high - low, rel=0.3)


def test_label_sets_keep_the_codes_or_else_the_reviewers_answers(cohort, model, reviewed_model):
    assert label_sets(model, cohort.X, 5)[:, cohort.labelled].all()
    answered, sets = reviewed_model.review_.answered, label_sets(reviewed_model, cohort.X, 20)
    assert (sets[:, answered] == reviewed_model.probability_[answered]).all()
    assert 0.5 < sets[:, cohort.labelled].mean() < 0.85


def test_the_yield_is_what_screening_would_find(cohort, model):
    unlabelled = np.flatnonzero(~cohort.labelled)
    found = cohort.truth[unlabelled[np.argsort(-model.probability_[unlabelled])]].cumsum()
    table = screening_yield(model, cohort.X, [200, 1000, unlabelled.size])
    for row in table:
        assert row.cases_found.low <= found[row.screened - 1] <= row.cases_found.high
    assert table[-1].share_of_hidden_found == pytest.approx(1)


def test_a_saved_model_has_no_patients_to_draw_for(cohort, model, tmp_path):
    model.save(tmp_path / "model")
    with pytest.raises(UndercodedError, match="holds no patients"):
        label_sets(load(tmp_path / "model"), cohort.X)
