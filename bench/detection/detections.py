"""What a detector reports, and the rule that picks one face among several."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

Box = tuple[float, float, float, float]

RULES = {
    "largest": "the largest",
    "central": "the one nearest the centre",
    "surest": "the one with the highest score",
}


@dataclass(frozen=True)
class Detection:
    """A face, in the pixels of its photo.

    Attributes:
        box: Left, top, right and bottom, as for slicing: (0, 0, width, height) is the whole photo.
        score: Higher is surer, on the detector's own scale.
        landmarks: (x, y) by name, where (0, 0) is the centre of the top left pixel.
    """

    box: Box
    score: float | None = None
    landmarks: Mapping[str, tuple[float, float]] = field(default_factory=dict)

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
        merits = {
            "largest": face.side,
            "central": -abs(face.centre - middle),
            "surest": face.score or 0,
        }
        return merits[rule], *merits.values(), face.box

    return max(faces, key=merit)
