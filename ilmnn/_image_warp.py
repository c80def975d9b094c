"""Euclidean and affine warps of images."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ilmnn._invariances import Method, SampledInvariance, check_ranges
from ilmnn._lanes import kernel
from ilmnn._polynomials import Array
from ilmnn._trajectories import check_theta


@dataclass(frozen=True)
class ImageWarp(SampledInvariance):
    """Rows are images, flattened row by row, that may turn, shift and optionally stretch.

    θ is (rotation, shift right, shift down), and with ``stretch`` also (stretch of the width,
    stretch of the height, shear).

    Attributes:
        shape: ``(height, width)``, or ``(height, width, channels)``.
        rotation: The largest turn about the centre, in degrees; positive θ is anticlockwise.
        shift: The largest shift along each axis, in pixels.
        stretch: The largest relative stretch and shear, below 0.5. Above 0 the warp is affine.
    """

    shape: tuple[int, ...]
    rotation: float = 5.0
    shift: float = 3.0
    stretch: float = 0.0
    degree: int = 2
    method: Method = "least_squares"

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", check_shape(self.shape))
        check_ranges(rotation=self.rotation, shift=self.shift, stretch=self.stretch)
        if self.stretch >= 0.5:
            raise ValueError(f"stretch must be below 0.5, got {self.stretch!r}.")
        super().__post_init__()

    @property
    def n_parameters(self) -> int:  # type: ignore[override]
        return 6 if self.stretch else 3

    def warp(self, images: Any, theta: Any) -> Array:
        """Warp ``(n, h, w[, channels])`` images by θ: ``(m,)`` for all, or ``(n, m)``, one each.

        Interpolation is bilinear and edges are repeated. The result is float32.
        """
        images = check_images(self.shape, images)
        theta = check_theta(theta, len(images), self.n_parameters)
        source = np.require(images, np.float32, ["C", "W"])
        warped = np.empty(images.shape, np.float32)
        layout = (*images.shape[:3], images.shape[3] if images.ndim == 4 else 1)
        _resample(source.reshape(layout), self._inverse_maps(theta), warped.reshape(layout))
        return warped

    def _inverse_maps(self, theta: Array) -> Array:
        """``(n, 2, 3)``: from an output pixel (x, y, 1) to its place in the source."""
        angle = np.radians(self.rotation) * theta[:, 0]
        cos, sin = np.cos(angle), np.sin(angle)
        inverse = np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
        if self.stretch:
            strain = self.stretch * theta[:, [3, 5, 5, 4]].reshape(-1, 2, 2)
            inverse = np.linalg.solve(np.eye(2) + strain, inverse)
        centre = (np.array([self.shape[1], self.shape[0]]) - 1) / 2
        offset = centre - np.einsum("nab,nb->na", inverse, centre + self.shift * theta[:, 1:3])
        return np.concatenate([inverse, offset[:, :, None]], axis=2)

    def _apply(self, X: Array, theta: Array) -> Array:
        return self.warp(rows_as_images(self.shape, X), theta).reshape(X.shape)

    def _taylor_step(self) -> float:
        # Bilinear interpolation has a kink at every pixel, so differences span about one.
        radius = max(self.shape[:2]) / 2
        return 1 / max(1.0, self.shift, radius * np.radians(self.rotation), radius * self.stretch)


def check_shape(shape: Any) -> tuple[int, ...]:
    sizes = np.asarray(shape)
    if sizes.shape not in ((2,), (3,)) or sizes.dtype.kind not in "iu" or sizes.min() < 1:
        raise ValueError(f"shape must be (height, width[, channels]), got {shape!r}.")
    return tuple(sizes.tolist())


def check_images(shape: tuple[int, ...], images: Any) -> Array:
    images, (height, width) = np.asarray(images), shape[:2]
    if images.ndim not in (3, 4) or images.shape[1:3] != (height, width):
        raise ValueError(f"Expected images of shape (n, {height}, {width}), got {images.shape}.")
    return images


def rows_as_images(shape: tuple[int, ...], X: Array) -> Array:
    if X.shape[1] != (size := np.prod(shape)):
        raise ValueError(f"A {shape} image needs {size} features, but X has {X.shape[1]}.")
    return X.reshape(len(X), *shape)


@kernel
def _resample(images: Array, maps: Array, out: Array) -> None:
    n, height, width, channels = images.shape
    for i in range(n):
        for row in range(height):
            row_x = maps[i, 0, 1] * row + maps[i, 0, 2]
            row_y = maps[i, 1, 1] * row + maps[i, 1, 2]
            for column in range(width):
                x = min(max(0.0, maps[i, 0, 0] * column + row_x), width - 1.0)
                y = min(max(0.0, maps[i, 1, 0] * column + row_y), height - 1.0)
                left, top = int(x), int(y)
                right, bottom = min(left + 1, width - 1), min(top + 1, height - 1)
                for c in range(channels):
                    upper, lower = images[i, top, left, c], images[i, bottom, left, c]
                    upper += (x - left) * (images[i, top, right, c] - upper)
                    lower += (x - left) * (images[i, bottom, right, c] - lower)
                    out[i, row, column, c] = upper + (y - top) * (lower - upper)
