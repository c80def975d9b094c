"""Bringing a query, or a new gallery, to the form of the faces that a pipeline was fitted on."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.data.faces import Faces, Framing
from bench.data.formats import path_meant
from bench.data.options import ReadOptions
from bench.errors import InputError
from bench.messages import about, quoted

_SIXTEEN_BITS = 257
# Resampling overshoots 0-255 a little; standardised pixels and 16 bits lie much further out.
_DIMMEST, _BRIGHTEST = 16, 512
# For a scale that was not recorded: images are taken as they are.
UNKNOWN_LEVEL = (0.0, 0.0)


def given_landmarks(landmarks: Any, faces: int) -> Array | None:
    """A caller's landmarks for so many faces, checked."""
    if landmarks is None:
        return None
    with suppress(TypeError, ValueError):
        points = np.asarray(landmarks, float)
        are_pairs = points.ndim == 3 and points.size and points.shape[::2] == (faces, 2)
        if are_pairs and np.isfinite(points).all():
            return points
    raise InputError("Landmarks are finite numbers: for each face, a list of (x, y).")


@dataclass(frozen=True)
class Intake:
    """The shape and type of one sample and, for images, their framing and scale.

    ``level`` is None for pixels of 0-255, and else their mean and spread, which photos are given.
    """

    shape: tuple[int, ...]
    dtype: str
    framing: Framing = field(default_factory=Framing)
    level: tuple[float, float] | None = None

    @classmethod
    def of(cls, faces: Faces) -> "Intake":
        samples, level = faces.samples, None
        if faces.has_images:
            from bench.data.images.photos import pixel_level

            level = pixel_level(samples)
        return cls(samples.shape[1:], samples.dtype.name, faces.framing, level)

    def read(self, query: str | Path | Array) -> Array:
        """One sample, from an image file, a ``.npy`` file or an array."""
        if isinstance(query, str | Path):
            if not (path := path_meant(query)) or not path.is_file():
                raise InputError(f"There is no photo {quoted(query)}.")
            with about(path.name):
                query = self._decoded(path)
        sample = np.asarray(query)
        return sample[0] if sample.ndim > len(self.shape) and len(sample) == 1 else sample

    def prepared(self, samples: Any, landmarks: Any = None) -> tuple[Array, Array | None]:
        """Each sample on its own, so that none depends on those that come with it."""
        samples = np.asarray(samples)
        if samples.dtype.kind not in "buif" or not samples.ndim or not len(samples):
            raise InputError("The samples must be numbers, and there must be at least one.")
        are_images = len(self.shape) > 1 and (samples.ndim == 3 or samples.shape[3:] == (3,))
        if samples.shape[1:] != self.shape and not are_images:
            raise InputError(f"Each sample must have shape {self.shape}, not {samples.shape[1:]}.")
        if not np.isfinite(samples).all():
            raise InputError("The samples hold NaN or infinite values.")
        points = given_landmarks(landmarks, len(samples))
        if not are_images:
            return samples, points
        from bench.data.images.conversions import moved_landmarks

        crop = None if samples.shape[1:3] == self.shape[:2] else self.framing.crop
        options = ReadOptions(crop=crop, resize=(self.shape[0], self.shape[1]))
        if points is not None:
            points = moved_landmarks(points, np.tile(samples.shape[1:3], (len(points), 1)), options)
        return np.stack([self._image(image, options) for image in samples]), points

    def _decoded(self, path: Path) -> Array:
        if path.suffix.lower() == ".npy":
            try:
                return np.load(path, allow_pickle=False)
            except (OSError, ValueError, EOFError) as error:
                raise InputError(f"Cannot be read as an array: {error}") from None
        if len(self.shape) == 1:
            raise InputError(
                "The gallery holds vectors, which a photo cannot be compared with. Give the "
                "photo's embedding as a .npy file or, if the vectors are pixels, --image-size HxW."
            )
        from bench.data.images.conversions import cropped_and_resized
        from bench.data.images.decoding import DamagedImageError, NotAnImageError, decode

        try:
            with path.open("rb") as content:
                image = decode(content)
        except (NotAnImageError, DamagedImageError) as error:
            raise InputError(f"Cannot be read as an image ({error}).") from None
        if self.framing.resize:  # then even a photo of the final size is not yet cropped
            options = ReadOptions(crop=self.framing.crop, resize=self.framing.resize)
            return cropped_and_resized(self._scaled(image), options)
        return image

    def _image(self, image: Array, options: ReadOptions) -> Array:
        from bench.data.images.conversions import cropped_and_resized, to_colour, to_grey

        image = cropped_and_resized(self._scaled(image), options)
        if image.ndim != len(self.shape):
            image = to_grey(image) if image.ndim == 3 else to_colour(image)
        if self.dtype == "uint8" and image.dtype != np.uint8:
            image = np.clip(np.rint(image), 0, 255)
        return image.astype(self.dtype, copy=False)

    def _scaled(self, image: Array) -> Array:
        if self.level:
            if image.dtype.kind != "u" or self.level == UNKNOWN_LEVEL:
                return image.astype(np.float32)
            mean, spread = self.level
            return ((image - image.mean()) / (image.std() or 1) * spread + mean).astype(np.float32)
        if image.dtype == np.uint8:
            return image
        low, high, factor = float(image.min()), float(image.max()), 1.0
        is_deep, was_deep = image.dtype == np.uint16, self.framing.pixel_factor < 1
        if (is_deep and (was_deep or high > 255)) or (was_deep and high > _BRIGHTEST):
            factor = 1 / _SIXTEEN_BITS
        elif low >= 0 and high <= 1:
            factor = 255.0
        elif high > _BRIGHTEST or (low < 0 and high < _DIMMEST):
            raise InputError(
                f"An image's values run from {low:.3g} to {high:.3g}. Give pixels on the scale "
                "0-255 or 0-1, or in 16 bits, like those that the pipeline was fitted on."
            )
        return np.multiply(image, factor, dtype=np.float32)
