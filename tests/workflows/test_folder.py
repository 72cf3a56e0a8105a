import signal
from pathlib import Path

import pytest

from undercoded import UndercodedError
from undercoded.workflows.folder import check_outputs, replacing_together


def contents(folder):
    return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def earlier(tmp_path):
    for name in ("a", "b", "stale", "sheet"):
        (tmp_path / name).write_text("old")
    return tmp_path


def write(folder, error=None):
    with replacing_together(folder, stale=["a", "stale"]) as scratch:
        for name in "ab":
            (scratch / name).write_text("new")
        if error:
            raise error


def test_a_run_replaces_its_own_files_and_leaves_the_others(earlier):
    write(earlier)
    assert contents(earlier) == {"a": "new", "b": "new", "sheet": "old"}


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_run_that_stops_changes_nothing(earlier, error):
    before = sorted(earlier.iterdir()), contents(earlier)
    for folder in (earlier, earlier / "new"):
        with pytest.raises(error):
            write(folder, error)
    assert (sorted(earlier.iterdir()), contents(earlier)) == before


def test_ctrl_c_between_two_renames_cannot_mix_runs(earlier, monkeypatch):
    rename, handler = Path.replace, signal.getsignal(signal.SIGINT)

    def interrupted(source, target):
        rename(source, target)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Path, "replace", interrupted)
    write(earlier)
    assert contents(earlier) == {"a": "new", "b": "new", "sheet": "old"}
    assert signal.getsignal(signal.SIGINT) == handler


@pytest.mark.parametrize(
    ("output", "message"),
    [("a", "overwrite an input"), ("b/c/d", "is a file"), ("", "is a folder")],
)
def test_places_that_cannot_take_an_output(earlier, output, message):
    with pytest.raises(UndercodedError, match=message):
        check_outputs([earlier / output], [earlier / "a"])
