"""The frontal-face cascade of local binary patterns that scikit-image bundles."""

import functools
import math
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from pydantic import PositiveInt

from bench.arrays import Array
from bench.detection.detections import Box, Detection
from bench.detection.detectors.sizes import Share, large_to_small, scaled, unscaled
from bench.registry import detector

_WINDOW = 24
_GROWTH = 1.1
_SAME_FACE = 0.4
# A guess is examined in a square this many times its size, scaled to each of these sides.
_SURROUNDINGS = 1.6
_EXAMINED_SIDES = range(30, 50)


@functools.cache
def _classifier() -> Any:
    from skimage.data import lbp_frontal_face_cascade_filename
    from skimage.feature import Cascade

    return Cascade(lbp_frontal_face_cascade_filename())


@detector("cascade")
def cascade(photo: Array, votes: PositiveInt = 40, smallest: Share = 0.02) -> list[Detection]:
    """Upright frontal faces, without landmarks; the score is how many windows saw the face.

    A face needs ``votes`` such windows, and a side of ``smallest`` times the photo's shorter one.
    """
    grey = Image.fromarray(photo).convert("L")
    windows = functools.cache(lambda level: _windows(grey, _GROWTH**-level))
    examined = functools.cache(lambda box: _examined(grey, Detection(box)))

    def look(side: float) -> list[Detection]:
        first, last = (int(math.log(s / _WINDOW, _GROWTH)) for s in (side, min(grey.size)))
        seen = [box for level in range(first, last + 1) for box in windows(level)]
        faces = [face for box in _crowds(seen) if (face := examined(box))]
        return _apart([face for face in faces if (face.score or 0) >= votes])

    return large_to_small(photo.shape, smallest, look)


def _windows(grey: Image.Image, factor: float) -> list[Box]:
    # Left to scale its own window, scikit-image rounds each feature down and misses most faces.
    view = scaled(grey, factor)
    # Its running sums are float32, which holds far more of them exactly when they stay near zero.
    centred = view.astype(np.float32) - round(view.mean())
    found = _classifier().detect_multi_scale(
        centred,
        scale_factor=2,
        step_ratio=1,
        min_size=(_WINDOW, _WINDOW),
        max_size=(_WINDOW + 1, _WINDOW + 1),
        min_neighbor_number=1,
        intersection_score_threshold=2,  # more than any overlap, so that none are merged
    )
    corners = sorted((window["c"], window["r"]) for window in found)
    return [unscaled((x, y, x + _WINDOW, y + _WINDOW), view, grey) for x, y in corners]


def _shared(box: Array, boxes: Array) -> Array:
    sides = np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2])
    return np.prod(np.maximum(sides, 0), axis=1)


def _crowds(windows: list[Box]) -> list[Box]:
    """The mean of each set of two or more windows that nearly coincide."""
    boxes = np.reshape(windows, (-1, 4))
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)

    def near(window: int) -> Array:
        common = _shared(boxes[window], boxes)
        return common > _SAME_FACE * (areas + areas[window] - common)

    free, crowds = np.ones(len(boxes), bool), []
    for window in sorted(range(len(boxes)), key=lambda window: -near(window).sum()):
        if free[window] and (members := near(window) & free).sum() > 1:
            crowds.append(tuple(boxes[members].mean(axis=0).tolist()))
            free &= ~members
    return crowds


def _examined(grey: Image.Image, guess: Detection) -> Detection | None:
    """A chance pattern fades, and a face does not, at many more scales and in a mirror."""
    side = round(_SURROUNDINGS * guess.side)
    left, top = round(guess.centre.real - side / 2), round(guess.centre.imag - side / 2)
    patch = grey.crop((left, top, left + side, top + side))
    mirrored, boxes = ImageOps.mirror(patch), []
    for pixels in _EXAMINED_SIDES:
        boxes += _windows(patch, pixels / side)
        boxes += [(side - c, b, side - a, d) for a, b, c, d in _windows(mirrored, pixels / side)]
    if not boxes:
        return None
    return Detection(tuple((np.mean(boxes, axis=0) + (left, top) * 2).tolist()), float(len(boxes)))


def _apart(faces: list[Detection]) -> list[Detection]:
    """A box within a surer face, or around it, is no second face."""
    kept: list[Detection] = []
    for face in sorted(faces, key=lambda face: -(face.score or 0)):
        common = _shared(np.array(face.box), np.reshape([other.box for other in kept], (-1, 4)))
        if np.all(common < _SAME_FACE * np.minimum(face.side, [k.side for k in kept]) ** 2):
            kept.append(face)
    return kept
