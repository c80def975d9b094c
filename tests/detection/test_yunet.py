"""These need the model in FACEBENCH_MODELS."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage import data

import bench
from bench.detection.detections import FIVE, Detection
from bench.detection.detectors.yunet import YUNET, yunet
from bench.detection.templates import TEMPLATES

pytest.importorskip("onnxruntime")
pytestmark = pytest.mark.skipif(not YUNET.is_at_hand(), reason="FACEBENCH_MODELS has no YuNet")


def points(face):
    return np.array([face.landmarks[name] for name in FIVE])


@pytest.fixture
def groups(real_data):
    """dlib's examples/faces."""
    if not (real_data / "dlib_faces").is_dir():
        pytest.skip("FACEBENCH_TEST_DATA has no dlib_faces")
    return real_data / "dlib_faces"


def test_boxes_and_landmarks_are_opencvs(real_data):
    cv2 = pytest.importorskip("cv2")
    files = [*real_data.glob("lfw_photos/*/*.jpg"), *real_data.glob("dlib_faces/[2b]*.jpg")]
    assert len(files) >= 53
    for photo in (np.asarray(Image.open(file)) for file in files):
        peer = cv2.FaceDetectorYN.create(str(YUNET.path()), "", photo.shape[1::-1], 0.6)
        theirs = peer.detect(np.ascontiguousarray(photo[..., ::-1]))[1]
        theirs[:, 2:4] += theirs[:, :2]
        ours = np.array([[*face.box, *points(face).ravel(), face.score] for face in yunet(photo)])
        assert len(ours) == len(theirs)
        assert np.abs(ours[:, None] - theirs).max(axis=2).min(axis=0).max() < 0.01


def test_every_marked_face_of_dlibs_group_photos_is_found(groups):
    lists = (ElementTree.parse(groups / f"{name}.xml") for name in ("training", "testing"))
    marked = extra = 0
    for image in (image for one in lists for image in one.iter("image")):
        faces = yunet(np.asarray(Image.open(groups / image.get("file"))))
        marked, extra = marked + len(image), extra + len(faces) - len(image)
        for box in image:
            left, top, side = (int(box.get(name)) for name in ("left", "top", "width"))
            centre = Detection((left, top, left + side, top + side)).centre
            assert min(abs(face.centre - centre) for face in faces) < side / 3
    assert (marked, extra) == (43, 1)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_gives_the_same_crop_and_a_box_in_its_own_pixels(turns, portrait):
    photo = np.asarray(portrait)
    turned = np.rot90(photo, turns)
    ([upright], [face]), template = map(yunet, (photo, turned)), TEMPLATES["arcface"]
    crops = template.frame(upright).cut(photo), template.frame(face).cut(turned)
    assert np.abs(np.subtract(*crops, dtype=int)).mean() < 1
    boxed = [
        image[round(top) : round(bottom), round(left) : round(right)]
        for image, (left, top, right, bottom) in ((photo, upright.box), (turned, face.box))
    ]
    assert np.array_equal(np.rot90(boxed[0], turns), boxed[1])


@pytest.mark.parametrize("zoom", [0.3, 12])
def test_a_tight_crop_of_any_size_has_its_landmarks_found(zoom, portrait):
    [whole] = yunet(np.asarray(portrait))
    tight = portrait.crop((40, 70, 130, 170)).resize((round(90 * zoom), round(100 * zoom)))
    [face] = yunet(np.asarray(tight))
    assert np.abs((points(face) + 0.5) / zoom - 0.5 + (40, 70) - points(whole)).mean() < 3


@pytest.mark.parametrize(("zooms", "turns"), [((7, 0.3), 0), ((0.3, 0.3), 1)])
def test_a_large_photo_gives_its_large_and_its_small_faces(zooms, turns, portrait):
    scene, [face] = Image.new("RGB", (2600, 1700), "grey"), yunet(np.asarray(portrait))
    for zoom, left in zip(zooms, (0, 2000), strict=True):
        scene.paste(portrait.resize((round(180 * zoom), round(220 * zoom))), (left, 100))
    sides = sorted(found.side for found in yunet(np.rot90(np.asarray(scene), turns)))
    assert sides == pytest.approx(sorted(face.side * zoom for zoom in zooms), rel=0.15)


def test_things_and_slivers_have_no_face():
    blanks = [np.full((*shape, 3), 128, np.uint8) for shape in ((1, 1), (2, 900), (90, 60))]
    assert not any(yunet(photo) for photo in [data.chelsea(), data.coffee(), *blanks])


def test_prepared_crops_hold_all_of_arcfaces_crop(portrait, tmp_path):
    photo, template = np.pad(portrait, [(40, 40), (40, 40), (0, 0)], "edge"), TEMPLATES["arcface"]
    (tmp_path / "photos").mkdir()
    Image.fromarray(photo).save(tmp_path / "photos/one.png")
    bench.prepare(tmp_path / "photos", tmp_path / "out", detector="yunet")
    row = pd.read_csv(tmp_path / "out/manifest.csv").iloc[0]
    face = Detection((0, 0, 1, 1), None, {n: (row[f"{n}_x"], row[f"{n}_y"]) for n in FIVE})
    again = template.frame(face).cut(np.asarray(Image.open(tmp_path / "out" / row.path)))
    direct = template.frame(yunet(photo)[0]).cut(photo)
    assert np.abs(np.subtract(again, direct, dtype=int)).mean(axis=(1, 2)).max() < 10
