"""Cutting a face out of its photo, and parting a spec into its finder and the steps that follow."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from bench.arrays import Array
from bench.detection.detections import FIVE
from bench.detection.finder import Finder, face_at
from bench.detection.templates import TEMPLATES, Template
from bench.errors import InputError, UndefinedError
from bench.registry import Estimator, lookup, representation
from bench.representations.chain import as_photo
from bench.spec import Spec, Step

# Holds every other template's crop, in at least its detail.
_WIDE = Template("wide", 256, tuple(1.5 * p + 44 + 44j for p in TEMPLATES["arcface"].points))


@representation("face_crop", images=True, colour=True, landmarks=True, fixed=True)
class FaceCrop(Estimator):
    """The face that ``pick`` prefers, cut to the template ``align``, ``size`` pixels a side.

    It follows a detector, as in ``yunet | face_crop(size=96) | lbp``, and stands for itself with
    these defaults where it is left out. A network cuts its own crop, and heeds only ``pick``.
    """

    align: Literal["arcface", "facenet", "dlib", "box"] = "arcface"
    size: Annotated[int, Field(ge=8, le=1024)] = 64
    pick: Literal["central", "largest", "surest"] = "central"

    @classmethod
    def template(cls, arguments: Mapping[str, Any]) -> Template:
        crop = cls(**arguments)
        return TEMPLATES[crop.align].resized(crop.size)

    def _fit(self, X: Array, y: Array, landmarks: Array | None = None) -> None:
        if landmarks is None or landmarks.shape[1] != len(FIVE):
            raise UndefinedError("face_crop needs a detector before it")

    def transform(self, X: Array, landmarks: Array) -> Array:
        """Only for the parts of a spec that want different crops. Else the finder has cut it."""
        template = TEMPLATES[self.align].resized(self.size)
        if not landmarks.any():  # the blank face with which a chain finds its shapes
            return np.zeros((len(X), self.size, self.size, 3), np.uint8)
        frames = (template.frame(face_at(points, FIVE)) for points in landmarks)
        return np.stack([frame.cut(as_photo(x)) for frame, x in zip(frames, X, strict=True)])


def may_find_faces(spec: Spec) -> bool:
    """Whether it may take whole photos. This opens no model."""
    components = (step.component for step in spec.walk())
    return any(c.kind == "detector" or _cuts(c.factory) for c in components)


def parted(spec: Spec) -> tuple[Finder | None, Spec]:
    """What finds and cuts the faces, if anything does, and the spec that takes its crops."""
    if not may_find_faces(spec) or not all(step.component.is_available for step in spec.walk()):
        return None, spec
    steps = list(spec.steps)
    detector = steps.pop(0) if steps[0].component.kind == "detector" else None
    crop = steps.pop(0) if steps and steps[0].component.factory is FaceCrop else None
    rest = Spec(tuple(steps) or (Step(lookup("representation", "raw")),))
    cutting = [step for step in rest.walk() if _template(step)]
    templates = {template for step in cutting if (template := _template(step))}
    is_by_hand = any(step.component.name == "align" for step in rest.walk())
    if not (detector or crop) and (is_by_hand or not cutting):
        return None, spec
    if spec.uses_embeddings:
        raise InputError(
            f"'{spec}' finds faces in photos and also takes given embeddings. Give the network's "
            "embeddings with --embeddings too, or run both networks on the photos."
        )
    arguments = crop.arguments if crop else {}
    if cutting and arguments.keys() - {"pick"}:
        name = cutting[0].component.name
        raise InputError(f"In '{spec}', {name} cuts its own crop: give face_crop only pick=.")
    if len(templates) > 1:
        templates, rest = {_WIDE}, _each_cut_again(rest)
    written = tuple(step for step in (detector, crop) if step)
    template = templates.pop() if templates else FaceCrop.template(arguments)
    detector = detector or _usual_detector(cutting)
    return Finder(detector, template, FaceCrop(**arguments).pick, written), rest


def _cuts(factory: Any) -> bool:
    return getattr(factory, "__module__", "").startswith("bench.") and callable(
        getattr(factory, "template", None)
    )


def _template(step: Step) -> Template | None:
    factory: Any = step.component.factory
    return factory.template(step.arguments) if _cuts(factory) else None


def _usual_detector(networks: list[Step]) -> Step:
    """YuNet, unless every network has a detector of its own."""
    if networks and all(hasattr(step.component.factory, "detector") for step in networks):
        return networks[0].component.factory.detector(networks[0].arguments)  # type: ignore[attr-defined]
    return Step(lookup("detector", "yunet"))


def _each_cut_again(spec: Spec) -> Spec:
    """With a ``face_crop`` before each network that lacks one."""
    steps: list[Step] = []
    for step in spec.steps:
        is_cut = any(one.component.factory is FaceCrop for one in (*steps[-1:], step))
        if (template := _template(step)) and not is_cut:
            arguments = {"align": template.name, "size": template.size}
            steps.append(Step(lookup("representation", "face_crop"), arguments))
        steps.append(replace(step, parts=tuple(map(_each_cut_again, step.parts))))
    return Spec(tuple(steps))
