"""Putting a run into its folder, whole or not at all, and without losing an earlier one."""

import itertools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock

from bench.errors import StorageError

EARLIER = "earlier"


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Cannot write to {folder}: {error.strerror}.") from None


def prepare_folder(folder: Path) -> None:
    """Find out before the long work whether the results can be written."""
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def publishing(folder: Path, overwrite: bool) -> Iterator[Path]:
    """A place to write a run's files, from where they move into ``folder`` once all are there.

    Files that they would replace move to ``earlier/<time>``, unless ``overwrite``.
    """
    with _writing(folder), tempfile.TemporaryDirectory(prefix=".writing-", dir=folder) as name:
        yield Path(name)
        files = sorted(Path(name).iterdir(), key=lambda file: file.name == "run.json")
        with FileLock(folder / ".lock"):
            replaced = [folder / file.name for file in files if (folder / file.name).exists()]
            if replaced and not overwrite:
                shelf = _shelf(folder, replaced[-1])
                for file in replaced:
                    file.rename(shelf / file.name)
            for file in files:
                file.replace(folder / file.name)
            with suppress(OSError):  # Windows refuses, and removes it on release instead
                (folder / ".lock").unlink()


def _shelf(folder: Path, dated: Path) -> Path:
    time = datetime.fromtimestamp(dated.stat().st_mtime).strftime("%Y%m%d-%H%M%S")
    names = itertools.chain([time], (f"{time}-{n}" for n in itertools.count(2)))
    shelf = next(path for name in names if not (path := folder / EARLIER / name).exists())
    shelf.mkdir(parents=True)
    return shelf
