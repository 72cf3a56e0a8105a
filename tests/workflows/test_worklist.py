import numpy as np
import polars as pl
import pytest

from undercoded.workflows import relabel


@pytest.fixture(scope="module")
def table():
    """A case has either a high `sugar` or a low `iron`."""
    rng = np.random.default_rng(0)
    kind, (sugar, iron, noise) = (
        rng.choice(3, 3000, p=[0.7, 0.15, 0.15]),
        rng.normal(size=(3, 3000)),
    )
    labs = {"sugar": sugar + 4 * (kind == 1), "iron": iron - 4 * (kind == 2), "reason_1": noise}
    exam = np.where(rng.random(3000) < 0.3, kind > 0, np.nan)
    others = {"kind": kind, "exam": exam, "coded": (kind > 0) & (rng.random(3000) < 0.3)}
    return pl.DataFrame(labs | others).with_columns(id=pl.format("=P{}", pl.int_range(3000)))


@pytest.mark.parametrize(
    "evidence", [{"exclude": ["kind", "exam"]}, {"exclude": "kind", "truth": "exam"}]
)
def test_the_likeliest_come_first_each_with_their_own_reason(table, evidence, tmp_path):
    results = relabel(table, "coded", worklist=300, out=tmp_path, **evidence)
    listed = results.worklist.join(table, on="id", maintain_order="left")
    assert listed["rank"].to_list() == list(range(1, 301))
    assert listed["probability"].is_sorted(descending=True)
    assert not listed["coded"].any()
    assert listed["exam"].is_nan().all() == ("truth" in evidence)
    assert (listed["sugar"] == listed["sugar_right"]).all()
    assert (listed["reason_1_"] == listed["reason_1_right"]).all()
    expected = listed["kind"].replace_strict({0: "", 1: "sugar", 2: "iron"})
    assert (listed["reason_1"].str.split(" ").list.first() == expected).mean() > 0.97
    name, value, _, usual = listed["reason_1"][0].removesuffix(")").split()
    assert (float(value), float(usual)) == (
        pytest.approx(listed[name][0], 1e-4),
        pytest.approx(0, abs=0.3),
    )
    assert pl.read_csv(tmp_path / "worklist.csv")["id"].str.starts_with("'=P").all()
    assert "Examining the first 100 would find" in results.report()


def test_there_is_none_if_nothing_ranks_the_patients(table):
    assert relabel(table.select("reason_1", "coded"), "coded").worklist is None
