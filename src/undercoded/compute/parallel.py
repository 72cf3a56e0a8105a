"""The one parallel map."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from joblib import cpu_count

from undercoded.compute.progress import announce

Result = TypeVar("Result")


def parallel_map(
    function: Callable[..., Result], tasks: Sequence[Any], *shared: Any, stage: str | None = None
) -> list[Result]:
    """Return ``[function(*shared, task) for task in tasks]``, computed on all cores.

    `function` is defined at module level and changes none of its arguments, so that it may run
    in another process. A task should take under a second or so: Ctrl-C waits for those under way.
    `stage` names the work for a progress bar.
    """
    call = partial(function, *shared)
    if len(tasks) == 1:
        return [call(tasks[0])]
    results = []
    pool = ThreadPoolExecutor(cpu_count())
    try:
        for result in pool.map(call, tasks):
            results.append(result)
            if stage:
                announce(stage, len(results), len(tasks))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return results
