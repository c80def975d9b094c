"""One photo's bytes to its crop, and to what the manifest says about it."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from bench.arrays import Array, digest
from bench.data.images.conversions import standard_scale
from bench.data.images.decoding import DamagedImageError, NotAnImageError, decode
from bench.detection.detections import Detection, Frame, pick
from bench.detection.output import checksum
from bench.errors import InputError, UndefinedError
from bench.messages import about, one_line, quoted
from bench.plugins import describe
from bench.spec import Step

BOX = ("box_left", "box_top", "box_right", "box_bottom")
# The rule that picks no face, and keeps each.
ALL = "all"
NO_FACE, NO_IMAGE = "no face found", "cannot be read as an image"

Cells = dict[str, Any]


def read_rgb(content: bytes) -> Array | None:
    try:
        pixels = standard_scale(decode(io.BytesIO(content))[None])[0][0]
    except (NotAnImageError, DamagedImageError):
        return None
    return pixels if pixels.ndim == 3 else np.asarray(Image.fromarray(pixels).convert("RGB"))


@dataclass(frozen=True)
class Cropper:
    """``identity`` changes whenever the detector's code, arguments or files do."""

    detect: Callable[[Array], Any]
    identity: str
    rule: str
    size: int
    margin: float

    def recipe(self, content: bytes) -> str:
        """A hash of all that this photo's crop depends on."""
        return digest(self.identity, self.rule, self.size, self.margin, checksum(content))

    def crop(self, name: str, content: bytes) -> list[tuple[Cells, bytes | None]]:
        """For each face that is kept, its cells of the manifest and a PNG file; or the failure."""
        with about(quoted(name)):
            photo = read_rgb(content)
        if photo is None:
            return [({"failure": NO_IMAGE, "faces_found": 0}, None)]
        if not (faces := faces_in(self.detect, name, photo)):
            return [({"failure": NO_FACE, "faces_found": 0}, None)]
        if self.rule == ALL:
            kept = enumerate(sorted(faces, key=lambda face: face.box), start=1)
            return [self._cut(photo, f, {"face": n, "faces_found": len(faces)}) for n, f in kept]
        return [self._cut(photo, pick(faces, self.rule, photo.shape), {"faces_found": len(faces)})]

    def _cut(self, photo: Array, face: Detection, cells: Cells) -> tuple[Cells, bytes]:
        frame = Frame.around(face, self.size, self.margin)
        cells["score"] = face.score
        cells |= {side: round(value, 2) for side, value in zip(BOX, face.box, strict=True)}
        for landmark, point in face.landmarks.items():
            x, y = frame.inside(*point)
            cells |= {f"{landmark}_x": round(x, 2), f"{landmark}_y": round(y, 2)}
        png = io.BytesIO()
        Image.fromarray(frame.cut(photo)).save(png, "PNG", compress_level=3)
        return cells, png.getvalue()


def built(step: Step) -> tuple[Callable[[Array], Any], list[str]]:
    """The detector, and its notes."""
    try:
        detect = step.component.build(step.arguments, seed=0)
    except UndefinedError as error:
        raise InputError(f"The detector {error}. Or take cascade, which needs none.") from None
    notes = getattr(step.component.factory, "notes", None)
    return detect, notes(step.arguments) if notes and step.component.is_built_in else []


def faces_in(detect: Callable[[Array], Any], name: str, photo: Array) -> list[Detection]:
    """What any detector finds in the photo of this name, checked."""
    try:
        found = detect(photo.copy())  # a plug-in may work in place
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"The detector fails on {quoted(name)}: {describe(error)}") from error
    try:
        return [Detection.checked(face) for face in (() if found is None else found)]
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"The detector's answer for {quoted(name)} cannot be used ({one_line(error)}). "
            "It must list the faces, each as (left, top, right, bottom), or as a dict with "
            "that 'box' and perhaps a 'score' and 'landmarks', which are (x, y) by name."
        ) from None
