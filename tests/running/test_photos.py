"""Whole photos through a pipeline, with a detector of bright patches and a network that pools."""

import os
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

import bench
from bench.data.load import load
from bench.detection.detections import FIVE, TEMPLATE
from bench.detection.layouts import named
from bench.detection.model_files import ModelFile
from bench.detection.templates import TEMPLATES
from bench.errors import InputError
from bench.pipeline import looking
from bench.pipeline.views import with_views
from bench.running.execution import Resources
from bench.running.gathering import gathered
from bench.running.plan import Plan
from bench.spec import parse, parse_each
from bench.suites.files import read_suite

onnx = pytest.importorskip("onnx")
pytestmark = [
    pytest.mark.usefixtures("no_workers"),
    pytest.mark.filterwarnings("ignore::bench.errors.Caution"),
]
POINTS = np.array([(p.real, p.imag) for p in TEMPLATES["arcface"].points])


def write_network(path, cell=8):
    helper, kind = onnx.helper, onnx.TensorProto.FLOAT
    pool = {"kernel_shape": [cell] * 2, "strides": [cell] * 2}
    nodes = [helper.make_node("AveragePool", ["x"], ["p"], **pool)]
    nodes += [helper.make_node("Flatten", ["p"], ["y"])]
    given = helper.make_tensor_value_info("x", kind, ["n", 3, 112, 112])
    graph = helper.make_graph(nodes, "", [given], [helper.make_tensor_value_info("y", kind, None)])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path
    )
    return f"arcface(file={str(path)!r})"


def pooled(crops):
    cells = (np.asarray(crops, float) - 127.5).reshape(-1, 14, 8, 14, 8).mean(axis=(2, 4)) / 127.5
    return np.tile(cells.reshape(len(cells), -1), 3)


def scene(shape, *placed):
    photo = np.zeros(shape, np.uint8)
    for crop, left, top in placed:
        photo[top : top + len(crop), left : left + len(crop)] = crop
    return photo


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return write_network(tmp_path_factory.mktemp("network") / "pool.onnx")


@pytest.fixture(scope="module")
def crops(few_faces):
    resized = [Image.fromarray(face).resize((112, 112)) for face in few_faces[0][:48]]
    return np.maximum(resized, 1).astype(np.uint8), few_faces[1][:48]


@pytest.fixture(scope="module")
def folder(crops, tmp_path_factory):
    """Each crop somewhere in a photo of its own size; every third is stored on its side."""
    root, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for n, (crop, person) in enumerate(zip(*crops, strict=True)):
        photo = scene(rng.integers(160, 220, 2), (crop, *rng.integers(2, 40, 2)))
        exif = Image.Exif()
        exif[274] = 1 if n % 3 else 6
        (root / person).mkdir(exist_ok=True)
        stored = Image.fromarray(photo if n % 3 else np.rot90(photo))
        stored.save(root / person / f"{n}.png", exif=exif)
    return root


@pytest.fixture(autouse=True)
def searched():
    """Registers the detectors, and counts the photos that each is shown."""
    calls = Counter()

    @bench.detector
    def patches_of(photo, leftmost: int = 0, with_points: bool = True):
        calls[leftmost, with_points] += 1
        faces = []
        for rows, columns in ndimage.find_objects(ndimage.label(photo[..., 0])[0]):
            box = columns.start, rows.start, columns.stop, rows.stop
            points = dict(zip(FIVE, POINTS + box[:2], strict=True)) if with_points else {}
            faces += [{"box": box, "score": 1, "landmarks": points}] * (box[0] >= leftmost)
        return faces

    with pytest.MonkeyPatch.context() as patch:  # the count would be part of its identity
        patch.setattr("bench.running.code_hashes._code_hash", lambda component: component.name)
        patch.setattr("bench.api.choosing.check_names", lambda faces: None)  # pooling is no ArcFace
        yield calls


def viewed(folder, spec, **resources):
    with Resources(**resources).looker() as looker:
        return with_views(load(folder, photos=True), [parse(spec, "representation")], looker)


@pytest.mark.parametrize("source", ["folder", "zip", "tar", "table"])
def test_photos_of_mixed_sizes_give_the_embeddings_of_their_faces(
    source, folder, crops, network, tmp_path, monkeypatch
):
    monkeypatch.setattr(looking, "_PHOTOS_IN_MEMORY", 10)
    files = sorted(folder.glob("*/*"), key=lambda file: int(file.stem))
    if source == "zip":
        folder = shutil.make_archive(tmp_path / "photos", "zip", folder)
    elif source == "tar":
        with tarfile.open(folder := tmp_path / "photos.tar.gz", "w:gz") as archive:
            for file in files[::-1]:
                archive.add(file, f"{file.parent.name}/{file.name}")
    elif source == "table":
        table = pd.DataFrame({"path": files, "person": crops[1]})
        table.to_csv(folder := tmp_path / "photos.csv", index=False)
    pipeline = bench.fit(folder, rep=f"patches_of | {network}", metric="l2")
    np.testing.assert_allclose(pipeline.gallery.values, pooled(crops[0]), atol=0.01)
    assert np.abs(pipeline.faces.samples[:][..., 0] - crops[0].astype(int)).max() <= 1
    assert pipeline.distances(files[4:6], files[5:6])[1, 0] == 0


def test_detectors_and_what_follows_are_crossed_and_each_photo_is_searched_once(
    folder, crops, network, searched, monkeypatch
):
    monkeypatch.delenv("FACEBENCH_MODELS", raising=False)  # YuNet would align the crops afresh
    rest = f"[{network}, face_crop(size=16), face_crop(size=24) | pca]"
    rep = f"[patches_of, patches_of(with_points=False)] | {rest}"
    table = bench.run(data=folder, rep=rep)
    assert (len(table), set(table.status), set(table.metric)) == (12, {"ok"}, {"cosine", "l2"})
    assert searched == {(0, True): 48, (0, False): 48}
    assert any("non-commercial" in text for text in table.result.runs[0].manifest.data.reading)
    assert any("placed by its boxes" in text for text in table.attrs["cautions"])
    found = table.set_index(["representation", "metric"])["map"][f"patches_of | {network}", "l2"]
    cut = bench.run(data=crops, rep=[network, "pca"], metric="l2", aligned=True)
    assert found == pytest.approx(cut.set_index("representation")["map"][network], abs=0.002)


def test_photos_of_mixed_sizes_name_the_pipeline_that_cannot_take_them(folder, network):
    with pytest.raises(InputError, match=r"^hog takes whole images, .* differ in size"):
        bench.run(data=folder, rep=[f"patches_of | {network}", "hog"])


def test_giving_up_on_photos_never_wins(folder, network, tmp_path):
    folder = shutil.copytree(folder, tmp_path / "photos")
    Image.new("L", (90, 70)).save(folder / "s1" / "wall.png")
    (folder / "s2" / "cut.jpg").write_bytes(b"\xff\xd8\xff")
    lefts = viewed(folder, "patches_of").view.facts["box"][:, 0]
    rep = {"all": "patches_of", "some": "patches_of(leftmost=12)"}
    table = bench.run(
        data=folder, rep=[f"{k}={v} | {network}" for k, v in rep.items()], metric="l2"
    )
    assert table.representation.tolist() == ["all", "some"]
    assert table["map"].nunique() == 1
    answered = np.array([48, np.sum(lefts >= 12)]) / 50
    np.testing.assert_allclose(table.map_with_failures, table["map"] * answered)


def test_stopped_work_resumes_and_a_new_photo_costs_one_batch(
    folder, network, searched, tmp_path, monkeypatch
):
    monkeypatch.setattr(looking, "_BATCH_PHOTOS", 4)
    folder, spec = shutil.copytree(folder, tmp_path / "photos"), f"patches_of | {network}"

    def stop(done, cached, total):
        if done >= 20:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Resources(jobs=1).looker(stop) as looker:
        with_views(load(folder, photos=True), [parse(spec, "representation")], looker)
    assert 20 <= searched.total() < 48
    resumed = viewed(folder, spec).view.features[network]
    assert searched.total() == 48
    shutil.copy(folder / "s3" / "12.png", folder / "s1" / "00.png")
    viewed(folder, spec)
    assert 48 < searched.total() <= 48 + 16
    (folder / "s1" / "00.png").unlink()
    assert np.array_equal(resumed, viewed(folder, spec, cache=False).view.features[network])


def test_every_face_of_a_photo_is_found_the_central_one_first(folder, crops, network):
    pipeline = bench.fit(folder, rep=f"patches_of | {network} | l2norm", metric="l2")
    photo = scene((130, 400), (crops[0][0], 2, 3), (crops[0][20], 140, 9), (crops[0][40], 270, 5))
    faces = pipeline.faces_in(photo)
    assert [face.box[:2] for face in faces] == [(140, 9), (2, 3), (270, 5)]
    found = np.concatenate([face.features.values for face in faces])
    np.testing.assert_allclose(found, pipeline.gallery.values[[20, 0, 40]], atol=1e-3)
    length = np.linalg.norm(pooled(crops[0][20]))
    assert faces[0].measures["embedding_length"] == pytest.approx(length, rel=0.02)
    assert pipeline.faces_in(np.zeros((50, 50))) == []
    for same in photo / 255, photo.astype(np.uint16) * 257:
        assert np.array_equal(pipeline.faces_in(same)[0].crop, faces[0].crop)
    with pytest.raises(InputError, match="No face could be taken from 'image 2'"):
        pipeline.transform([photo, np.zeros((50, 50))])
    for landmarks in POINTS.ravel(), POINTS * np.nan, np.ones((5, 3)), "eyes":
        with pytest.raises(InputError, match="Landmarks are finite numbers"):
            pipeline.search(photo, landmarks=landmarks)
    with pytest.raises(InputError, match="cannot be read as an image"):
        pipeline.faces_in(__file__)


def test_networks_with_different_templates_are_fused_each_on_its_own_crop(folder, network):
    other = network.replace(")", ", align='dlib')")
    own = [
        bench.fit(folder, rep=f"patches_of | {one} | l2norm", metric="l2")
        for one in (network, other)
    ]
    both = bench.fit(
        folder, rep=f"patches_of | fuse({network}, {other}, scale='length')", metric="l2"
    )
    expected = np.hstack([one.gallery.values for one in own])
    assert np.linalg.norm(both.gallery.values - expected, axis=1).max() < 0.1
    assert np.linalg.norm(own[0].gallery.values - own[1].gallery.values, axis=1).min() > 0.3


def test_alignment_can_be_tuned(folder, network, searched):
    rep = "patches_of | " + network.replace(")", ", align=tune('box', 'arcface', 'dlib'))")
    table = bench.run(data=folder, rep=rep, metric="l2")
    assert "arcface was trained on align='arcface', not on 'box'." in table.attrs["cautions"]
    assert table.tuned[0].startswith("arcface.align=")
    assert searched.total() == 48


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [4, 2, 0, 3, 1]])
def test_the_datas_landmarks_stand_in_for_a_detector(order, crops, network, monkeypatch):
    monkeypatch.delenv("FACEBENCH_MODELS", raising=False)
    corners = np.random.default_rng(0).integers(0, 40, (48, 2))
    photos = [scene((160, 160), (crop, *at)) for crop, at in zip(crops[0], corners, strict=True)]
    points = POINTS[order] + corners[:, None]
    pipeline = bench.fit((photos, crops[1]), landmarks=points, rep=network, metric="l2")
    np.testing.assert_allclose(pipeline.gallery.values, pooled(crops[0]), atol=0.01)
    points[7] = 0
    faces = bench.fit((photos, crops[1]), landmarks=points, rep=network, metric="l2").faces
    assert (len(faces), len(faces.failures)) == (47, 1)


def test_corrected_landmarks_are_not_answered_from_the_cache(folder, tmp_path, monkeypatch):
    monkeypatch.delenv("FACEBENCH_MODELS", raising=False)
    faces = viewed(folder, "patches_of")
    right, scores = faces.view.facts["landmarks"].astype(float), []
    table = pd.DataFrame({"path": [folder / name for name in faces.names], "person": faces.labels})
    for points in right + np.random.default_rng(0).uniform(-20, 20, (48, 1, 2)), right:
        table[[f"{name}_{axis}" for name in FIVE for axis in "xy"]] = points.reshape(48, 10)
        table.to_csv(tmp_path / "photos.csv", index=False)
        scores.append(bench.run(data=tmp_path / "photos.csv", rep="face_crop(size=16)")["map"][0])
    assert scores[1] > scores[0] + 0.1


def test_landmarks_are_named_by_how_they_lie():
    dlibs = ("right_eye_outer", "right_eye_inner", "left_eye_outer", "left_eye_inner", "nose_base")
    for names in (dlibs, FIVE[::-1], FIVE[1::-1]):
        points = np.array([[(TEMPLATE[name].real, TEMPLATE[name].imag) for name in names]] * 9)
        assert named(90 * points + np.random.default_rng(0).normal(0, 3, points.shape))[1] == names
    assert named(np.array([[(0, 0), (1, 9), (2, 20), (1, 30), (0, 40)]])) is None


def test_a_saved_pipeline_follows_its_model_by_hash(folder, tmp_path, monkeypatch):
    for name in "here", "elsewhere", "models":
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "here")
    photos, saved = sorted(folder.glob("s1/*")), tmp_path / "saved.npz"
    rep = f"patches_of | {write_network('net.onnx')} | pca(dim=9)"
    pipeline = bench.fit(folder, rep=rep, metric="cosine")
    pipeline.save(saved)
    expected = pipeline.transform(photos)
    monkeypatch.chdir(tmp_path / "elsewhere")
    write_network("net.onnx", cell=16)
    np.testing.assert_allclose(bench.load_pipeline(saved).transform(photos), expected, atol=1e-4)
    Path("../here/net.onnx").rename("../models/net.onnx")
    with pytest.raises(InputError, match=r"elsewhere.net\.onnx is not the model that"):
        bench.load_pipeline(saved)
    Path("net.onnx").unlink()
    with pytest.raises(InputError, match=r"needs the model net\.onnx .* FACEBENCH_MODELS"):
        bench.load_pipeline(saved)
    monkeypatch.setenv("FACEBENCH_MODELS", str(tmp_path / "models"))
    np.testing.assert_allclose(bench.load_pipeline(saved).transform(photos), expected, atol=1e-4)


@pytest.mark.parametrize("file", ["'net.onnx'", "tune('net.onnx', 'other.onnx')"])
def test_a_stored_run_follows_its_model_by_hash(file, folder, tmp_path, monkeypatch):
    for name, cell in ("elsewhere", 16), ("here", 8):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        write_network("net.onnx", cell)
    write_network("other.onnx")
    rep = f"patches_of | arcface(file={file})"
    scored = bench.run(data=folder, rep=rep, metric="l2", out=tmp_path / "run")
    assert bench.run(run="../run").representation.tolist() == [rep]
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert bench.run(run="../run")["map"].tolist() == scored["map"].tolist()
    assert bench.enrol(run="../run", out="gallery").features.values.shape[1] == 3 * 14 * 14
    shutil.copy("net.onnx", "../here/net.onnx")
    for command in bench.run, bench.calibrate, bench.fit, bench.cluster:
        with pytest.raises(InputError, match=r"here.net\.onnx is not the model that .*run\.json"):
            command(run="../run")


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("dlib | l2norm", ["representation", "representation"]),
        ("dlib(threshold=1.0) | dlib | l2norm", ["detector", "representation", "representation"]),
        ("cascade", ["detector"]),
    ],
)
def test_a_detector_is_a_first_step(text, kinds):
    spec = parse(text, "representation")
    assert [step.component.kind for step in spec.steps] == kinds
    assert parse(str(spec), "representation") == spec


def test_lists_of_steps_are_crossed():
    specs = parse_each("[yunet, cascade] | [lbp | sqrt, hog]", "representation")
    assert [*map(str, specs)] == [
        f"{a} | {b}" for a in ("yunet", "cascade") for b in ("lbp | sqrt", "hog")
    ]


@pytest.mark.parametrize(
    ("rep", "message"),
    [
        ("lbp | cascade", "must come first"),
        ("fuse(cascade | lbp, hog)", "must come first"),
        ("[patches_of, cascade] | lbp", "This takes one representation"),
        ("patches_of | face_crop(size=80) | NET", "arcface cuts its own crop"),
        ("patches_of(leftmost=999) | NET", "No face was found in any of the 48 images"),
        ("lbp", "differ in size"),
        ("[raw, sqrt] | " * 30 + "raw", "limited to 10,000 combinations"),
    ],
)
def test_what_cannot_work_is_refused(rep, message, folder, network):
    with pytest.raises(InputError, match=message):
        bench.fit(folder, rep=rep.replace("NET", network))


@pytest.fixture(scope="module")
def real_network():
    file = Path(os.environ.get("FACEBENCH_MODELS", ""), "mobilefacenet.onnx")
    if not file.is_file():
        pytest.skip("FACEBENCH_MODELS has no mobilefacenet.onnx")
    return f"arcface(file={str(file)!r})"


def test_real_faces_are_aligned_unless_they_are_already(real_data, real_network):
    whole = bench.fit(real_data / "lfw_photos", rep=real_network, metric="cosine")
    with np.load(real_data / "lfw_mobilefacenet.npz") as stored:
        known = dict(
            zip((Path(n).stem for n in stored["names"]), stored["embeddings"], strict=True)
        )
    faces, ours = whole.faces, whole.gallery.values

    def likeness(a, b):
        return np.sum(a * b, axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)

    theirs = np.array([known[Path(name).stem] for name in faces.names], float)
    assert np.median(likeness(ours, theirs)) > 0.9
    rows, photos = np.s_[::5], bench.load(real_data / "lfw_photos").samples
    aligned = bench.fit((faces.samples[rows], faces.labels[rows]), rep=real_network, metric="l2")
    np.testing.assert_allclose(aligned.gallery.values, ours[rows], atol=1e-4)
    loose = [Image.fromarray(photo[45:205, 45:205]).resize((112, 112)) for photo in photos[rows]]
    other = bench.fit((np.array(loose), faces.labels[rows]), rep=real_network, metric="l2")
    assert not any("taken to be aligned" in note for note in other.faces.reading)
    assert np.median(likeness(other.gallery.values, ours[rows])) > 0.9


def test_what_is_wrongly_stated_to_be_aligned_is_never_scored_so(real_data, real_network):
    def seen(data, rep=real_network, **reading):
        faces = bench.load(data, **reading)
        return with_views(faces, [parse(rep, "representation")], looking.Looker())

    photos = bench.load(real_data / "lfw_photos").take(np.arange(0, 50, 7))
    view = seen(whole := (photos.samples, photos.labels)).view
    cut, points = (view.crops, photos.labels), view.facts["landmarks"]
    for stated in {"aligned": True}, {"landmarks": points + 17}:
        found = seen(whole, **stated)
        assert np.array_equal(found.samples, view.crops)
        assert "not cut to the arcface template" in found.warnings[0]
    unaligning = real_network.replace(")", ", align='none')")
    for rep in unaligning, f"mirror({unaligning})", f"align | {real_network}":
        with pytest.raises(InputError, match="not cut to the arcface template"):
            seen(whole, rep, landmarks=points)
    by_hand, shifted = (
        f"align(template={tuple(map(tuple, at.tolist()))}, size=(112, 112)) | {real_network}"
        for at in (POINTS, POINTS - 12)
    )
    assert "not cut to the" in seen(whole, f"yunet | {shifted}").warnings[0]
    right = seen(cut, aligned=True), seen(cut, unaligning), seen(whole, landmarks=points)
    assert not any(one.warnings for one in (*right, seen(whole, by_hand, landmarks=points)))
    tiny = np.array([Image.fromarray(crop).resize((8, 8)) for crop in view.crops]), photos.labels
    for found in seen(tiny, aligned=True), seen(tiny, unaligning):
        assert "the alignment is unchecked" in found.warnings[0]
    pipeline = bench.fit(cut, aligned=True, rep=real_network, metric="l2")
    for query in photos.samples[0], np.pad(photos.samples[0], [(400, 400), (400, 400), (0, 0)]):
        [stated], [found] = (pipeline.faces_in(query, aligned=flag) for flag in (True, False))
        assert stated.box == found.box


def test_a_suite_gathers_what_can_run(folder, network, tmp_path, monkeypatch):
    (suite := tmp_path / "mine.toml").write_text(
        """gathers = true
        metrics = "l2"
        representations = [
            "gone=arcface(file='gone.onnx')",
            "plain=patches_of | arcface(file='gone.onnx')",
            "plain=patches_of | face_crop(size=8)",
            "plain=patches_of | face_crop(size=9)",
        ]"""
    )
    monkeypatch.delenv("FACEBENCH_MODELS", raising=False)
    table = bench.run(suite, data=folder, rep=f"mine=patches_of | {network}")
    assert dict(zip(table.representation, table.representation_spec, strict=True)) == {
        "mine": f"patches_of | {network}",
        "plain": "patches_of | face_crop(size=8)",
    }
    [note] = [text for text in table.attrs["cautions"] if "left out" in text]
    assert note.startswith("gone is left out. There is no file 'gone.onnx'")


def test_the_networks_suite_takes_the_models_at_hand_and_else_needs_none(
    real_network, tmp_path, monkeypatch
):
    def unreachable(self):
        raise InputError(f"Cannot fetch {self.name}.")

    def gathers():
        suite, notes = gathered(read_suite("networks")[0], [], [])
        assert Plan(suite).cells
        texts = [text for one in suite.filled_in() for text in one.representations]
        return [text for text in texts if text != "dlib"], notes

    monkeypatch.setattr(ModelFile, "_fetched", unreachable)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *names: None)
    texts, _ = gathers()
    assert "mobilefacenet=onnx(file='mobilefacenet.onnx')" in texts
    assert not any("yunet" in text or "cascade" in text for text in texts)
    monkeypatch.setenv("FACEBENCH_MODELS", str(tmp_path))
    texts, notes = gathers()
    assert texts == ["root DAISY=cascade | mirror(sqrt | daisy | sqrt)"]
    assert notes[0].startswith("SFace is left out. Cannot fetch")


def test_whoever_chose_a_recipe_stays_untested_when_a_person_has_no_face(
    folder, network, tmp_path, monkeypatch
):
    folder, tested = shutil.copytree(folder, tmp_path / "photos"), []
    for file in (folder / "s6").iterdir():
        Image.new("L", (90, 70)).save(file)

    def settled(specs, faces, rows, looker):
        tested.append({*faces.labels[rows]})
        return [parse(f"patches_of | {network}", "representation")], []

    monkeypatch.setattr("bench.api.choosing.settled", settled)
    rep = "patches_of | " + network.replace("arcface", "onnx")
    bench.run(data=folder, rep=rep, metric="l2", protocol="disjoint(train=0.55)")
    assert tested[-1] - tested[0] == {"s5"}  # five of eight train, and then four of seven


def test_a_prepared_face_has_the_size_and_score_that_it_had_in_its_photo(folder, network, tmp_path):
    manifest = bench.prepare(folder, tmp_path / "faces", detector="patches_of", size=40, jobs=1)
    facts = viewed(tmp_path / "faces", network).view.facts
    np.testing.assert_allclose(facts["face_size"], manifest.box_right - manifest.box_left)
    assert (facts["detector_score"] == 1).all()
