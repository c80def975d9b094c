"""The protocols that divide faces into training, queries and gallery.

Those up to ``open_set`` test on people whom training never saw, the next three on new photos of
the training people, and ``given`` as the data says.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import InputError
from bench.protocols.parts import (
    conditioned_protocol,
    count_of,
    deal_people,
    enrol,
    gallery_sizes,
    number_people,
    place_within_person,
    subject_rows,
)
from bench.protocols.split import Split

DEFAULT_TRAIN = 0.6
MAX_SPLITS = 1000
_PARTS = ("train", "validation", "query", "gallery", "test")

Share = Annotated[float, Field(gt=0, lt=1)]
Amount = PositiveInt | Share
Repeats = Annotated[int, Field(ge=1, le=MAX_SPLITS)]
People = Annotated[int, Field(ge=2)] | None
Folds = Annotated[int, Field(ge=2, le=MAX_SPLITS)] | None
Training = NonNegativeInt | Annotated[float, Field(ge=0, lt=1)]


def _training_people(train: float, people: int) -> int:
    if people < 2:
        raise InputError("The data has one person: at least two are needed to tell people apart.")
    count = count_of(train, people)
    if train == DEFAULT_TRAIN:
        return min(count, people - 2)
    if count > people - 2:
        raise InputError(
            f"train={train} leaves fewer than two of the {people} people to test: "
            f"use train={people - 2} or less."
        )
    return count


def _first_people(faces: Faces, train: float) -> tuple[Array, Array]:
    """The rows of the first ``train`` people in natural order, and the rows of the others."""
    rows = subject_rows(faces)
    person, photos = number_people(faces, rows)
    trains = person < _training_people(train, len(photos))
    return rows[trains], rows[~trains]


@conditioned_protocol
def disjoint(faces: Faces, *, train: Training = DEFAULT_TRAIN) -> list[Split]:
    """The first people train (a count, or a share rounded up); each other face queries the rest."""
    training, test = _first_people(faces, train)
    return [Split(training, test, test)]


@conditioned_protocol
def leave_one_out(faces: Faces) -> list[Split]:
    """Nothing trains; each face queries all the others."""
    training, test = _first_people(faces, 0)
    return [Split(training, test, test)]


@conditioned_protocol
def verification(faces: Faces, *, train: Training = DEFAULT_TRAIN) -> list[Split]:
    """The first people train; every pair of the other faces is judged same or different."""
    training, test = _first_people(faces, train)
    return [Split(training, test, test, task="verification")]


@conditioned_protocol
def random_disjoint(
    faces: Faces, *, train: Training = DEFAULT_TRAIN, repeats: Repeats = 5, random_state: int = 0
) -> list[Split]:
    """Like disjoint, with the training people drawn at random, several times."""
    rows = subject_rows(faces)
    person, photos = number_people(faces, rows)
    count = _training_people(train, len(photos))
    rng = np.random.default_rng(random_state)
    draws = (rng.permutation(len(photos))[person] < count for _ in range(repeats))
    return [Split(rows[t], rows[~t], rows[~t]) for t in draws]


@conditioned_protocol
def kfold(faces: Faces, *, folds: Folds = None, random_state: int = 0) -> list[Split]:
    """People are dealt into folds (five if there are enough); each fold is tested in turn."""
    rows = subject_rows(faces)
    person, photos = number_people(faces, rows)
    most = min(len(photos) // 2, int(np.sum(photos > 1)))
    folds = folds or max(2, min(5, most))
    if folds > most:
        way_out = f"use folds={most} or less" if most > 1 else "use leave_one_out"
        raise InputError(
            f"{folds} folds need two people each, one with several photos, "
            f"and the {len(photos)} people do not suffice: {way_out}."
        )
    fold = deal_people(photos, folds, np.random.default_rng(random_state))[person]
    tests = (fold == k for k in range(folds))
    return [Split(rows[~t], rows[t], rows[t]) for t in tests]


@conditioned_protocol
def open_set(
    faces: Faces,
    *,
    train: Training = DEFAULT_TRAIN,
    enrolled: Amount = 0.5,
    photos: Amount = 0.5,
    repeats: Repeats = 1,
    random_state: int = 0,
) -> list[Split]:
    """The first people train; some of the others are enrolled, and the rest must be turned away.

    ``photos`` of each enrolled person form the gallery; every other test face is a probe.
    """
    training, test = _first_people(faces, train)
    rng = np.random.default_rng(random_state)
    draws = (enrol(faces, test, enrolled, photos, rng) for _ in range(repeats))
    return [Split(training, probes, gallery, task="open_set") for probes, gallery in draws]


def _most_photographed(faces: Faces, people: int | None) -> Array:
    rows = subject_rows(faces)
    person, photos = number_people(faces, rows)
    return rows[np.isin(person, np.argsort(-photos, kind="stable")[:people])]


@conditioned_protocol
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
        most = photos.max()
        raise InputError(f"train={train} leaves no photo to test: nobody has more than {most}.")
    rng = np.random.default_rng(random_state)
    places = (place_within_person(person, rng.permutation(len(rows))) for _ in range(repeats))
    draws = (place < sizes[person] for place in places)
    return [Split(rows[t], rows[~t], rows[t]) for t in draws]


@conditioned_protocol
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


@conditioned_protocol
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
    if order == "time" and np.isnan(time).any():
        still = faces.name_of(rows[np.isnan(time).argmax()])
        raise InputError(f"{still} has no frame number. Fill it in, or give order='random'.")
    rng = np.random.default_rng(random_state)
    splits = []
    for _ in range(repeats):
        taken = np.argsort(time, kind="stable") if order == "time" else rng.permutation(len(rows))
        place = place_within_person(person, taken)
        training, test = rows[place < train_end], rows[place >= test_start]
        held = rows[(place >= train_end) & (place < test_start)]
        splits.append(Split(training, test, training, validation=held))
    return splits


@conditioned_protocol
def given(faces: Faces, *, task: str = "retrieval") -> list[Split]:
    """The data's own split column.

    Test faces are the queries or the gallery, whichever the column lacks, and otherwise both.
    Without gallery faces, queries who are all training people search the training faces.
    """
    if "split" not in faces.columns:
        raise InputError(
            "The protocol 'given' needs a split column (train, validation, query, gallery, test "
            "or distractor), and the data has none: add one, or use disjoint."
        )
    rows = subject_rows(faces)
    part = faces.columns["split"][rows]
    unknown = rows[~np.isin(part, _PARTS)]
    if len(unknown):
        raise InputError(
            f"The split of {faces.name_of(unknown[0])} is "
            f"{str(faces.columns['split'][unknown[0]])!r}: use {', '.join(_PARTS)} or distractor."
        )
    train, validation, query, gallery, test = (rows[part == name] for name in _PARTS)
    if len(query) and len(gallery):
        query, gallery = np.union1d(query, test), np.union1d(gallery, test)
    elif len(gallery):
        query = test
    elif len(query) and len(test):
        gallery = test
    else:
        query = np.union1d(query, test)
        known = np.isin(faces.person[query], faces.person[train])
        gallery = train if known.all() or task == "open_set" else query
    if not len(query):
        raise InputError("The split column marks no face as query or test: nothing can be scored.")
    return [Split(train, query, gallery, validation)]
