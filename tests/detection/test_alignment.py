import numpy as np
import pytest
from skimage.transform import estimate_transform

from bench.detection.detections import TEMPLATE, Detection, Frame, pick


def face_at(turn, shift, names=tuple(TEMPLATE)):
    points = {name: turn * TEMPLATE[name] + shift for name in names}
    return Detection((0, 0, 10, 10), None, {name: (p.real, p.imag) for name, p in points.items()})


@pytest.mark.parametrize("turn", [30, 100 * np.exp(0.5j), 330 * np.exp(-2j)])
def test_a_spot_lands_where_its_landmark_is_said_to_be(turn):
    face = face_at(turn, 400.3 + 390.6j)
    x, y = face.landmarks["mouth_left"]
    rows, columns = np.indices((800, 800))
    spot = 255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (0.05 * abs(turn)) ** 2)
    frame = Frame.around(face, 60, 0.25)
    crop = frame.cut(np.rint(spot).astype(np.uint8))
    centre = (np.indices(crop.shape)[::-1] * crop).sum(axis=(1, 2)) / crop.sum()
    assert centre == pytest.approx(frame.inside(x, y), abs=0.05)
    assert centre == pytest.approx((np.array([0.254, 0.780]) + 0.25) * 40 - 0.5, abs=0.05)


def test_the_fit_is_scikit_images_least_squares_similarity():
    points = np.random.default_rng(0).normal(0, 3, (len(TEMPLATE), 2))
    points += list(face_at(80 + 20j, 50j).landmarks.values())
    face = Detection((0, 0, 1, 1), None, dict(zip(TEMPLATE, points, strict=True)))
    target = np.array([(p.real, p.imag) for p in TEMPLATE.values()]) * 100 - 0.5
    back = estimate_transform("similarity", target, points).inverse
    frame = Frame.around(face, 100, 0)
    np.testing.assert_allclose([frame.inside(*point) for point in points], back(points), atol=1e-8)


def test_fine_detail_of_a_large_face_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (1000, 500))
    crop = Frame.around(Detection((200, 200, 800, 800)), 50, 0.25).cut(stripes)
    assert np.abs(crop - 127.5).max() < 15


@pytest.mark.parametrize("landmarks", [{"left_eye": (3, 3)}, {"nose": (3, 3), "left_eye": (3, 3)}])
def test_landmarks_that_fix_no_pose_leave_the_box_to_decide(landmarks):
    box = (10, 20, 70, 80)
    assert Frame.around(Detection(box, 1, landmarks), 50, 0) == Frame.around(Detection(box), 50, 0)


def test_each_rule_picks_its_own_face_in_any_order():
    faces = {
        "largest": Detection((0, 0, 60, 60), 1),
        "central": Detection((140, 40, 160, 60), 2),
        "surest": Detection((250, 0, 280, 30), 3),
    }
    for rule, face in faces.items():
        assert pick(faces.values(), rule, (100, 300)) is face
        assert pick(reversed(faces.values()), rule, (100, 300)) is face
