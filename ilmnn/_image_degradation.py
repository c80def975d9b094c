"""The ways in which a photo of a face gets worse, each at a strength from 0 to 1."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage
from sklearn.utils import check_array

from ilmnn._image_warp import check_images, check_shape, rows_as_images
from ilmnn._invariances import Invariance
from ilmnn._polynomials import Array, count_terms
from ilmnn._trajectories import Trajectories, check_theta

_LEAST_WIDTH = 8
_LEAST_QUALITY = 2


def _resolution(image: Array, strength: float) -> Array:
    height, width = image.shape[:2]
    scale = min(_LEAST_WIDTH / width, 1) ** strength
    small = (round(width * scale), max(1, round(height * scale)))
    planes = (Image.fromarray(plane) for plane in np.moveaxis(image, 2, 0).astype(np.float32))
    smooth = Image.Resampling.BILINEAR
    coarse = (plane.resize(small, smooth).resize(plane.size, smooth) for plane in planes)
    return np.dstack([np.asarray(plane) for plane in coarse])


def _blur(image: Array, strength: float) -> Array:
    sigma = strength * image.shape[1] / 12
    return ndimage.gaussian_filter(image.astype(float), (sigma, sigma, 0), mode="nearest")


def _compression(image: Array, strength: float) -> Array:
    """Pixels that are not bytes are stretched to bytes, and back."""
    bytes_ = image.dtype == np.uint8
    low, high = (0.0, 255.0) if bytes_ else (float(image.min()), float(image.max()))
    step = (high - low) / 255 or 1.0
    levels = np.rint((image - low) / step).astype(np.uint8)
    planes = []
    for plane in [levels] if levels.shape[2] == 3 else np.moveaxis(levels, 2, 0):
        file, quality = io.BytesIO(), round(100 * (_LEAST_QUALITY / 100) ** strength)
        Image.fromarray(plane).save(file, "JPEG", quality=quality)
        planes.append(np.asarray(Image.open(file)))
    return low + step * np.dstack(planes)


def _mask(image: Array, strength: float) -> Array:
    covered = image.astype(float)
    covered[round(len(image) * (1 - strength / 2)) :] = covered.mean(axis=(0, 1))
    return covered


def _lighting(image: Array, strength: float) -> Array:
    return image * np.linspace(1, 1 - strength, image.shape[1])[:, None]


# Each takes one (height, width, channels) image.
KINDS: dict[str, Callable[[Array, float], Array]] = {
    "resolution": _resolution,
    "blur": _blur,
    "compression": _compression,
    "mask": _mask,
    "lighting": _lighting,
}


@dataclass(frozen=True)
class ImageDegradation(Invariance):
    """Rows are images, flattened row by row, that may be degraded by up to ``strength``.

    θ runs from 0, the image itself, to 1. At a strength of 1, ``"resolution"`` shrinks an image to
    a width of 8 pixels and enlarges it again; ``"blur"`` is Gaussian with σ a twelfth of the width;
    ``"compression"`` is JPEG of quality 2; ``"mask"`` fills the lower half with the image's mean;
    and ``"lighting"`` fades it to black from left to right. On the way there, width and quality
    fall by equal factors and the others change by equal steps.

    Attributes:
        shape: ``(height, width)``, or ``(height, width, channels)``.
        degree: The trajectories pass through this many degraded copies.
    """

    shape: tuple[int, ...]
    kind: str = "resolution"
    strength: float = 1.0
    degree: int = 2
    n_parameters = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", check_shape(self.shape))
        count_terms(1, self.degree)
        if self.kind not in KINDS:
            raise ValueError(f"kind must be one of {', '.join(KINDS)}, got {self.kind!r}.")
        if not isinstance(self.strength, Real) or not 0 <= self.strength <= 1:
            raise ValueError(f"strength must lie between 0 and 1, got {self.strength!r}.")

    def warp(self, images: Any, theta: Any) -> Array:
        """Degrade ``(n, h, w[, channels])`` images by θ: ``(1,)`` for all, or ``(n, 1)``, one each.

        The result has the images' own type.
        """
        degraded = check_images(self.shape, images).copy()
        theta = check_theta(theta, len(degraded), 1)[:, 0]
        if np.any((theta < 0) | (theta > 1)):
            raise ValueError("A degradation's theta must lie between 0 and 1.")
        for image, strength in zip(degraded, self.strength * theta, strict=True):
            if strength:
                worse = KINDS[self.kind](np.atleast_3d(image), strength).reshape(image.shape)
                image[:] = worse if image.dtype.kind == "f" else np.rint(worse)
        return degraded

    def trajectories(self, X: Any, y: Any = None) -> Trajectories:
        X = check_array(X, dtype=np.float64)
        images = rows_as_images(self.shape, X)
        return self.fit_trajectories(lambda theta: self.warp(images, theta).reshape(X.shape))

    def fit_trajectories(self, sample: Callable[[Array], Any]) -> Trajectories:
        """Curves through ``sample(θ)``, the ``(n, d)`` features of the degraded images."""
        steps = np.linspace(0, 1, self.degree + 1)[:, None]
        return Trajectories.from_copies([sample(theta) for theta in steps], self.degree)
