"""Many photos to crops on disk and the rows of their manifest, doing only what is not yet done."""

import re
from collections.abc import Callable, Iterator, Mapping
from io import FileIO
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
from joblib import Parallel, delayed

from bench.data.faces import Draft
from bench.data.messages import about, listed, quoted
from bench.data.vocabulary import IMAGE_SUFFIX
from bench.detection.cropping import BOX, Cropper
from bench.detection.output import JOURNAL, Output, journal_in
from bench.errors import InputError
from bench.publishing import refuse_inputs, writing

MANIFEST = "manifest.csv"
CONTACT_SHEET = "contact_sheet.png"
# Fewer photos than this take less time than starting a process for them.
_PHOTOS_A_WORKER = 16

Openers = Mapping[str, Callable[[], IO[bytes]]]
Facts = dict[str, dict[str, Any]]


def crop_names(photos: list[str]) -> dict[str, str]:
    """Each photo's own path under crops/, as a PNG, numbered if two would share one."""
    names: dict[str, str] = {}
    taken: set[str] = set()
    for photo in photos:
        parts = re.sub(r'[<>:"|?*\\\x00-\x1f]', "_", IMAGE_SUFFIX.sub("", photo)).split("/")
        stem = "/".join(["crops", *(part for part in parts if part.strip("."))])
        name, number = f"{stem}.png", 1
        while name.casefold() in taken:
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
        if (known := output.facts(names[photo], recipe)) is None:
            waiting[photo] = recipe
        else:
            facts[photo] = known
        progress(len(facts), 0, len(names))
    reused = len(facts)
    workers = max(1, min(cores, len(waiting) // _PHOTOS_A_WORKER))
    jobs = (delayed(cropper.crop)(photo, content_of(photo, files)) for photo in waiting)
    cropped = Parallel(workers, return_as="generator")(jobs)
    for photo, (found, png) in zip(waiting, cropped, strict=True):
        output.remove(MANIFEST)  # it would describe a mixture of old and new crops
        output.write(names[photo], png, recipe=waiting[photo], facts=found)
        facts[photo] = found
        progress(len(facts), 0, len(names))
    return facts, reused


def manifest_of(photos: Draft, names: dict[str, str], facts: Facts) -> pd.DataFrame:
    found = pd.DataFrame([facts[photo] for photo in photos.paths])
    usual = ["failure", "faces_found", "score", *BOX]
    landmarks = [column for column in found if column not in usual]
    found = found.reindex(columns=[*usual, *landmarks])
    failure = found.pop("failure").astype(object).fillna("").to_numpy(str)
    if (partial := found[landmarks].isna().any(axis=1).to_numpy() & (failure == "")).any():
        lacking = [photo for photo, lacks in zip(photos.paths, partial, strict=True) if lacks]
        raise InputError(
            f"The detector must name the same landmarks on every face, and {listed(lacking)} "
            "lack some."
        )
    paths = ["" if why else names[photo] for photo, why in zip(photos.paths, failure, strict=True)]
    described = {"path": paths, "person": photos.labels, **photos.columns}
    described |= {"source": photos.paths, "failure": failure}
    return pd.concat([pd.DataFrame(described), found.astype({"score": float})], axis=1)
