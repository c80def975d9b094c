"""Photos that stay in their files, so that their sizes may differ and their number is no burden."""

import io
import weakref
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.data.faces import Draft, Faces, Opener
from bench.data.formats import path_meant
from bench.data.options import AS_FOUND
from bench.data.standard_form import standardise
from bench.errors import InputError
from bench.messages import about, quoted


@dataclass(frozen=True, eq=False)
class Photo:
    """An image file. Its collection is quickest to read by ``place``, one reader at a time."""

    open: Opener
    place: int = 0
    turn: Any = field(default_factory=Lock)

    def content(self) -> bytes:
        with self.turn, self.open() as file:
            return file.read()


def leave_undecoded(draft: Draft, keep_open: ExitStack) -> None:
    """Fill in the samples with ``Photo``s. An archive stays open for as long as one is left."""
    weakref.finalize(turn := Lock(), keep_open.pop_all().close)
    photos = {name: Photo(file, n, turn) for n, (name, file) in enumerate(draft.files.items())}
    draft.samples, draft.files = np.array([photos[name] for name in draft.paths], object), {}


def as_photos(given: Iterable[str | Path | Array]) -> Faces:
    """Image files or arrays of any sizes, as faces without labels."""
    samples: list[Photo | Array] = []
    names = []
    for place, one in enumerate(given):
        if not isinstance(one, str | Path):
            samples.append(_checked(np.asarray(one)))
        elif not (path := path_meant(one)) or not path.is_file():
            raise InputError(f"There is no photo {quoted(one)}.")
        else:
            samples.append(Photo(partial(io.FileIO, path), place))
        names.append(str(one) if isinstance(one, str | Path) else f"image {place + 1}")
    if not samples:
        raise InputError("There must be at least one photo.")
    photos = np.fromiter(samples, object, len(samples))
    return Faces(photos, np.full(len(photos), ""), np.array(names, str), name="photos")


def _checked(image: Array) -> Array:
    """On the scale that a dataset of such images is brought to."""
    from bench.data.images.conversions import standard_scale

    is_image = image.size and (image.ndim == 2 or image.shape[2:] == (3,))
    if not is_image or image.dtype.kind not in "buif" or not np.isfinite(image).all():
        raise InputError(
            "A photo is an image file, or finite numbers of shape (h, w) or (h, w, 3), not "
            f"{image.dtype} of shape {image.shape}."
        )
    return standard_scale(image[None])[0][0]


def size_of(image: Photo | Array) -> tuple[int, ...]:
    """Its two sides, without decoding it; none if it is no image."""
    from PIL import Image

    if not isinstance(image, Photo):
        return image.shape[:2]
    try:
        return Image.open(io.BytesIO(image.content())).size
    except Exception:  # decoding says what is wrong with it
        return ()


def decoded(faces: Faces) -> Faces:
    """The photos as one stack, for a pipeline that takes each whole image as a face."""
    from bench.data.images.stacking import decode_files

    if not faces.are_photos:
        return faces
    draft = Draft(names=faces.names, landmarks=faces.landmarks)
    with about(faces.name):
        in_order = sorted(zip(draft.paths, faces.samples, strict=True), key=lambda p: p[1].place)
        draft.files = {name: photo.open for name, photo in in_order}
        decode_files(draft, AS_FOUND)
        standardise(draft, AS_FOUND)
    faces = replace(faces, samples=draft.samples, landmarks=draft.landmarks, framing=draft.framing)
    return replace(faces, warnings=(*faces.warnings, *draft.warnings))
