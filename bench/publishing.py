"""The one way in which files reach a user's folder: whole or not at all, and losing nothing.

Before long work, call ``check_folder`` or ``check_file``. After it, write several files inside
``with publishing(folder) as draft``, or one with ``write_file``. All four hold the folder's lock,
so none may be called inside another on the same folder.
"""

import itertools
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from bench.errors import InputError, StorageError
from bench.signals import unwinding_on_signals

EARLIER = "earlier"
_LOCK, _SCRATCH = ".facebench.lock", ".writing-facebench"
# In the scratch folder: the new files, and the plan of their move while it is under way.
_DRAFT, _PLAN = "draft", "plan.json"

# Whether a file that is in the way is one of ours, which may be deleted.
Replaceable = Callable[[Path], bool]
Moves = list[tuple[Path, Path]]


def check_folder(folder: Path, names: Iterable[str], inputs: Collection[Path] = ()) -> None:
    """Refuse a folder that cannot be written, or where one of ``names`` is among the inputs."""
    with locked(folder):
        refuse_inputs((folder / name for name in names), inputs)


def check_file(
    path: Path, replaceable: Replaceable | None = None, inputs: Collection[Path] = ()
) -> None:
    """Refuse what ``write_file`` would refuse, and a file that is among the inputs."""
    with locked(path.resolve().parent, path):
        refuse_inputs([path], inputs)
        _refuse_foreign(path, replaceable)


def write_file(path: Path, content: bytes, replaceable: Replaceable | None = None) -> None:
    """A file that is already there is refused, unless it is ``replaceable``."""
    target = path.resolve()
    with locked(target.parent, path) as scratch:
        _refuse_foreign(path, replaceable)
        place(content, target, scratch)


def place(content: bytes, path: Path, scratch: Path) -> None:
    """One whole file, for a writer that is inside ``locked`` and has its scratch folder."""
    path.parent.mkdir(parents=True, exist_ok=True)
    (scratch / _DRAFT).write_bytes(content)
    (scratch / _DRAFT).replace(path)


@contextmanager
def publishing(
    folder: Path,
    own: Callable[[], Collection[str]] = tuple,
    overwrite: bool = False,
    moved: list[Path] | None = None,
) -> Iterator[Path]:
    """An empty folder to write files in, from where they move into ``folder`` once all are there.

    Files in the way move to ``earlier/<time>``, along with those that ``own()`` names: the earlier
    result's, asked for under the lock. ``overwrite`` deletes these, but never the others, whose
    new paths are added to ``moved``.
    """
    with locked(folder) as scratch:
        (draft := scratch / _DRAFT).mkdir()
        yield draft
        ours, new = set(own()), sorted(file.name for file in draft.iterdir())
        old = sorted(name for name in {*ours, *new} if os.path.lexists(folder / name))
        shelf = _unused(folder / EARLIER, [folder / name for name in old] or [draft])
        moves = _moves(folder, shelf.name, old, new)
        try:
            (scratch / _PLAN).write_text(json.dumps([shelf.name, old, new]))
            _move(moves)
        except BaseException as error:
            _move([(target, source) for source, target in reversed(moves)])
            (scratch / _PLAN).unlink(missing_ok=True)
            if not isinstance(error, OSError):
                raise
            aside = shutil.copytree(draft, _unused(folder / "unplaced", [draft]))
            raise StorageError(
                f"Cannot replace {error.filename or folder}: {error.strerror}. If a program has "
                f"it open, close it. The earlier files are untouched; the new ones are in {aside}."
            ) from None
        else:
            (scratch / _PLAN).unlink()
            for name in ours if overwrite else ():
                (shelf / name).unlink(missing_ok=True)
        finally:
            with suppress(OSError):  # they are not empty
                shelf.rmdir()
                shelf.parent.rmdir()
        if moved is not None:
            moved += [shelf / name for name in old if name not in ours]


@contextmanager
def locked(folder: Path, shown: Path | None = None, wait: bool = True) -> Iterator[Path]:
    """Be the folder's only writer, with an empty scratch folder inside it."""
    with unwinding_on_signals(), writing(shown or folder), _lock(folder, wait):
        _clear_scratch(folder)
        try:
            (folder / _SCRATCH).mkdir()
            yield folder / _SCRATCH
        finally:
            _clear_scratch(folder)


@contextmanager
def writing(path: Path, remedy: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Cannot write to {path}: {error.strerror}. {remedy}".strip()) from None


@contextmanager
def _lock(folder: Path, wait: bool) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / _LOCK
    lock = FileLock(path, timeout=-1 if wait else 0)
    # Each holder removes the file, so a lock counts only if its file is still the one there.
    while not lock.is_locked:
        with path.open("ab") as file:
            try:
                lock.acquire()
            except Timeout:
                message = f"Another command is writing to {folder}. Wait for it to end."
                raise InputError(message) from None
            if not path.exists() or not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                lock.release()
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release
            path.unlink()
        lock.release()


def _clear_scratch(folder: Path) -> None:
    """If a writer was killed among its renames, finish them first."""
    with suppress(FileNotFoundError, ValueError):  # it had not begun them
        _move(_moves(folder, *json.loads((folder / _SCRATCH / _PLAN).read_bytes())))
        (folder / _SCRATCH / _PLAN).unlink()
    shutil.rmtree(folder / _SCRATCH, ignore_errors=True)


def _moves(folder: Path, shelf: str, old: list[str], new: list[str]) -> Moves:
    if any(Path(name).name != name or name == ".." for name in (shelf, *old, *new)):
        raise ValueError("A plan names nothing outside its folder.")
    aside = [(folder / name, folder / EARLIER / shelf / name) for name in old]
    return aside + [(folder / _SCRATCH / _DRAFT / name, folder / name) for name in new]


def _move(moves: Moves) -> None:
    """Skips those that are done, so that it can be repeated or reversed from any point."""
    for source, target in moves:
        if os.path.lexists(source) and not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)


def _unused(parent: Path, dated: list[Path]) -> Path:
    newest = max(path.lstat().st_mtime for path in dated)
    time = datetime.fromtimestamp(newest).strftime("%Y%m%d-%H%M%S")
    names = itertools.chain([time], (f"{time}-{n}" for n in itertools.count(2)))
    return next(path for name in names if not (path := parent / name).exists())


def refuse_inputs(paths: Iterable[Path], inputs: Iterable[Path]) -> None:
    """None of the paths may be an input under any name, or a folder that holds one."""
    if there := {_identity(path): path for path in paths if path.exists()}:
        given = [path.resolve() for path in inputs if path.exists()]
        for held in {*given, *(folder for path in given for folder in path.parents)}:
            if own := there.get(_identity(held)):
                raise InputError(
                    f"The command would write {own}, which is its own input: give another --out."
                )


def _identity(path: Path) -> object:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _refuse_foreign(path: Path, replaceable: Replaceable | None) -> None:
    if path.exists() and not (replaceable and path.is_file() and replaceable(path)):
        raise InputError(f"{path} exists already, and stays as it is. Name another file.")
