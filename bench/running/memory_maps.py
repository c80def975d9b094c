"""Keeping memory-mapped samples on disk: on their way to a worker, and when some are picked."""

import copy
import mmap
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from bench.arrays import Array, digest, take_rows
from bench.data.faces import Faces
from bench.data.images.view import Crops
from bench.errors import StorageError
from bench.running.cache import Cache


def _mapping(array: Any) -> np.memmap | None:
    """The memory map that the array is a view of."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return array
        array = array.base
    return None


def pick_rows(samples: Array, rows: Array, budget: int, cache: Cache) -> Array:
    """``samples[rows]``; in a temporary file if they are mapped and exceed ``budget`` bytes."""
    step = max(1, budget // max(1, samples[:1].nbytes))
    if len(rows) <= step or _mapping(samples) is None or np.all(np.diff(rows) == 1):
        return take_rows(samples, rows)
    with cache.writing(), tempfile.TemporaryFile(dir=cache.folder) as file:
        for batch in np.array_split(rows, min(len(rows), 8 * len(rows) // step)):
            file.write(np.ascontiguousarray(samples[batch]).data)
        file.flush()
        shape = (len(rows), *samples.shape[1:])
        return np.asarray(np.memmap(file, samples.dtype, "c", shape=shape))


def with_arrays(faces: Faces, form: Callable[[Array], Any]) -> Faces:
    """The faces with their large arrays in a form fit to travel, and their fingerprint kept."""
    # The samples may be one of the embeddings too, and must then travel once.
    arrays = {id(array): array for array in (faces.samples, *faces.embeddings.values())}
    arrays |= {id(view.crops): view.crops for view in faces.views.values()}
    formed = {key: form(array) for key, array in arrays.items()}
    embeddings = {name: formed[id(array)] for name, array in faces.embeddings.items()}
    changed = copy.copy(faces)
    views = {name: replace(v, crops=formed[id(v.crops)]) for name, v in faces.views.items()}
    vars(changed).update(samples=formed[id(faces.samples)], embeddings=embeddings, views=views)
    return changed


@dataclass(frozen=True)
class _ByName:
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return _map_again, self.arguments


def by_name(samples: Array) -> Any:
    """What unpickles to ``samples`` on this machine: for a mapped file, only its name."""
    if isinstance(samples, Crops):
        return samples
    whole = _mapping(samples)
    path = Path(getattr(whole, "filename", None) or "")
    if whole is None or whole.mode != "r" or not (samples.flags.c_contiguous and path.is_file()):
        return np.asarray(samples)
    offset = whole.offset + samples.ctypes.data - whole.ctypes.data
    content = digest(samples)
    if hasattr(mmap, "MADV_DONTNEED"):  # only the workers read it from here on
        cast(mmap.mmap, whole.base).madvise(mmap.MADV_DONTNEED)
    return _ByName((path, samples.dtype, offset, samples.shape, content))


def _map_again(path: Path, dtype: Any, offset: int, shape: tuple[int, ...], content: str) -> Array:
    with suppress(OSError, ValueError):
        if digest(samples := np.memmap(path, dtype, "r", offset, shape)) == content:
            return samples
    raise StorageError(f"{path} has changed since it was read: run again.")
