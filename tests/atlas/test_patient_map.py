import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from undercoded import MuralForest, PatientMap, UndercodedError, load


@pytest.fixture(scope="module", params=["forest", "values"])
def model(clinic, request):
    """With a reference sample, so that some fitted rows are placed as new ones are."""
    return PatientMap(request.param, n_reference=450).fit(clinic[0])


def test_clusters_are_found_counted_and_described(clinic, model):
    assert adjusted_rand_score(clinic[1], model.labels_) > 0.99
    assert [cluster.size for cluster in model.clusters_] == np.bincount(model.labels_).tolist()
    assert min(cluster.stability for cluster in model.clusters_) > 0.95
    traits = [str(trait) for trait in model.clusters_[0].traits[:2]]
    assert sorted(traits) == [
        "lactate missing in 100% against 0%",
        "ward = general in 100% against 0%",
    ]


def test_fit_predict_gives_the_fitted_rows_clusters(clinic, model):
    assert np.array_equal(clone(model).fit_predict(clinic[0]), model.labels_)


def test_slices_of_a_continuum_are_less_stable():
    X = np.random.default_rng(0).normal(size=(600, 8))
    clusters = PatientMap("values", n_clusters=5).fit(X).clusters_
    assert len(clusters) == 5
    assert np.mean([cluster.stability for cluster in clusters]) < 0.75


def test_a_place_does_not_depend_on_who_comes_along(clinic, model):
    table = clinic[0]
    assert np.array_equal(model.transform(table), model.embedding_)
    assert np.array_equal(model.predict(table), model.labels_)
    for row in 0, 333, 599:
        assert np.array_equal(model.transform(table[row : row + 1])[0], model.embedding_[row])


def test_a_saved_map_is_the_same_map(clinic, model, tmp_path):
    model.save(tmp_path / "map")
    loaded = load(tmp_path / "map")
    assert np.array_equal(loaded.transform(clinic[0]), model.embedding_)
    assert np.array_equal(loaded.predict(clinic[0]), loaded.labels_)
    assert loaded.clusters_ == model.clusters_
    assert loaded.get_params() == model.get_params()


def test_results_do_not_depend_on_the_number_of_cores(clinic, monkeypatch):
    table = pl.concat([clinic[0].with_columns(pl.col("a") + step / 9) for step in range(5)])
    results = []
    for cores in 1, 3:
        monkeypatch.setattr("undercoded.compute.parallel.cpu_count", lambda cores=cores: cores)
        model = PatientMap(n_reference=2000, n_landmarks=100).fit(table)
        results.append(np.column_stack([model.embedding_, model.labels_]))
    assert np.array_equal(*results)


def test_the_seed_decides_the_map(clinic):
    first, again, other = (PatientMap(random_state=s).fit_transform(clinic[0]) for s in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_patient_with_almost_no_data_is_placed_and_flagged(clinic, model):
    blank = clinic[0].clear(2).with_columns(a=pl.Series([None, 6.0]))
    placement = model.place(pl.concat([blank, clinic[0][:1]]))
    assert placement.almost_no_data.tolist() == [True, True, False]
    assert np.isfinite(placement.coordinates).all()


def test_an_unseen_category_counts_as_a_gap(clinic, model):
    new, gap = (clinic[0][-5:].with_columns(ward=pl.lit(it, pl.String)) for it in ("burns", None))
    assert np.array_equal(model.transform(new), model.transform(gap))


@pytest.mark.parametrize("distance", ["forest", "values"])
@pytest.mark.parametrize("embedding", ["phate", "diffusion"])
@pytest.mark.parametrize("columns", [1, 3])
def test_a_table_of_few_different_rows_is_mapped(distance, embedding, columns):
    X = np.random.default_rng(0).integers(2, size=(300, columns))
    model = PatientMap(distance, embedding=embedding).fit(X)
    assert np.isfinite(model.embedding_).all()
    assert 2 <= len(np.unique(model.embedding_, axis=0)) <= 2**columns
    assert len(model.clusters_) >= 2


def test_a_given_distance_is_copied_and_survives_saving(clinic, tmp_path):
    forest = MuralForest("paper", n_estimators=10)
    PatientMap(forest).fit(clinic[0]).save(tmp_path / "map")
    assert not hasattr(forest, "columns_")
    assert load(tmp_path / "map").distance.rules == "paper"


def test_anndata_gets_the_table_the_map_and_the_graph(clinic, model):
    data = model.to_anndata(clinic[0])
    assert np.array_equal(data.X, clinic[0].drop("ward").to_numpy(), equal_nan=True)
    assert data.obs["ward"].tolist() == clinic[0]["ward"].to_list()
    assert np.array_equal(data.obsm["X_phate"], model.embedding_)
    rows, columns = data.obsp["distances"].nonzero()
    assert np.mean(clinic[1][rows] == clinic[1][columns]) > 0.99
    with pytest.raises(UndercodedError, match="fitted on"):
        model.to_anndata(clinic[0].reverse())


@pytest.mark.parametrize(
    "options",
    [{"distance": "gower"}, {"embedding": "umap"}, {"n_clusters": 0}, {"n_landmarks": 10**6}],
)
def test_a_bad_parameter_is_refused(clinic, options):
    with pytest.raises(UndercodedError):
        PatientMap(**options).fit(clinic[0])
