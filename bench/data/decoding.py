"""The bytes of one image file to an upright array."""

import functools
import warnings
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from bench.arrays import Array
from bench.data import limits
from bench.data.wording import one_line
from bench.errors import InputError

# Pillow recognises these but cannot decode them itself; for EPS it would start Ghostscript.
_NOT_DECODED = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}


class NotAnImageError(Exception):
    """The file does not start as any image does."""


class DamagedImageError(Exception):
    """The file starts as an image, but its pixels cannot be read."""


@functools.cache
def _formats() -> list[str]:
    Image.init()
    return [name for name in Image.ID if name not in _NOT_DECODED]


def decode(file: IO[bytes]) -> Array:
    """Grey (h, w) or RGB (h, w, 3); uint8, or float32 from files of more than eight bits."""
    too_large = InputError(
        f"The image is past the limit of {limits.IMAGE_PIXELS:,} pixels. "
        "Scale it down, or --exclude it."
    )
    with warnings.catch_warnings():
        # Pillow warns of odd metadata, and of sizes that are refused here anyway.
        warnings.simplefilter("ignore")
        try:
            image = Image.open(file, formats=_formats())
        except Image.DecompressionBombError:
            raise too_large from None
        except Exception as error:
            raise NotAnImageError("no image format matches") from error
        if image.width * image.height > limits.IMAGE_PIXELS:
            raise too_large
        try:
            ImageOps.exif_transpose(image, in_place=True)
            return _pixels(image)
        except Exception as error:
            raise DamagedImageError(one_line(error)) from error


def _pixels(image: Image.Image) -> Array:
    if image.mode == "F":
        return np.asarray(image)
    if image.mode.startswith("I"):
        values = np.asarray(image, dtype=np.float32)
        return values / np.float32(257)
    if image.has_transparency_data:
        black = Image.new("RGBA", image.size, "black")
        image = Image.alpha_composite(black, image.convert("RGBA"))
    if image.mode in ("1", "L"):
        return np.asarray(image.convert("L"))
    rgb = np.asarray(image.convert("RGB"))
    is_grey = np.array_equal(rgb[..., 0], rgb[..., 1]) and np.array_equal(rgb[..., 0], rgb[..., 2])
    return rgb[..., 0].copy() if is_grey else rgb
