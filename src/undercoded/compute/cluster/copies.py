"""Give each worker its own copy of an array, once, for as long as the array lives here.

One scattered future would not do. Dask drops its spare replicas whenever no task waits for them,
as between a sampler's rounds, and cannot make it again after its last holder has died.
"""

import pickle
import warnings
import weakref
from collections.abc import Container
from typing import Any

from undercoded.compute.arrays import Array
from undercoded.compute.cluster.packing import pack

# By client and array: the packed array's future, and each worker's unpacked one.
_sent: dict[tuple[str, int], tuple[Any, dict[str, Any]]] = {}


def copy_on(client: Any, worker: str, array: Array, present: Container[str]) -> Any:
    """The future of `worker`'s copy of `array`. Copies of workers not `present` are given up."""
    key = client.id, id(array)
    if key not in _sent or _sent[key][0].cancelled():
        _sent[key] = submit(client, None, bytes, pack(array)), {}
        weakref.finalize(array, _sent.pop, key, None)
    packed, copies = _sent[key]
    for lost in [holder for holder in copies if holder not in present]:
        del copies[lost]
    if worker not in copies:
        copies[worker] = submit(client, worker, pickle.loads, packed)
    return copies[worker]


def submit(client: Any, worker: str | None, *call: Any) -> Any:
    """Run a call on `worker`, or on another if that one is lost or None.

    The data are within the task, so that the scheduler can hand them out again.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(*call, workers=worker, allow_other_workers=bool(worker), pure=False)
