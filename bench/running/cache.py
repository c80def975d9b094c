"""A content-addressed store of features, fitted metrics and cell results.

Features can identify people, so only the cache's owner may read it. An entry is a checksummed
pickle whose large arrays are read back memory-mapped. joblib.dump maps arrays too, but cannot hold
a plug-in's classes, and has no checksum: one flipped bit would become a wrong score.
"""

import mmap
import os
import pickle
import re
import stat
import struct
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Literal, TypeVar, get_args

import cloudpickle
import xxhash
from cachetools import LRUCache
from filelock import FileLock
from platformdirs import user_cache_path

from bench.arrays import digest
from bench.publishing import writing
from bench.representations.sizes import gigabytes_setting

Section = Literal["features", "metrics", "cells"]
T = TypeVar("T")

_REMEMBERED = 6
# What is computed faster than this is not worth its room on disk, unless it is small.
_WORTH_BYTES_PER_SECOND = 20 * 2**20
_SMALL_BYTES = 2**18
# Named by a hash. The folder may be one that the user keeps other things in.
_OWN_FILE = re.compile("[0-9a-f]" * len(digest()))
# A lock or a half-written entry this old was left by a run that has ended.
_ABANDONED_SECONDS = 24 * 3600
_ALIGNMENT = 64
_MAP_FROM_BYTES = 2**22
_CHECKSUM_BYTES = 16
_NUMBER = struct.Struct("<Q")


def cache_folder() -> Path:
    folder = os.environ.get("FACEBENCH_CACHE") or user_cache_path("facebench")
    return Path(folder).expanduser().absolute()


def cache_limit() -> int:
    """The bytes that the cache is trimmed to after a run."""
    return gigabytes_setting("FACEBENCH_CACHE_GB", 5)


class Cache:
    """Entries by section and key, safe to share between processes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._recent: LRUCache[str, Any] = LRUCache(_REMEMBERED)
        self._make_private()

    def _make_private(self) -> None:
        """Close our files to other users, and our folders too unless they hold anything else."""
        with suppress(OSError):  # the first write says what is wrong
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if {path.name for path in self.folder.iterdir()} <= set(get_args(Section)):
                _close_to_others(self.folder)
            for section in get_args(Section):
                (folder := self.folder / section).mkdir(0o700, exist_ok=True)
                if folder.stat().st_mode & 0o077:
                    for *_, path in self._files(section):
                        _close_to_others(path)
                    if all(_OWN_FILE.match(path.name) for path in folder.iterdir()):
                        _close_to_others(folder)

    def get(self, section: Section, key: str) -> Any:
        """The entry, or None if it is missing or damaged."""
        path = self.folder / section / key
        with suppress(OSError):
            os.utime(path)  # ``trim`` goes by the time of last use
        try:
            return read_entry(path)
        except Exception:  # an intact entry may also name a class that is no longer there
            return None

    def put(self, section: Section, key: str, value: Any) -> None:
        self._write(section, key, serialise(value))

    def remember(
        self, section: Section, key: str, compute: Callable[[], T], *, always: bool = False
    ) -> T:
        """The entry, computed by whichever process asks first while the others wait.

        Unless ``always``, a large entry that is quick to compute stays in memory only.
        """
        if (value := self._recent.get(key)) is None:
            with self.writing():
                held = FileLock(self.folder / section / f"{key}.lock", mode=0o600).acquire()
            with held:
                if (value := self.get(section, key)) is None:
                    value = self._compute(section, key, compute, always)
            self._recent[key] = value
        return value

    def _compute(self, section: Section, key: str, compute: Callable[[], T], always: bool) -> T:
        start = time.perf_counter()
        value = compute()
        worth = _SMALL_BYTES + (time.perf_counter() - start) * _WORTH_BYTES_PER_SECOND
        try:
            parts = serialise(value)
        except Exception:  # a plug-in may hold what cannot be pickled, such as an open session
            return value
        if always or sum(map(len, parts)) <= worth:
            self._write(section, key, parts)
        return value

    def _write(self, section: Section, key: str, parts: list[memoryview]) -> None:
        partial = self.folder / section / f"{key}.{uuid.uuid4().hex}.partial"
        try:
            with self.writing():
                partial.parent.mkdir(0o700, parents=True, exist_ok=True)
                partial.touch(0o600)
                with partial.open("wb") as file:
                    write_entry(file, parts)
                partial.replace(self.folder / section / key)
        finally:
            with suppress(OSError):
                partial.unlink()

    def writing(self) -> AbstractContextManager[None]:
        """Turn a refused write into an error that says what to do."""
        remedy = "Free some space, or point TMPDIR elsewhere."
        if self.folder == cache_folder():
            remedy = "Free some space (`bench cache --clear`), or point FACEBENCH_CACHE elsewhere."
        return writing(self.folder, remedy)

    def usage(self) -> dict[str, tuple[int, int]]:
        """Each section's number of entries, and its bytes."""
        usage = {}
        for section in get_args(Section):
            files = self._files(section)
            usage[section] = (sum(not p.suffix for *_, p in files), sum(f[1] for f in files))
        return usage

    def trim(self, limit: int) -> None:
        """Drop what has gone unused longest, cell results last, until ``limit`` bytes are left."""
        files = sorted(self._files("features") + self._files("metrics")) + self._files("cells")
        excess = sum(size for _, size, path in files if not path.suffix) - limit
        for used, size, path in files:
            _close_to_others(path)  # faiss writes its indexes itself
            with suppress(OSError):
                if path.suffix and used < time.time() - _ABANDONED_SECONDS:
                    path.unlink()
                elif not path.suffix and excess > 0:
                    path.unlink()
                    excess -= size

    def _files(self, section: Section) -> list[tuple[float, int, Path]]:
        """Time of last use, size and path; the longest unused first."""
        files = []
        for path in (self.folder / section).glob("*"):
            with suppress(FileNotFoundError):  # another run has just renamed it
                if _OWN_FILE.match(path.name):
                    status = path.stat()
                    files.append((status.st_mtime, status.st_size, path))
        return sorted(files)

    def clear(self) -> int:
        """The bytes deleted. What cannot be deleted is an error: someone may rely on its going."""
        files = [file for section in get_args(Section) for file in self._files(section)]
        for *_, path in files:
            with writing(path):
                path.unlink(missing_ok=True)
        return sum(size for _, size, _ in files)


def _close_to_others(path: Path) -> None:
    with suppress(OSError):  # it is someone else's, or has just gone
        if not (mode := path.stat().st_mode) & stat.S_ISVTX:  # that marks a place for all, as /tmp
            path.chmod(mode & 0o700)


def serialise(value: Any) -> list[memoryview]:
    """The pickle, then its arrays' own memory, uncopied."""
    buffers: list[pickle.PickleBuffer] = []
    pickled = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return [memoryview(pickled), *(buffer.raw() for buffer in buffers)]


def write_entry(file: BinaryIO, parts: list[memoryview]) -> None:
    """The parts, each padded; their sizes; their number; a checksum of all that."""
    checksum = xxhash.xxh3_128()
    padded = [piece for part in parts for piece in (part, bytes(-len(part) % _ALIGNMENT))]
    for piece in (*padded, *map(_NUMBER.pack, (*map(len, parts), len(parts)))):
        file.write(piece)
        checksum.update(piece)
    file.write(checksum.digest())


def read_entry(path: Path) -> Any:
    with path.open("rb") as file:
        if path.stat().st_size < _MAP_FROM_BYTES:
            content = memoryview(bytearray(file.read()))
        else:  # copy on write: a method that changes its input in place never changes the file
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    body = content[:-_CHECKSUM_BYTES]
    if xxhash.xxh3_128_digest(body) != bytes(content[-_CHECKSUM_BYTES:]):
        raise OSError(f"{path} is damaged")
    (count,) = _NUMBER.unpack(body[-_NUMBER.size :])
    parts, start = [], 0
    for (size,) in _NUMBER.iter_unpack(body[-_NUMBER.size * (count + 1) : -_NUMBER.size]):
        parts.append(body[start : start + size])
        start += size + -size % _ALIGNMENT
    return pickle.loads(parts[0], buffers=parts[1:])
