import numpy as np
import pytest

from undercoded import UndercodedError
from undercoded.table import container
from undercoded.table.atomic import replacing
from undercoded.table.container import Stored, read_model, write_model

MODEL = Stored("example", {"name": "é"}, {"draws": np.arange(600.0)})


def test_a_model_comes_back_whole(tmp_path):
    write_model(tmp_path / "m", MODEL)
    kind, fields, arrays = read_model(tmp_path / "m")
    assert (kind, fields) == ("example", {"name": "é"})
    np.testing.assert_array_equal(arrays["draws"], np.arange(600.0))


@pytest.mark.parametrize(
    "damage", [lambda b: b[:200], lambda b: b"id,age", lambda b: b[:2000] + b"x" + b[2001:]]
)
def test_a_damaged_file_is_named(tmp_path, damage):
    write_model(path := tmp_path / "m", MODEL)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UndercodedError, match="damaged"):
        read_model(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT_VERSION", container.FORMAT_VERSION + 1)
        write_model(tmp_path / "m", MODEL)
    with pytest.raises(UndercodedError, match="upgrade"):
        read_model(tmp_path / "m")


def test_an_interrupted_write_leaves_the_earlier_file(tmp_path):
    (path := tmp_path / "out.csv").write_text("earlier")

    def write_half():
        with replacing(path) as scratch:
            scratch.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [p.read_text() for p in tmp_path.iterdir()] == ["earlier"]
