"""Telling which landmark is which, where the data only numbers them."""

import numpy as np

from bench.arrays import Array
from bench.detection.detections import FIVE, TEMPLATE

# Among iBUG's 68 landmarks, those whose means are the usual five.
_OF_68 = (np.s_[36:42], np.s_[42:48], np.s_[30:31], np.s_[48:49], np.s_[54:55])
_LAYOUTS = (FIVE, tuple(name for name in TEMPLATE if name not in FIVE), FIVE[:2])
# Of the points' spread. The two layouts of five lie 0.7 apart, and each varies by about 0.15.
_SAME_LAYOUT = 0.35


def named(landmarks: Array) -> tuple[Array, tuple[str, ...]] | None:
    """Points and their names, if the data's landmarks lie as a known set does, in any order."""
    from scipy.optimize import linear_sum_assignment

    if landmarks.shape[1] == 68:
        landmarks = np.stack([landmarks[:, part].mean(axis=1) for part in _OF_68], axis=1)
    shape = _shape_of(_shape_of(landmarks[..., 0] + 1j * landmarks[..., 1]).mean(axis=0))
    for names in (names for names in _LAYOUTS if len(names) == len(shape)):
        gaps = abs(shape[:, None] - _shape_of(np.array([TEMPLATE[name] for name in names]))) ** 2
        own, known = linear_sum_assignment(gaps)
        if gaps[own, known].mean() < _SAME_LAYOUT**2:
            return landmarks, tuple(names[n] for n in known)
    return None


def _shape_of(points: Array) -> Array:
    centred = points - points.mean(axis=-1, keepdims=True)
    return centred / np.maximum(centred.std(axis=-1, keepdims=True), 1e-9)
