import json

import anndata
import numpy as np
import polars as pl
import pytest

from undercoded import UndercodedError
from undercoded.cli import main
from undercoded.workflows import map_patients


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    sick = np.arange(300) < 100
    labs = rng.normal(size=(300, 4)) + 7 * sick[:, None]
    return pl.DataFrame(labs, ["bun", "crp", "wbc", "lactate"]).with_columns(
        mrn=pl.Series([f"00{number}" for number in rng.permutation(300) + 70_000]),
        lactate=pl.Series(np.where(sick, labs[:, 3], -99)),
        died=pl.Series(np.where(sick, "yes", "no")),
    )


@pytest.mark.parametrize("distance", ["forest", "values"])
def test_map_writes_its_files_and_score_repeats_its_places(table, tmp_path, capsys, distance):
    source, out, scored = (str(tmp_path / name) for name in ("in.csv", "out", "scored.csv"))
    table.write_csv(source)
    options = f"--id mrn --colour died --missing lactate=-99 --anndata --distance {distance}"
    main(["map", source, *options.split(), "--out", out])
    assert "lactate missing in 100% against 0%" in capsys.readouterr().out
    patients = pl.read_csv(f"{out}/patients.csv", infer_schema=False)
    assert patients.columns == ["mrn", "x", "y", "cluster", "almost_no_data"]
    assert patients["mrn"].equals(table["mrn"])
    assert patients["cluster"].to_list() == ["1"] * 100 + ["0"] * 200
    summary = (tmp_path / "out/shareable/summary.json").read_text()
    assert json.loads(summary)["settings"]["features"] == ["bun", "crp", "wbc", "lactate"]
    assert not any(mrn in summary for mrn in table["mrn"])
    assert anndata.read_h5ad(f"{out}/map.h5ad").obs["died"].to_dict() == dict(
        table["mrn", "died"].rows()
    )
    main(["score", f"{out}/model.undercoded", source, "--out", scored])
    assert pl.read_csv(scored, infer_schema=False).equals(patients)


def test_the_user_sets_the_clusters_and_overrules_the_gaps(table):
    results = map_patients(table, missing={"lactate": -99}, random_gaps=["lactate"], clusters=3)
    summary = results.summary()
    assert len(summary["clusters"]) == 3
    assert [each["informative"] for each in summary["missingness"]["decisions"]] == [False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"random_gaps": ["crp"], "informative_gaps": ["crp"]}, "cannot be both"),
        ({"random_gaps": ["crp"], "distance": "values"}, "Only the forest"),
        ({"features": ["crp"], "exclude": ["crp"]}, "is excluded"),
        ({"clusters": 0}, "whole number"),
    ],
)
def test_contradictions_are_refused_and_nothing_is_written(table, tmp_path, options, message):
    with pytest.raises(UndercodedError, match=message):
        map_patients(table.drop("lactate"), out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_an_input_is_never_overwritten(table, tmp_path):
    table.write_csv(tmp_path / "patients.csv")
    with pytest.raises(UndercodedError, match="overwrite"):
        map_patients(tmp_path / "patients.csv", out=tmp_path)
