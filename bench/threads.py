"""Work on several threads, for NumPy calls and kernels that let go of the interpreter."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")
_LIMITS = Path("/sys/fs/cgroup")


def cpu_count() -> int:
    """The cores that may be used, also in a container. joblib's takes long to import."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for files in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):  # there is no such limit
            quota, period = map(int, " ".join((_LIMITS / f).read_text() for f in files).split())
            cores = min(cores or 1, math.ceil(quota / period)) if quota > 0 else cores
    return cores or 1


def in_threads(work: Callable[[T], U], items: Sequence[T], threads: int) -> Iterator[U]:
    """``map(work, items)`` on at most ``threads`` threads."""
    if threads == 1 or len(items) < 2:
        yield from map(work, items)
    else:
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(work, items)


def in_parts(work: Callable[[slice], U], count: int, size: int, threads: int) -> Iterator[U]:
    """``work`` on each run of ``size`` among ``count`` items."""
    parts = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    return in_threads(work, parts, threads)
