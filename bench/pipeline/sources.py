"""Where a finder's faces come from: a detector, the data's landmarks, or aligned images."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bench.arrays import Array, digest
from bench.data.faces import Faces
from bench.data.undecoded import size_of
from bench.detection.cropping import built, faces_in
from bench.detection.detections import Detection
from bench.detection.detectors.yunet import YUNET
from bench.detection.finder import Aligned, Finder, face_at
from bench.detection.layouts import named
from bench.detection.templates import TEMPLATES
from bench.errors import InputError, UndefinedError
from bench.pipeline.looking import Looker, Source, Way
from bench.registry import lookup
from bench.representations.chain import Chain
from bench.representations.selection import with_earlier_steps
from bench.spec import Spec, Step

_INSIGHTFACE = TEMPLATES["arcface"]
_AS_THEY_ARE = Source("aligned", lambda row, photo: [Aligned.filling(photo)])
_BY_LANDMARKS = (
    "The faces are aligned by the data's landmarks; a detector in the spec overrules them."
)
# So many images are asked whether they are aligned. With fewer, landmarks and specs are believed.
_EXAMPLES, _FEWEST = 24, 5
# In pixels of 112. Detectors disagree by about two.
_ALIGNED_PIXELS, _MISALIGNED_PIXELS = 4.0, 8.0
# YuNet places aligned faces well at 16 pixels a side, and no longer at 10.
_SMALLEST_SIDE = 24


class Sourced(NamedTuple):
    source: Source
    note: str = ""
    warning: str = ""


def source_of(faces: Faces, finder: Finder, looker: Looker) -> Sourced:
    if finder.always_detects:
        return _detector(faces, finder, looker)
    rows = _examples(faces)
    some = faces.take(rows)
    doubt = ""
    if faces.aligned:
        doubt, is_wrong = _doubt(some, finder, _AS_THEY_ARE, "--aligned")
        if not is_wrong:
            return Sourced(_AS_THEY_ARE, "", doubt)
    elif faces.landmarks is not None and (known := named(faces.landmarks)):
        points, names = known
        own, is_wrong = _landmarks(points[rows], names), False
        if len(rows) >= _FEWEST:
            doubt, is_wrong = _doubt(some, finder, own, "the data's landmarks")
        if not is_wrong:
            return Sourced(_landmarks(points, names), _BY_LANDMARKS, doubt)
    if doubt:
        return _detector(faces, finder, looker)._replace(warning=f"{doubt} So they are detected.")
    is_sized = all(size_of(image) == (_INSIGHTFACE.size,) * 2 for image in some.samples)
    if is_sized and finder.template.name == _INSIGHTFACE.name:
        note = "The 112×112 images are taken to be aligned, as InsightFace's sets are"
        try:
            offset = _offset(some, replace(finder, template=_INSIGHTFACE), _AS_THEY_ARE)
        except InputError as error:
            return Sourced(_where_sized(None), "", f"{note}. No detector checked that: {error}")
        if offset < _ALIGNED_PIXELS:
            source = _where_sized(_detector(faces, finder, looker).source)
            return Sourced(source, f"{note}: their landmarks lie on its template.")
    unused = "The data's landmarks are not a known set of 2, 5 or 68, so the faces are detected."
    return _detector(faces, finder, looker)._replace(warning=unused * (faces.landmarks is not None))


def doubt_of_steps(faces: Faces, spec: Spec, are_cut: bool) -> tuple[str, bool]:
    """As ``_doubt``, for what the spec hands a named network. ``are_cut``: by a finder."""
    for before, step in with_earlier_steps(spec) if len(faces) >= _FEWEST else ():
        if (recipe := getattr(step.component.factory, "recipe", None)) and (before or not are_cut):
            some, chain = faces.take(_examples(faces)), Chain(Spec(before), 0)
            finder = Finder(Step(lookup("detector", "yunet")), TEMPLATES[recipe.align])
            cause = f"'{chain.spec}' before {step.component.name}" if before else "align='none'"
            with suppress(InputError, UndefinedError):  # the run says what is wrong with a step
                images, points = np.asarray(some.samples), some.landmarks
                if before:
                    images = chain.fit(images, some.person, points).result(images, points)
                if images.ndim > 2:
                    return _doubt(Faces(images, some.labels), finder, _AS_THEY_ARE, cause)
    return "", False


def _examples(faces: Faces) -> Array:
    return np.unique(np.linspace(0, len(faces) - 1, _EXAMPLES).astype(int))


def _doubt(some: Faces, finder: Finder, source: Source, cause: str) -> tuple[str, bool]:
    """What a detector that is at hand has against these crops, and whether that settles it."""
    name, looker = finder.detector.component.name, Looker()
    if not finder.detector.component.is_available or (name == "yunet" and not YUNET.is_at_hand()):
        return "", False
    if (offset := _offset(some, finder, source)) < _MISALIGNED_PIXELS:
        return "", False
    unchecked = f"With {cause}, the alignment is unchecked: {name}"
    if all(max(size_of(image), default=0) < _SMALLEST_SIDE for image in some.samples):
        return f"{unchecked} cannot judge such small images.", False
    wrong = f"With {cause}, the faces are not cut to the {finder.template.name} template: {name}"
    if offset < np.inf:
        return f"{wrong} finds their landmarks {offset:.0f} pixels in 112 from their places.", True
    [seen], *_ = looker.look(some, [Way(finder, _detector(some, finder, looker).source)])
    if 2 * len(seen.facts) > len(some):
        return f"{wrong} sees faces in the images, and none in most crops.", True
    return f"{unchecked} sees no face in most images.", False


def _offset(some: Faces, finder: Finder, source: Source) -> float:
    """How far the detector would move the source's median crop, in pixels of 112."""
    looker = Looker()
    detector = _detector(some, finder, looker).source
    [cut], *_ = looker.look(some, [Way(finder, source)])
    crops = Faces(cut.crops, some.labels[cut.facts["photo"]])
    if not len(crops):
        return np.inf
    [seen], *_ = looker.look(crops, [Way(finder, detector)])
    moves, facts = np.full(len(crops), np.inf), seen.facts
    moves[facts["photo"]] = np.linalg.norm(facts["points"] - facts["landmarks"], axis=2).mean(1)
    return float(np.median(moves)) * _INSIGHTFACE.size / finder.template.size


def _where_sized(other: Source | None) -> Source:
    """Only a few images were looked at, and the rest may have other sizes."""

    def faces(row: int, photo: Array) -> list[Detection]:
        source = _AS_THEY_ARE if photo.shape[:2] == (_INSIGHTFACE.size,) * 2 else other
        return source.faces(row, photo) if source else []

    return Source(digest(_AS_THEY_ARE.key, other and other.key), faces)


def _detector(faces: Faces, finder: Finder, looker: Looker) -> Sourced:
    step = finder.detector
    detect, notes = built(step)

    def found(row: int, photo: Array) -> list[Detection]:
        return faces_in(detect, faces.name_of(row), photo)

    source = Source(looker.identity(Spec((step,))), found, step.component.is_built_in)
    return Sourced(source, " ".join(notes))


def _landmarks(points: Array, names: tuple[str, ...]) -> Source:
    def faces(row: int, photo: Array) -> list[Detection]:
        if not np.ptp(points[row], axis=0).any():  # as tools write where they find no face
            return []
        size = photo.shape[1::-1]
        if np.abs(points[row]).max() <= 1.5 or np.any(points[row].mean(axis=0) > size):
            raise InputError(
                "A photo's landmarks are not in its pixels. Give them as (x, y), or --ignore them."
            )
        return [face_at(points[row], names)]

    return Source(digest("landmarks", names), faces)
