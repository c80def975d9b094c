"""Arrays in memory, distractors, duplicates, order, and single photos."""

import numpy as np
import pytest

from bench.data.faces import Faces, duplicate_groups
from bench.data.images.photos import thumbnails
from bench.data.load import from_arrays
from bench.errors import InputError
from bench.pipeline.intake import Intake

X = np.random.default_rng(0).normal(size=(4, 3))
Y = [1, 1, 2, 2]


def test_people_are_in_natural_order():
    order = ["0", "2", "007", "7", "10", "9" * 30, "s", "s1b", "s2", "s10", "s10a2", "s10a10", "sa"]
    labels = np.random.default_rng(0).permutation(order * 2)
    faces = Faces(np.zeros((len(labels), 1)), labels)
    assert faces.people.tolist() == order
    assert faces.people[faces.person].tolist() == labels.tolist()


def test_from_arrays(few):
    images = few[0][:4]
    faces = from_arrays(images.reshape(4, -1), Y, image_size=(56, 46), split=["Train", "val"] * 2)
    np.testing.assert_array_equal(faces.samples, images)
    assert faces.labels.tolist() == ["1", "1", "2", "2"]
    assert faces.columns["split"].tolist() == ["train", "validation"] * 2
    assert len(from_arrays(X, [16777216.0, 16777217.0] * 2).people) == 2


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"labels": Y[:3]}, "4 faces"),
        ({"labels": ["a", None, "b", "b"]}, "row 2 is empty"),
        ({"labels": [1] * 4}, "single person"),
        ({"samples": np.add(X, [0, np.inf, 0])}, "NaN or infinity"),
        ({"samples": [[1], [2], [3], [4, 5]]}, "differ in length"),
        ({"samples": list("abcd")}, "must be numbers"),
        ({"samples": [], "labels": []}, "must be numbers"),
        ({"camra": Y}, "Did you mean 'camera'"),
        ({"camera": Y[:2]}, "one value per face"),
        ({"camera": ["a", "b", "n/a", "a"]}, "Face 3 has no camera"),
        ({"frame": list("abcd")}, "must be a number"),
        ({"samples": np.ones((4, 9, 9)), "landmarks": np.ones((4, 5, 3))}, "pairs"),
        ({"samples": np.ones((4, 9, 9)), "landmarks": np.full((4, 5, 2), 0.5)}, "fractions"),
        ({"samples": np.ones((4, 9, 9)), "landmarks": np.full((4, 5, 2), 50)}, "outside"),
    ],
)
def test_from_arrays_refuses(changes, cause):
    with pytest.raises(InputError, match=cause):
        from_arrays(**{"samples": X, "labels": Y} | changes)


def test_duplicates_match_brute_force():
    samples = np.random.default_rng(0).choice([0.0, -0.0, 1.0], (300, 3, 4))
    same = (samples[:, None] == samples).all(axis=(2, 3))
    expected = sorted({tuple(np.flatnonzero(row)) for row in same if row.sum() > 1})
    assert expected
    assert list(map(tuple, duplicate_groups(Faces(samples, np.array(["a"] * 300))))) == expected


def test_distractor_images(few, write_images, read, refusal):
    folder = write_images(["~distractor 1/1.png", "b/1.png"])
    crowd = write_images(["x.png", "y.png"], few[0][5:, :50], folder="crowd")
    assert "--resize" in refusal(folder, distractors=crowd)
    faces = read(folder, distractors=crowd, crop="0,0,46,50")
    np.testing.assert_array_equal(faces.samples[2:], few[0][5:7, :50])
    assert faces.columns["split"].tolist() == ["", "", "distractor", "distractor"]
    assert (len(faces.people), faces.names[-1]) == (4, "crowd/y.png")


def test_distractor_vectors(tmp_path, write_text, read, refusal):
    path = tmp_path / "own.npz"
    np.savez(path, x=X, y=Y, camera=[1, 2, 1, 2], split=["query", "gallery"] * 2)
    np.save(tmp_path / "rows.npy", X[:2] + 1)
    np.save(tmp_path / "columns.npy", np.ones((3, 5)))
    table = write_text("label,a,b,c\n1,.5,.5,.5\n1,.1,.2,.3\n")
    for source, count in (tmp_path / "rows.npy", 2), (tmp_path / "columns.npy", 5), (table, 2):
        faces = read(path, distractors=source)
        assert (faces.samples.shape, len(faces.people)) == ((4 + count, 3), 2 + count)
        assert set(faces.columns["camera"][4:]).isdisjoint(faces.columns["camera"][:4])
    assert "shape 4, but the faces 3" in refusal(path, distractors="iris")


def read_photo(path, faces):
    intake = Intake.of(faces)
    return intake.prepared(intake.read(path)[None])[0][0]


def test_a_photo_is_read_as_the_data_was(few, write_images, read):
    folder = write_images(few[2])
    options = {"crop": "40x30", "resize": "20x15"}
    faces = read(folder, **options)
    photo = read_photo(folder / few[2][3], faces)
    np.testing.assert_array_equal(photo, faces.samples[3], strict=True)


def test_a_photo_is_brought_to_the_data(few, write_images):
    large = np.dstack([np.kron(few[0][0], np.ones((2, 2), np.uint8))] * 3)
    large[0, 0, 0] += 1
    path = write_images(["large.png"], [large]) / "large.png"
    for samples in few[0], few[0] / 5000:
        faces = from_arrays(samples, few[1])
        photo = read_photo(path, faces)
        assert photo.dtype == faces.samples.dtype
        assert np.abs(faces.samples - photo.astype(float)).sum(axis=(1, 2)).argmin() == 0
    with pytest.raises(InputError, match="vectors"):
        read_photo(path, from_arrays(X, Y))
    path.write_text("no image")
    with pytest.raises(InputError, match="as an image"):
        read_photo(path, faces)


def test_thumbnails(few, orl):
    np.testing.assert_array_equal(thumbnails(orl, np.array([7, 2]), 64), orl.samples[[7, 2]])
    dim = thumbnails(from_arrays(few[0] / 5000, few[1]), np.arange(12), 28)
    assert (dim.shape, dim.dtype) == ((12, 28, 23), np.uint8)
    assert dim.max() > 200
