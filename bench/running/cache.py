"""A content-addressed store of features, fitted metrics and cell results."""

import os
import shutil
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from filelock import FileLock
from platformdirs import user_cache_path

from bench.errors import StorageError
from bench.running.entry import Parts, read_entry, serialise, write_entry

Section = Literal["features", "metrics", "cells"]
T = TypeVar("T")

_REMEMBERED = 6
# What is computed faster than this is not worth its room on disk, unless it is small.
_WORTH_BYTES_PER_SECOND = 20 * 2**20
_SMALL_BYTES = 2**18


def cache_folder() -> Path:
    return Path(os.environ.get("FACEBENCH_CACHE") or user_cache_path("facebench"))


class Cache:
    """Entries by section and key, safe to share between processes."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._recent: OrderedDict[str, Any] = OrderedDict()

    def get(self, section: Section, key: str) -> Any:
        """The entry, or None if it is missing or damaged."""
        try:
            return read_entry(self.folder / section / key)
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
        value = self._recent.pop(key, None)
        if value is None:
            with self.writing():
                lock = FileLock(self.folder / section / f"{key}.lock")
                lock.acquire()
            try:
                value = self.get(section, key)
                if value is None:
                    value = self._compute(section, key, compute, always)
            finally:
                lock.release()
        self._recent[key] = value
        if len(self._recent) > _REMEMBERED:
            self._recent.popitem(last=False)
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

    def _write(self, section: Section, key: str, parts: Parts) -> None:
        partial = self.folder / section / f"{key}.{uuid.uuid4().hex}.partial"
        try:
            with self.writing():
                partial.parent.mkdir(parents=True, exist_ok=True)
                with partial.open("wb") as file:
                    write_entry(file, parts)
                partial.replace(self.folder / section / key)
        finally:
            with suppress(OSError):
                partial.unlink()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Turn a refused write into an error that says what to do."""
        try:
            yield
        except OSError as error:
            remedy = (
                "Free some space (`facebench cache --clear`), or point FACEBENCH_CACHE elsewhere."
                if self.folder == cache_folder()
                else "Free some space, or point TMPDIR elsewhere."
            )
            raise StorageError(
                f"Cannot write to {self.folder}: {error.strerror}. {remedy}"
            ) from None

    def usage(self) -> dict[str, tuple[int, int]]:
        """Each section's number of entries, and its bytes."""
        usage = {}
        for section in get_args(Section):
            files = list((self.folder / section).glob("*"))
            usage[section] = (sum(not f.suffix for f in files), sum(map(_size, files)))
        return usage

    def clear(self) -> None:
        # Only the sections: the folder itself may be one that the user keeps other things in.
        for section in get_args(Section):
            shutil.rmtree(self.folder / section, ignore_errors=True)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:  # another run has just renamed it
        return 0
