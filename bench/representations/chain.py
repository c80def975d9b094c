"""Runs a representation's steps in order, handing each the form of data that it declares."""

import copy
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from bench.arrays import Array
from bench.contract import GivesHistograms, MovesLandmarks, SuitsEmbeddings, has, notes_of
from bench.errors import InputError, UndefinedError
from bench.registry import Component, lookup, representation
from bench.representations.alone import batch_error, check_alone
from bench.representations.selection import Selection, head_of
from bench.representations.sizes import check_memory
from bench.spec import Spec, Step

_BATCH_VALUES = 2**19
_SMALLEST_BATCH = 32
# A step that multiplies the features gets fewer faces at a time.
_MOST_BATCH_FEATURES = 2**23
# ITU-R 601 in thousandths: whole weights leave a grey picture stored as RGB exactly as it was.
_LUMA = np.array([299, 587, 114], dtype=np.float32)


@representation("raw", keeps_layout=True, fixed=True)
def raw(X: Array) -> Array:
    """The grey pixels, or the given feature vectors, as they are."""
    return X


def as_rows(X: Array) -> Array:
    return X if X.ndim == 2 else X.reshape(len(X), math.prod(X.shape[1:]))


def as_grey(X: Array) -> Array:
    if X.ndim < 4:
        return X
    grey = X @ _LUMA / 1000
    return grey if X.dtype.kind == "f" else np.rint(grey).astype(X.dtype)


def as_photo(image: Array) -> Array:
    """8-bit RGB. Values on another scale, as after `equalize`, are stretched to fill 0-255."""
    if image.dtype != np.uint8:
        low, high = float(image.min()), float(image.max())
        if low < 0 or not 1 < high <= 255:
            image = (image - low) * (255 / (high - low or 1))
        image = np.rint(image).astype(np.uint8)
    return np.ascontiguousarray(image if image.ndim == 3 else np.dstack([image] * 3))


def is_pretrained(spec: Spec) -> bool:
    """Whether a network made the features, here or before they were given."""
    return any(step.component.pretrained or step.component.stored for step in spec.walk())


@dataclass(eq=False)
class _BuiltStep:
    component: Component
    method: Any
    size: int = 1  # of its result for one face, if that is known
    is_checked: bool = False

    def _handed(self, X: Array) -> Array:
        component = self.component
        if component.takes("parts"):
            return X
        if not component.colour:
            X = as_grey(X)
        if not component.is_built_in:
            # A plug-in may work in place, and its subtraction must not wrap round.
            X = np.array(X, X.dtype if X.dtype.kind == "f" else np.float64)
        return X if component.images else as_rows(X)

    def _keywords(self, landmarks: Array | None) -> dict[str, Any]:
        return {"landmarks": landmarks} if self.component.landmarks else {}

    def fit(self, X: Any, labels: Array, landmarks: Array | None) -> None:
        component = self.component
        # Libraries refuse empty input, even where there is nothing to learn.
        if component.is_class and (len(X) or component.is_built_in or component.fixed):
            self.method.fit(self._handed(X), labels, **self._keywords(landmarks))
        if component.is_built_in:
            self.size = math.prod(_apply([self], *_some(np.s_[:1], X, landmarks))[0].shape[1:])

    def _run(self, X: Array, landmarks: Array | None) -> Array:
        function = self.method.transform if self.component.is_class else self.method
        out = function(self._handed(X), **self._keywords(landmarks))
        return np.asarray(out.toarray() if hasattr(out, "toarray") else out)

    def _needs_company(self, X: Array, landmarks: Array | None) -> bool:
        """Whether a user's step that failed on this one face takes many copies of it."""
        with suppress(Exception):
            if len(X) == 1 and not self.component.is_built_in:
                copies = np.zeros(max(_SMALLEST_BATCH, min(512, 2**22 // X.size)), int)
                return len(self._run(*_some(copies, X, landmarks))) > 0
        return False

    def apply(self, X: Array, landmarks: Array | None, check: bool) -> tuple[Array, Array | None]:
        name = self.component.name
        try:
            out = self._run(X, landmarks)
        except Exception as error:
            if self._needs_company(X, landmarks):
                raise batch_error(name) from error
            raise
        image_or_rows = out.ndim in (2, 3) or out.shape[3:] == (3,)
        if not image_or_rows or len(out) != len(X):
            raise InputError(
                f"{name} turned {len(X)} faces into an array of shape {out.shape}: "
                "it must return one row or one image for each face."
            )
        is_due = self.component.pretrained and not self.is_checked  # a network's check is costly
        if check and (is_due or not self.component.is_built_in):
            self.is_checked = len(X) > 1
            check_alone(name, lambda rows: self._run(*_some(rows, X, landmarks)), out)
        if self.component.keeps_layout:
            out = out.reshape(X.shape if self.component.colour else X.shape[:3])
        if landmarks is not None and has(self.method, MovesLandmarks):
            landmarks = self.method.move_landmarks(landmarks)
        return out, landmarks


def _some(rows: Array | slice, X: Any, landmarks: Array | None) -> tuple[Any, Array | None]:
    return X[rows], None if landmarks is None else landmarks[rows]


def _apply(steps: list[_BuiltStep], X: Any, landmarks: Array | None) -> tuple[Array, Array | None]:
    """The faces through the steps, in batches, so that only the result is ever held whole."""
    if not steps:
        return X, landmarks
    count, given = len(X), math.prod(X.shape[1:])
    if not count:  # libraries refuse empty input, so one face finds the result's shape
        picks = isinstance(X, Selection)
        X = replace(X, rows=np.arange(1)) if picks else np.zeros((1, *X.shape[1:]), X.dtype)
        landmarks = None if landmarks is None else np.zeros((1, *landmarks.shape[1:]))
    size = max(_SMALLEST_BATCH, _BATCH_VALUES // given)
    size = min(size, max(1, _MOST_BATCH_FEATURES // max(1, *(step.size for step in steps))))
    moved = []
    for start in range(0, len(X), size):
        rows = slice(start, start + size)
        batch, points = _some(rows, X, landmarks)
        for step in steps:
            batch, points = step.apply(batch, points, check=not start)
        if not start:
            if batch[0].size > given:  # data that is large in itself is no fault of the spec's
                names = " | ".join(step.component.name for step in steps if step is not _GREY)
                what = f"{names}, with {batch[0].size:,} features for each of {count:,} faces,"
                check_memory(what, count * batch[0].nbytes, "ask for fewer features")
            result = np.empty((len(X), *batch.shape[1:]), batch.dtype)
        np.copyto(result[rows], batch, casting="same_kind")
        if points is not None:
            moved.append(points)
    return result[:count], np.concatenate(moved)[:count] if moved else None


class Chain:
    """A representation: its steps, fitted one after another on the training faces.

    Attributes:
        size_: The number of features.
        segments_: The lengths of the histograms that the features consist of, or None.
        image_shape_: ``(h, w)`` if the features are still an image, else None.
        notes_: What the steps had to clip or subsample.
    """

    def __init__(self, spec: Spec, seed: int) -> None:
        self.spec = spec
        self.seed = seed

    def fit(
        self, samples: Array | Selection, labels: Array, landmarks: Array | None = None
    ) -> Self:
        # A selection holds the results of these steps already. They are kept for other images.
        head, self._head = head_of(self.spec), None
        if isinstance(samples, Selection) and head.steps:
            nobody, points = _some(np.s_[:0], samples, landmarks)
            blank = nobody.after(head if head.uses_embeddings else "")
            self._head = Chain(head, self.seed).fit(blank, labels[:0], points)
        own = self.spec.steps[len(self._head.spec.steps) if self._head else 0 :]
        self._steps = [self._build(s, len(samples)) for s in own if s.component.factory is not raw]
        self.segments_: tuple[int, ...] | None = self._head.segments_ if self._head else None
        self.notes_: list[str] = list(self._head.notes_) if self._head else []
        if not any(step.component.is_class for step in self._steps):
            samples, landmarks = _some(np.s_[:1], samples, landmarks)
        X = self._start(samples, landmarks)
        embedded = len(samples.shape) == 2 or is_pretrained(self.spec)
        for position, step in enumerate(self._steps):
            component, method = step.component, step.method
            if component.images and X.ndim == 2:
                raise UndefinedError(f"{component.name} needs images, and {self._why_flat(step)}")
            if has(method, SuitsEmbeddings):
                method.on_embeddings = embedded
            step.fit(X, labels, landmarks)
            self.notes_ += notes_of(method)
            if not component.keeps_layout:
                self.segments_ = method.segments_ if has(method, GivesHistograms) else None
            if not any(later.component.is_class for later in self._steps[position + 1 :]):
                # Nothing is left to fit: one face is enough to follow the shape to the end.
                X, landmarks = _some(np.s_[:1], X, landmarks)
            X, landmarks = _apply([step], X, landmarks)
        self.size_ = math.prod(X.shape[1:3])
        self.image_shape_ = (X.shape[1], X.shape[2]) if X.ndim > 2 else None
        return self

    def transform(self, samples: Array | Selection, landmarks: Array | None = None) -> Array:
        """One row of features for each face; an image is read row by row."""
        X, steps = self._start(samples, landmarks), self._steps
        if self.image_shape_ and (steps or X.ndim == 4):
            steps = [*steps, _GREY]
        return as_rows(_apply(steps, X, landmarks)[0])

    def result(self, samples: Array, landmarks: Array | None) -> Array:
        """What the last step gives, which may still be images, for further steps to take."""
        return _apply(self._steps, self._start(samples, landmarks), landmarks)[0]

    def part(self, start: int, stop: int | None = None) -> "Chain":
        """The fitted steps ``spec.steps[start:stop]``, as a chain that only transforms."""
        part, wanted = copy.copy(self), range(len(self.spec.steps))[start:stop]
        part._steps = [*(step for n, step in self._numbered() if n in wanted), _GREY]
        part._head, part.image_shape_ = None, None
        return part

    def settled(self) -> Spec:
        """The spec with the scales that each ``fuse`` measured, so that it needs no faces."""
        steps = [*self.spec.steps]
        for n, built in self._numbered():
            if steps[n].parts and built.component.is_built_in:
                steps[n] = replace(steps[n], parts=tuple(map(Chain.settled, built.method.parts)))
            if built.component.name == "fuse" and (spreads := built.method.spreads_):
                steps[n] = replace(steps[n], arguments={"scale": tuple(spreads)})
        return Spec(tuple(steps))

    def _numbered(self) -> Iterator[tuple[int, _BuiltStep]]:
        """Each with its place in the spec."""
        kept = [n for n, step in enumerate(self.spec.steps) if step.component.factory is not raw]
        return zip(kept, self._all_steps(), strict=True)

    def _all_steps(self) -> list[_BuiltStep]:
        return [*(self._head._steps if self._head else []), *self._steps]

    def _start(self, samples: Array | Selection, landmarks: Array | None) -> Any:
        """The input of the first step after the head."""
        head = self._head
        if not isinstance(samples, Selection):
            return head.result(samples, landmarks) if head else samples
        return samples if self.spec.steps[0].forks else samples.after(head.spec if head else "")

    def _build(self, step: Step, training_faces: int) -> _BuiltStep:
        component, arguments = step.component, step.arguments
        if component.learned and not training_faces:
            raise UndefinedError(f"{component.name} is learned, and there are no training faces")
        if component.takes("parts"):
            arguments = {**arguments, "parts": tuple(Chain(p, self.seed) for p in step.parts)}
        return _BuiltStep(component, component.build(arguments, self.seed))

    def _why_flat(self, asking: _BuiltStep) -> str:
        steps = self._all_steps()
        for step in reversed(steps[: steps.index(asking)]):
            if not step.component.keeps_layout:
                return f"{step.component.name} gives it feature vectors"
        return "the data holds feature vectors (if they are pixels, give --image-size)"


_GREY = _BuiltStep(lookup("representation", "raw"), raw)
