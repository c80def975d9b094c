"""The bytes of one image file to an upright array."""

import functools
import re
import warnings
from contextlib import suppress
from typing import IO

import numpy as np
from PIL import ExifTags, Image

from bench.arrays import Array
from bench.data import limits
from bench.data.formats import stand_in
from bench.errors import InputError
from bench.messages import one_line

# Pillow recognises these but cannot decode them itself; for EPS it would start Ghostscript.
_NOT_DECODED = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
_HEIF = re.compile(rb".{4}ftyp(hei[cxms]|hev[cx]|m[is]f1|avif)", re.DOTALL)
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_WHITE_IS_ZERO = 0
# By EXIF's orientation: whether to mirror, and then how many quarter turns to the left.
_UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


class DamagedImageError(Exception):
    """The file gives no single picture. The message says why."""


class NotAnImageError(DamagedImageError):
    """The file does not even start as an image does."""


@functools.cache
def _formats() -> list[str]:
    Image.init()
    # The commonest is tried first.
    return sorted((name for name in Image.ID if name not in _NOT_DECODED), key="JPEG".__ne__)


def decode(file: IO[bytes]) -> Array:
    """Grey (h, w) or RGB (h, w, 3); uint8, or float32 from files of more than eight bits."""
    return decode_with_scale(file)[0]


def decode_with_scale(file: IO[bytes]) -> tuple[Array, bool]:
    """The image, and whether it is on the scale 0-255. A file of floats states no scale."""
    with warnings.catch_warnings():
        # Pillow warns of odd metadata, and of sizes that are refused here anyway.
        warnings.simplefilter("ignore")
        try:
            image = _opened(file)
            if image is None:
                return _deep_tiff(file)
            _refuse_large(image.width * image.height)
            _refuse_pages(_pages(image))
            image.load()
            return _upright(_pixels(image), _orientation(image)), image.mode != "F"
        except (InputError, DamagedImageError):
            raise
        except Exception as error:
            raise DamagedImageError(f"it is damaged: {one_line(error)}") from error


def is_image(file: IO[bytes]) -> bool:
    """Whether the file starts as an image does, be it readable or not."""
    with warnings.catch_warnings(), suppress(InputError, DamagedImageError):
        warnings.simplefilter("ignore")
        try:
            _opened(file)
        except NotAnImageError:
            return False
    return True


def _opened(file: IO[bytes]) -> Image.Image | None:
    """None for a TIFF of a kind that Pillow does not know."""
    try:
        return Image.open(file, formats=_formats())
    except Image.DecompressionBombError:
        _refuse_large(np.inf)
        raise
    except Exception as error:
        file.seek(0)
        start = file.read(64)
        if start.startswith(_TIFF):
            return None
        if heif := _HEIF.match(start):
            kind = "AVIF" if heif[1] == b"avif" else "HEIC"
            raise DamagedImageError(f"{kind} is not read: convert it to JPEG or PNG") from error
        what = stand_in(start)
        raise NotAnImageError(f"it is {what}" if what else "no image format matches") from error


def _refuse_large(pixels: float) -> None:
    if pixels > limits.IMAGE_PIXELS:
        raise InputError(
            f"The image is past the limit of {limits.IMAGE_PIXELS:,} pixels. "
            "Scale it down, or --exclude it."
        )


def _refuse_pages(pages: int) -> None:
    if pages > 1:
        raise DamagedImageError(f"it has {pages} pages or frames: save each as a file of its own")


def _pages(image: Image.Image) -> int:
    """Not counting the previews that cameras and scanners add to JPEG and TIFF."""
    if image.format not in ("TIFF", "GIF", "PNG", "WEBP") or not getattr(image, "is_animated", 0):
        return 1
    count = int(getattr(image, "n_frames", 1))
    for page in range(1, count) if image.format == "TIFF" else ():
        image.seek(page)
        count -= _tiff_tag(image, ExifTags.Base.NewSubfileType) in (1, 3, 4, 5)
    image.seek(0)
    return count


def _tiff_tag(image: Image.Image, tag: int) -> object:
    return getattr(image, "tag_v2", {}).get(tag)


def _orientation(image: Image.Image) -> int:
    """Cameras write tags of the wrong type, which says nothing against the pixels."""
    try:
        stated = image.getexif().get(ExifTags.Base.Orientation, 1)
        return stated[0] if isinstance(stated, bytes | tuple) else int(stated)
    except Exception:
        return 1


def _upright(pixels: Array, orientation: int) -> Array:
    mirrored, turns = _UPRIGHT.get(orientation, (0, 0))
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if mirrored else pixels, turns))


def _pixels(image: Image.Image) -> Array:
    if image.mode == "F" or image.mode.startswith("I"):
        # Pillow turns white-is-zero round only up to eight bits.
        stated = _tiff_tag(image, ExifTags.Base.PhotometricInterpretation)
        return _deep(np.asarray(image), stated == _WHITE_IS_ZERO)
    if image.has_transparency_data:
        black = Image.new("RGBA", image.size, "black")
        image = Image.alpha_composite(black, image.convert("RGBA"))
    if image.mode in ("1", "L"):
        return np.asarray(image.convert("L"))
    rgb = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    # A few pixels show most photos to have colour.
    is_grey = all((some[..., 1:] == some[..., :1]).all() for some in (rgb[::16, ::16], rgb))
    return rgb[..., 0].copy() if is_grey else rgb


def _deep(values: Array, white_is_zero: bool) -> Array:
    is_float = values.dtype.kind == "f"
    scaled = values.astype(np.float32) / np.float32(1 if is_float or values.itemsize == 1 else 257)
    white = 1 if is_float and scaled.max() <= 1 else 255
    return np.float32(white) - scaled if white_is_zero else scaled


def _deep_tiff(file: IO[bytes]) -> tuple[Array, bool]:
    """Such as colour in floats, or 64 bits."""
    from tifffile import TiffFile

    file.seek(0)
    with TiffFile(file, name="image") as tiff:
        _refuse_pages(sum(not getattr(page, "is_reduced", False) for page in tiff.pages))
        page = tiff.pages.first
        if (
            page.photometric not in (0, 1, 2)
            or page.samplesperpixel not in (1, 3)
            or page.ndim > 2 + (page.samplesperpixel > 1)
        ):
            raise DamagedImageError("this TIFF is neither grey nor RGB: convert it to PNG")
        _refuse_large(page.imagewidth * page.imagelength)
        values = np.moveaxis(page.asarray(), 0, -1) if page.axes[0] == "S" else page.asarray()
        pixels = _deep(values, page.photometric == _WHITE_IS_ZERO)
        return _upright(pixels, page.tags.valueof("Orientation", 1)), values.dtype.kind != "f"
