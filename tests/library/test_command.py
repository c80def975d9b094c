"""``bench cluster`` over several rounds, from files as people save them, and from photos."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFilter
from scipy import ndimage

import bench
from bench.detection.detections import FIVE
from tests.library.quality import bcubed_f


@pytest.fixture
def labels(people, tmp_path):
    """Of the faces in ``faces.npz``, which has their names alone."""
    vectors, labels = people([20, 15, 10, *[4] * 30], noise=0.75)
    np.savez(tmp_path / "faces.npz", embeddings=vectors, names=[f"{n}.jpg" for n in range(165)])
    return labels


@pytest.fixture
def cluster(bench_command, tmp_path):
    def call(*words):
        status, text, errors = bench_command("cluster", *words, "--out", "out", "--jobs", 1)
        assert status == 0, errors
        table = pd.read_csv(tmp_path / "out/clusters.csv", keep_default_na=False)
        return text + errors, table.set_index("name")

    return call


def filled(labels, first=0, last=15):
    asked = pd.read_csv("out/questions.csv")
    assert asked["same"].isna().all()
    same = (labels[asked["row"]] == labels[asked["other_row"]]).astype(int)
    return asked.assign(same=pd.Series(same, dtype="Int64")[first:last])


def heeded(table, answers):
    answers = answers.dropna(subset="same")
    ones, others = (table["cluster"][answers[side]].to_numpy() for side in ("name", "other_name"))
    return ((ones == others) == answers["same"]).all()


def test_answers_add_up_over_rounds(labels, cluster):
    text, _ = cluster("faces.npz")
    assert "165 faces with no labels" in text
    rounds = []
    for total in (15, 30):
        rounds.append(filled(labels))
        rounds[-1].to_csv("out/questions.csv", index=False)
        text, table = cluster("faces.npz", "--answers", "out/questions.csv")
        assert f"rests on {total} answers" in text
    assert heeded(table, pd.concat(rounds))
    assert len(pd.read_csv("out/answers.csv")) == 30


@pytest.mark.parametrize(
    "saved",
    [
        lambda t: t.to_csv(sep=";", index=False),
        lambda t: "My answers\n\n" + t.rename(columns=str.upper).to_csv(index=False) + ",,,,\n",
        lambda t: t.assign(same=t["same"].map({1: "Yes", 0: "no"})).to_csv(index=False),
        lambda t: t.astype({"same": float}).iloc[::-1].to_csv(sep="\t", index=False),
        lambda t: t[["name", "other_name", "same"]].to_csv(index=False),
        lambda t: t[["same", "other_row", "row"]].to_csv(index=False),
    ],
)
def test_answers_are_read_however_they_were_saved(labels, cluster, tmp_path, saved):
    cluster("faces.npz")
    answers = filled(labels)
    (tmp_path / "mine.csv").write_text(saved(answers))
    found = bench.cluster("faces.npz", answers="mine.csv")
    assert len(found.answers) == 15
    assert found.threshold == bench.cluster("faces.npz", answers=answers).threshold


def test_a_library_that_grows_keeps_its_answers_and_another_does_not_get_them(labels, cluster):
    cluster("faces.npz")
    (answers := filled(labels)).to_csv("mine.csv", index=False)
    cluster("faces.npz", "--answers", "mine.csv")
    vectors, names = (np.load("faces.npz")[key] for key in ("embeddings", "names"))
    more = {"embeddings": np.r_[-vectors[:9], vectors], "names": np.r_[[*"abcdefghi"], names]}
    np.savez("faces.npz", **more)
    text, table = cluster("faces.npz")
    assert "rests on 15 answers" in text
    assert heeded(table, answers)
    np.savez("other.npz", embeddings=vectors[::-1], names=names)
    assert "is an estimate" in cluster("other.npz")[0]


def test_a_file_may_label_a_few_faces(labels, cluster, tmp_path):
    rows = [int(np.argmax(labels == person)) for person in ("p0", "p1")]
    (tmp_path / "who.csv").write_text("file,person\n{}.jpg,Ann\n{}.jpg,=Bo\n".format(*rows))
    text, table = cluster("faces.npz", "--labels", "who.csv")
    assert "2 labelled, of 2 people" in text
    assert set(table["person"]) == {"Ann", "'=Bo", ""}
    assert (table["person"][labels == "p0"] == "Ann").mean() > 0.8


def test_a_run_hands_on_its_model_and_its_threshold(people, labels, cluster, tmp_path):
    bench.run("library", embeddings={"net": people([5] * 60, 0.75, seed=1)}, out="run", jobs=1)
    text, table = cluster("--run", "run", "--embeddings", "faces.npz")
    assert "is the run's" in text
    assert bcubed_f(table["cluster"], labels) > 0.85
    assert json.loads((tmp_path / "out/cluster.json").read_text())["model"] == "net"


@pytest.fixture
def album(few_faces, tmp_path):
    """Three people, alone and in twos, a twin, a small face, a blurred one, and a wall."""
    faces = [Image.fromarray(face).resize((112, 112)) for face in few_faces[0][[0, 6, 12]]]
    noise = np.random.default_rng(0).integers(0, 40, (3, 112, 112))
    ann, bo, cy = (np.array(faces) * 0.8 + noise + 5).astype(np.uint8)
    blurred = np.array(Image.fromarray(bo).filter(ImageFilter.GaussianBlur(9)))
    photos = {f"Ann/{n}.png": [ann + n] for n in range(3)} | {"trip/wall.png": []}
    photos |= {"trip/a.png": [bo, cy], "trip/b.png": [cy + 1, ann], "trip/c.png": [bo + 1, blurred]}
    photos |= {"trip/twins.png": [cy + 2, cy + 3], "trip/far.png": [ann[::8, ::8]]}
    for name, crops in photos.items():
        photo = np.zeros((130, 260), np.uint8)
        for left, crop in zip((5, 135), crops, strict=False):
            photo[9 : 9 + len(crop), left : left + len(crop)] = crop
        (tmp_path / "album" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo).save(tmp_path / "album" / name)


@pytest.fixture
def rep(album, no_workers, tmp_path):
    from tests.running.test_photos import POINTS, write_network

    @bench.detector
    def bright(photo, shift: int = 0):
        for rows, columns in ndimage.find_objects(ndimage.label(photo[..., 0] > 0)[0]):
            points = POINTS * (rows.stop - rows.start) / 112 + (columns.start, rows.start)
            box = (columns.start + shift, rows.start, columns.stop + shift, rows.stop)
            yield {"box": box, "landmarks": dict(zip(FIVE, points, strict=True))}

    return f"bright(shift={{}}) | {write_network(tmp_path / 'pool.onnx')}".format


def test_photos_to_groups(rep, cluster, tmp_path):
    text, table = cluster("album", "--rep", rep(0), "--threshold", 0.05)
    assert "Left out: too poor to judge (2), no face found (1)." in text
    assert table["note"]["trip/far.png"] == "too poor to judge"
    assert table["cluster"]["trip/twins.png"].nunique() == 2
    assert [*table.index[table["person"] == "Ann"]] == [*table.index[:3], "trip/b.png"]
    assert set(table["person"]) == {"Ann", ""}
    assert "Folders lend their names to 1 group." in text
    assert (tmp_path / "out/clusters.html").read_text().count("data:image") == 12
    text, _ = cluster("album", "--rep", rep(0), "--keep-poor", "--no-thumbnails")
    assert "Of 12 faces" in text
    assert "data:image" not in (tmp_path / "out/clusters.html").read_text()


def test_an_answer_stays_with_its_face_under_another_detector(rep, cluster):
    about = {"name": "trip/a.png", "other_name": "trip/b.png", "face": "x61 y65"}
    pd.DataFrame([about | {"other_face": "x191 y65", "same": 1}]).to_csv("a.csv", index=False)
    for shift in (-4, 4):  # which makes now one face the central one, and now the other
        _, table = cluster("album", "--rep", rep(shift), "--threshold", 0, "--answers", "a.csv")
        joined = table[table.duplicated("cluster", keep=False) & (table["cluster"] != "")]
        assert [*joined.loc["trip/a.png":, "box_left"].astype(int)] == [5 + shift, 135 + shift]
