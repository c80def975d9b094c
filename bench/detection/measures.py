"""What can be measured of a face without knowing who it is. NaN stands for not measured."""

from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image

from bench.arrays import Array
from bench.detection.detections import TEMPLATE, Detection

Measures = dict[str, Array]

_SIDE = 64
_BLOCK = 256
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# The line from the eyes to the mouth, as a multiple of that to the base of the nose.
_TO_MOUTH = (TEMPLATE["mouth_left"] - TEMPLATE["left_eye"]).imag / (
    TEMPLATE["nose_base"] - TEMPLATE["left_eye"]
).imag


def measure(photo: Array | None, face: Detection | None = None) -> dict[str, float]:
    """All the measures of one face. Without a detection, the image is taken to be its crop."""
    found = of_detections([face]) if face else {}
    if photo is not None and face:
        height, width = photo.shape[:2]
        left, top, right, bottom = np.rint(face.box).astype(int).clip(0, [width, height] * 2)
        if (inside := photo[top:bottom, left:right]).size:
            resized = Image.fromarray(inside).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
            found |= of_crops(np.asarray(resized)[None])
    elif photo is not None:
        found |= of_crops(photo[None])
    return {name: float(values[0]) for name, values in found.items()}


def of_detections(faces: Sequence[Detection | None]) -> Measures:
    """``face_size`` in the photo's pixels, ``detector_score``, ``turn`` and ``tilt``."""
    points = np.array([_key_points(face.landmarks if face else {}) for face in faces]).T
    return {
        "face_size": np.array([face.side if face else None for face in faces], float),
        "detector_score": np.array([face.score if face else None for face in faces], float),
    } | _pose(*points)


def of_landmarks(landmarks: Array) -> Measures:
    """``turn`` and ``tilt`` from unnamed ``(n, k, 2)`` points, in the usual orders of 5 or 68."""
    points = (landmarks[..., 0] + 1j * landmarks[..., 1]).T
    if len(points) == 68:
        eyes = points[36:42].mean(axis=0), points[42:48].mean(axis=0)
        return _pose(*eyes, points[30], (points[48] + points[54]) / 2)
    if len(points) != 5:
        return {}
    heights = np.median(points.imag, axis=1)
    margin = np.ptp(heights) / 5
    if heights[:2].max() + margin < heights[2] < heights[3:].min():
        return _pose(*points[:3], points[3:].mean(axis=0))
    if heights[:4].max() + margin < heights[4]:  # dlib's corners of the eyes, and the nose's base
        return _pose(points[2:4].mean(axis=0), points[:2].mean(axis=0), points[4], np.nan)
    return {}


def of_crops(crops: Array, rows: Array | None = None) -> Measures:
    """``brightness`` and ``sharpness`` of the middle of ``(n, h, w[, 3])`` faces, or of some.

    Sharpness is the spread of the Laplacian over that of the pixels, so contrast does not sway it.
    """
    height, width = crops.shape[1:3]
    step = max(1, min(height, width) // _SIDE)
    middle = crops[:, height // 6 : -height // 6 : step, width // 6 : -width // 6 : step]
    if min(middle.shape[1:3]) < 4:
        return {}
    rows = np.arange(len(crops)) if rows is None else rows
    found = np.empty((2, len(rows)))
    for start in range(0, len(rows), _BLOCK):
        grey = middle[rows[start : start + _BLOCK]].astype(np.float32)
        grey = grey @ _LUMA if grey.ndim == 4 else grey
        around = grey[:, :-2, 1:-1] + grey[:, 2:, 1:-1] + grey[:, 1:-1, :-2] + grey[:, 1:-1, 2:]
        edges = (around - 4 * grey[:, 1:-1, 1:-1]).std(axis=(1, 2))
        sharpness = edges / np.maximum(grey.std(axis=(1, 2)), 1e-12)
        found[:, start : start + _BLOCK] = grey.mean(axis=(1, 2)), sharpness
    return {"brightness": found[0], "sharpness": found[1]}


def _key_points(landmarks: Mapping[str, tuple[float, float]]) -> list[complex]:
    """Either eye, the nose and the mouth: each the middle of the points whose names begin so."""
    found = []
    for part in ("left_eye", "right_eye", "nose", "mouth"):
        points = [complex(*point) for name, point in landmarks.items() if name.startswith(part)]
        found.append(sum(points) / len(points) if points else complex(np.nan, np.nan))
    return found


def _pose(left: Array, right: Array, nose: Array, mouth: Array | float) -> Measures:
    """``turn``: the nose's distance from the line between eyes and mouth, over that line's length.

    ``tilt``: that line's angle from upright, in degrees. With no mouth, it is square to the eyes.
    """
    eyes = (left + right) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        square = 1j * (right - left)
        square = square * ((nose - eyes) / square).real * _TO_MOUTH
        down = np.where(np.isnan(mouth), square, mouth - eyes)
        turn = abs(((nose - eyes) / down).imag)
        tilt = abs(np.angle(down / 1j, deg=True))
    return {"turn": np.where(np.isfinite(turn), turn, np.nan), "tilt": tilt}
