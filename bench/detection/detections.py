"""A detected face: what a detector reports, which of several is picked, and its upright crop."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from PIL import Image

from bench.arrays import Array
from bench.errors import InputError

Box = tuple[float, float, float, float]

RULES = {
    "largest": "the largest",
    "central": "the one nearest the centre",
    "surest": "the one with the highest score",
}
# Where landmarks lie in the square from the eyebrows to the lower lip, as x + iy. Left and right
# are the viewer's. The first five are dlib's mean face, so that a crop suits its network.
TEMPLATE = {
    "left_eye_outer": 0.1206 + 0.2137j,
    "left_eye_inner": 0.3341 + 0.2291j,
    "right_eye_inner": 0.6461 + 0.2290j,
    "right_eye_outer": 0.8596 + 0.2135j,
    "nose_base": 0.4901 + 0.6278j,
    "left_eye": 0.226 + 0.216j,
    "right_eye": 0.754 + 0.216j,
    "nose": 0.490 + 0.516j,
    "mouth_left": 0.254 + 0.780j,
    "mouth_right": 0.726 + 0.780j,
}
# The share of that square which dlib's crop keeps on each side.
MARGIN = 0.25
# The usual five, in the order in which YuNet, MTCNN and RetinaFace give them.
FIVE = ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right")
# The centre and side of the cascade's box in that square, measured on the ORL faces.
_BOX_CENTRE = 0.48 + 0.36j
_BOX_SIDE = 1.45


@dataclass(frozen=True)
class Detection:
    """A face, in the pixels of its photo. A landmark at (0, 0) is the top left pixel's centre."""

    box: Box  # left, top, right and bottom, as for slicing: (0, 0, width, height) is all of it
    score: float | None = None  # higher is surer, on the detector's own scale
    landmarks: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # (x, y) by name

    @property
    def side(self) -> float:
        left, top, right, bottom = self.box
        return float(np.sqrt((right - left) * (bottom - top)))

    @property
    def centre(self) -> complex:
        left, top, right, bottom = self.box
        return complex(left + right - 1, top + bottom - 1) / 2

    @classmethod
    def checked(cls, face: Any) -> Self:
        """From what a detector gave for one face: a box, or a dict of this class's fields."""
        if isinstance(face, cls):
            return face
        given = cls(**face) if isinstance(face, Mapping) else cls(face)
        left, top, right, bottom = map(float, given.box)
        points = {str(name): (float(x), float(y)) for name, (x, y) in given.landmarks.items()}
        score = None if given.score is None else float(given.score)
        numbers = [left, top, right, bottom, score or 0, *np.ravel(list(points.values()))]
        if not (np.isfinite(numbers).all() and left < right and top < bottom):
            raise ValueError("a box is empty, or a number is not finite")
        return cls((left, top, right, bottom), score, points)


def pick(faces: Iterable[Detection], rule: str, shape: tuple[int, ...]) -> Detection:
    """The face that the rule prefers, whatever the order in which they were found."""
    middle = complex(shape[1] - 1, shape[0] - 1) / 2

    def merit(face: Detection) -> tuple[Any, ...]:
        if rule == "surest" and face.score is None:
            raise InputError("Picking the surest face needs scores, and this detector gives none.")
        off_centre = abs(face.centre - middle)
        merits = {"largest": face.side, "central": -off_centre, "surest": face.score or 0}
        return merits[rule], *merits.values(), face.box

    return max(faces, key=merit)


def similarity(source: Array, target: Array) -> tuple[Array, Array]:
    """Least squares for ``turn * source + shift = target``, the last axis listing x + iy."""
    centre = source.mean(axis=-1)
    centred = source - centre[..., None]
    agreement = np.asarray((centred.conj() * (target - target.mean())).sum(axis=-1))
    extent = np.square(np.abs(centred)).sum(axis=-1)
    # Points that all coincide say nothing about angle or size.
    turn = np.divide(agreement, extent, np.ones_like(agreement), where=agreement != 0)
    return turn, target.mean() - turn * centre


@dataclass(frozen=True)
class Frame:
    """A crop of ``size`` pixels a side, whose point x + iy is the photo's ``turn * p + shift``.

    Attributes:
        stretch: How many times wider than in the photo the face is. It divides x first.
        plain: Is not smoothed until it shrinks by half, as most networks' crops never were.
    """

    turn: complex
    shift: complex
    size: int
    stretch: float = 1.0
    plain: bool = False

    @classmethod
    def around(cls, face: Detection, size: int, margin: float) -> Self:
        """By least squares on two or more of the template's landmarks; else by the box."""
        known = [name for name in TEMPLATE if name in face.landmarks]
        points = np.array([complex(*face.landmarks[name]) for name in known])
        if len(set(points.tolist())) >= 2:
            turn, shift = map(complex, similarity(np.array([TEMPLATE[n] for n in known]), points))
        else:
            turn = complex(face.side / _BOX_SIDE)
            shift = face.centre - turn * _BOX_CENTRE
        pixel = turn * (1 + 2 * margin) / size
        return cls(pixel, shift + (pixel / 2 - turn * margin) * (1 + 1j), size)

    def inside(self, x: float, y: float) -> tuple[float, float]:
        """A point of the photo, in the crop's pixels."""
        point = (complex(x, y) - self.shift) / self.turn
        return point.real * self.stretch, point.imag

    def cut(self, photo: Array) -> Array:
        """The crop. What lies beyond the photo is black."""
        # Sampling more finely and averaging keeps a large face's detail from aliasing.
        shrinking = max(1, int(abs(self.turn))) if self.plain else math.ceil(abs(self.turn))
        fine = min(shrinking, max(1, max(photo.shape) // self.size))
        across, down = self.turn / self.stretch, self.turn * 1j
        # Pillow counts from a pixel's corner, not its centre.
        start = self.shift + 0.5 + 0.5j - (across + down) / 2
        # Handing Pillow a whole large photo would cost more than the cut.
        corners = start + self.size * np.array([0, across, down, across + down])
        left, top = (max(0, int(side.min()) - 2) for side in (corners.real, corners.imag))
        right, bottom = (max(0, int(side.max()) + 3) for side in (corners.real, corners.imag))
        if not (part := photo[top:bottom, left:right]).size:
            return np.zeros((self.size, self.size, *photo.shape[2:]), photo.dtype)
        across, down, start = across / fine, down / fine, start - complex(left, top)
        matrix = (across.real, down.real, start.real, across.imag, down.imag, start.imag)
        sampled = Image.fromarray(part).transform(
            (fine * self.size,) * 2, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR
        )
        return np.asarray(sampled.reduce(fine))
