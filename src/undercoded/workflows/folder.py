"""Write a run's files together, so that a folder never mixes two runs."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from undercoded.errors import UndercodedError


def paths_among(*inputs: Any) -> tuple[Path, ...]:
    """Those of `inputs` that name files, as opposed to frames, models or None."""
    return tuple(Path(item).resolve() for item in inputs if isinstance(item, str | os.PathLike))


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Stop unless each of these files can be written, and none is one of the inputs."""
    existing = [path for path in inputs if path.exists()]
    for path in outputs:
        if path.is_dir():
            raise UndercodedError(f"{path} is a folder, where a file is to go; change --out.")
        if path.exists() and any(map(path.samefile, existing)):
            raise UndercodedError(f"Writing {path} would overwrite an input; change --out.")
        parent = next(parent for parent in path.absolute().parents if parent.exists())
        if not parent.is_dir():
            raise UndercodedError(f"{parent} is a file, where a folder is needed; change --out.")
        if not os.access(parent, os.W_OK | os.X_OK):
            raise UndercodedError(f"You may not write in {parent}; change --out.")


@contextmanager
def replacing_together(folder: Path, stale: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a scratch folder, whose files all move into `folder` if the block ends well.

    Of the files already there, those named in `stale` go, and the others stay.
    """
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=folder))
    try:
        yield scratch
        moves = {
            path: folder / path.relative_to(scratch)
            for path in scratch.rglob("*")
            if path.is_file()
        }
        check_outputs(moves.values())
        with _uninterrupted():
            for source, target in moves.items():
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
            for path in {folder / name for name in stale} - set(moves.values()):
                path.unlink(missing_ok=True)
    finally:
        shutil.rmtree(scratch)
        if is_new:
            with suppress(OSError):  # Only an empty folder goes.
                folder.rmdir()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Let the last few renames of a run finish, whatever Ctrl-C says."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
