"""Embeddings from dlib's pretrained face network (King 2017)."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.data.images.conversions import resized
from bench.detection.detectors import dlib_hog
from bench.detection.templates import TEMPLATES, Template
from bench.registry import Estimator, lookup, representation
from bench.representations.chain import as_photo
from bench.spec import Step

_EXTRA = ("dlib", "dlib")
_TEMPLATE = TEMPLATES["dlib"]


@representation("dlib", images=True, colour=True, fixed=True, pretrained=True, extra=_EXTRA)
class DlibNetwork(Estimator):
    """128 values from dlib's pretrained face network, to be compared by `l2`.

    The central face of each image is found by `portrait` and aligned by five landmarks. ``weights``
    is the folder of dlib's models, if face_recognition_models is not installed.
    """

    weights: str | None = None

    @staticmethod
    def files(arguments: Mapping[str, Any]) -> list[Path]:
        return [dlib_hog.model_file(dlib_hog.NETWORK, arguments.get("weights"))]

    @staticmethod
    def template(arguments: Mapping[str, Any]) -> Template:
        return _TEMPLATE

    @staticmethod
    def detector(arguments: Mapping[str, Any]) -> Step:
        return Step(lookup("detector", "portrait"), dict(arguments))

    def transform(self, X: Array) -> Array:
        network = dlib_hog.model(dlib_hog.NETWORK, self.weights)
        crops = (resized(as_photo(crop), (_TEMPLATE.size,) * 2) for crop in X)
        return np.array([network.compute_face_descriptor(crop) for crop in crops], np.float32)
