"""Many photos to crops on disk and the rows of their manifest, doing only what is not yet done."""

import re
from collections.abc import Callable, Iterator, Mapping
from io import FileIO
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from bench.data.faces import Draft
from bench.data.vocabulary import IMAGE_SUFFIX
from bench.detection.cropping import BOX, Cells, Cropper
from bench.detection.output import JOURNAL, Output, journal_in
from bench.errors import InputError
from bench.messages import about, listed, quoted
from bench.publishing import refuse_inputs, writing

MANIFEST = "manifest.csv"
CONTACT_SHEET = "contact_sheet.png"
# Fewer photos than this take less time than starting a process for them.
_PHOTOS_A_WORKER = 16
# What holds for a whole photo, whoever is in it.
_OF_THE_PHOTO = ("split", "camera", "frame", "media")

Openers = Mapping[str, Callable[[], IO[bytes]]]
# Each photo's rows of the manifest.
Facts = dict[str, list[Cells]]


def crop_names(photos: list[str]) -> dict[str, str]:
    """Each photo's own path under crops/, as a PNG, numbered if two would share one.

    ``a.face2.png`` is kept free for the second face of the photo ``a``.
    """
    names: dict[str, str] = {}
    taken: set[str] = set()
    for photo in photos:
        parts = re.sub(r'[<>:"|?*\\\x00-\x1f]', "_", IMAGE_SUFFIX.sub("", photo)).split("/")
        stem = "/".join(["crops", *(part for part in parts if part.strip("."))])
        name, number = f"{stem}.png", 1
        while name.casefold() in taken or re.search(r"(?i)\.face\d+\.png$", name):
            name = f"{stem}-{(number := number + 1)}.png"
        taken.add(name.casefold())
        names[photo] = name
    return names


def refuse_overlap(
    source: Path, out: Path, names: dict[str, str], files: Openers, named: list[Path]
) -> None:
    """Nothing that is read may be replaced or removed, and no crop may land among the photos."""
    folders = {out, *((out / name).parent for name in names.values())}
    if any(folder.resolve().is_relative_to(source.resolve()) for folder in folders):
        raise InputError(
            "With this --out the crops would lie among the photos, and be taken for more photos. "
            "Name a folder outside them."
        )
    with writing(out):
        ours = {MANIFEST, CONTACT_SHEET, JOURNAL, *names.values(), *journal_in(out)}
    refuse_inputs((out / name for name in ours), chain(named, _on_disk(files)))


def _on_disk(files: Openers) -> Iterator[Path]:
    for photo, opener in files.items():
        with about(quoted(photo)), opener() as file:
            if isinstance(getattr(file, "raw", None), FileIO):  # and no member of an archive
                yield Path(file.name)


def content_of(photo: str, files: Openers) -> bytes:
    with about(quoted(photo)), files[photo]() as file:
        return file.read()


def crop_all(
    files: Openers,
    names: dict[str, str],
    cropper: Cropper,
    output: Output,
    cores: int,
    progress: Callable[[int, int, int], None],
) -> tuple[Facts, int]:
    """The facts about each photo, and how many were known from an earlier run."""
    output.claim([MANIFEST, CONTACT_SHEET, *names.values()])
    facts, waiting = {}, {}
    for photo in filter(names.__contains__, files):  # in the order that is quickest to read
        recipe = cropper.recipe(content_of(photo, files))
        if (known := _known(output, names[photo], recipe)) is None:
            waiting[photo] = recipe
        else:
            facts[photo] = known
        progress(len(facts), 0, len(names))
    reused = len(facts)
    workers = max(1, min(cores, len(waiting) // _PHOTOS_A_WORKER))
    jobs = (delayed(cropper.crop)(photo, content_of(photo, files)) for photo in waiting)
    cropped = Parallel(workers, return_as="generator")(jobs)
    for photo, faces in zip(waiting, cropped, strict=True):
        output.remove(MANIFEST)  # it would describe a mixture of old and new crops
        facts[photo] = _written(output, names[photo], waiting[photo], faces)
        progress(len(facts), 0, len(names))
    return facts, reused


def _written(
    output: Output, name: str, recipe: str, faces: list[tuple[Cells, bytes | None]]
) -> list[Cells]:
    """The photo's own name comes last, with all its rows, and so says that it is done."""
    if len(faces) == 1:
        [(cells, png)] = faces
        rows = [{"path": name if png else "", **cells}]
    else:
        png, stem = None, name.removesuffix(".png")
        rows = [{"path": f"{stem}.face{cells['face']}.png", **cells} for cells, _ in faces]
        for row, (_, crop) in zip(rows, faces, strict=True):
            output.write(row["path"], crop, recipe=recipe, facts=[])
    output.write(name, png, recipe=recipe, facts=rows)
    return rows


def _known(output: Output, name: str, recipe: str) -> list[Cells] | None:
    rows = output.facts(name, recipe)
    others = {row["path"] for row in rows or ()} - {"", name}
    return rows if all(output.facts(crop, recipe) is not None for crop in others) else None


def manifest_of(photos: Draft, facts: Facts) -> pd.DataFrame:
    found = pd.DataFrame([row for photo in photos.paths for row in facts[photo]])
    usual = ["path", "failure", *["face"] * ("face" in found), "faces_found", "score", *BOX]
    landmarks = [column for column in found if column not in usual]
    found = found.reindex(columns=[*usual, *landmarks]).astype({"score": float})
    found["failure"] = found.failure.astype(object).fillna("").to_numpy(str)
    counts = np.array([len(facts[photo]) for photo in photos.paths])
    found.insert(1, "source", np.repeat(photos.paths, counts))
    if len(lacking := found.source[found[landmarks].isna().any(axis=1) & (found.failure == "")]):
        raise InputError(
            f"The detector must name the same landmarks on every face, and "
            f"{listed(lacking.unique())} lack some."
        )
    described = ({} if photos.labels is None else {"person": photos.labels}) | photos.columns
    for place, (column, values) in enumerate(described.items(), start=1):
        cells = pd.Series(np.repeat(values, counts))
        if column not in _OF_THE_PHOTO and counts.max() > 1:
            # A photo's label does not say which of its faces is that person.
            blank = "" if values.dtype.kind in "UO" else np.nan
            cells = cells.mask(np.repeat(counts > 1, counts), blank)
        found.insert(place, column, cells)
    return found.astype({"face": "Int64"}) if "face" in found else found
