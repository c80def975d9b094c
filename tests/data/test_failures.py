"""A vector of zeros is a face that a model failed on, and the record says which model."""

import numpy as np
import pandas as pd
import pytest

import bench
from bench.data.joining import with_embeddings
from bench.data.load import from_arrays
from bench.errors import InputError
from bench.protocols.pairs import pairs

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(12, 32))
WHO = np.repeat(list("abcd"), 3)
NAMES = np.array([f"{person}/{row}.jpg" for row, person in enumerate(WHO)])


def zeroed(*rows, samples=X):
    return samples * ~np.isin(np.arange(len(samples)), rows)[:, None]


@pytest.mark.parametrize(
    "samples", [X, X[:, :4], np.maximum(X, 0), (40 * X).astype(np.int8), (X > -1) * 1]
)
def test_zero_vectors_are_set_aside(samples):
    faces = from_arrays(zeroed(1, 7, samples=samples), WHO, camera=np.arange(12))
    np.testing.assert_array_equal(faces.samples, np.delete(samples, [1, 7], axis=0))
    assert faces.failures == (("row 2", "a", "all zeros", ""), ("row 8", "c", "all zeros", ""))
    assert (faces.name_of(1), faces.columns["camera"][1]) == ("row 3", "2")


@pytest.mark.parametrize(
    "samples",
    [
        [[0], [1], [1], [2]],
        [[0, 0], [0.5, 1], [1, 0.5], [1, 1]],
        np.arange(4)[:, None] * np.ones(8, int),
        np.eye(4, 100, -1) / 2,
        np.arange(4)[:, None, None] * np.ones((8, 8), np.uint8),
    ],
)
def test_the_origin_of_short_or_sparse_rows_and_a_black_image_are_faces(samples):
    assert len(from_arrays(samples, list("aabb"))) == 4


def test_a_black_image_among_rows_of_pixels_is_a_face(few):
    assert not from_arrays(zeroed(1, samples=few[0].reshape(12, -1)), few[1]).failures


def test_nothing_but_zeros_is_refused():
    with pytest.raises(InputError, match="Every vector is zeros"):
        from_arrays(0 * X, WHO)


def test_files_distractors_and_lists_of_rows(tmp_path, write_text, read):
    table = pd.DataFrame(zeroed(1)).add_prefix("e").assign(person=WHO)
    np.save(tmp_path / "more.npy", zeroed(0, 5) * 2)
    faces = read(
        write_text(table.to_csv(index=False)),
        distractors=tmp_path / "more.npy",
        leave_out=write_text("row\n3\n", "out.csv"),
    )
    assert faces.samples.any(axis=1).all()
    assert (len(faces), faces.failures) == (20, (("row 2", "a", "all zeros", ""),))
    assert faces.source_rows[:4].tolist() == [0, 2, 4, 5]


@pytest.mark.parametrize("with_data", [False, True])
@pytest.mark.parametrize("form", ["named", "labelled", "bare"])
def test_each_failure_names_its_model(few, form, with_data):
    names = NAMES if form == "named" else None
    order = RANDOM.permutation(12) if form == "named" else np.arange(12)
    second = 2 * zeroed(4, 9)
    if form != "bare":
        second = from_arrays(
            second[order], WHO[order], names=names if names is None else names[order]
        )
    models = {"one": from_arrays(zeroed(1, 9), WHO, names=names), "two": second}
    faces = with_embeddings(from_arrays(few[0], WHO, names=names) if with_data else None, models)
    kept = np.delete(np.arange(12), [1, 4, 9])
    np.testing.assert_array_equal(faces.embeddings["one"], X[kept])
    np.testing.assert_array_equal(faces.embeddings["two"], 2 * X[kept])
    assert faces.labels.tolist() == WHO[kept].tolist()
    called = NAMES if form == "named" else [f"row {row + 1}" for row in range(12)]
    assert faces.failures == (
        (called[1], "a", "all zeros", "one"),
        (called[4], "b", "all zeros", "two"),
        (called[9], "d", "all zeros", ""),
    )


def test_a_model_cannot_drop_its_hard_faces():
    def without(*rows):
        kept = np.delete(np.arange(12), rows)
        return from_arrays(X[kept], WHO[kept], names=NAMES[kept])

    faces = with_embeddings(None, {"p": without(0, 3), "q": without(3, 5), "r": without()})
    assert faces.names.tolist() == np.delete(NAMES, [0, 3, 5]).tolist()
    assert sorted((failure.name, failure.model) for failure in faces.failures) == [
        ("a/0.jpg", "p"),
        ("b/3.jpg", "p"),
        ("b/3.jpg", "q"),
        ("b/5.jpg", "q"),
    ]


@pytest.mark.parametrize("form", ["npz", "columns", "lists", "parquet"])
def test_a_row_of_nan_is_a_failure_and_one_nan_is_damage(tmp_path, read, refusal, form):
    def saved(samples):
        table = pd.DataFrame(samples).add_prefix("e")
        table = pd.DataFrame({"v": samples.tolist()}) if form == "lists" else table
        if form == "npz":
            np.savez(path := tmp_path / "x.npz", samples, WHO)
        elif form == "parquet":
            pd.DataFrame({"v": list(samples), "who": WHO}).to_parquet(path := tmp_path / "x.pq")
        else:
            table.assign(who=WHO).to_csv(path := tmp_path / "x.csv", index=False, na_rep="nan")
        return path

    samples = zeroed(7)
    samples[2] = np.nan
    faces = read(saved(samples))
    np.testing.assert_array_equal(faces.samples, np.delete(X, [2, 7], axis=0))
    assert faces.failures == (("row 3", "a", "no features", ""), ("row 8", "c", "all zeros", ""))
    samples[4, 5] = np.nan
    assert "--skip-incomplete" in refusal(saved(samples))


def test_nan_counts_against_its_model_in_rows_that_go_by_order():
    first, second = zeroed(8), 2 * X
    first[1], second[4] = np.nan, np.nan
    faces = with_embeddings(None, {"p": from_arrays(first, WHO), "q": second})
    np.testing.assert_array_equal(faces.embeddings["q"], 2 * np.delete(X, [1, 4, 8], axis=0))
    np.testing.assert_array_equal(faces.embeddings["q"], 2 * faces.embeddings["p"])
    found = [(failure.name, failure.model) for failure in faces.failures]
    assert faces.guesses[0].startswith("p: Set aside 2 photos")
    assert found == [("row 2", "p"), ("row 5", "q"), ("row 9", "p")]


def test_a_pair_list_counts_the_rows_of_the_file(write_text):
    listed = np.array([(0, 2, 1), (1, 2, 1), (2, 3, 0), (3, 4, 1), (5, 11, 0), (9, 11, 1)])
    file = write_text("".join(f"{a},{b},{same}\n" for a, b, same in listed))
    faces = bench.load((zeroed(1), WHO))
    [split] = pairs(faces, file=str(file), missing="skip", folds=2)
    np.testing.assert_array_equal(faces.samples[split.sides], X[np.delete(listed, 1, 0).T[:2]])
