"""The part of a Labeled Faces in the Wild photo that holds the face."""

from typing import Annotated

import numpy as np
from PIL import Image
from pydantic import Field

from bench.arrays import Array
from bench.registry import Estimator, representation

Side = Annotated[int, Field(ge=1, le=250)]

_PHOTO = (250, 250)
_FACE = np.s_[:, 70:194, 78:172]


@representation("lfw_crop", images=True, landmarks=True, fixed=True)
class LfwCrop(Estimator):
    """The middle 124×94 pixels of LFW's 250×250 photos, scaled to ``size`` (height, width).

    Images of any other size are taken to be cropped, and are only scaled.
    """

    size: tuple[Side, Side] = (62, 47)

    def _fit(self, X: Array, y: Array, landmarks: Array | None = None) -> None:
        if landmarks is not None and X.shape[1:] != self.size:
            self.notes_.append("lfw_crop does not move landmarks; --crop and --resize do.")

    def transform(self, X: Array, landmarks: Array | None = None) -> Array:
        faces = X[_FACE] if X.shape[1:] == _PHOTO else X
        images = (Image.fromarray(face) for face in faces.astype(np.float32))
        scaled = np.array([image.resize(self.size[::-1], Image.Resampling.BOX) for image in images])
        return np.rint(scaled).astype(X.dtype) if X.dtype.kind in "iu" else scaled
