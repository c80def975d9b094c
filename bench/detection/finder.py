"""The front of a pipeline: which faces of a photo it takes, and how it cuts them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image, ImageOps

from bench.arrays import Array
from bench.data.images.view import FACTS, MEASURES
from bench.detection.detections import FIVE, TEMPLATE, Detection, Frame, pick
from bench.detection.measures import measure
from bench.detection.templates import Template, _with_the_five
from bench.errors import InputError
from bench.spec import Step

# Among iBUG's 68 landmarks, those whose means are the usual five.
_OF_68 = (np.s_[36:42], np.s_[42:48], np.s_[30:31], np.s_[48:49], np.s_[54:55])
_LAYOUTS = (FIVE, tuple(name for name in TEMPLATE if name not in FIVE), FIVE[:2])
# Of the points' spread. The two layouts of five lie 0.7 apart, and each varies by about 0.15.
_SAME_LAYOUT = 0.35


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
        if self.rule == "surest" and len(faces) > 1 and faces[0].score is None:
            raise InputError(f"pick='surest' needs scores, and {self.detector} gives none.")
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


def five_of(face: Detection) -> list[tuple[float, float]]:
    """The usual five landmarks: its own, or else where a mean face has them."""
    complete = face if face.landmarks.keys() >= {*FIVE} else _with_the_five(face)
    return [complete.landmarks[name] for name in FIVE]


def face_at(points: Array, names: tuple[str, ...]) -> Detection:
    """The face that has these landmarks, with the box that a detector would draw."""
    landmarks = {name: (x, y) for name, (x, y) in zip(names, points.tolist(), strict=True)}
    square = Frame.around(Detection((0, 0, 1, 1), None, landmarks), size=1, margin=0)
    centre, half = square.shift - 0.1j * square.turn, 0.75 * abs(square.turn)
    box = centre.real - half, centre.imag - half, centre.real + half, centre.imag + half
    return Detection(box, None, landmarks)


def named(landmarks: Array) -> tuple[Array, tuple[str, ...]] | None:
    """Points and their names, if the data's landmarks lie as a known set does, in any order."""
    from scipy.optimize import linear_sum_assignment

    if landmarks.shape[1] == 68:
        landmarks = np.stack([landmarks[:, part].mean(axis=1) for part in _OF_68], axis=1)
    shape = _shape_of(_shape_of(landmarks[..., 0] + 1j * landmarks[..., 1]).mean(axis=0))
    for names in (names for names in _LAYOUTS if len(names) == len(shape)):
        gaps = abs(shape[:, None] - _shape_of(np.array([TEMPLATE[name] for name in names]))) ** 2
        own, known = linear_sum_assignment(gaps)
        if gaps[own, known].mean() < _SAME_LAYOUT**2:
            return landmarks, tuple(names[n] for n in known)
    return None


def _shape_of(points: Array) -> Array:
    centred = points - points.mean(axis=-1, keepdims=True)
    return centred / np.maximum(centred.std(axis=-1, keepdims=True), 1e-9)
