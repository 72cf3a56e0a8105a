"""New rows are read alike, whether they come whole or in batches."""

import numpy as np
import polars as pl
import pytest

from undercoded import PUMixture, UndercodedError
from undercoded.simulate import paper_case
from undercoded.workflows import batches, relabel, score


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    X, labelled, _ = paper_case(1, n_labelled=100, n_unlabelled=400)
    table = X.rename({"lab1": "lab_one"}).with_columns(coded=labelled)
    out = tmp_path_factory.mktemp("fit")
    relabel(table, "coded", family="t", missing={"Lab one": [-999]}, label_sets=0, out=out)
    return out / "model.undercoded"


@pytest.fixture
def patients():
    return paper_case(1, n_labelled=10, n_unlabelled=20).X.rename({"lab1": "lab_one"})


@pytest.fixture(params=["new.csv", "new.parquet"])
def saved(request, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_CELLS", 20)

    def saved(frame):
        path = tmp_path / request.param
        (frame.write_csv if path.suffix == ".csv" else frame.write_parquet)(path)
        return path

    return saved


@pytest.mark.parametrize("id", [None, "mrn"])
@pytest.mark.parametrize(
    ("last", "message"),
    [
        (" 3", r"1 duplicate id, on 2 rows \(such as rows 4 and 30\)"),
        (None, "no id in 1 of 30 rows, first in row 30"),
    ],
)
def test_every_row_needs_its_own_id(model, patients, saved, tmp_path, id, last, message):
    table = saved(patients.with_columns(mrn=pl.Series([*map(str, range(29)), last])))
    with pytest.raises(UndercodedError, match=f"{table.name}: Column 'mrn' has {message}"):
        score(model, table, id=id, out=tmp_path / "scores.csv")
    assert list(tmp_path.iterdir()) == [table]


def test_the_probability_is_the_diseases_whichever_label_sorts_first():
    X, labelled, truth = paper_case(1, n_labelled=100, n_unlabelled=400)
    fitted = PUMixture(family="t", pos_label="coded").fit(X, np.where(labelled, "coded", "uncoded"))
    scores = score(fitted, X.filter(~labelled)).patients
    assert scores["probability"].to_numpy() == pytest.approx(
        fitted.probability_[~labelled], abs=1e-5
    )
    assert (scores["relabelled"].to_numpy() == truth[~labelled]).mean() > 0.8


def test_a_sites_id_is_not_taken_for_a_patients(model, patients, saved):
    scores = score(model, saved(patients.with_columns(site_id=pl.int_range(30) % 3))).patients
    assert scores["row"].to_list() == [str(row) for row in range(1, 31)]


def test_the_fits_sentinels_apply_however_their_column_was_spelled(model, patients, saved):
    coded, gap = (patients[:1].with_columns(lab_one=pl.lit(x, pl.Float64)) for x in (-999, None))
    assert score(model, saved(coded)).patients.equals(score(model, gap).patients)
    assert score(model, saved(coded), missing={"LAB ONE": []}).readings[0]["sentinels"] == 0
