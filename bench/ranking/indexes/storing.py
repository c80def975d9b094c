"""Keeping a built index on disk, so that the cells of a sweep and later runs share it."""

import hashlib
import json
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import xxhash
from filelock import FileLock

from bench.arrays import digest
from bench.publishing import writing


def built_once(folder: Path | None, key: str, build: Callable[[], Any]) -> tuple[Any, int, float]:
    """The index, its size in bytes and the seconds that it took to build.

    The first process to ask builds it while the others wait. A damaged file is built again.
    """
    faiss: Any = import_module("faiss")  # its type stubs lack the classes for Python streams

    if folder is None:
        with tempfile.TemporaryDirectory() as temporary:
            return built_once(Path(temporary), key, build)
    path, label = folder / key, folder / digest(key, "label")
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{key}.lock"):
            with suppress(FileNotFoundError, ValueError, TypeError):
                checksum, seconds = json.loads(label.read_bytes())
                if _checksum(path) == checksum:
                    for file in (path, label):
                        file.touch()  # the cache drops what has gone unused longest
                    with path.open("rb") as stream:
                        index = faiss.read_index(faiss.PyCallbackIOReader(stream.read))
                    return index, path.stat().st_size, seconds
            start = time.perf_counter()
            index, seconds = build(), time.perf_counter() - start
            with path.open("wb") as target:
                faiss.write_index(index, faiss.PyCallbackIOWriter(target.write))
            label.write_text(json.dumps([_checksum(path), seconds]))
            return index, path.stat().st_size, seconds


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]
