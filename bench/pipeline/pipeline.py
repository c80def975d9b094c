"""The one object that is benchmarked, calibrated, saved and searched with."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.data.faces import Faces
from bench.data.images.view import MEASURES
from bench.data.undecoded import as_photos, decoded
from bench.detection.cropping import NO_IMAGE
from bench.detection.detections import Box
from bench.detection.finder import Finder
from bench.detection.measures import of_crops
from bench.errors import Caution, InputError, UndefinedError
from bench.messages import listed, quoted
from bench.metrics.features import Features
from bench.metrics.fitting import Learned, space
from bench.metrics.space import Space
from bench.metrics.stages import Stages
from bench.pipeline import saving
from bench.pipeline.cutoff import Cutoff, embedding_lengths, lengths_of
from bench.pipeline.gallery import Found, Gallery, Query
from bench.pipeline.intake import UNKNOWN_LEVEL, Intake, given_landmarks
from bench.pipeline.looking import Looker
from bench.pipeline.threshold import Threshold
from bench.pipeline.views import is_network, looked_at, seen_by
from bench.publishing import write_file
from bench.representations.chain import Chain, is_pretrained
from bench.representations.selection import head_of

# Shorter vectors are measurements, of which all may be 0.
_SHORTEST_EMBEDDING = 16


class Face(NamedTuple):
    """A face in a photo. Without a detector it is the whole image, which has no ``box``."""

    box: Box | None
    crop: Array | None
    features: Features  # one row, as the distance takes it
    measures: dict[str, float]


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline:
    """Everything from an input to a distance, fitted; and the faces to search, once enrolled.

    Made by ``bench.fit``, ``bench.calibrate`` and ``bench.load_pipeline``.

    Attributes:
        representation: The spec, with any ``tune(...)`` settled.
        metric: Likewise.
        models: The embeddings that it was fitted on. A sample is their vectors side by side.
        cutoff: Which faces are too poor to judge, if ``calibrate`` was asked to discard some.
        finder: What finds and cuts the faces in a photo, if the pipeline does that.
        faces: What it searches among. None until ``enrol``.
        notes: What was chosen for the user, such as the distance, and why.
    """

    representation: str
    metric: str
    intake: Intake
    chain: Chain
    learned: Learned
    stages: Stages
    seed: int
    limit: Threshold | None = None
    models: tuple[str, ...] = ()
    cutoff: Cutoff | None = None
    finder: Finder | None = None
    # None of these is saved. ``source``, the faces and rows of the fit, checks a saved copy.
    source: tuple[Faces, Array] | None = field(default=None, kw_only=True)
    faces: Faces | None = field(default=None, kw_only=True)
    gallery: Features | None = field(default=None, kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    def __repr__(self) -> str:
        limit = "" if self.threshold is None else f", matching up to {self.threshold}"
        enrolled = "" if self.faces is None else f" on {len(self.faces)} faces"
        return f"<Pipeline {self.representation} × {self.metric}{enrolled}{limit}>"

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one sample or, if it finds faces in photos, of a crop."""
        return self.intake.shape

    @property
    def threshold(self) -> float | None:
        """A distance at or under it is a match. None unless one was given or calibrated."""
        return self.limit.value if self.limit else None

    @property
    def promise(self) -> str:
        """What the threshold was calibrated for, in a sentence."""
        return self.limit.promise if self.limit else ""

    def transform(self, samples: Any, landmarks: Any = None) -> Array:
        """The vectors that the distance compares, for samples as the data had them."""
        return self._given(samples, landmarks).values

    def distances(self, queries: Any, gallery: Any) -> Array:
        """The ``(len(queries), len(gallery))`` distances; infinite for an all-zero embedding."""
        whole = self.space(self._given(queries), self._given(gallery))
        found = whole.distance.pairwise(whole.queries, whole.gallery)
        if self.finder:
            return found
        return np.where(_blank(queries)[:, None] | _blank(gallery), np.inf, found)

    def faces_in(
        self, photo: str | Path | Array, landmarks: Any = None, aligned: bool = False
    ) -> list[Face]:
        """Every face in an image file or an array, the central one first; none if there is none."""
        given = None if landmarks is None else given_landmarks([landmarks], 1)
        if self.finder is None:
            samples, given = self.intake.prepared(self.intake.read(photo)[None], given)
            crop = samples[0] if len(self.shape) > 1 else None
            alone = Faces(samples, np.array([""]), landmarks=given)
            whole = Face(None, crop, self._mapped(samples, given), _row(self.measures(alone), 0))
            return [] if _blank(samples)[0] else [whole]
        is_array = isinstance(photo, str | Path) and Path(photo).suffix.lower() == ".npy"
        alone = as_photos([self.intake.read(photo) if is_array else photo])
        faces, features = self.apply(replace(alone, landmarks=given, aligned=aligned), True)
        if any(failure.reason == NO_IMAGE for failure in faces.failures):
            raise InputError(f"{quoted(photo)} {NO_IMAGE}.")
        assert faces.view is not None
        measures = self.measures(faces)
        return [
            Face(
                tuple(box), faces.samples[row], features.take(np.array([row])), _row(measures, row)
            )
            for row, box in enumerate(faces.view.facts["box"].tolist())
        ]

    def find(self, faces: Faces, every: bool = False, looker: Looker | None = None) -> Faces:
        """For facebench's own use: one face of each photo or ``every`` face, and failures."""
        if self.finder is None or str(self.finder) in faces.views:
            return seen_by(decoded(faces), self.finder)
        if not faces.has_images:
            raise InputError(
                f"This pipeline finds faces in photos, and {faces.name} holds vectors."
            )
        head = head_of(self.chain.spec)
        networks = {str(head): self.chain.part(0, len(head.steps))} if is_network(head) else {}
        found = looked_at(faces, [(self.finder, networks)], looker or Looker(), every)
        return seen_by(found, self.finder)

    def apply(
        self, faces: Faces, every: bool = False, looker: Looker | None = None
    ) -> tuple[Faces, Features]:
        """For facebench's own use: what ``find`` gives, and its mapped features."""
        faces, head = self.find(faces, every, looker), head_of(self.chain.spec)
        if faces.view is None:
            return faces, self._features(faces.samples, faces.landmarks)
        if not len(faces):
            return faces, Features(np.empty((0, 0)))
        if (values := faces.view.features.get(str(head))) is not None:
            values = self.chain.part(len(head.steps)).transform(values)
        return faces, self._mapped(faces.samples, faces.landmarks, values)

    def measures(self, faces: Faces) -> dict[str, Array]:
        """For facebench's own use: the signals of quality of faces that it has been applied to."""
        if not (view := seen_by(faces, self.finder).view):
            samples, points = self.intake.prepared(faces.samples, faces.landmarks)
            of_pixels = of_crops(samples) if faces.has_images else {}
            return of_pixels | embedding_lengths(self.chain, samples, points)
        vectors = view.features.get(str(head_of(self.chain.spec)))
        lengths = {} if vectors is None else lengths_of(vectors)
        return {name: view.facts[name] for name in MEASURES} | lengths

    def save(self, path: str | Path) -> None:
        """Write a new ``.npz`` file that ``bench.load_pipeline`` reads. It holds no face."""
        write_file(Path(path).expanduser(), saving.archive(saving.contents(self)))

    def enrol(self, faces: Faces) -> "Pipeline":
        """The same pipeline, ready to search these faces. Queries are then framed as they were."""
        faces, gallery = self.apply(faces)
        if not len(faces):
            raise InputError(f"No face was found in any image of {faces.name} that can be read.")
        intake, own = self.intake, Intake.of(faces)
        if own.shape == self.shape and (any(own.framing[:2]) or intake.level == UNKNOWN_LEVEL):
            intake = own
        return replace(self, intake=intake, faces=faces, gallery=gallery)

    def search(
        self, photo: str | Path | Array, top: int = 10, landmarks: Any = None
    ) -> pd.DataFrame:
        """The faces nearest to a photo: an image, a ``.npy`` file, or a sample like the data's.

        With a threshold, the column ``match`` says which are near enough to be named in a gallery
        of this size. If none is, the photo shows nobody in the gallery. If it shows several faces,
        ``query_face`` numbers them.
        """
        Caution.issue(self._enrolled.cautions())
        [faces] = self._enrolled.find([Query("The photo", photo, landmarks)], top)
        return self._enrolled.nearest(faces)

    def identify(self, photo: str | Path | Array, top: int = 10, landmarks: Any = None) -> Found:
        """For the photo's central face: the ``person`` named, or a ``note`` on why nobody is."""
        [[central, *_]] = self._enrolled.find([Query("The photo", photo, landmarks)], top)
        return central

    @cached_property
    def _enrolled(self) -> Gallery:
        return Gallery.of(self)

    def space(self, queries: Features, gallery: Features, threads: int = 1) -> Space:
        """For facebench's own use: mapped features under the distance and any re-rankers."""
        rows = np.arange(len(gallery))
        asked = rows if queries is gallery else len(gallery) + np.arange(len(queries))
        try:
            return space(self.stages, queries, gallery, (asked, rows), self.seed, threads)[0]
        except UndefinedError as error:
            raise InputError(f"This pipeline cannot compare these faces: {error}.") from None

    def _given(self, samples: Any, landmarks: Any = None) -> Features:
        if not self.finder:
            return self._features(samples, landmarks)
        faces = as_photos([samples] if isinstance(samples, str | Path) else samples)
        points = given_landmarks(landmarks, len(faces))
        faces, features = self.apply(replace(faces, landmarks=points))
        if faces.failures:
            names, reason = listed([one.name for one in faces.failures]), faces.failures[0].reason
            raise InputError(f"No face could be taken from {names}: {reason}.")
        return features

    def _features(self, samples: Any, landmarks: Any = None) -> Features:
        return self._mapped(*self.intake.prepared(samples, landmarks))

    def _mapped(
        self, samples: Array, points: Array | None, values: Array | None = None
    ) -> Features:
        try:
            values = self.chain.transform(samples, points) if values is None else values
            features = features_of(self.chain, values, samples.__getitem__, self.shape, points)
            return self.learned.apply(features)
        except UndefinedError as error:
            raise InputError(f"This pipeline cannot take these samples: {error}.") from None


def _row(measures: dict[str, Array], row: int) -> dict[str, float]:
    return {name: float(values[row]) for name, values in measures.items()}


def _blank(samples: Any) -> Array:
    """Which are all-zero embeddings, as tools write where they find no face."""
    samples = np.asarray(samples)
    are_embeddings = samples.ndim == 2 and samples.shape[1] >= _SHORTEST_EMBEDDING
    return ~samples.any(axis=1) if are_embeddings else np.zeros(len(samples), bool)


def features_of(
    chain: Chain,
    values: Array,
    images: Callable[[Array | slice], Array],
    shape: tuple[int, ...],
    landmarks: Array | None,
) -> Features:
    """Feature rows that can be followed along a warp of the images, if the samples are images."""
    if len(shape) == 1 or chain.spec.uses_embeddings:
        return Features(values, chain.segments_)

    def warped(invariance: Any, theta: Array, some: Array | slice) -> Array:
        points = None if landmarks is None else landmarks[some]
        return chain.transform(invariance.warp(images(some), theta), points)

    pretrained = is_pretrained(chain.spec)
    return Features(values, chain.segments_, (shape[0], shape[1]), warped, pretrained=pretrained)
