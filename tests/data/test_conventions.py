"""Files as public sets and common tools lay them out: the right faces, or advice that works."""

import re
import shlex

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from bench.data import limits
from bench.data.labels import same_grouping
from bench.data.tables import parquet, table_files

RANDOM = np.random.default_rng(0)
PERSON, SHOT = np.repeat(np.arange(6), 4), np.tile(np.arange(4), 6)
NAMES = ["ann", "bob", "cy", "di", "ed", "flo"]
WHO = np.array(NAMES)[PERSON]
X = RANDOM.normal(size=(24, 40)).round(4)
SERIES = pd.DataFrame(X).add_prefix("e")
FREE = pd.DataFrame(X[:, :8], columns=[f"{part}_gap" for part in "abcdefgh"]).assign(person=WHO)
FILES = [f"{who}_{shot:04}.jpg" for who, shot in zip(WHO, SHOT, strict=True)]


def is_right(faces, samples=X):
    return same_grouping(faces.labels, WHO) and np.array_equal(faces.samples, samples)


def offered(message, flag):
    return [shlex.split(word)[0] for word in re.findall(rf"{flag} ('[^']*'|\S*[^\s.,])", message)]


@pytest.fixture
def csv(write_text):
    return lambda table, name="table.csv", **how: write_text(
        table.to_csv(**{"index": False} | how), name
    )


@pytest.fixture
def photos(write_images):
    """Each image is as bright as its person's number."""
    images = np.broadcast_to(PERSON[:, None, None], (24, 4, 4)).astype(np.uint8)
    return lambda name: write_images(list(map(name, PERSON, SHOT)), images)


def has_right_people(faces):
    return same_grouping(faces.labels, faces.samples[:, 0, 0])


@pytest.mark.parametrize(
    "name",
    [
        lambda p, k: f"{'mw'[p % 2]}-{p // 2:03}-{k:02}.bmp",
        lambda p, k: f"{['sad', 'happy'][k % 2]}/{NAMES[p]}{k}.png",
        lambda p, k: f"{p:03}/{['frontal', 'profile'][k % 2]}/{k:02}.jpg",
        lambda p, k: f"{['African', 'Asian'][p % 2]}/m.0{p}x/{k}.jpg",
        lambda p, k: f"yaleB0{p}_P00A+0{k}5E+10.pgm",
    ],
)
def test_plain_paths_need_no_flag(photos, read, name):
    assert has_right_people(read(photos(name)))


@pytest.mark.parametrize(
    "name",
    [
        lambda p, k: f"{k}_{NAMES[p]}.jpg",
        lambda p, k: f"img{k}_person{p}.jpg",
        lambda p, k: f"{NAMES[p]}.AN{k}.{4 * p + k}.tiff",
        lambda p, k: f"Rafd0{k % 2}0_0{p}_{['sad', 'happy'][k // 2]}_frontal.jpg",
        lambda p, k: f"{p // 3}_00{p % 3}_{k // 2}_0{k}.png",
        lambda p, k: f"00{p}A1{k}.JPG",
        lambda p, k: f"{20 + k}_Jo_{NAMES[p]}_000{k}.jpg",
        lambda p, k: f"cam{k % 2}_{NAMES[p]}_{k}.jpg",
        lambda p, k: f"{['hall', 'desk', 'door', 'yard'][k]}/S00{p}_00{k}.png",
    ],
)
def test_doubtful_paths_are_refused_with_a_pattern_that_works(photos, read, refusal, name):
    folder = photos(name)
    patterns = set(offered(refusal(folder), "--label-pattern")) - {"REGEX"}
    assert any(has_right_people(read(folder, label_pattern=pattern)) for pattern in patterns)


@pytest.mark.parametrize(
    "name", ["{p}/{p}C{c}T0001F00{k}.jpg", "{p}/{p}_{k}_0{c}_0303noon_1_0.jpg"]
)
def test_cameras_of_mars_and_msmt(photos, read, name):
    faces = read(photos(lambda p, k: name.format(p=f"{p:04}", c=k // 2 + 1, k=k)))
    assert has_right_people(faces)
    assert same_grouping(faces.columns["camera"], SHOT // 2)


@pytest.mark.parametrize(
    "columns",
    [
        {"file": FILES, "site": np.array(list("abca"))[SHOT]},
        {"file": FILES, "label": PERSON % 2},
        {"file": [f.replace("_", "/") for f in FILES], "label": SHOT % 2},
        {"name": WHO, "class": np.array(list("abc"))[PERSON % 3]},
        {"employee": WHO, "id": SHOT},
        {"face_id": PERSON, "site": np.array(list("abca"))[SHOT]},
    ],
)
def test_a_weak_claim_to_be_the_person_yields_to_a_rival(csv, read, refusal, columns):
    path = csv(SERIES.assign(**columns))
    message = refusal(path)
    flag, at = ("ignore", -1) if "--ignore" in message else ("labels", 0)
    assert is_right(read(path, **{flag: offered(message, f"--{flag}")[at]}))


def test_free_features_are_all_listed_and_strangers_stand_out(csv, read, refusal):
    assert "'g_gap', 'h_gap' (" in read(csv(FREE)).guesses[0]
    path = csv(FREE.assign(iso=900 * RANDOM.random(24)))
    assert is_right(read(path, ignore=offered(refusal(path), "--ignore")), X[:, :8])
    assert not read(csv(FREE)).warnings
    assert "--ignore blur_score" in refusal(csv(FREE.assign(blur_score=RANDOM.random(24))))
    stamped = FREE.assign(capture_time=1_700_000_000 + RANDOM.permutation(9999)[:24])
    assert is_right(read(csv(stamped)), X[:, :8])


BESIDE = {
    "box": 300 * RANDOM.random((24, 4)),
    "whole box": RANDOM.integers(20, 200, (24, 4)),
    "pose": RANDOM.normal(0, 20, (24, 3)),
    "confidence": 0.9 + RANDOM.random((24, 1)) / 10,
}


@pytest.mark.parametrize("extra", BESIDE)
@pytest.mark.parametrize("step", [1, -1], ids=["before", "after"])
@pytest.mark.parametrize("values", [X, X.clip(0)], ids=["signed", "rectified"])
def test_other_numbers_beside_nameless_features(csv, read, refusal, extra, step, values):
    path = csv(
        pd.DataFrame(np.hstack([BESIDE[extra], values][::step]), WHO), index=True, header=False
    )
    assert is_right(read(path, features=offered(refusal(path), "--features")[0], labels=1), values)


@pytest.mark.parametrize("values", [X.clip(0), (X / np.arange(1, 41) ** 0.7).round(4)])
def test_rectified_features_and_principal_components_need_no_flag(csv, read, values):
    assert is_right(read(csv(pd.DataFrame(values, WHO), index=True, header=False)), values)


def test_numbered_columns_beside_many_named_ones(csv, read):
    table = pd.DataFrame(X).assign(name=WHO, top=SHOT, right=90, bottom=90, left=SHOT)
    assert is_right(read(csv(table)))


def test_a_parquet_index_of_people(tmp_path, read):
    SERIES.set_axis(WHO).to_parquet(tmp_path / "faces.parquet")
    assert is_right(read(tmp_path / "faces.parquet"))


def test_row_numbers_in_two_orders_are_not_matched_in_order(csv, read, refusal):
    order, labels = RANDOM.permutation(24), pd.DataFrame({"label": WHO})
    path = csv(SERIES.iloc[order], index=True)
    assert "out of order or not the faces" in refusal(path, labels=csv(labels, "y.csv", index=True))
    path = csv(SERIES.iloc[order], index=True, index_label="id")
    faces = read(path, labels=csv(labels, "y.csv", index=True, index_label="id"))
    assert faces.labels.tolist() == WHO[order].tolist()


def test_what_insightface_and_torchreid_save(tmp_path, read, refusal):
    beside = {"kpss": RANDOM.random((24, 5, 2)), "genders": PERSON % 2, "ages": 20 + SHOT}
    np.savez(tmp_path / "faces.npz", embeddings=X, files=FILES, **beside)
    assert is_right(read(tmp_path / "faces.npz"))
    np.savez(tmp_path / "scores.npz", distmat=X[:8, :16], q_pids=PERSON[:8], g_pids=PERSON[8:])
    assert "distmat" in refusal(tmp_path / "scores.npz")


def test_a_group_for_each_person_with_more_than_faces(tmp_path, read, refusal):
    path = tmp_path / "faces.h5"
    with h5py.File(path, "w") as file:
        for name in NAMES:
            file[f"{name}/emb"], file[f"{name}/boxes"] = X[name == WHO], X[:4, :4]
    assert is_right(read(path))
    with h5py.File(path, "a") as file:
        for name in NAMES:
            file[f"{name}/logits"] = X[:4, :6]
    assert is_right(read(path, ignore=offered(refusal(path), "--ignore")))


@pytest.mark.parametrize("last", [255, 256, -1, 0.5])
@pytest.mark.parametrize("column", [0, 20])
def test_small_whole_numbers_are_not_cut_to_bytes(csv, read, monkeypatch, last, column):
    monkeypatch.setattr(table_files, "_BLOCK_BYTES", 2000)
    values = np.random.default_rng(0).integers(0, 256, (96, 40)).astype(float)
    values[-1, column] = last
    table = pd.DataFrame(values).add_prefix("e").assign(person=np.repeat(WHO, 4))
    lists = table[["person"]].assign(embedding=values.tolist())
    for faces in read(csv(table, float_format="%g")), read(csv(lists)):
        assert faces.samples.dtype == float
        assert np.array_equal(faces.samples, values)


def test_delta_coded_text_is_sized_before_it_is_unpacked(tmp_path, read, refusal, monkeypatch):
    table = pa.table({"person": WHO, "embedding": X.tolist(), "note": ["a b " * 5000] * 24})
    path, coding = tmp_path / "faces.parquet", {"note": "DELTA_BYTE_ARRAY"}
    pyarrow.parquet.write_table(table, path, use_dictionary=False, column_encoding=coding)
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 50_000)
    monkeypatch.setattr(limits, "ARRAY_BYTES", 490_000)
    assert is_right(read(path))
    monkeypatch.setattr(limits, "ARRAY_BYTES", 200_000)
    assert "past the limit" in refusal(path)


@pytest.mark.parametrize("slip", ["ann.", "\uff41nn"])
def test_a_name_typed_almost_alike_is_pointed_out(csv, read, slip):
    faces = read(csv(SERIES.assign(person=[slip, *WHO[1:]])))
    assert slip in faces.warnings[0]


def test_landmarks_in_pixels_beside_free_features(csv, read, refusal):
    points = {
        f"{part}_{axis}": 20 + 60 * RANDOM.random(24) for part in ("lip", "chin") for axis in "xy"
    }
    message = refusal(path := csv(FREE.assign(**points)))
    assert is_right(read(path, ignore=offered(message, "--ignore")), X[:, :8])
    assert read(path, features=offered(message, "--features")).samples.shape == (24, 12)


def test_a_lone_yes_or_no_is_not_taken_for_the_person(csv, read, refusal):
    path = csv(SERIES.assign(shift=np.array(list("ab"))[SHOT % 2]))
    assert read(path, labels=offered(refusal(path), "--labels")[0]).people.tolist() == ["a", "b"]


def test_two_series_are_not_scored_as_one_unasked(csv, read, refusal):
    path = csv(SERIES.join(pd.DataFrame(2 * X).add_prefix("hog")).assign(person=WHO))
    message = refusal(path)
    assert is_right(read(path, ignore=offered(message, "--ignore")))
    assert is_right(read(path, features=offered(message, "--features")), np.c_[X, 2 * X])


def test_ids_that_match_nothing_do_not_go_by_order(csv, read, refusal):
    path = csv(SERIES.assign(image_id=np.arange(100, 124)))
    labels = csv(pd.DataFrame({"uid": np.arange(500, 524), "person": WHO}), "labels.csv")
    assert "--ignore" in refusal(path, labels=labels)
    assert is_right(read(path, labels=labels, ignore="uid"))


@pytest.mark.parametrize(
    "variables",
    [
        {"x": X, "y": WHO, "train_idx": [0, 1, 2], "test_idx": [2, 3]},
        {"qf": X[:9], "ql": WHO[:9], "qc": SHOT[:9], "gf": X[9:], "gl": WHO[9:]},
    ],
)
def test_a_split_or_camera_that_does_not_fit_is_not_passed_over(tmp_path, read, refusal, variables):
    np.savez(tmp_path / "x.npz", **variables)
    assert "--ignore" in refusal(tmp_path / "x.npz")
    assert is_right(read(tmp_path / "x.npz", ignore="qc" if "qc" in variables else "*_idx"))


def test_names_beside_numbered_labels_are_the_people(tmp_path, read, refusal):
    np.savez(tmp_path / "x.npz", x=X, labels=PERSON, names=WHO)
    assert read(tmp_path / "x.npz").labels.tolist() == WHO.tolist()
    np.savez(tmp_path / "x.npz", x=X, labels=PERSON, names=WHO[SHOT * 4])
    assert "Several could be the labels" in refusal(tmp_path / "x.npz")


def test_a_flag_names_a_variable_of_all_the_splits(tmp_path, read, refusal):
    parts = {"train": slice(9), "test": slice(9, None)}
    each = {"x": X, "staff": WHO, "room": SHOT}
    np.savez(tmp_path / "x.npz", **{f"{n}_{s}": each[n][parts[s]] for n in each for s in parts})
    labels = offered(refusal(tmp_path / "x.npz"), "--labels")[0]
    faces = read(tmp_path / "x.npz", labels=labels, group="room")
    assert is_right(faces)
    assert faces.columns["split"].tolist() == ["train"] * 9 + ["test"] * 15
    assert faces.columns["group"].tolist() == list(map(str, SHOT))
    assert is_right(read(tmp_path / "x.npz", ignore="room"))


def test_a_damaged_feature_under_a_header_of_numbers_is_named(csv, refusal):
    table = pd.DataFrame(X).astype(object).assign(person=WHO)
    table.iloc[[0, 5], 1] = "lost"
    assert "Line 2, '1', holds 'lost'" in refusal(csv(table))


@pytest.mark.parametrize("kind", [">i4", ">f8", "f2", "g", "S", "U"])
def test_variables_of_any_type(tmp_path, read, kind):
    np.savez(tmp_path / "x.npz", x=X, labels=PERSON.astype(kind), seen=SHOT > 1, blur=X[:, 0])
    assert is_right(read(tmp_path / "x.npz"))
