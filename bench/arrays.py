"""Array helpers that every layer uses: a type, content hashes, and work shared by content."""

import functools
import time
from collections.abc import Callable, Iterator
from threading import Lock, local
from typing import Any, ParamSpec, TypeVar

import numpy as np
import xxhash
from cachetools import LRUCache, cached
from numpy.typing import NDArray

Array = NDArray[Any]
P = ParamSpec("P")
T = TypeVar("T")

_HASH_BLOCK_BYTES = 16 * 2**20
_PIECE = 2**15
_saved = local()


def digest(*parts: object) -> str:
    """A hash of arrays (by type, shape and content) and of other values (by ``repr``)."""
    state = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype.str}{part.shape}".encode())
            rows = np.atleast_1d(part)
            step = max(1, _HASH_BLOCK_BYTES // max(1, rows[:1].nbytes))
            for start in range(0, len(rows), step):
                state.update(rows[start : start + step].tobytes())
        else:
            state.update(repr(part).encode())
        state.update(b"\0")
    return state.hexdigest()


def take_rows(array: Array, rows: Array) -> Array:
    """``array[rows]``, as a view when the rows are consecutive, so mapped files stay on disk."""
    if len(rows) and np.all(np.diff(rows) == 1):
        return array[rows[0] : rows[-1] + 1]
    return array[rows]


def _in_pieces(codes: Array) -> Iterator[tuple[slice, Array]]:
    """NumPy indexes faster by its own integer type, which is too large for a whole long list."""
    flat = codes.ravel()
    for start in range(0, len(flat), _PIECE):
        yield slice(start, start + _PIECE), flat[start : start + _PIECE].astype(np.intp)


def looked_up(table: Array, codes: Array) -> Array:
    """``table[codes]``, for millions of codes."""
    found = np.empty(codes.size, table.dtype)
    for part, piece in _in_pieces(codes):
        table.take(piece, out=found[part], mode="wrap")
    return found.reshape(codes.shape)


def marked(codes: Array, size: int) -> Array:
    """For each number below ``size``, whether it is among the codes."""
    found = np.zeros(size, bool)
    for _, piece in _in_pieces(codes):
        found[piece] = True
    return found


def numbered(codes: Array) -> tuple[Array, Array]:
    """``np.unique`` with its inverse, for whole numbers from 0. It needs no sort."""
    used = marked(codes, int(codes.max(initial=0)) + 1)
    return np.flatnonzero(used), looked_up(np.cumsum(used, dtype=np.int32) - np.int32(1), codes)


def shared(keep: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Remember a pure function's last ``keep`` results by the content of its arguments.

    This is how the cells of a sweep share one PCA. Callers must not change what they get.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @cached(LRUCache(keep), lambda *a, **k: digest(*a, *k, *k.values()), Lock())
        def timed(*args: P.args, **kwargs: P.kwargs) -> tuple[T, float]:
            start = time.perf_counter()
            result, seconds = function(*args, **kwargs), time.perf_counter() - start
            _saved.seconds = seconds_saved_by_sharing() - seconds  # its first user saves nothing
            return result, seconds

        @functools.wraps(function)
        def remembering(*args: P.args, **kwargs: P.kwargs) -> T:
            result, seconds = timed(*args, **kwargs)
            _saved.seconds = seconds_saved_by_sharing() + seconds
            return result

        return remembering

    return decorate


def seconds_saved_by_sharing() -> float:
    """How long this thread's remembered results took to compute, to be charged to their users."""
    return getattr(_saved, "seconds", 0.0)
