"""Single photos in, and small pictures out."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.arrays import Array
from bench.data.decoding import DamagedImageError, NotAnImageError, decode
from bench.data.faces import Faces
from bench.data.framing import framed, resized
from bench.data.options import ReadOptions
from bench.data.pixels import standard_scale, to_colour, to_grey
from bench.data.wording import about, quoted
from bench.errors import InputError

_EXAMPLES = 256
_AS_FOUND = ReadOptions()


def read_photo(path: str | Path, like: Faces, options: ReadOptions = _AS_FOUND) -> Array:
    """One photo with the crop, size, colour, scale and type of the data's images."""
    if not like.has_images:
        raise InputError(
            f"{like.name} holds vectors, which a photo cannot be compared with. "
            "If they are pixels, pass --image-size HxW."
        )
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"The photo {quoted(path)} does not exist, or is not a file.")
    size = like.samples.shape[1], like.samples.shape[2]
    with about(file.name), file.open("rb") as content:
        try:
            image = decode(content)
        except (NotAnImageError, DamagedImageError) as error:
            raise InputError(f"Cannot be read as an image ({error}).") from None
        image = standard_scale(image[None])[0][0]
        # A photo that already has the final size is taken to be cropped.
        if image.shape[:2] != size or options.resize:
            image = resized(framed(image, replace(options, resize=None)), size)
    if image.ndim != like.samples.ndim - 1:
        image = to_grey(image) if image.ndim == 3 else to_colour(image)
    if like.samples.dtype == np.uint8:
        return np.clip(np.rint(image), 0, 255).astype(np.uint8)
    image = image.astype(np.float32)
    if not _is_on_byte_scale(examples := _examples(like)):
        pixels = examples.reshape(len(examples), -1)
        image = (image - image.mean()) / (image.std() or 1)
        image = image * pixels.std(axis=1).mean() + pixels.mean()
    return image.astype(like.samples.dtype)


def thumbnails(faces: Faces, rows: Array, max_side: int) -> Array:
    """These rows' images as uint8, scaled down until neither side is over ``max_side``."""
    if not faces.has_images:
        raise InputError(f"{faces.name} holds vectors, which have no pictures.")
    height, width = faces.samples.shape[1:3]
    scale = min(1.0, max_side / max(height, width))
    size = max(1, round(height * scale)), max(1, round(width * scale))
    low, high = 0.0, 255.0
    if faces.samples.dtype != np.uint8 and not _is_on_byte_scale(examples := _examples(faces)):
        low, high = np.percentile(examples, [0.1, 99.9])
    small = np.empty((len(rows), *size, *faces.samples.shape[3:]), np.uint8)
    for position, row in enumerate(rows):
        image = resized(np.asarray(faces.samples[row]), size)
        small[position] = np.clip(np.rint((image - low) * (255 / (high - low or 1))), 0, 255)
    return small


def _examples(faces: Faces) -> Array:
    return np.asarray(faces.samples[:: max(1, len(faces) // _EXAMPLES)])


def _is_on_byte_scale(images: Array) -> bool:
    return bool(images.min() >= 0 and 1 < images.max() <= 255.001)
