"""The crops that face networks were trained on, each by the name that ``align=`` takes."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from bench.detection.detections import FIVE, MARGIN, TEMPLATE, Detection, Frame, similarity

# "none" takes the images as they are, as when they are aligned already.
Alignment = Literal["arcface", "facenet", "dlib", "box", "none"]


@dataclass(frozen=True)
class Template:
    """A square crop of ``size`` pixels a side.

    Attributes:
        points: Where the five usual landmarks lie in it, as x + iy. Without them it is dlib's.
        stretch: How many times wider than in life the face is.
        by_box: It is the square around the detector's box, whatever the landmarks say.
    """

    name: str
    size: int
    points: tuple[complex, ...] = ()
    stretch: float = 1.0
    by_box: bool = False

    def resized(self, size: int) -> Self:
        half = 0.5 + 0.5j
        points = tuple((point + half) * size / self.size - half for point in self.points)
        return self if size == self.size else replace(self, size=size, points=points)

    def frame(self, face: Detection) -> Frame:
        """By least squares on two or more known landmarks; else by where a box usually has them."""
        if self.by_box:
            left, top, right, bottom = face.box
            pixel = max(right - left, bottom - top) / self.size
            corner = face.centre - pixel * (self.size - 1) * (0.5 + 0.5j)
            return Frame(pixel, corner, self.size, plain=True)
        if not self.points:
            return Frame.around(face, self.size, MARGIN)
        wanted = np.array([complex(p.real / self.stretch, p.imag) for p in self.points])
        # Fitted from the photo to the crop, as InsightFace does. For a profile the reverse differs.
        turn, shift = map(complex, similarity(np.dot(five_of(face), [1, 1j]), wanted))
        return Frame(1 / turn, -shift / turn, self.size, self.stretch, plain=True)


def five_of(face: Detection) -> list[tuple[float, float]]:
    """The usual five landmarks: its own, or where a mean face with its others or box has them."""
    if face.landmarks.keys() >= {*FIVE}:
        return [face.landmarks[name] for name in FIVE]
    square = Frame.around(face, size=1, margin=0)
    points = (square.turn * (TEMPLATE[name] - 0.5 - 0.5j) + square.shift for name in FIVE)
    return [(point.real, point.imag) for point in points]


# InsightFace's, which SFace and AdaFace use too.
_ARCFACE = (38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j)
_ARCFACE_MOUTH = (41.5493 + 92.3655j, 70.7299 + 92.2041j)
# FaceNet stretches a detector's box, with 16 pixels around it, to a square. These are the medians
# of such crops of LFW, so that they do not depend on how a detector draws its boxes.
_FACENET = (51.2 + 64.9j, 107.8 + 64.9j, 79.5 + 90.2j, 55.8 + 109.5j, 103.2 + 109.5j)

TEMPLATES = {
    template.name: template
    for template in (
        Template("arcface", 112, _ARCFACE + _ARCFACE_MOUTH),
        Template("facenet", 160, _FACENET, stretch=1.24),
        Template("dlib", 150),
        Template("box", 160, by_box=True),
    )
}
