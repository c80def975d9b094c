"""The front of a pipeline: which faces of a photo it takes, and how it cuts them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image, ImageOps

from bench.arrays import Array
from bench.data.images.view import FACTS, MEASURES
from bench.detection.detections import TEMPLATE, Detection, Frame, pick
from bench.detection.measures import measure
from bench.detection.templates import Template, five_of
from bench.spec import Step


class Assumed(Detection):
    """An image that is taken to be a tight crop, though no face was seen in it."""


class Aligned(Detection):
    """An image that is cut to the template already."""

    @classmethod
    def filling(cls, photo: Array) -> Self:
        return cls((0, 0, photo.shape[1], photo.shape[0]))


@dataclass(frozen=True)
class Finder:
    """``written`` are the steps of the spec that it stands for; a network needs none."""

    detector: Step
    template: Template
    rule: str = "central"
    written: tuple[Step, ...] = ()

    def __str__(self) -> str:
        detector = self.detector if self.always_detects else f"{self.detector} if needed"
        return f"{detector}, {self.rule} face, {self.template.name} {self.template.size}"

    @property
    def always_detects(self) -> bool:
        """Whether the spec names its detector, which then outranks what the data says."""
        return self.detector in self.written

    def chosen(self, faces: list[Detection], photo: Array, every: bool) -> list[Detection]:
        """The face that the rule picks; with ``every``, then the others from left to right."""
        if not faces:
            return []
        first = pick(faces, self.rule, photo.shape)
        others = (face for face in faces if every and face is not first)
        return [first, *sorted(others, key=lambda face: face.box)]

    def cut(self, photo: Array, face: Detection, row: int, count: int) -> tuple[Array, Array]:
        """The crop, and the ``FACTS`` of one of the ``count`` faces in the photo of that row."""
        size, frame = self.template.size, self.template.frame(face)
        landmarks = five_of(face)
        points = [frame.inside(*point) for point in landmarks]
        placed_by = "landmarks" if len(face.landmarks.keys() & TEMPLATE) > 1 else "box"
        if isinstance(face, Aligned):
            crop = np.asarray(
                ImageOps.pad(Image.fromarray(photo), (size, size), Image.Resampling.BILINEAR)
            )
            points = [(point.real, point.imag) for point in self.template.points] or points
            placed_by, measures = "landmarks", measure(crop)
        else:
            crop, measures = frame.cut(photo), measure(photo, face)
        placed_by = "nothing" if isinstance(face, Assumed) else placed_by
        values = (measures.get(name, np.nan) for name in MEASURES)
        return crop, np.array((row, count, placed_by, face.box, landmarks, points, *values), FACTS)


def face_at(points: Array, names: tuple[str, ...]) -> Detection:
    """The face that has these landmarks, with the box that a detector would draw."""
    landmarks = {name: (x, y) for name, (x, y) in zip(names, points.tolist(), strict=True)}
    square = Frame.around(Detection((0, 0, 1, 1), None, landmarks), size=1, margin=0)
    centre, half = square.shift - 0.1j * square.turn, 0.75 * abs(square.turn)
    box = centre.real - half, centre.imag - half, centre.real + half, centre.imag + half
    return Detection(box, None, landmarks)
