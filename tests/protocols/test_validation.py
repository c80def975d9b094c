import numpy as np
import pytest

from bench.data.faces import Faces
from bench.errors import UndefinedError
from bench.protocols.divisions import (
    closed_set,
    disjoint,
    given,
    leave_one_out,
    open_set,
    verification,
    video,
)
from bench.tasks.task import task_of

FACES = Faces(np.zeros((400, 2, 2)), np.repeat(np.arange(40), 10).astype(str))


def validation_splits(faces, split, seed):
    return task_of(split).validation_splits(faces, split, seed)


@pytest.mark.parametrize("protocol", [disjoint, verification, open_set, closed_set, video])
def test_validation_mimics_the_split_without_its_test_faces(protocol):
    split = protocol(FACES, misalign=(5, 3))[0]
    allowed = {*split.train, *([] if split.validation is None else split.validation)}
    folds = validation_splits(FACES, split, 0)
    for fold in folds:
        assert {*fold.train, *fold.query, *fold.gallery} <= allowed
        assert (fold.task, fold.misalignment) == (split.task, (5, 3))

    labels = FACES.labels.copy()
    test = sorted(set(range(400)) - allowed)
    labels[test] = np.random.default_rng(0).integers(-5, 90, len(test)).astype(str)
    again = validation_splits(Faces(FACES.samples, labels), split, 0)
    assert [fold.fingerprint for fold in again] == [fold.fingerprint for fold in folds]


def test_a_disjoint_split_is_validated_on_held_out_people():
    folds = validation_splits(FACES, disjoint(FACES)[0], 0)
    held = [set(FACES.person[fold.query]) for fold in folds]
    assert [len(people) for people in held] == [8, 8, 8]
    assert set.union(*held) == set(range(24))
    assert not any(p & set(FACES.person[f.train]) for p, f in zip(held, folds, strict=True))


def test_a_closed_split_is_validated_on_held_out_photos():
    split = closed_set(FACES, train=2)[0]
    folds = validation_splits(FACES, split, 0)
    assert sorted(np.concatenate([fold.query for fold in folds])) == split.train.tolist()
    assert all(len(set(FACES.person[fold.gallery])) == 40 for fold in folds)


def test_named_validation_faces_are_used():
    (split,) = video(FACES)
    (fold,) = validation_splits(FACES, split, 0)
    assert fold.query.tolist() == split.validation.tolist()
    assert fold.gallery.tolist() == fold.train.tolist() == split.train.tolist()

    parts = np.repeat(["train", "validation", "test", "test"], 100)
    others = Faces(FACES.samples, FACES.labels, columns={"split": parts})
    (fold,) = validation_splits(others, given(others)[0], 0)
    assert fold.query.tolist() == fold.gallery.tolist() == list(range(100, 200))


@pytest.mark.parametrize(
    "split", [leave_one_out(FACES)[0], disjoint(FACES, train=3)[0], closed_set(FACES, train=1)[0]]
)
def test_too_little_to_validate_on_is_undefined(split):
    with pytest.raises(UndefinedError):
        validation_splits(FACES, split, 0)
