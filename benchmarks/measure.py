"""What every benchmark needs: a stopwatch, the data folder and a printed table."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Timing(NamedTuple):
    result: Any
    wall: float
    cpu: float


class Usage(NamedTuple):
    wall: float
    cpu: float
    gigabytes: float


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> Timing:
    """Call `function`, and time it in wall seconds and in CPU seconds over all threads."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments, **options)
    return Timing(result, time.perf_counter() - wall, time.process_time() - cpu)


def run(*arguments: object, **options: Any) -> Usage:
    """Run a program in a process of its own, and measure its time and peak memory."""
    start = time.perf_counter()
    command = list(map(str, arguments))
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Usage(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def run_python(*arguments: object, **options: Any) -> Usage:
    """Run and measure this Python with these arguments."""
    return run(sys.executable, *arguments, **options)


def run_command(*arguments: object, **options: Any) -> Usage:
    """Run and measure `undercoded` with these arguments."""
    return run_python("-m", "undercoded", *arguments, **options)


def data_folder() -> Path:
    """The folder of public clinical tables."""
    if "UNDERCODED_DATA" not in os.environ:
        sys.exit("Set UNDERCODED_DATA to the folder of public tables: see docs/benchmarks.md.")
    return Path(os.environ["UNDERCODED_DATA"])


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as it arrives."""
    print("|", " | ".join(header), "|")
    print("|" + "---|" * len(header))
    for row in rows:
        print("|", " | ".join(map(_cell, row)), "|", flush=True)
    print()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
