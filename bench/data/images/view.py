"""The faces that one detector found in photos, cut to one template."""

import copy
import math
import os
import tempfile
import weakref
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bench.arrays import Array, digest
from bench.publishing import writing

MEASURES = ("face_size", "detector_score", "turn", "tilt", "brightness", "sharpness")
FACTS = np.dtype(
    [
        ("photo", np.int64),  # its row among the photos that were given
        ("faces_found", np.int32),  # in that photo
        ("placed_by", "S9"),  # landmarks, box, or nothing: the image is taken for a face
        ("box", np.float32, 4),  # left, top, right and bottom, in the photo
        ("landmarks", np.float32, (5, 2)),  # the eyes, nose and mouth's corners, in the photo
        ("points", np.float32, (5, 2)),  # the same, in the crop
        *((name, np.float64) for name in MEASURES),
    ]
)


class Crops:
    """Square colour images in a private temporary file, indexed by row like an array.

    They are read and never mapped, so that no number of them fills the memory.
    """

    dtype, ndim = np.dtype(np.uint8), 4

    def __init__(self, side: int, folder: Path | None) -> None:
        with writing(folder or Path(tempfile.gettempdir())):
            # Named as the cache's files are, so that it clears away what a killed run leaves.
            descriptor, name = tempfile.mkstemp(".crops", f"{digest()}.", folder)
        os.close(descriptor)
        self._path, self._each, self._rows = Path(name), (side, side, 3), np.arange(0)
        self._whole: Crops | None = None
        weakref.finalize(self, self._path.unlink, missing_ok=True)

    def append(self, crops: Array) -> None:
        with writing(self._path.parent), self._path.open("ab") as file:
            file.write(crops.tobytes())
        self._rows = np.arange(len(self) + len(crops))

    def take(self, rows: Array, axis: int) -> "Crops":
        some = copy.copy(self)
        some._rows, some._whole = self._rows[rows], self  # which keeps the file
        return some

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self._each)

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, some: Any) -> Array:
        rows, size = np.asarray(self._rows[some]), math.prod(self._each)
        crops = np.empty((rows.size, size), np.uint8)
        with self._path.open("rb") as file:
            for row, crop in zip(rows.ravel().tolist(), crops, strict=True):
                file.seek(row * size)
                file.readinto(crop.data)
        return crops.reshape(*rows.shape, *self._each)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.asarray(self[:], dtype)


@dataclass(frozen=True, eq=False)
class View:
    """A row for each face.

    Attributes:
        key: Changes when the way in which the faces are found and cut does.
        crops: An array or, if they are many, ``Crops``.
        facts: See ``FACTS``.
        features: What each network makes of the crops, by its spec.
        seconds: What a face cost each network and, under "", the detector.
    """

    key: str
    crops: Any
    facts: Array
    features: dict[str, Array]
    seconds: dict[str, float]

    def take(self, rows: Array) -> "View":
        features = {name: values[rows] for name, values in self.features.items()}
        return replace(
            self, crops=self.crops.take(rows, 0), facts=self.facts[rows], features=features
        )
