"""A gallery's folder: plain arrays, which a search maps. docs/guides/search.md lists the files."""

import io
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.arrays import digest
from bench.data.faces import Framing
from bench.errors import InputError
from bench.metrics.features import Features
from bench.pipeline import saving
from bench.pipeline.cutoff import Cutoff
from bench.pipeline.gallery import Gallery
from bench.pipeline.pipeline import Pipeline
from bench.pipeline.threshold import Threshold

FORMAT_VERSION = 1
ABOUT = "gallery.json"
ARRAYS = ("features.npy", "labels.npy", "names.npy", "pictures.npy")
# A saved pipeline's entries that have no bearing on a face's features.
_BESIDE = {"entries", "seed", "models", "dtype", "representation", "features", "pinned"}
_BESIDE |= {*Threshold(0).stored(), *Cutoff("", "low", 0).stored()}


def identity(saved: bytes) -> str:
    """Equal for two saved pipelines that differ at most in thresholds, and in where models lie."""
    with np.load(io.BytesIO(saved)) as file:
        names = sorted({*file} - _BESIDE)
        steps = re.sub(r"""(file|weights)=('[^']*'|"[^"]*")""", "", str(file.get("features")))
        models = [str(sha256) for *_, sha256 in file.get("pinned", ())]
        return digest(steps, models, *names, *(file[name] for name in names))


def write(gallery: Gallery, folder: Path) -> None:
    pipeline, saved = gallery.pipeline, gallery.saved
    arrays = gallery.features.values, gallery.labels, gallery.names, gallery.pictures
    for name, array in zip(ARRAYS, arrays, strict=True):
        np.save(folder / name, array, allow_pickle=False)
    (folder / saving.FILE_NAME).write_bytes(saved)
    about = {
        "facebench": FORMAT_VERSION,
        "faces": len(gallery.labels),
        "people": gallery.people,
        "threshold_by_hand": None if pipeline.promise else pipeline.threshold,
        "framing": pipeline.intake.framing,
        "segments": gallery.features.segments,
        "checksum": digest(identity(saved), *arrays[:2]),
    }
    (folder / ABOUT).write_text(json.dumps(about, indent=1, default=int), encoding="utf-8")


def read(folder: Path, allow_pickle: bool, mapped: bool = True) -> Gallery:
    if not (folder / ABOUT).is_file():
        raise InputError(f"{folder} is not a gallery: make one with `bench enrol DATA --out DIR`.")
    try:
        about = json.loads((folder / ABOUT).read_bytes())
        is_newer = about["facebench"] > FORMAT_VERSION
        if not is_newer:
            arrays = [np.load(folder / name, "r" if mapped else None) for name in ARRAYS]
            saved = (folder / saving.FILE_NAME).read_bytes()
            found = digest(identity(saved), *arrays[:2])
            if found != about["checksum"] or {*map(len, arrays)} != {about["faces"]}:
                raise ValueError
            crop, resize, factor = about["framing"]
            framing = Framing(crop and tuple(crop), resize and tuple(resize), factor)
            people, by_hand = int(about["people"]), about["threshold_by_hand"]
            features = Features(arrays[0], about["segments"] and tuple(about["segments"]))
    except Exception:  # NumPy and zipfile have an exception for each way of being damaged
        raise InputError(
            f"The gallery {folder} is damaged, or its files do not belong together. If no command "
            "is writing to it, restore it or enrol into a new folder."
        ) from None
    if is_newer:
        raise InputError(f"{folder} is from a newer facebench: upgrade to read it.")
    pipeline = Pipeline(**saving.read(folder / saving.FILE_NAME, allow_pickle))
    limit = pipeline.limit if by_hand is None else Threshold(by_hand)
    pipeline = replace(pipeline, intake=replace(pipeline.intake, framing=framing), limit=limit)
    return Gallery(pipeline, features, arrays[1], arrays[2], people, arrays[3], saved)
