"""--crop and --resize, for images and for their landmarks."""

import numpy as np
from PIL import Image

from bench.arrays import Array
from bench.data.options import ReadOptions
from bench.data.wording import sized
from bench.errors import InputError


def framed(image: Array, options: ReadOptions) -> Array:
    """One image, cropped and then resized."""
    if options.crop:
        corner, size = _windows(np.array([image.shape[:2]]), options.crop)
        (top, left), (bottom, right) = corner[0], corner[0] + size[0]
        if min(top, left) < 0 or bottom > image.shape[0] or right > image.shape[1]:
            raise InputError(
                f"--crop reaches outside an image of {sized(image.shape[:2])} (height x width)."
            )
        # A copy lets go of the whole photo.
        image = image[top:bottom, left:right].copy()
    return resized(image, options.resize) if options.resize else image


def resized(image: Array, size: tuple[int, int]) -> Array:
    if image.shape[:2] == size:
        return image
    if image.ndim == 3 and image.dtype != np.uint8:
        return np.dstack([resized(image[..., channel], size) for channel in range(3)])
    return np.asarray(Image.fromarray(image).resize(size[::-1], Image.Resampling.BILINEAR))


def framed_landmarks(landmarks: Array, source_sizes: Array, options: ReadOptions) -> Array:
    """Where the points are after ``framed``. (0, 0) is the centre of the top left pixel."""
    corners, sizes = _windows(source_sizes, options.crop)
    points = landmarks - corners[:, None, ::-1]
    if options.resize:
        points = (points + 0.5) * (np.array(options.resize) / sizes)[:, None, ::-1] - 0.5
    return points


def _windows(sizes: Array, crop: tuple[int, ...] | None) -> tuple[Array, Array]:
    """The (top, left) and the (height, width) that a crop keeps of images of these sizes."""
    zeros = np.zeros_like(sizes)
    if crop is None:
        return zeros, sizes
    if len(crop) == 2:
        return (sizes - crop) // 2, np.add(zeros, crop)
    left, top, right, bottom = crop
    return np.add(zeros, (top, left)), np.add(zeros, (bottom - top, right - left))
