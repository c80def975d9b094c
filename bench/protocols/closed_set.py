"""Protocols that test on new photos of the training people, whose photos are the gallery."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import InputError
from bench.protocols.parts import (
    Amount,
    Repeats,
    Share,
    count_of,
    gallery_sizes,
    number_people,
    place_within_person,
    subject_rows,
    with_conditions,
)
from bench.protocols.split import Split
from bench.registry import protocol

People = Annotated[int, Field(ge=2)] | None


def _most_photographed(faces: Faces, people: int | None) -> Array:
    rows = subject_rows(faces)
    person, photos = number_people(faces, rows)
    return rows[np.isin(person, np.argsort(-photos, kind="stable")[:people])]


@protocol
@with_conditions
def closed_set(
    faces: Faces,
    *,
    train: Amount = 0.5,
    repeats: Repeats = 5,
    people: People = None,
    random_state: int = 0,
) -> list[Split]:
    """Random photos of each person (a count or a share) train and are the gallery for the rest."""
    rows = _most_photographed(faces, people)
    person, photos = number_people(faces, rows)
    sizes = gallery_sizes(train, photos)
    if np.all(sizes == photos):
        raise InputError(
            f"train={train} leaves no photo to test: nobody has more than {photos.max()}."
        )
    rng = np.random.default_rng(random_state)
    draws = (
        place_within_person(person, rng.permutation(len(rows))) < sizes[person]
        for _ in range(repeats)
    )
    return [Split(rows[t], rows[~t], rows[t]) for t in draws]


@protocol
@with_conditions
def holdout(
    faces: Faces, *, train: Amount = 0.75, repeats: Repeats = 20, random_state: int = 0
) -> list[Split]:
    """Random faces, regardless of person, train and are the gallery for the rest."""
    rows = subject_rows(faces)
    count = count_of(train, len(rows))
    if count >= len(rows):
        raise InputError(f"train={train} leaves none of the {len(rows)} faces to test: lower it.")
    rng = np.random.default_rng(random_state)
    draws = (rng.permutation(len(rows)) < count for _ in range(repeats))
    return [Split(rows[t], rows[~t], rows[t]) for t in draws]


@protocol
@with_conditions
def video(
    faces: Faces,
    *,
    order: Literal["random", "time"] = "time",
    train: Share = 0.3,
    validation: Annotated[float, Field(ge=0, lt=1)] = 0.3,
    repeats: Repeats = 1,
    people: People = None,
    random_state: int = 0,
) -> list[Split]:
    """Each person's photos are cut into training, validation and test, in time order or at random.

    Time is the frame column if there is one, else the order of the files.
    """
    not_tested = round(train + validation, 12)
    if not_tested >= 1:
        raise InputError(f"train={train} and validation={validation} leave no photo to test.")
    if order == "time" and repeats > 1:
        raise InputError("Time gives one split only: leave out repeats, or give order='random'.")
    rows = _most_photographed(faces, people)
    person, photos = number_people(faces, rows)
    train_end = gallery_sizes(train, photos)[person]
    test_start = gallery_sizes(not_tested, photos)[person]
    time = faces.columns["frame"][rows] if "frame" in faces.columns else rows
    rng = np.random.default_rng(random_state)
    splits = []
    for _ in range(repeats):
        taken = np.argsort(time, kind="stable") if order == "time" else rng.permutation(len(rows))
        place = place_within_person(person, taken)
        training, test = rows[place < train_end], rows[place >= test_start]
        held = rows[(place >= train_end) & (place < test_start)]
        splits.append(Split(training, test, training, validation=held))
    return splits
