"""Splits for choosing settings, made from the training side alone."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from bench.data.faces import Faces
from bench.errors import InputError, UndefinedError
from bench.protocols.describe import check_split
from bench.protocols.parts import deal_people, enrol, number_people, place_within_person
from bench.protocols.split import Split

_PHOTO_FOLDS = 3


def validation_splits(faces: Faces, split: Split, seed: int, strangers: bool) -> list[Split]:
    """Splits that mimic ``split`` with only its training and validation faces.

    With ``strangers``, some people of each are left out of its gallery.
    """
    rng, rows = np.random.default_rng(seed), split.train
    person, photos = number_people(faces, rows)
    if split.validation is not None and len(split.validation):
        known = np.isin(faces.person[split.validation], faces.person[rows])
        closed = known.any() if strangers else known.mean() > 0.5
        parts = [(rows, split.validation, rows if closed else split.validation)]
    elif not len(rows):
        raise UndefinedError("tuning needs training faces, and this protocol has none")
    elif not strangers and np.isin(rows, split.gallery).all():
        place = place_within_person(person, rng.permutation(len(rows)))
        # A person's only photo stays in the gallery.
        part = np.where(photos[person] > 1, (place + person) % _PHOTO_FOLDS, -1)
        parts = [(rows[part != k], rows[part == k], rows[part != k]) for k in range(_PHOTO_FOLDS)]
    else:
        # Few folds, because telling a handful of people apart is too easy to rank settings by.
        people = np.sum(photos > 1)
        folds = 4 if people >= 40 else 3 if people >= 9 else 2 if people >= 4 else 0
        part = deal_people(photos, folds or 1, rng)[person]
        parts = [(rows[part != k], rows[part == k], rows[part == k]) for k in range(folds)]

    splits = []
    for train, query, gallery in parts:
        with suppress(InputError):  # nothing in this fold can be scored
            if strangers and np.array_equal(query, gallery):
                query, gallery = enrol(faces, query, 0.5, 0.5, rng)
            fold = replace(split, train=train, query=query, gallery=gallery, validation=None)
            check_split(faces, fold, strangers)
            splits.append(fold)
    if not splits:
        raise UndefinedError("the training side has too few people or photos to validate on")
    return splits
