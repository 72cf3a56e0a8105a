"""The one decorator that compiles a kernel."""

import hashlib
import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math flag but `nnan` and `ninf`, under which isnan(nan) would be false.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, free of the GIL, and keep the machine code."""
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)
    users_choice = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder(Path(inspect.getfile(function)).parent))
    with suppress(RuntimeError):  # Nothing is writable: compile in every run.
        compiled.enable_caching()
    numba.config.CACHE_DIR = users_choice
    return cast(Function, compiled)


@cache
def _cache_folder(package: Path) -> Path:
    """Name a folder after every kernel source that a kernel in `package` may call.

    numba watches only a kernel's own file, and would serve stale code after a callee changed.
    """
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for path in sorted({*package.glob("*.py"), *Path(__file__).parent.glob("*.py")}):
        if b"@kernel" in (source := path.read_bytes()):
            digest.update(source)
    root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("undercoded", appauthor=False)
    return Path(root) / f"{package.name}-{digest.hexdigest()[:16]}"
