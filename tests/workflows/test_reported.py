import pytest

from undercoded import UndercodedError
from undercoded.simulate import paper_case
from undercoded.workflows import compare, map_patients

X = paper_case(1, n_labelled=20, n_unlabelled=180).X


def test_one_command_does_not_overwrite_anothers_results(tmp_path):
    map_patients(X, out=tmp_path)
    before = (tmp_path / "shareable/summary.json").read_bytes()
    with pytest.raises(UndercodedError, match="holds the results of map"):
        compare(X, by="sex", out=tmp_path)
    assert (tmp_path / "shareable/summary.json").read_bytes() == before

    map_patients(X, seed=1, out=tmp_path)
    assert (tmp_path / "shareable/summary.json").read_bytes() != before
