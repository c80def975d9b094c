import numpy as np
import pytest
from PIL import Image
from skimage import data

import bench
from bench.detection.detectors.cascade import cascade
from bench.detection.detectors.dlib_hog import dlib_hog


@pytest.fixture(params=["cascade", pytest.param("dlib", marks=pytest.mark.dlib)])
def detect(request):
    if request.param == "dlib":
        pytest.importorskip("dlib")
    return {"cascade": cascade, "dlib": dlib_hog}[request.param]


def test_a_face_and_a_bystander_are_found_where_they_are(detect, portrait):
    scene = Image.new("RGB", (600, 440), "grey")
    scene.paste(portrait.resize((360, 440)), (0, 0))
    scene.paste(portrait.resize((135, 165)), (440, 200))
    large, small = sorted(detect(np.asarray(scene)), key=lambda face: -face.side)
    assert abs(large.centre - (166 + 240j)) < 25
    assert abs(small.centre - (502 + 290j)) < 10
    assert large.side / small.side == pytest.approx(8 / 3, rel=0.2)


def test_a_lone_small_face_is_still_found(detect, portrait):
    scene = Image.new("RGB", (700, 700), "grey")
    scene.paste(portrait.resize((90, 110)), (500, 60))
    (face,) = detect(np.asarray(scene))
    assert abs(face.centre - (541 + 120j)) < 8
    assert detect(np.asarray(scene), smallest=0.2) == []


@pytest.mark.parametrize("shape", [(1, 1), (20, 400), (90, 60)])
def test_blank_and_tiny_pictures_have_no_face(detect, shape):
    assert detect(np.zeros((*shape, 3), np.uint8)) == []


def test_a_cup_of_coffee_has_no_face(detect):
    assert detect(data.coffee()[::2, ::2].copy()) == []


def off_target(manifest, centres):
    x = (manifest.box_left + manifest.box_right) / 2
    y = (manifest.box_top + manifest.box_bottom) / 2
    return np.hypot(*(np.column_stack([x, y]) - [centres[name] for name in manifest.source]).T)


@pytest.mark.slow
def test_the_cascade_finds_lfws_faces_in_scenes(lfw_scenes, tmp_path):
    folder, centres = lfw_scenes
    manifest = bench.prepare(folder, tmp_path / "out")
    assert len(manifest) == 53
    assert (off_target(manifest, centres) < 30).sum() >= 48


@pytest.mark.dlib
@pytest.mark.slow
@pytest.mark.parametrize("detector", ["cascade", "dlib"])
def test_dlib_tells_lfws_people_apart_after_prepare(dlib, lfw_scenes, tmp_path, detector):
    bench.prepare(lfw_scenes[0], tmp_path / "out", detector=detector)
    cell = {"rep": "dlib", "metric": "l2", "protocol": "leave_one_out"}
    assert bench.run(data=tmp_path / "out/manifest.csv", **cell, jobs=1).rank1[0] >= 0.98
