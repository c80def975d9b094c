"""Embeddings from dlib's pretrained face network (King 2017)."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from bench.arrays import Array
from bench.detection.detections import Detection, Frame, pick
from bench.detection.detectors import dlib_hog
from bench.registry import Estimator, representation

# The crop that the network was trained on.
_SIZE, _MARGIN = 150, 0.25
# At this many pixels on the shorter side, the detector sees faces of a third of it or more.
_SEARCHED_SIDE = 220
# A face is known to be there, so faint evidence at the centre is enough.
_FAINT = -0.5
_EXTRA = ("dlib", "dlib")


@representation("dlib", images=True, colour=True, fixed=True, pretrained=True, extra=_EXTRA)
class DlibNetwork(Estimator):
    """128 values from dlib's pretrained face network, to be compared by `l2`.

    The central face of each image is found and aligned by five landmarks; an image in which none
    is found is taken to be a tight crop. ``weights`` is the folder of dlib's models, if
    face_recognition_models is not installed.
    """

    weights: str | None = None

    @staticmethod
    def files(arguments: Mapping[str, Any]) -> list[Path]:
        names = dlib_hog.LANDMARKS, dlib_hog.NETWORK
        return [dlib_hog.model_file(name, arguments.get("weights")) for name in names]

    def transform(self, X: Array) -> Array:
        network, rows = dlib_hog.model(dlib_hog.NETWORK, self.weights), []
        for photo in map(_as_photo, X):
            face = dlib_hog.with_landmarks(photo, _central_face(photo), self.weights)
            aligned = Frame.around(face, _SIZE, _MARGIN).cut(photo)
            rows.append(network.compute_face_descriptor(aligned))
        return np.array(rows, np.float32)


def _as_photo(image: Array) -> Array:
    """8-bit RGB. Values on another scale, as after `equalize`, are stretched to fill 0-255."""
    if image.dtype != np.uint8:
        low, high = float(image.min()), float(image.max())
        if low < 0 or not 1 < high <= 255:
            image = (image - low) * (255 / (high - low or 1))
        image = np.rint(image).astype(np.uint8)
    return np.ascontiguousarray(image if image.ndim == 3 else np.dstack([image] * 3))


def _central_face(photo: Array) -> Detection:
    height, width = photo.shape[:2]
    side = min(height, width)
    left, top = (width - side) / 2, (height - side) / 2
    whole = Detection((left, top, left + side, top + side))
    faces = dlib_hog.boxes_in(Image.fromarray(photo), _SEARCHED_SIDE / side, _FAINT)
    if central := [face for face in faces if abs(face.centre - whole.centre) < face.side / 2]:
        return pick(central, "surest", photo.shape)
    if clear := [face for face in faces if (face.score or 0) > 0]:
        return pick(clear, "central", photo.shape)
    if photo.any():
        warnings.warn(
            "dlib found no face in some images, and took each to be a tight crop of one. "
            "Scenes need `bench prepare` first.",
            stacklevel=1,
        )
    return whole
