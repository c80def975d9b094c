"""Protocols that test on people whom training never saw."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt

from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import InputError
from bench.protocols.parts import (
    MAX_SPLITS,
    Amount,
    Repeats,
    count_of,
    enrol,
    number_people,
    subject_rows,
    with_conditions,
)
from bench.protocols.split import Split
from bench.registry import protocol

DEFAULT_TRAIN = 0.6
AmountOrZero = NonNegativeInt | Annotated[float, Field(ge=0, lt=1)]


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


@protocol
@with_conditions
def disjoint(faces: Faces, *, train: AmountOrZero = DEFAULT_TRAIN) -> list[Split]:
    """The first people train (a count, or a share rounded up); each other face queries the rest."""
    training, test = _first_people(faces, train)
    return [Split(training, test, test)]


@protocol
@with_conditions
def leave_one_out(faces: Faces) -> list[Split]:
    """Nothing trains; each face queries all the others."""
    training, test = _first_people(faces, 0)
    return [Split(training, test, test)]


@protocol
@with_conditions
def verification(faces: Faces, *, train: AmountOrZero = DEFAULT_TRAIN) -> list[Split]:
    """The first people train; every pair of the other faces is judged same or different."""
    training, test = _first_people(faces, train)
    return [Split(training, test, test, task="verification")]


@protocol
@with_conditions
def random_disjoint(
    faces: Faces,
    *,
    train: AmountOrZero = DEFAULT_TRAIN,
    repeats: Repeats = 5,
    random_state: int = 0,
) -> list[Split]:
    """Like disjoint, with the training people drawn at random, several times."""
    rows = subject_rows(faces)
    person, photos = number_people(faces, rows)
    count = _training_people(train, len(photos))
    rng = np.random.default_rng(random_state)
    draws = (rng.permutation(len(photos))[person] < count for _ in range(repeats))
    return [Split(rows[t], rows[~t], rows[~t]) for t in draws]


def deal_people(photos: Array, folds: int, rng: np.random.Generator) -> Array:
    """Each person's fold. People with one photo are dealt last, so every fold gets matches."""
    order = rng.permutation(len(photos))
    order = order[np.argsort(photos[order] < 2, kind="stable")]
    return np.argsort(order) % folds


@protocol
@with_conditions
def kfold(
    faces: Faces,
    *,
    folds: Annotated[int, Field(ge=2, le=MAX_SPLITS)] | None = None,
    random_state: int = 0,
) -> list[Split]:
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


@protocol
@with_conditions
def open_set(
    faces: Faces,
    *,
    train: AmountOrZero = DEFAULT_TRAIN,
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
