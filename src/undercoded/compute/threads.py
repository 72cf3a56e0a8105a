"""Hold BLAS to one thread: the tasks take the cores, and its sums depend on its thread count."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits = ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so it lasts until the last thread has left its block."""
    global _holders
    with _lock:
        blas = _blas(len(sys.modules))
        if any(library.num_threads > 1 for library in blas.lib_controllers):
            _limits.enter_context(blas.limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()


@lru_cache(maxsize=1)
def _blas(_modules: int) -> Any:
    """The search takes milliseconds, and only an import can change what it finds."""
    return ThreadpoolController().select(user_api="blas")
