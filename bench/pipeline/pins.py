"""The models of a saved pipeline or a run, each pinned by its SHA-256, and finding them again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from bench.contract import ReadsFiles, has
from bench.detection.finder import Finder
from bench.detection.model_files import FOLDER_VARIABLE, models_folder, sha256_of
from bench.errors import InputError
from bench.spec import Choice, Spec, Step

# For each file: what the spec calls it (or else the step that reads it), its place and its hash.
Pins = Sequence[Sequence[str]]


def of(spec: Spec, finder: Finder | None = None) -> list[tuple[str, str, str]]:
    # YuNet's published file checks itself, and aligned faces never need it.
    detects = finder and (finder.always_detects or finder.detector.component.name != "yunet")
    steps = [finder.detector] if finder and detects else []
    files = (one for step in (*steps, *spec.walk()) for one in _files(step))
    return [(name, str(file), sha256_of(file)) for name, file in files]


def followed(spec: Spec, pins: Pins, saved: Path) -> Spec:
    """With each model that it names by a path taken from wherever the pinned file is now."""

    def place(named: Any, is_folder: bool) -> Any:
        if isinstance(named, Choice):
            return replace(named, values=tuple(place(one, is_folder) for one in named.values))
        files = (_found(at, sha256, saved) for name, at, sha256 in pins if name == named)
        return next((str(file.parent if is_folder else file) for file in files), named)

    def moved(step: Step) -> Step:
        paths = _paths(step, step.arguments).items()
        arguments = step.arguments | {key: place(one, key == "weights") for key, one in paths}
        parts = tuple(followed(part, pins, saved) for part in step.parts)
        return replace(step, arguments=arguments, parts=parts)

    return Spec(tuple(map(moved, spec.steps)))


def check(found: Pins, pins: Pins, saved: Path) -> None:
    """Every file that is now ``found`` must be one that was pinned."""
    for _, place, sha256 in found if pins else ():
        if sha256 not in (pinned for *_, pinned in pins):
            raise _replaced(Path(place), saved)


def check_in_place(pins: Pins, saved: Path) -> None:
    """A pickle reads its models from where they were."""
    for _, place, sha256 in pins:
        if not Path(place).is_file():
            raise InputError(f"{saved} holds a pickle, which needs its model at {place}.")
        if sha256_of(Path(place)) != sha256:
            raise _replaced(Path(place), saved)


def _paths(step: Step, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The argument that names a model's file or folder on this machine, if there is one."""
    is_local = step.component.is_built_in and not arguments.get("repo")
    return {key: arguments[key] for key in ("file", "weights") if is_local and arguments.get(key)}


def _files(step: Step) -> Iterator[tuple[str, Path]]:
    if has(factory := step.component.factory, ReadsFiles) and step.component.is_available:
        for arguments in step.possible_arguments():
            name = next(iter(_paths(step, arguments).values()), step.component.name)
            for file in map(Path, factory.files(arguments)):
                yield name, file.parent.resolve() / file.name  # the hub's files are links


def _found(place: str, sha256: str, saved: Path) -> Path:
    name, folder = PureWindowsPath(place).name, models_folder()  # it knows both kinds of slash
    folders = [saved.absolute().parent, *([folder] if folder else []), Path.cwd()]
    present = [file for file in (Path(place), *(f / name for f in folders)) if file.is_file()]
    if found := next((file for file in present if sha256_of(file) == sha256), None):
        return found
    if present:
        raise _replaced(present[0], saved)
    raise InputError(
        f"{saved} needs the model {name} (SHA-256 {sha256[:12]}…), which was at {place}. Put it "
        f"beside that file, or in the folder that {FOLDER_VARIABLE} names."
    )


def _replaced(file: Path, saved: Path) -> InputError:
    return InputError(
        f"{file} is not the model that {saved} was made with: its SHA-256 differs, so no score, "
        "threshold or gallery would hold. Put the old file back, or start afresh with --rep."
    )
