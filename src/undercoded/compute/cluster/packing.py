"""Pickle work so that a worker computes exactly what this process would have.

Dask's own serialisers hand over read-only arrays, for which every kernel would compile again.
"""

import io
import pickle
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.extending import is_jitted

from undercoded.compute.arrays import Array
from undercoded.compute.threads import one_blas_thread

_LARGE_BYTES = 8192

# Unpickling imports modules, and two threads that import one package can see it half made.
_importing = threading.Lock()


def pack(value: Any) -> bytes:
    """What `pickle.loads` turns back into `value`."""
    file = io.BytesIO()
    _Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def pack_apart(value: Any) -> tuple[bytes, list[Array]]:
    """`value` without its large arrays, and those arrays, which can then be sent only once."""
    file = io.BytesIO()
    pickler = _PicklerApart(file)
    pickler.dump(value)
    return file.getvalue(), pickler.arrays


def run_packed(call: bytes, tasks: bytes, *arrays: Array) -> bytes:
    """On a worker: apply a function from `pack_apart` to each of the tasks from `pack`."""
    with _importing:
        function, unpacked = _Unpickler(call, arrays).load(), pickle.loads(tasks)
    with one_blas_thread():
        return pack([function(task) for task in unpacked])


class _Pickler(pickle.Pickler):
    def reducer_override(self, part: Any) -> Any:
        if is_jitted(part):  # By name: numba would send the source, and lose the compiled code.
            return part.__qualname__
        if type(part) is np.ndarray and not part.flags.forc:
            # Rows cut from a column-major table stay so, since the order of sums follows it.
            return part.copy(order="K").__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        return NotImplemented


class _PicklerApart(_Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.arrays: list[Array] = []

    def persistent_id(self, part: Any) -> int | None:
        if type(part) is not np.ndarray or part.nbytes < _LARGE_BYTES:
            return None
        self.arrays.append(part)
        return len(self.arrays) - 1


class _Unpickler(pickle.Unpickler):
    def __init__(self, packed: bytes, arrays: Sequence[Array]) -> None:
        super().__init__(io.BytesIO(packed))
        self._arrays = arrays

    def persistent_load(self, position: int) -> Array:
        return self._arrays[position]
