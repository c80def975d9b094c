"""Fitting a requested size, or a costly fit, to the data at hand; refusing what is too large."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from bench.arrays import Array
from bench.contract import SubsampleNote
from bench.errors import InputError, UndefinedError

MAX_FEATURES = 2**20
_DEFAULT_MAX_GB = 4


def check_features(name: str, count: int, remedy: str, most: int = MAX_FEATURES) -> None:
    """To be called before anything of that size is made."""
    if count > most:
        raise UndefinedError(
            f"{name} would give {count:,} features a face, and the limit is {most:,}: {remedy}"
        )


def gigabytes_setting(variable: str, default: float) -> int:
    """The bytes that an environment variable gives in gigabytes."""
    text = os.environ.get(variable) or default
    with suppress(ValueError):
        if 0 <= float(text) * 1e9 < math.inf:
            return int(float(text) * 1e9)
    raise InputError(f"{variable} must be a number of gigabytes, not {text!r}.")


def memory_limit() -> int:
    return gigabytes_setting("FACEBENCH_STEP_GB", _DEFAULT_MAX_GB)


def check_memory(name: str, size: int, remedy: str) -> None:
    """Refuse a step that is estimated to hold ``size`` bytes at once."""
    if size > (limit := memory_limit()):
        raise UndefinedError(
            f"{name} would need {size / 1e9:,.1f} GB, and the limit is {limit / 1e9:g} GB: "
            f"{remedy}, or raise FACEBENCH_STEP_GB"
        )


def check_work(name: str, operations: int, most: float, remedy: str) -> None:
    """``most`` is what takes that step some minutes. It grows with the limit on memory."""
    most *= max(1, memory_limit() / 1e9 / _DEFAULT_MAX_GB) ** 2
    if operations > most:
        raise UndefinedError(
            f"{name} would take too long ({operations:.1e} operations, and the limit is "
            f"{most:.1e}): {remedy}"
        )


def clipped(asked: int | None, default: int, most: int, what: str, notes: list[str]) -> int:
    """The size asked for, else the default, but no more than the data can supply."""
    if asked is not None and asked > most:
        notes.append(f"{what}={asked} was reduced to {most}, the most that this data allows.")
    return min(default if asked is None else asked, most)


def evenly_spaced(count: int, most: int) -> Array:
    """Up to ``most`` of ``count`` positions, spread evenly."""
    kept = min(count, most)
    return np.arange(kept) * count // max(kept, 1)


def row_blocks(count: int, width: int, values: int = 2**22) -> Iterator[slice]:
    """``count`` rows of ``width`` values, cut into blocks of at most ``values``, or of one row."""
    size = max(1, values // width)
    return (slice(start, start + size) for start in range(0, count, size))


def at_most(X: Array, most: int, what: str, notes: list[str]) -> Array:
    """The training faces, thinned evenly if there are more than ``most``."""
    if len(X) <= most:
        return X
    notes.append(SubsampleNote.of(what, most, len(X)))
    return X[evenly_spaced(len(X), most)]
