"""The one object that is benchmarked, calibrated, saved and searched with."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import Caution, InputError, SampleCaution, UndefinedError
from bench.metrics.features import Features
from bench.metrics.fitting import Learned, space
from bench.metrics.space import Space
from bench.metrics.stages import Stages
from bench.pipeline import saving
from bench.pipeline.cutoff import Cutoff
from bench.pipeline.intake import UNKNOWN_LEVEL, Intake
from bench.pipeline.threshold import Threshold
from bench.publishing import write_file
from bench.ranking.searcher import ExactSearcher, Search
from bench.representations.chain import Chain, is_pretrained

# Shorter vectors are measurements, of which all may be 0.
_SHORTEST_EMBEDDING = 16


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline:
    """Everything from an input to a distance, fitted; and the faces to search, once enrolled.

    Made by ``bench.fit``, ``bench.calibrate`` and ``bench.load_pipeline``.

    Attributes:
        representation: The spec, with any ``tune(...)`` settled.
        metric: Likewise.
        models: The embeddings that it was fitted on. A sample is their vectors side by side.
        cutoff: Which faces are too poor to judge, if ``calibrate`` was asked to discard some.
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
        """The shape of one sample."""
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
        return self._features(samples, landmarks).values

    def distances(self, queries: Any, gallery: Any) -> Array:
        """The ``(len(queries), len(gallery))`` distances; infinite for an all-zero embedding."""
        whole = self.space(self._features(queries), self._features(gallery))
        found = whole.distance.pairwise(whole.queries, whole.gallery)
        return np.where(_blank(queries)[:, None] | _blank(gallery), np.inf, found)

    def save(self, path: str | Path) -> None:
        """Write a new ``.npz`` file that ``bench.load_pipeline`` reads. It holds no face."""
        write_file(Path(path).expanduser(), saving.archive(saving.contents(self)))

    def enrol(self, faces: Faces) -> "Pipeline":
        """The same pipeline, ready to search these faces. Queries are then framed as they were."""
        gallery, own = self._features(faces.samples, faces.landmarks), Intake.of(faces)
        intake = self.intake
        if own.shape == self.shape and (any(own.framing[:2]) or intake.level == UNKNOWN_LEVEL):
            intake = own
        return replace(self, intake=intake, faces=faces, gallery=gallery)

    def search(
        self, photo: str | Path | Array, top: int = 10, landmarks: Any = None
    ) -> pd.DataFrame:
        """The faces nearest to a photo: an image, a ``.npy`` file, or a sample like the data's.

        With a threshold, the column ``match`` says which are near enough to be named in a gallery
        of this size. If none is, the photo shows nobody in the gallery.
        """
        found = self.identify(photo, top, landmarks)
        Caution.issue(found.cautions)
        return found.nearest

    def identify(self, photo: str | Path | Array, top: int = 10, landmarks: Any = None) -> "Found":
        """As ``search``, with the ``nearest`` faces, the ``person`` named and the ``threshold``."""
        faces = self.faces
        if faces is None or self.gallery is None:
            raise InputError("Nobody is enrolled: use bench.fit(data, pipeline=...) to search.")
        if top < 1:
            raise InputError("--top must be at least 1.")
        given = None if landmarks is None else [landmarks]
        samples, points = self.intake.prepared(self.intake.read(photo)[None], given)
        if _blank(samples)[0]:
            raise InputError("The query is all zeros: no face was embedded, so it shows nobody.")
        whole = self.space(self._mapped(samples, points), self.gallery)
        stranger = np.array([len(faces.people)])
        search = Search(whole, stranger, faces.person, neighbours=min(top, len(faces)))
        ranking = ExactSearcher().rank(search)
        rows = ranking.neighbours[0]
        columns = {"rank": np.arange(1, len(rows) + 1), "person": faces.labels[rows]}
        columns |= {"face": np.array([*map(faces.name_of, rows)]), "row": rows}
        nearest = pd.DataFrame(columns | {"distance": ranking.distances[0]})
        if "group" in faces.columns:
            nearest["group"] = faces.columns["group"][rows]
        if self.limit is None:
            return Found(samples[0], nearest)
        used = self.limit.covering(len(faces.people), len(faces))
        nearest["match"] = nearest["distance"].astype(float) <= (used.value if used else -np.inf)
        uncovered = SampleCaution(
            f"Nobody can be named. The threshold was set for {self.promise}, and would name too "
            f"many strangers among {len(faces):,} photos of {len(faces.people):,} people. "
            "Calibrate with --gallery-size, --photos-enrolled and --fpir, on enough people."
        )
        return Found(samples[0], nearest, used, () if used else (uncovered,))

    def space(self, queries: Features, gallery: Features, threads: int = 1) -> Space:
        """For facebench's own use: mapped features under the distance and any re-rankers."""
        rows = np.arange(len(gallery))
        asked = rows if queries is gallery else len(gallery) + np.arange(len(queries))
        try:
            return space(self.stages, queries, gallery, (asked, rows), self.seed, threads)[0]
        except UndefinedError as error:
            raise InputError(f"This pipeline cannot compare these faces: {error}.") from None

    def _features(self, samples: Any, landmarks: Any = None) -> Features:
        return self._mapped(*self.intake.prepared(samples, landmarks))

    def _mapped(self, samples: Array, points: Array | None) -> Features:
        try:
            values = self.chain.transform(samples, points)
            features = features_of(self.chain, values, samples.__getitem__, self.shape, points)
            return self.learned.apply(features)
        except UndefinedError as error:
            raise InputError(f"This pipeline cannot take these samples: {error}.") from None


@dataclass(frozen=True, eq=False)
class Found:
    """A search's outcome. ``threshold`` is the one that covers the gallery, if there is one."""

    query: Array
    nearest: pd.DataFrame
    threshold: Threshold | None = None
    cautions: tuple[Caution, ...] = ()

    @property
    def person(self) -> str | None:
        return self.nearest["person"][0] if self.threshold and self.nearest["match"][0] else None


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
