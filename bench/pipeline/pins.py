"""A saved pipeline's models, each pinned by its SHA-256, and finding them again on loading."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from bench.contract import ReadsFiles, has
from bench.detection.finder import Finder
from bench.detection.model_files import FOLDER_VARIABLE, models_folder, sha256_of
from bench.errors import InputError
from bench.spec import Spec, Step

Stored = Mapping[str, Any]
# The arguments that name a model, and whether by its folder.
_PLACES = {"file": False, "weights": True}


def of(finder: Finder | None, spec: Spec) -> dict[str, Any]:
    """A row for each file: the step that reads it, its place and its hash."""
    found = _files(finder, spec)
    rows = [(str(step), str(file), sha256_of(file)) for step, file in found]
    return {"pinned": rows} if rows else {}


def followed(spec: Spec, stored: Stored, saved: Path) -> Spec:
    """With each model that it names by a path taken from wherever the pinned file is now."""

    def moved(step: Step) -> Step:
        arguments = dict(step.arguments)
        names = _PLACES.keys() & arguments.keys() if step.component.is_built_in else set()
        pins = [pin[1:] for pin in _pins(stored) if pin[0] == str(step)]
        for name in names if pins and not arguments.get("repo") else ():
            file = _found(pins[0][0], pins[0][1], saved)
            arguments[name] = str(file.parent if _PLACES[name] else file)
        parts = tuple(followed(part, stored, saved) for part in step.parts)
        return replace(step, arguments=arguments, parts=parts)

    return Spec(tuple(map(moved, spec.steps)))


def check(finder: Finder | None, spec: Spec, stored: Stored, saved: Path) -> None:
    """Every file that the steps now read must be one that was pinned."""
    pinned = {sha256 for *_, sha256 in _pins(stored)}
    for step, file in _files(finder, spec) if pinned else ():
        # YuNet's published file checks itself, and is not pinned if it was never needed.
        if sha256_of(file) not in pinned and str(step) != "yunet":
            raise _replaced(file, saved)


def check_in_place(stored: Stored, saved: Path) -> None:
    """A pickle reads its models from where they were."""
    for _, place, sha256 in _pins(stored):
        if not Path(place).is_file():
            raise InputError(f"{saved} holds a pickle, which needs its model at {place}.")
        if sha256_of(Path(place)) != sha256:
            raise _replaced(Path(place), saved)


def _pins(stored: Stored) -> list[list[str]]:
    return stored["pinned"].tolist() if "pinned" in stored else []


def _files(finder: Finder | None, spec: Spec) -> Iterator[tuple[Step, Path]]:
    if finder and finder.always_detects:
        spec = Spec((finder.detector, *spec.steps))
    elif finder:
        with suppress(InputError, ImportError):  # aligned faces need no detector
            yield from _files(None, Spec((finder.detector,)))
    for step in spec.walk():
        if has(factory := step.component.factory, ReadsFiles) and step.component.is_available:
            for file in map(Path, factory.files(step.arguments)):
                yield step, file.parent.resolve() / file.name  # the hub's files are links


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
        f"beside the pipeline, or in the folder that {FOLDER_VARIABLE} names."
    )


def _replaced(file: Path, saved: Path) -> InputError:
    return InputError(
        f"{file} is not the model that {saved} was made with: its SHA-256 differs, so the "
        "threshold and any gallery would not hold. Put the old file back, or calibrate and enrol "
        "again."
    )
