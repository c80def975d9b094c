"""Steps that wrap whole pipelines: ``fuse(a, b | c)`` and ``mirror(a | b)``."""

import math
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

from bench.arrays import Array
from bench.errors import InputError
from bench.registry import Estimator, representation
from bench.representations.chain import Chain
from bench.representations.pixels import as_floats, l2norm, spread_of
from bench.representations.sizes import MAX_FEATURES, check_features, evenly_spaced
from bench.spec import parse

# Enough faces to measure one number, a part's spread, to within a few per cent.
_SPREAD_FACES = 500


def _or_raw(parts: tuple[Chain, ...]) -> tuple[Chain, ...]:
    return parts or (Chain(parse("raw", "representation"), 0),)


@representation("fuse", colour=True, landmarks=True, learned=False)
class Fuse(Estimator):
    """Several representations side by side, each with the same say: ``fuse(hog, lbp | sqrt)``.

    ``scale="spread"`` gives each part a total variance of one on the training faces.
    ``scale="length"`` gives each part of each face unit length, as happens too when there are
    no training faces. A number for each part, as in ``scale=(1, 2.5)``, divides it.
    """

    parts: tuple[Chain, ...] = ()
    scale: Literal["spread", "length"] | tuple[PositiveFloat, ...] = "spread"

    def _fit(self, X: Array, y: Array, landmarks: Array | None = None) -> None:
        self.parts_ = [part.fit(X, y, landmarks) for part in _or_raw(self.parts)]
        size = sum(part.size_ for part in self.parts_)
        most = max(MAX_FEATURES, 4 * math.prod(X.shape[1:]))
        check_features("fuse", size, "give it fewer or smaller parts", most)
        self.notes_ = list(dict.fromkeys(note for part in self.parts_ for note in part.notes_))
        self.segments_ = tuple(n for part in self.parts_ for n in part.segments_ or [part.size_])
        self.spreads_ = None
        if isinstance(self.scale, tuple):
            if len(self.scale) != len(self.parts_):
                raise InputError(f"fuse has {len(self.parts_)} parts: give scale= as many numbers.")
            self.spreads_ = [*self.scale]
        elif self.scale == "spread" and len(X):
            rows = evenly_spaced(len(X), _SPREAD_FACES)
            points = None if landmarks is None else landmarks[rows]
            self.spreads_ = [spread_of(part.transform(X[rows], points)) for part in self.parts_]
        elif self.scale == "spread":
            self.notes_.append("fuse: with no training faces, each part is scaled to unit length.")

    def transform(self, X: Array, landmarks: Array | None = None) -> Array:
        features = (as_floats(part.transform(X, landmarks)) for part in self.parts_)
        if self.spreads_ is None:
            return np.hstack([l2norm(part) for part in features])
        return np.hstack([part / s for part, s in zip(features, self.spreads_, strict=True)])


def _opposites(points: Array) -> Array:
    """For each landmark, the one on the other side of the face: right eye for left eye."""
    from scipy.optimize import linear_sum_assignment

    centred = points - points.mean(axis=0)
    return linear_sum_assignment(np.square(centred[:, None] - centred * [-1, 1]).sum(axis=2))[1]


@representation("mirror", images=True, colour=True, landmarks=True, fixed=True)
class Mirror(Estimator):
    """The mean of the features of the image and of its mirror image: ``mirror(daisy | sqrt)``.

    Several pipelines are fused first. They are fitted on the training faces as they are.
    """

    parts: tuple[Chain, ...] = ()

    def _fit(self, X: Array, y: Array, landmarks: Array | None = None) -> None:
        parts = _or_raw(self.parts)
        self.inner_: Chain | Fuse = parts[0] if len(parts) == 1 else Fuse(parts)
        self.inner_.fit(X, y, landmarks)
        self.notes_, self.segments_ = self.inner_.notes_, self.inner_.segments_
        self.shape_ = (parts[0].image_shape_ if len(parts) == 1 else None) or (-1,)
        self.opposites_ = None
        if landmarks is not None and len(landmarks):
            self.opposites_ = _opposites(landmarks.mean(axis=0))

    def transform(self, X: Array, landmarks: Array | None = None) -> Array:
        points = None if landmarks is None else self._mirrored(landmarks, X.shape[2])
        mirrored = self.inner_.transform(X[:, :, ::-1], points)
        mean = (as_floats(self.inner_.transform(X, landmarks)) + mirrored) / 2
        return mean.reshape(len(X), *self.shape_)

    def _mirrored(self, landmarks: Array, width: int) -> Array:
        if self.opposites_ is None:
            swapped = np.stack([points[_opposites(points)] for points in landmarks])
        else:
            swapped = landmarks[:, self.opposites_]
        return swapped * [-1, 1] + [width - 1, 0]
