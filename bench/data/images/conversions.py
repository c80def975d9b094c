"""The scale, colour, crop and size of images: one convention, whatever the file used."""

import numpy as np

from bench.arrays import Array
from bench.data.faces import blocks
from bench.data.options import ReadOptions
from bench.errors import InputError
from bench.messages import Guess, sized

_LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)
# Wide enough for 8-bit values that were divided by 255 and written with four decimals.
_ROUNDING = 0.02


def standard_scale(images: Array) -> tuple[Array, float, str | None]:
    """As uint8 or else float32, on 0-255 if their scale shows; with the factor, and a note."""
    if images.dtype == np.uint8:
        return images, 1.0, None
    low, high = float(images.min()), float(images.max())
    note: str | None
    factor, note = 1.0, None
    if low >= 0 and 0.5 < high <= 1:
        factor, note = 255.0, Guess("Pixel values of 0-1 are scaled to 0-255.")
    elif images.dtype == np.uint16 and high > 255:
        factor, note = 1 / 257, "16-bit pixel values are scaled to 0-255."
    elif low < 0 or high > 255 or high <= 0.5:
        note = f"Pixel values run from {low:.3g} to {high:.3g}, on no known scale, and are kept."
        return images.astype(np.float32, copy=False), factor, note
    scaled = np.multiply(images, factor, dtype=np.float32)
    if all(np.abs(block - np.rint(block)).max() < _ROUNDING for _, block in blocks(scaled)):
        return np.rint(scaled, out=scaled).astype(np.uint8), factor, note
    return scaled, factor, note


def to_grey(images: Array) -> Array:
    grey = np.empty(images.shape[:-1], images.dtype)
    for start, block in blocks(images):
        luma = block[..., 0] * _LUMA[0] + block[..., 1] * _LUMA[1] + block[..., 2] * _LUMA[2]
        grey[start : start + len(block)] = np.rint(luma) if images.dtype == np.uint8 else luma
    return grey


def to_colour(images: Array) -> Array:
    return np.repeat(images[..., None], 3, axis=-1)


def cropped_and_resized(image: Array, options: ReadOptions) -> Array:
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
    from PIL import Image

    if image.shape[:2] == size:
        return image
    if image.ndim == 3 and image.dtype != np.uint8:
        return np.dstack([resized(image[..., channel], size) for channel in range(3)])
    return np.asarray(Image.fromarray(image).resize(size[::-1], Image.Resampling.BILINEAR))


def moved_landmarks(landmarks: Array, source_sizes: Array, options: ReadOptions) -> Array:
    """The points after --crop and --resize. (0, 0) is the centre of the top left pixel."""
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
