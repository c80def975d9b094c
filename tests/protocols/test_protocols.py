import numpy as np
import pytest

from bench.data.faces import Faces
from bench.errors import InputError
from bench.protocols.divisions import (
    closed_set,
    disjoint,
    given,
    holdout,
    kfold,
    leave_one_out,
    open_set,
    random_disjoint,
    video,
)
from bench.protocols.split import Split
from bench.registry import components
from bench.tasks.task import task_of

DIVIDING = [
    c
    for c in components("protocol")
    if not c.takes("file") and c.factory.__module__.startswith("bench.")
    if c.name != "given"
]


def check_split(faces, split):
    task_of(split).check(faces, split)


def describe(faces, splits):
    return task_of(splits[0]).describe(faces, splits)


def faces_of(labels, **columns):
    labels = np.array([str(label) for label in labels])
    columns = {name: np.asarray(values) for name, values in columns.items()}
    return Faces(np.zeros((len(labels), 4, 4)), labels, columns=columns)


def crowd(people=40, photos=10):
    return faces_of(np.repeat([f"s{n + 1}" for n in range(people)], photos))


def people_in(faces, rows):
    return set(faces.labels[rows])


@pytest.mark.parametrize(
    ("people", "train", "expected"),
    [
        (40, 0.6, 24),
        (52, 0.6, 32),
        (100, 0.07, 7),
        (40, 1, 1),
        (40, 0, 0),
        (3, 0.6, 1),
        (2, 0.6, 0),
    ],
)
def test_disjoint_trains_the_first_people_in_natural_order(people, train, expected):
    faces = crowd(people)
    (split,) = disjoint(faces, train=train)
    assert people_in(faces, split.train) == {f"s{n + 1}" for n in range(expected)}
    assert split.query.tolist() == split.gallery.tolist() == list(range(expected * 10, people * 10))


@pytest.mark.parametrize("component", DIVIDING, ids=lambda c: c.name)
class TestEveryProtocol:
    def test_a_bare_name_gives_valid_splits_that_repeat(self, component):
        faces = faces_of(np.random.default_rng(0).integers(30, size=150))
        first, again = (component.build({}, 3)(faces) for _ in range(2))
        for split in first:
            check_split(faces, split)
        assert [s.fingerprint for s in first] == [s.fingerprint for s in again]
        drawn = {"order": "random"} if component.name == "video" else {}
        three, four = (component.build(drawn, seed)(faces)[0].fingerprint for seed in (3, 4))
        assert (three == four) == (component.name in ("disjoint", "leave_one_out", "verification"))

    def test_distractors_only_join_the_gallery(self, component):
        plain = crowd(10)
        extra = [f"a{n}" for n in range(7)]
        mixed = faces_of([*plain.labels, *extra], split=[""] * 100 + ["distractor"] * 7)
        make = component.build({}, 0)
        for without, added in zip(make(plain), make(mixed), strict=True):
            assert added.train.tolist() == without.train.tolist()
            assert added.query.tolist() == without.query.tolist()
            assert added.gallery.tolist() == [*without.gallery, *range(100, 107)]

    def test_options_are_recorded(self, component):
        options = {"misalign": (5, 3), "cross_camera": True}
        for split in component.build(options, 0)(crowd()):
            assert (split.misalignment, split.cross_camera) == ((5.0, 3.0), True)


def test_kfold_tests_everybody_once_and_never_trains_on_them():
    faces = crowd(23, 3)
    splits = kfold(faces, folds=4)
    assert sorted(np.concatenate([s.query for s in splits])) == list(range(69))
    assert sorted(len(people_in(faces, s.query)) for s in splits) == [5, 6, 6, 6]
    assert not any(people_in(faces, s.train) & people_in(faces, s.query) for s in splits)


def test_random_disjoint_draws_other_people_each_time():
    faces = crowd()
    splits = random_disjoint(faces, repeats=4)
    assert len({frozenset(people_in(faces, s.train)) for s in splits}) == 4
    for split in splits:
        assert len(people_in(faces, split.train)) == 24
        assert len(people_in(faces, split.query) - people_in(faces, split.train)) == 16


def test_closed_set_trains_n_photos_of_each_person():
    faces = faces_of(["a"] * 6 + ["b"] * 4 + ["c"])
    for split in closed_set(faces, train=3):
        assert np.bincount(faces.person[split.train]).tolist() == [3, 3, 1]
        assert split.gallery.tolist() == split.train.tolist()
        assert len(split.query) == 4


def test_holdout_ignores_who_is_who():
    faces = crowd(3, 50)
    splits = holdout(faces, train=112)
    assert [(len(s.train), len(s.query)) for s in splits] == [(112, 38)] * 20
    assert len({tuple(np.bincount(faces.person[s.train])) for s in splits}) > 1


def test_video_in_time_order_follows_frames_else_files():
    labels = ["a", "b"] * 10
    (by_file,) = video(faces_of(labels), order="time")
    (by_frame,) = video(faces_of(labels, frame=-np.arange(20)), order="time")
    assert by_file.train.tolist() == by_file.gallery.tolist() == list(range(6))
    assert by_file.validation.tolist() == list(range(6, 12))
    assert by_file.query.tolist() == list(range(12, 20))
    assert by_frame.train.tolist() == list(range(14, 20))
    assert by_frame.query.tolist() == list(range(8))


def test_video_keeps_the_most_photographed_people():
    faces = faces_of(["a"] * 3 + ["b"] * 20 + ["c"] * 5 + ["d"] * 10)
    (split,) = video(faces, people=2)
    assert (len(split.train), len(split.validation), len(split.query)) == (9, 9, 12)
    assert people_in(faces, split.gallery) == people_in(faces, split.query) == {"b", "d"}


def test_open_set_keeps_strangers_out_of_the_gallery():
    faces = crowd()
    (split,) = open_set(faces, enrolled=5, photos=2)
    assert len(people_in(faces, split.gallery)) == 5
    assert len(split.gallery) == 10
    assert sorted([*split.query, *split.gallery]) == list(range(240, 400))


@pytest.mark.parametrize(
    ("parts", "query", "gallery"),
    [
        ("train train query gallery query gallery", [2, 4], [3, 5]),
        ("train train test test test test", [2, 3, 4, 5], [2, 3, 4, 5]),
        ("train test train test train test", [1, 3, 5], [0, 2, 4]),
        ("train train test gallery test gallery", [2, 4], [3, 5]),
        ("train train query test query test", [2, 4], [3, 5]),
        ("distractor distractor query gallery test test", [2, 4, 5], [0, 1, 3, 4, 5]),
    ],
)
def test_given_follows_the_split_column(parts, query, gallery):
    (split,) = given(faces_of("aabbcc", split=parts.split()))
    assert (split.query.tolist(), split.gallery.tolist()) == (query, gallery)
    assert not split.cross_camera


def test_given_uses_cameras_unless_told_not_to():
    faces = faces_of("aabb", split=["query"] + ["gallery"] * 3, camera=list("1112"))
    check_split(faces, given(faces, cross_camera=False)[0])
    with pytest.raises(InputError, match="from another camera"):
        check_split(faces, given(faces)[0])


def test_given_takes_the_conditions_that_every_protocol_does():
    faces = faces_of("aabb", split=["query", "gallery"] * 2)
    (split,) = given(faces, enrol_mean=True, degrade="blur", strength=0.5)
    assert (split.enrol_mean, split.degradation) == (True, ("blur", 0.5))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: disjoint(crowd(), train=39), "train=38 or less"),
        (lambda: disjoint(crowd(), train=0.99), "train=38 or less"),
        (lambda: leave_one_out(crowd(1)), "one person"),
        (lambda: kfold(crowd(7), folds=4), "folds=3 or less"),
        (lambda: closed_set(crowd(), train=10), "no photo to test"),
        (lambda: holdout(crowd(), train=400), "none of the 400"),
        (lambda: video(crowd(), train=0.7, validation=0.3), "no photo to test"),
        (lambda: video(crowd(), order="time", repeats=2), "one split only"),
        (lambda: open_set(crowd(), enrolled=16), "enrolled=15 or less"),
        (lambda: open_set(crowd(), photos=10), "no probe"),
        (lambda: given(crowd()), "needs a split column"),
        (lambda: given(faces_of("ab", split=["train", "dev"])), "row 2 is 'dev'"),
        (lambda: given(faces_of("ab", split=["train", "gallery"])), "no face as query"),
        (lambda: disjoint(faces_of("aab", split=["test", "distractor", "test"])), "'a' is both"),
    ],
)
def test_an_impossible_split_says_why(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"query": [2, 3]}, "integer array"),
        ({"query": np.ones(6, bool)}, "integer array"),
        ({"gallery": np.array([3, 2], np.uint8)}, "ascending"),
        ({"gallery": np.array([2, 6])}, "between 0 and 5"),
        ({"train": np.array([0, 2])}, "both the training faces and queries"),
        ({"query": np.array([2, 4]), "gallery": np.array([2, 4])}, "No query"),
        ({"query": np.array([2]), "gallery": np.array([3])}, "all of one person"),
        ({"task": "open_set"}, "not in the gallery"),
        ({"task": "ranking"}, "task must be"),
        ({"cross_camera": True}, "camera or track column"),
    ],
)
def test_a_malformed_split_is_refused(changes, message):
    parts = {"train": np.arange(2), "query": np.arange(2, 6), "gallery": np.arange(2, 6)}
    with pytest.raises(InputError, match=message):
        check_split(faces_of("aabbcc"), Split(**parts | changes))


def test_describe_gives_the_sizes():
    faces = crowd()
    assert describe(faces, disjoint(faces)) == (
        "Training uses 240 faces of 24 people; "
        "160 faces of 16 people unseen in training query each other."
    )
    assert describe(faces, closed_set(faces, train=3, repeats=2, misalign=(5, 3))) == (
        "In each of 2 splits, training uses 120 faces of 40 people; 280 faces of 40 people "
        "query the training faces; test faces are misaligned by up to 5° and 3 px."
    )
