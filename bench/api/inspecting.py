"""What the data holds, and how it was read."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.api.datasets import DEFAULT_DATA, Data, load
from bench.api.inputs import InspectInputs
from bench.arrays import Array
from bench.data.faces import Faces, duplicate_groups
from bench.messages import counted, listed, quoted, sized

_MOST_SHOWN = 10


def inspect(data: Data = DEFAULT_DATA, **reading: Any) -> pd.DataFrame:
    """A row for each person in the data, with their number of photos."""
    faces = load(data, **reading)

    def count(rows: Array | slice) -> Array:
        return np.bincount(faces.person[rows], minlength=len(faces.people))

    copies = np.concatenate([np.empty(0, int), *duplicate_groups(faces)])
    table = {"person": faces.people, "photos": count(slice(None)), "duplicated": count(copies)}
    if (split := faces.columns.get("split")) is not None:
        table |= {str(name): count(split == name) for name in np.unique(split) if name}
    return pd.DataFrame(table)


def describe(inputs: InspectInputs, parent: Path) -> tuple[str, dict[str, list[str]], Path | None]:
    """Lines by title, and the contact sheet, which goes to ``inputs.out`` or into ``parent``."""
    from bench.api.pictures import save_picture
    from bench.data.images.photos import contact_sheet

    faces, path = load(inputs.data or DEFAULT_DATA, **inputs.reading), None
    sections = {
        "Read": [*faces.reading, *([f"Credit: {faces.credit}"] if faces.credit else [])],
        "People": [*_people(faces)],
        "Skipped": [*_by_reason(faces.skipped, "file")],
        "No face": [*_by_reason([(f.name, quoted(f.reason)) for f in faces.failures], "photo")],
        "Duplicates": [*_duplicates(faces)],
        "Warnings": [*faces.warnings],
    }
    if faces.has_images:
        path = place = inputs.out or parent
        if place.suffix.lower() != ".png":
            path = place / f"{faces.name}-contact-sheet.png"
        save_picture(contact_sheet(faces), path, is_default=path != place)
    return headline(faces), {title: lines for title, lines in sections.items() if lines}, path


def headline(faces: Faces) -> str:
    shape = faces.samples.shape[1:]
    people, unlabelled = np.sum(faces.people != ""), np.sum(faces.labels == "")
    whose = f" of {people:,} {'person' if people == 1 else 'people'}"
    if unlabelled:
        whose = f" ({len(faces) - unlabelled:,} labelled,{whose})" if people else " with no labels"
    if faces.are_photos:
        return f"{faces.name}: {counted(len(faces), 'photo')}{whose}"
    if faces.has_images:
        kind = f"{sized(shape[:2])} {'colour' if len(shape) == 3 else 'grey'} images"
    else:
        *others, last = sorted({one.shape[1] for one in faces.embeddings.values()} or shape)
        kind = f"vectors of {''.join(f'{size:,} or ' for size in others)}{counted(last, 'value')}"
    return f"{faces.name}: {counted(len(faces), 'face')}{whose}, {kind}"


def _people(faces: Faces) -> Iterator[str]:
    photos = np.bincount(faces.person)
    spread = f"{photos.min():,} to {photos.max():,}, median {np.median(photos):g}"
    yield f"Photos per person: {spread if np.ptp(photos) else photos[0]}"
    if single := int(np.sum(photos == 1)):
        yield f"People with one photo, which can match nothing: {single:,}"
    yield "In order: " + _tally(faces.people, photos)
    for role, values in faces.columns.items():
        if values.dtype.kind == "U":
            yield f"{role.capitalize()}: {_tally(*np.unique(values, return_counts=True))}"
    if faces.landmarks is not None:
        yield f"Landmarks per face: {faces.landmarks.shape[1]}"


def _tally(names: Array, counts: Array) -> str:
    texts = (f"{quoted(name)} ({count:,})" for name, count in zip(names, counts, strict=True))
    return listed(texts, _MOST_SHOWN, show=str)


def _by_reason(reasons: Sequence[tuple[str, str]], noun: str) -> Iterator[str]:
    for reason in dict.fromkeys(why for _, why in reasons):
        names = [name for name, why in reasons if why == reason]
        yield f"{counted(len(names), noun)}, {reason}: {listed(names, 3)}"


def _duplicates(faces: Faces) -> Iterator[str]:
    groups = duplicate_groups(faces)
    for rows in groups[:_MOST_SHOWN]:
        mixed = len(set(faces.person[rows])) > 1
        yield listed(map(faces.name_of, rows)) + " (labelled as different people)" * mixed
    if len(groups) > _MOST_SHOWN:
        yield f"and {counted(len(groups) - _MOST_SHOWN, 'more set')} of identical faces"
