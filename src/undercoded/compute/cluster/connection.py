"""Reach a scheduler, find the active client, and see that there are workers fit for the job."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any
from weakref import WeakKeyDictionary

from undercoded.compute.progress import announce
from undercoded.errors import UndercodedError

_SECONDS_TO_CONNECT = 4
_SECONDS_WITHOUT_WORKERS = 30

_checked: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Send the block's parallel work to the cluster whose scheduler is at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise UndercodedError(
            "A scheduler needs undercoded's extra named dask; install it and run again."
        ) from error
    announce("Reaching the scheduler")
    try:
        # Not as the default, which a client that failed to start would remain.
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UndercodedError(
            f"Cannot reach a Dask scheduler at {address!r}; check that `dask scheduler` is "
            f"running, and give the address that it prints, such as tcp://host:8786 ({error})."
        ) from error
    with client, client.as_current():
        yield


def active_client() -> Any:
    """The user's client, or None. A worker's task has none, since it must not wait for others."""
    from distributed import Client, get_worker

    with suppress(ValueError):
        get_worker()
        return None
    with suppress(ValueError):
        client = Client.current()
        return None if client.asynchronous else client
    return None


def worker_threads(client: Any) -> dict[str, int]:
    """How many threads each worker has, by its address. There is at least one worker."""
    deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
    while not (threads := client.nthreads()):
        if time.monotonic() > deadline:
            raise UndercodedError(
                f"The Dask scheduler at {client.scheduler.address} has had no worker for "
                f"{_SECONDS_WITHOUT_WORKERS} seconds; start some with `dask worker`."
            )
        announce("Waiting for Dask workers")
        time.sleep(0.1)
    checked = _checked.setdefault(client, set())
    if new := threads.keys() - checked:
        _check_versions(client, sorted(new))
        checked |= new
    return dict(threads)


def _check_versions(client: Any, workers: list[str]) -> None:
    """Another release would give other results, or fail to unpickle a task with no word of why."""
    found = client.run(version, "undercoded", workers=workers, on_error="return")
    try:
        found[client.scheduler.address] = client.run_on_scheduler(version, "undercoded")
    except PackageNotFoundError as error:
        found[client.scheduler.address] = error
    own = version("undercoded")
    for address, theirs in found.items():
        # Any other error is that of a worker that has just left.
        if isinstance(theirs, str | PackageNotFoundError) and theirs != own:
            has = f"undercoded {theirs}" if isinstance(theirs, str) else "no undercoded"
            raise UndercodedError(
                f"The Dask process at {address} has {has}; install undercoded {own} for the "
                "scheduler and for every worker."
            )
