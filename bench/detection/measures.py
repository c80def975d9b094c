"""What can be measured of a face without knowing who it is. NaN stands for not measured."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from PIL import Image

from bench.arrays import Array
from bench.detection.detections import TEMPLATE, Detection
from bench.detection.layouts import named

Measures = dict[str, Array]

_SIDE = 64
_BLOCK = 256
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# The line from the eyes to the mouth, as a multiple of that to the base of the nose.
_TO_MOUTH = (TEMPLATE["mouth_left"] - TEMPLATE["left_eye"]).imag / (
    TEMPLATE["nose_base"] - TEMPLATE["left_eye"]
).imag


def measure(photo: Array, face: Detection | None = None) -> dict[str, float]:
    """All the measures of one face. Without a detection, the image is taken to be its crop.

    ``face_size`` is in the photo's pixels.
    """
    found: dict[str, Any] = {}
    if face:
        found |= _pose({name: np.complex128(*at) for name, at in face.landmarks.items()})
        found |= {"face_size": face.side, "detector_score": np.float64(face.score)}
        left, top, right, bottom = (max(0, round(side)) for side in face.box)
        if (photo := photo[top:bottom, left:right]).size:
            grey = Image.fromarray(photo).convert("L")
            photo = np.asarray(grey.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))
    found |= {name: values[0] for name, values in of_crops(photo[None]).items()}
    return {name: float(value) for name, value in found.items()}


def of_landmarks(landmarks: Array) -> Measures:
    """``turn`` and ``tilt`` from unnamed ``(n, k, 2)`` points, if they are a known set."""
    if not (known := named(landmarks)) or len(known[1]) < 5:
        return {}
    return _pose(dict(zip(known[1], (known[0] @ [1, 1j]).T, strict=True)))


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


def _pose(points: Mapping[str, Any]) -> Measures:
    """``turn``: the nose's distance from the line between eyes and mouth, over that line's length.

    ``tilt``: that line's angle from upright, in degrees. With no mouth, it is square to the eyes.
    """

    def middle(part: str) -> Any:
        own = [at for name, at in points.items() if name.startswith(part)]
        return sum(own) / len(own) if own else np.complex128(np.nan, np.nan)

    left, right, nose, mouth = map(middle, ("left_eye", "right_eye", "nose", "mouth"))
    eyes = (left + right) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        square = 1j * (right - left)
        square = square * ((nose - eyes) / square).real * _TO_MOUTH
        down = np.where(np.isnan(mouth), square, mouth - eyes)
        turn = abs(((nose - eyes) / down).imag)
        tilt = abs(np.angle(down / 1j, deg=True))
    return {"turn": np.where(np.isfinite(turn), turn, np.nan), "tilt": tilt}
