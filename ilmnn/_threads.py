"""Which threads a fit uses: none for a small one, else BLAS's, or its own for compiled loops."""

import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

from threadpoolctl import ThreadpoolController

# On fewer numbers than this, waking threads costs more than they save.
_THREADED_SIZE = 2**18
_LEAST_PART = 256

_thread_pools = functools.cache(ThreadpoolController)
_limiting = threading.Lock()
_helpers: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("helpers", default=None)


@contextmanager
def suitable_threads(size: int, own: bool = False) -> Iterator[None]:
    """For work on arrays of this size. With ``own``, :func:`on_threads` takes over BLAS's threads.

    The limit is the whole process's. A fit that began under another's limit would take that for
    the one to restore, so only one fit at a time touches it.
    """
    large = size >= _THREADED_SIZE
    with ExitStack() as stack:
        if (own or not large) and _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            blas = _thread_pools().select(user_api="blas")
            count = allowed_threads(blas) if large else 1
            stack.enter_context(blas.limit(limits=1))
            if count > 1:
                pool = stack.enter_context(ThreadPoolExecutor(count))
                stack.callback(_helpers.reset, _helpers.set((pool, count)))
        yield


def allowed_threads(pools: ThreadpoolController) -> int:
    """The lowest limit. A BLAS built without threads, as SCS brings, reports 1 but sets none."""
    unthreaded = ("disabled", "sequential")
    limits = [p["num_threads"] for p in pools.info() if p.get("threading_layer") not in unthreaded]
    return min(limits, default=1)


def on_threads(work: Callable[[Any], object], items: Iterable[Any]) -> None:
    """Do the work for each item, on the fit's own threads if it has any."""
    helpers = _helpers.get()
    list((helpers[0].map if helpers else map)(work, items))


def thread_parts(length: int, each: int = 1) -> list[slice]:
    """``range(length)`` cut into so many parts for each of those threads, or else whole."""
    helpers = _helpers.get()
    count = max(1, min(each * helpers[1], length // _LEAST_PART)) if helpers else 1
    return [slice(length * n // count, length * (n + 1) // count) for n in range(count)]
