"""Enrolling people, and searching among them."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

import bench
from bench.pipeline.cutoff import Cutoff
from tests.running.test_photos import crops, scene, searched, write_network  # noqa: F401

pytestmark = pytest.mark.filterwarnings("ignore::bench.Caution")
RNG = np.random.default_rng(0)
PERSON = np.repeat(np.arange(400), 3)
X = (RNG.normal(size=(400, 32))[PERSON] + 0.3 * RNG.normal(size=(1200, 32))).astype(np.float32)
WHO = np.char.add("person ", PERSON.astype(str))


def some(rows):
    return X[rows], WHO[rows]


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def read(path="reports/matches.csv"):
    return pd.read_csv(path, dtype={"person": str, "note": str}).fillna({"person": "", "note": ""})


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def door(tmp_path_factory):
    folder = tmp_path_factory.mktemp("door")
    bench.calibrate(some(np.s_[300:]), metric="cosine", out=folder, jobs=1)
    return folder


class TestEmbeddings:
    def test_the_answers_equal_brute_force(self, door, bench_command):
        gallery = bench.enrol(some(np.s_[:150:3]), pipeline=door, out="g")
        np.save("queries.npy", np.vstack([X[1:300:3], np.zeros(32)]))
        assert bench_command("search", "queries.npy", "--gallery", "g", "--jobs", 2)[0] == 0
        found, distances = read(), cdist(X[1:300:3], X[:150:3], "cosine")
        np.testing.assert_allclose(found.distance[:100], distances.min(axis=1), rtol=1e-5)
        is_near = distances.min(axis=1) <= gallery.threshold.value
        nearest = WHO[:150:3][distances.argmin(axis=1)]
        assert found.person[:100].tolist() == np.where(is_near, nearest, "").tolist()
        assert found.person[:50].tolist() == WHO[:150:3].tolist()
        assert (found.face.tolist(), found.match.tolist()) == ([*range(1, 102)], [*is_near, False])
        assert "all zeros" in found.note[100]

    def test_people_are_added_once_and_removed_wholly(self, door):
        bench.enrol(some(np.s_[:6]), pipeline=door, out="g")
        with pytest.warns(bench.DataCaution, match=r"3 photos left out \(enrolled already"):
            gallery = bench.enrol((X[3:9] * (1 + 1e-5), ["PERSON 1"] * 3 + [*WHO[6:9]]), out="g")
        assert gallery.labels.tolist() == WHO[:9].tolist()
        assert bench.search(X[4], gallery="g").person[0] == "person 1"
        assert bench.enrol(remove="person 1", out="g").people == 2
        assert bench.search(X[4], gallery="g").note[0] == "nobody in the gallery"
        left = b"".join(contents("g").values())
        traces = X[3].tobytes(), b"person 1", "person 1".encode("utf-32-le")
        assert [trace in left for trace in traces] == [False] * 3
        assert X[0].tobytes() in left
        assert bench.enrol(remove=["person 0", "person 2"], out="g").people == 0
        with pytest.raises(bench.InputError, match="Nobody is enrolled"):
            bench.search(X[4], gallery="g")
        assert bench.enrol(some([4]), out="g").people == 1

    @pytest.mark.parametrize("change", [lambda x: x + 10_000, lambda x: x / 1e6], ids=["+", "/"])
    def test_only_copies_are_left_out_wherever_the_features_lie(self, change):
        rows = [0, 1, 2, 3, 4, 5, 1]
        gallery = bench.enrol((change(X[rows]), WHO[rows]), metric="l2", out="g")
        assert gallery.labels.tolist() == WHO[:6].tolist()

    def test_one_photo_under_two_names_is_told(self, door):
        with pytest.warns(bench.DataCaution, match="also enrolled under another name"):
            bench.enrol((X[[0, 0]], ["Ada", "Bo"]), pipeline=door, out="g")

    @pytest.mark.parametrize(
        ("given", "message"),
        [
            ({"data": some(np.s_[6:12]), "metric": "l2"}, "another pipeline"),
            ({"data": (X[:6, ::-1], WHO[:6]), "names": [*"abcdef"]}, "model may have changed"),
            ({"data": (X[6:12, :8], WHO[6:12])}, "shape"),
            ({"remove": "person 7", "data": some(np.s_[6:12])}, "not enrolled"),
            ({"data": some(np.s_[6:12]), "person": "Ada"}, "several people"),
            ({"metric": "cosine"}, "leave out --rep and --metric"),
        ],
    )
    def test_a_refusal_changes_nothing(self, door, given, message):
        bench.enrol(some(np.s_[:6]), names=[*"abcdef"], pipeline=door, out="g")
        before = contents("g")
        with pytest.raises(bench.InputError, match=message):
            bench.enrol(**given, out="g")
        assert contents("g") == before

    def test_names_wait_for_a_threshold_that_covers_the_gallery(self, tmp_path, door):
        def answer(**options):
            return tuple(bench.search(X[1], gallery="g", **options).iloc[0][["person", "match"]])

        bench.enrol(some(np.s_[:300:3]), metric="cosine", out="g")
        assert (answer(), answer(threshold=0.4)) == (("", False), ("person 0", True))
        bench.calibrate(some(np.s_[300:600]), metric="cosine", out="few", jobs=1)
        with pytest.warns(bench.SampleCaution, match="--gallery-size 100 --photos-enrolled 1"):
            bench.enrol(pipeline="few", out="g")
        assert answer() == ("", False)
        bench.enrol(pipeline=door, out="g")
        bench.enrol(some([3]), metric="cosine", out="g")
        assert answer() == ("person 0", True)
        bench.enrol(threshold=1e-6, out="g")
        bench.enrol(some([6]), out="g")
        assert answer() == ("", False)

    def test_one_person_with_one_embedding(self, bench_command):
        np.save("ada.npy", X[0])
        np.save("query.npy", X[1])
        flags = "--metric", "cosine", "--threshold", 0.4, "--out", "g"
        assert bench_command("enrol", "ada.npy", "--person", "Ada", *flags)[0] == 0
        assert "Answer: Ada" in bench_command("search", "query.npy", "--gallery", "g")[1]
        np.savez("bo.npz", embeddings=X[3:5], labels=["Bo", "Bo"])
        assert bench.enrol(embeddings="bo.npz", out="g").labels.tolist() == ["Ada", "Bo", "Bo"]

    def test_commands_at_once_lose_nobody(self, door):
        def add(start):
            bench.enrol(some(np.s_[start : start + 3]), pipeline=door, out="g")

        with ThreadPoolExecutor(4) as pool:
            [*pool.map(add, range(0, 12, 3))]
        assert pd.read_csv("g/people.csv").photos.tolist() == [3] * 4

    def test_a_damaged_or_newer_gallery_is_refused(self, door):
        bench.enrol(some(np.s_[:6]), pipeline=door, out="g")
        whole = contents("g")
        for name in ("features.npy", "labels.npy", "pipeline.npz", "gallery.json"):
            (file := Path("g", name)).write_bytes(whole[file][:-4] + b"1234")
            with pytest.raises(bench.InputError, match="damaged"):
                bench.search(X[0], gallery="g")
            file.write_bytes(whole[file])
        file.write_text('{"facebench": 2}')
        with pytest.raises(bench.InputError, match="newer"):
            bench.search(X[0], gallery="g")

    def test_a_face_beyond_the_cutoff_is_not_judged(self):
        fitted = bench.fit(some(np.s_[:6]), metric="cosine", threshold=0.4)
        fitted = replace(fitted, cutoff=Cutoff("embedding_length", "low", 1))
        gallery = bench.enrol((X[[0, 3]] * [[1], [0.01]], WHO[[0, 3]]), pipeline=fitted, out="g")
        found = bench.search([X[1], X[1] / 100], gallery="g")
        assert (gallery.people, found.person.tolist()) == (1, ["person 0", ""])
        assert found.note[1].startswith("too poor to judge")

    def test_a_calibrated_cutoff_reaches_the_search_and_the_check(self):
        rng = np.random.default_rng(1)
        is_poor = rng.random(len(X)) < 0.15
        vectors = np.where(is_poor[:, None], 0.3 * rng.normal(size=X.shape), X)
        data = vectors[300:], WHO[300:]
        found = bench.calibrate(data, metric="cosine", discard=0.2, out="door", jobs=1)
        kept = np.linalg.norm(vectors, axis=1) >= found.pipeline.cutoff.value
        assert found.too_poor.low < np.mean(~kept[300:]) < found.too_poor.high
        gallery = bench.enrol((vectors[:60:3], WHO[:60:3]), pipeline="door", out="g")
        assert gallery.labels.tolist() == WHO[:60:3][kept[:60:3]].tolist()
        again = bench.enrol((vectors[:60:3], WHO[:60:3]), metric="cosine", out="g")
        assert again.labels.tolist() == gallery.labels.tolist()
        notes = bench.search(vectors[1:60:3], gallery="g").note
        assert notes.str.startswith("too poor to judge").tolist() == [*~kept[1:60:3]]
        assert bench.check("door", data, jobs=1).holds is not False
        # Cosine is blind to a shorter vector, and the cut-off is not.
        shorter = bench.check("door", (0.85 * data[0], data[1]), jobs=1)
        lengths = np.linalg.norm(0.85 * data[0], axis=1)
        expected = np.mean(lengths < found.pipeline.cutoff.value)
        assert shorter.rates["too_poor"].estimate == pytest.approx(expected)
        assert (shorter.holds, "too poor" in shorter.answer) == (False, True)

    def test_the_users_files_stay(self, door):
        Path("g").mkdir()
        for name in ("g/labels.npy", "mine.csv", "page.html"):
            Path(name).write_text("mine")
        with pytest.raises(bench.InputError, match="would be replaced"):
            bench.enrol(some(np.s_[:6]), pipeline=door, out="g")
        gallery = bench.enrol(some(np.s_[:6]), pipeline=door, out="h")
        for out in ("mine.csv", "page.json"):
            with pytest.raises(bench.InputError, match="exists already"):
                bench.search(X[0], gallery=gallery, out=out)
        for row, out in [(0, "m.csv"), (0, "m.json"), (3, "m.csv"), (3, "m.json")]:
            bench.search(X[row], gallery=gallery, out=out)
        assert read("m.csv").person[0] == json.loads(Path("m.json").read_text())[0]["person"]
        assert read("m.csv").person[0] == "person 1"
        assert {Path(name).read_text() for name in ("g/labels.npy", "mine.csv")} == {"mine"}


class TestPhotos:
    @pytest.fixture
    def flags(self, crops, tmp_path):  # noqa: F811
        """With a photo each of two people, beside a wall."""
        for person, row in (("Ada", 0), ("=<b>Bo", 6)):
            Path("people", person).mkdir(parents=True)
            photo = scene((150 + row, 170), (crops[0][row], 20, 9))
            Image.fromarray(photo).save(f"people/{person}/1.png")
        rep = f"patches_of | {write_network(tmp_path / 'pool.onnx')}"
        return "--rep", rep, "--metric", "cosine", "--threshold", 1e-3, "--jobs", 1

    def test_every_face_of_every_file_is_answered(self, flags, crops, bench_command):  # noqa: F811
        ada, bo, stranger = crops[0][[0, 6, 12]]
        party = scene((200, 400), (stranger, 5, 9), (ada, 140, 40), (bo, 280, 80))
        Path("in/deep").mkdir(parents=True)
        Path("people/Cy").mkdir()
        exif = Image.Exif()
        exif[274] = 6
        Image.fromarray(np.rot90(party)).save("in/deep/party.png", exif=exif)
        Image.fromarray(party).save("people/Ada/party.png")
        shutil.copy("people/Ada/1.png", "people/Ada/again.png")
        for place in ("in", "people/Cy"):
            Image.new("RGB", (90, 70)).save(f"{place}/wall.png")
        Path("in/cut.jpg").write_bytes(b"\xff\xd8\xff")
        Path("in/notes.txt").write_text("no photo")
        status, printed, _ = bench_command("enrol", "people", *flags, "--out", "g")
        assert (status, "for want of a usable photo: 'Cy'" in printed) == (0, True)
        listed = pd.read_csv("g/last_enrolment.csv")
        assert listed.photo.tolist() == ["Cy/wall.png", "Ada/party.png", "Ada/again.png"]
        shutil.rmtree("people")

        status, printed, _ = bench_command("search", "in", "--gallery", "g")
        found = read()
        assert (status, "notes.txt" in printed) == (0, True)
        assert [Path(photo).stem for photo in found.photo] == ["cut", *["party"] * 3, "wall"]
        assert found.person.tolist() == ["", "Ada", "", "'=<b>Bo", ""]
        assert found.iloc[3, 1:6].tolist() == [3, 280, 80, 392, 192]
        assert found.note[[2, 4]].tolist() == ["nobody in the gallery", "no face found"]
        assert "cannot be read" in found.note[0]
        page = Path("reports/matches.html").read_text("utf-8")
        assert ("<b>Bo" in page, page.count("data:image/jpeg")) == (False, 3 + 3)
        assert bench_command("search", "in/cut.jpg", "--gallery", "g")[0] == 2

    def test_a_dataset_gives_the_answers_of_its_gallery(self, flags, crops):  # noqa: F811
        options = {"rep": flags[1], "metric": "cosine", "threshold": 1e-3, "jobs": 1}
        party = scene((200, 400), (crops[0][6], 5, 9), (crops[0][1], 140, 40))
        stored = bench.search(party, gallery=bench.enrol("people", out="g", **options))
        nearest = bench.search(party, "people", top=1, **options)
        assert nearest.query_face.tolist() == stored.face.tolist() == [1, 2]
        assert nearest.match.tolist() == stored.match.tolist() == [False, True]
        np.testing.assert_allclose(nearest.distance, stored.distance, atol=1e-6)

    def test_a_wall_gets_its_row_with_no_gallery_too(self, flags, bench_command):
        Image.new("RGB", (90, 70)).save("wall.png")
        assert bench_command("search", "wall.png", "--data", "people", *flags)[0] == 0
        assert read().note.tolist() == ["no face found"]

    def test_one_person(self, flags, bench_command):
        shutil.move("people/=<b>Bo/1.png", "bo.png")
        status, _, error = bench_command("enrol", "people/Ada", *flags, "--out", "g")
        assert (status, "--person NAME" in error) == (2, True)
        assert bench_command("enrol", "people", *flags, "--no-thumbnails", "--out", "g")[0] == 0
        assert "nobody" in bench_command("search", "bo.png", "--gallery", "g")[1].splitlines()[-1]
        assert bench_command("enrol", "bo.png", "--person", "Bo", "--out", "g")[0] == 0
        assert bench.search(["bo.png", "people"], gallery="g").person.tolist() == ["Bo", "Ada"]
        assert np.load("g/pictures.npy").tolist() == [b"", b""]

    def test_a_name_is_text_and_a_distractor_has_none(self, flags, bench_command):
        shutil.move("people/=<b>Bo", "crowd")
        assert (
            bench_command("enrol", "people", "--distractors", "crowd", *flags, "--out", "g")[0] == 0
        )
        assert bench.search("crowd", gallery="g").note.tolist() == ["nobody in the gallery"]
        with pytest.raises(bench.InputError, match="Say who is in"):
            bench.enrol("crowd/1.png", person=" ", out="g")
        assert bench.enrol("crowd/1.png", person=7, out="g").labels.tolist() == ["Ada", "7"]

    def test_two_models_that_change_places_are_another_pipeline(self, flags):
        nets = write_network("a.onnx"), write_network("b.onnx", cell=16)
        reps = [f"patches_of | fuse({a}, {b}, scale='length')" for a, b in (nets, nets[::-1])]
        bench.enrol("people", rep=reps[0], metric="l2", out="g")
        with pytest.raises(bench.InputError, match="this is another pipeline"):
            bench.enrol("people", rep=reps[1], metric="l2", out="g")

    def test_removal_takes_the_picture_too(self, flags, bench_command):
        bench_command("enrol", "people", *flags, "--out", "g")
        pictures = dict(zip(np.load("g/labels.npy"), np.load("g/pictures.npy"), strict=True))
        bench_command("enrol", "--remove", "Ada", "--out", "g")
        left = b"".join(contents("g").values())
        assert (pictures["Ada"] in left, pictures["=<b>Bo"] in left) == (False, True)

    def test_a_changed_model_is_refused(self, flags, bench_command, tmp_path):
        bench_command("enrol", "people", *flags, "--out", "g")
        write_network(tmp_path / "pool.onnx", cell=7)
        for words in (("enrol", "people", *flags, "--out"), ("search", "people", "--gallery")):
            status, _, error = bench_command(*words, "g")
            assert (status, "model" in error) == (2, True)
