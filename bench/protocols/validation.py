"""Splits for choosing settings, made from the training side alone."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import InputError, UndefinedError
from bench.protocols.describe import check_split
from bench.protocols.disjoint import deal_people
from bench.protocols.parts import enrol, number_people, place_within_person
from bench.protocols.split import Split

_PHOTO_FOLDS = 3

# Training, query and gallery rows.
_Rows = tuple[Array, Array, Array]


def validation_splits(faces: Faces, split: Split, seed: int, strangers: bool) -> list[Split]:
    """Splits that mimic ``split`` with only its training and validation faces.

    With ``strangers``, some people of each are left out of its gallery.
    """
    rng = np.random.default_rng(seed)
    if split.validation is not None and len(split.validation):
        known = np.isin(faces.person[split.validation], faces.person[split.train])
        closed = known.any() if strangers else known.mean() > 0.5
        parts = [(split.train, split.validation, split.train if closed else split.validation)]
    elif not len(split.train):
        raise UndefinedError("tuning needs training faces, and this protocol has none")
    elif not strangers and np.isin(split.train, split.gallery).all():
        parts = list(_photo_folds(faces, split.train, rng))
    else:
        parts = list(_people_folds(faces, split.train, rng))

    splits = []
    for train, query, gallery in parts:
        try:
            if strangers and query is gallery:
                query, gallery = enrol(faces, query, 0.5, 0.5, rng)
            fold = replace(split, train=train, query=query, gallery=gallery, validation=None)
            check_split(faces, fold, strangers)
        except InputError:  # nothing in this fold can be scored
            continue
        splits.append(fold)
    if not splits:
        raise UndefinedError("the training side has too few people or photos to validate on")
    return splits


def _people_folds(faces: Faces, rows: Array, rng: np.random.Generator) -> Iterator[_Rows]:
    person, photos = number_people(faces, rows)
    # Few folds, because telling only a handful of people apart is too easy to rank settings by.
    people = np.sum(photos > 1)
    folds = 4 if people >= 40 else 3 if people >= 9 else 2 if people >= 4 else 0
    if folds:
        fold = deal_people(photos, folds, rng)[person]
        for k in range(folds):
            held = rows[fold == k]
            yield rows[fold != k], held, held


def _photo_folds(faces: Faces, rows: Array, rng: np.random.Generator) -> Iterator[_Rows]:
    person, photos = number_people(faces, rows)
    place = place_within_person(person, rng.permutation(len(rows)))
    # A person's only photo stays in the gallery.
    fold = np.where(photos[person] > 1, (place + person) % _PHOTO_FOLDS, -1)
    for k in range(_PHOTO_FOLDS):
        yield rows[fold != k], rows[fold == k], rows[fold != k]
