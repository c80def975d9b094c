"""A run's results, in memory or in its folder. Nothing here is ever pickled."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from bench.arrays import Array
from bench.errors import InputError
from bench.results.manifest import FORMAT_VERSION, Manifest
from bench.results.migrations import check_format_1, migrate, migrated_manifest
from bench.tasks.task import Arrays, Task, task_named

ARRAY_FILES = ("cells.npz", "faces.npz")
_DAMAGE = (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class Run:
    """Everything that a report or a comparison reads, for one dataset.

    Attributes:
        faces: ``people`` (labels) and ``person`` (each face's position in it); where the data has
            them, ``names`` and ``group`` for each face, and ``thumbnails`` of ``thumbnail_rows``.
        arrays: By cell and trial, that trial's named arrays; the manual lists them.
    """

    manifest: Manifest
    faces: Arrays
    arrays: Mapping[tuple[int, int], Arrays]

    def task(self, cell: int) -> Task[Any]:
        return task_named(self.manifest.cells[cell].task)

    def outcomes(self, cell: int) -> list[Any]:
        """The outcome of each of the cell's trials, of the type that its task names."""
        outcome, trials = self.task(cell).outcome, self.manifest.cells[cell].trials
        return [outcome.of(self.arrays[cell, trial]) for trial in range(len(trials))]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _prefix(dataset: int) -> str:
    return f"{dataset}:" if dataset else ""


def write_run(run: Run, folder: Path, more: Iterable[Run] = (), beside: Iterable[str] = ()) -> None:
    """Store a run with its ``more`` datasets. ``beside`` names its files that are already there."""
    runs = [run, *more]
    cells: dict[str, Array] = {}
    faces: dict[str, Array] = {}
    for dataset, one in enumerate(runs):
        faces |= {_prefix(dataset) + name: array for name, array in one.faces.items()}
        for (cell, trial), arrays in one.arrays.items():
            cells |= {f"{_prefix(dataset)}{cell}/{trial}/{k}": array for k, array in arrays.items()}
    for name, arrays in zip(ARRAY_FILES, (cells, faces), strict=True):
        _write_arrays(folder / name, arrays)
    manifest = run.manifest.model_copy(update={"format_version": FORMAT_VERSION})
    manifest.files = {name: checksum(folder / name) for name in (*ARRAY_FILES, *beside)}
    manifest.more_datasets = [one.manifest for one in runs[1:]]
    (folder / "run.json").write_text(manifest.model_dump_json(indent=1), encoding="utf-8")


def _write_arrays(path: Path, arrays: Arrays) -> None:
    # numpy's own writer offers only the default compression, several times slower than level 1.
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read_runs(folder: str | Path) -> list[Run]:
    """A run for each dataset of a folder."""
    folder = Path(folder)
    first = read_manifest(folder)
    cells, faces = (_read_arrays(folder / name, first) for name in ARRAY_FILES)
    runs = []
    with _reading(folder):
        for dataset, manifest in enumerate([first, *first.more_datasets]):
            arrays: dict[tuple[int, int], dict[str, Array]] = {}
            for key, array in _of_dataset(cells, dataset).items():
                cell, trial, name = key.split("/")
                arrays.setdefault((int(cell), int(trial)), {})[name] = array
            for (number, _), named in arrays.items():
                migrate(named, first.format_version, manifest, number)
            runs.append(Run(manifest, _of_dataset(faces, dataset), arrays))
            _check_whole(runs[-1])
        if first.format_version == 1:
            check_format_1(first, runs[0].faces, runs[0].outcomes, folder / "results.csv")
    return runs


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """The one message for a run that cannot be trusted."""
    try:
        yield
    except _DAMAGE as error:
        cause = str(error).rstrip(".")
        if isinstance(error, ValidationError):
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        raise InputError(
            f"{path} is damaged or mixed with another run ({cause}). "
            "Restore the run's own files, or run it again."
        ) from None


def read_manifest(folder: Path) -> Manifest:
    path = folder / "run.json"
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no run.json.")
    with _reading(path):
        content = json.loads(path.read_bytes())
        version = content["format_version"]
        if version <= FORMAT_VERSION:
            return migrated_manifest(Manifest.model_validate(content))
    raise InputError(f"{path} has format {version}, from a newer facebench: upgrade to read it.")


def _read_arrays(path: Path, manifest: Manifest) -> dict[str, Array]:
    with _reading(path):
        if manifest.format_version > 1 and checksum(path) != manifest.files[path.name]:
            raise ValueError("it is not the file that run.json was written with")
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            return dict(archive)


def _of_dataset(arrays: dict[str, Array], dataset: int) -> dict[str, Array]:
    named = ((*key.rpartition(":"), array) for key, array in arrays.items())
    return {name: array for n, colon, name, array in named if n + colon == _prefix(dataset)}


def _check_whole(run: Run) -> None:
    """Whatever run.json refers to must be there."""
    manifest = run.manifest
    listed = {(c, t) for c, cell in enumerate(manifest.cells) for t in range(len(cell.trials))}
    if listed != set(run.arrays):
        raise ValueError("cells.npz does not hold the cells that run.json lists")
    splits = {protocol.spec: len(protocol.splits) for protocol in manifest.protocols}
    for number, cell in enumerate(manifest.cells):
        run.outcomes(number)
        known = splits[cell.protocol] or len(cell.trials)
        if (cell.status == "ok") != bool(cell.trials) or any(t.split >= known for t in cell.trials):
            raise ValueError(f"the trials of cell {number} do not fit its status or protocol")
    points = (p for e in manifest.experiments for series in e.series for p in series.points)
    named = {point.cell for point in points}.union(*(figure.cells for figure in manifest.published))
    if not manifest.cells or not named <= set(range(len(manifest.cells))):
        raise ValueError("run.json names a cell that it does not hold")
