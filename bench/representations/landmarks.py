"""Steps that use facial landmarks: patches around them, and alignment by them."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from bench.arrays import Array
from bench.detection.detections import similarity
from bench.errors import InputError, UndefinedError
from bench.registry import Estimator, representation
from bench.representations.pixels import l2norm
from bench.representations.sizes import MAX_FEATURES, check_features

# (x, y) in fractions of an upright, closely cropped face. Left and right are the viewer's.
TEMPLATE = {
    "left eye, outer corner": (0.19, 0.37),
    "left eye, centre": (0.29, 0.37),
    "left eye, inner corner": (0.39, 0.37),
    "between the eyes": (0.50, 0.37),
    "right eye, inner corner": (0.61, 0.37),
    "right eye, centre": (0.71, 0.37),
    "right eye, outer corner": (0.81, 0.37),
    "left nostril": (0.39, 0.59),
    "tip of the nose": (0.50, 0.57),
    "right nostril": (0.61, 0.59),
    "mouth, left corner": (0.33, 0.73),
    "mouth, centre": (0.50, 0.74),
    "mouth, right corner": (0.67, 0.73),
}

Side = Annotated[int, Field(ge=1, le=4096)]


def _sample(images: Array, x: Array, y: Array) -> Array:
    """Bilinear values at ``(n, points)`` positions. Beyond its edges an image continues."""
    n, height, width = images.shape[:3]
    x, y = np.clip(x, 0, width - 1), np.clip(y, 0, height - 1)
    left, top = x.astype(np.intp), y.astype(np.intp)
    right, bottom = np.minimum(left + 1, width - 1), np.minimum(top + 1, height - 1)
    pixels = images.reshape(n * height * width, -1)
    first_row = height * np.arange(n)[:, None]
    across, down = (x - left).astype(np.float32)[..., None], (y - top).astype(np.float32)[..., None]

    def along(row: Array) -> Array:
        start = (first_row + row) * width
        low = pixels.take(start + left, axis=0).astype(np.float32)
        return low + across * (pixels.take(start + right, axis=0).astype(np.float32) - low)

    upper = along(top)
    return upper + down * (along(bottom) - upper)


@representation("patches", images=True, landmarks=True, learned=False)
class Patches(Estimator):
    """A circular patch of pixels at each landmark, with zero mean and unit length.

    Data without landmarks gets thirteen at fixed places, on the eyes, nose and mouth. A ``radius``
    of 4 holds 49 pixels.
    """

    radius: Annotated[int, Field(ge=1, le=128)] = 4

    def _fit(self, X: Array, y: Array, landmarks: Array | None = None) -> None:
        rows, columns = np.mgrid[-self.radius : self.radius + 1, -self.radius : self.radius + 1]
        inside = rows**2 + columns**2 <= self.radius**2
        self.offsets_ = np.column_stack([columns[inside], rows[inside]])
        self.template_ = None
        if landmarks is None:
            self.template_ = np.array(list(TEMPLATE.values())) * X.shape[:0:-1] - 0.5
            self.notes_.append("patches: the data has no landmarks, so a fixed template is used.")
        count = len(TEMPLATE) if landmarks is None else landmarks.shape[1]
        check_features("patches", len(self.offsets_) * count, "give a smaller radius")
        self.segments_ = (len(self.offsets_),) * count

    def transform(self, X: Array, landmarks: Array | None = None) -> Array:
        if self.template_ is not None:
            landmarks = np.broadcast_to(self.template_, (len(X), *self.template_.shape))
        elif landmarks is None:
            raise InputError("patches was fitted with landmarks, and these faces have none.")
        positions = (landmarks[:, :, None] + self.offsets_).reshape(len(X), -1, 2)
        values = _sample(X, positions[..., 0], positions[..., 1]).reshape(-1, len(self.offsets_))
        values = values - values[:, :1]  # a flat patch must give zeros, not amplified rounding
        return l2norm(values - values.mean(axis=1, keepdims=True)).reshape(len(X), -1)


def _complex(points: Array) -> Array:
    return points[..., 0].astype(np.float64) + 1j * points[..., 1]


@representation("align", images=True, colour=True, landmarks=True, learned=False)
class Align(Estimator):
    """Turns, scales and shifts each image so that its landmarks best meet their training mean.

    A ``template`` of (x, y) points, in pixels of the output, replaces that mean. ``size`` is the
    output's (height, width), by default the input's.
    """

    template: Annotated[tuple[tuple[float, float], ...], Field(min_length=2)] | None = None
    size: tuple[Side, Side] | None = None

    @staticmethod
    def needs_training(arguments: Mapping[str, Any]) -> bool:
        return arguments.get("template") is None

    def _fit(self, X: Array, y: Array, landmarks: Array | None = None) -> None:
        if landmarks is None or landmarks.shape[1] < 2:
            raise UndefinedError("align needs data with at least two landmarks on each face")
        height, width = X.shape[1:3]
        self.size_ = self.size or (height, width)
        most = max(MAX_FEATURES, height * width)
        check_features("align", self.size_[0] * self.size_[1], "give a smaller size", most)
        if self.template is not None:
            if len(self.template) != landmarks.shape[1]:
                raise InputError(
                    f"align's template has {len(self.template)} points and the data has "
                    f"{landmarks.shape[1]} landmarks: give one (x, y) for each, in the same order."
                )
            self.target_ = _complex(np.array(self.template))
        elif len(X):
            zoom = min(self.size_[0] / height, self.size_[1] / width)
            centred = _complex(landmarks).mean(axis=0) - complex(width - 1, height - 1) / 2
            self.target_ = zoom * centred + complex(self.size_[1] - 1, self.size_[0] - 1) / 2
        else:
            raise UndefinedError("align needs training faces or a template")

    def transform(self, X: Array, landmarks: Array | None = None) -> Array:
        if landmarks is None:
            raise InputError("align was fitted with landmarks, and these faces have none.")
        turn, shift = self._similarity(landmarks)
        rows, columns = np.indices(self.size_).reshape(2, -1)
        source = (columns + 1j * rows - shift) / turn
        aligned = _sample(X, source.real, source.imag).reshape(len(X), *self.size_, *X.shape[3:])
        # Whole pixels stay whole, so that later steps still know their scale.
        return aligned if X.dtype.kind == "f" else np.rint(aligned).astype(X.dtype)

    def move_landmarks(self, landmarks: Array) -> Array:
        turn, shift = self._similarity(landmarks)
        moved = turn * _complex(landmarks) + shift
        return np.stack([moved.real, moved.imag], axis=-1)

    def _similarity(self, landmarks: Array) -> tuple[Array, Array]:
        turn, shift = similarity(_complex(landmarks), self.target_)
        return turn[:, None], shift[:, None]
