"""Enrolled faces, and who each face of a photo is among them."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.contract import Invariant, has
from bench.data.faces import Faces
from bench.detection.cropping import BOX, NO_FACE
from bench.errors import Caution, InputError, SampleCaution
from bench.messages import counted
from bench.metrics.features import Features
from bench.pipeline.threshold import Threshold
from bench.ranking.searcher import ExactSearcher, Search
from bench.threads import in_threads

if TYPE_CHECKING:
    from bench.pipeline.pipeline import Pipeline

COLUMNS = ("photo", "face", *BOX, "person", "distance", "match", "note")
_PICTURE_SIDE, _AT_ONCE = 96, 256


class Query(NamedTuple):
    """A file or a sample. ``first`` is the number of its first face: a file may hold many rows."""

    name: str
    photo: str | Path | Array
    landmarks: Any = None
    aligned: bool = False
    first: int = 1


@dataclass(frozen=True, eq=False)
class Found:
    """One face of a photo, with the gallery's nearest ``rows``; or why there are none."""

    photo: str
    note: str = ""
    face: int | None = None
    box: Any = None
    picture: bytes = b""
    rows: Array = field(default_factory=lambda: np.arange(0))
    distances: Array = field(default_factory=lambda: np.zeros(0))
    threshold: Threshold | None = None
    person: str | None = None
    is_read: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class Gallery:
    """Faces that are enrolled under a pipeline. Made by ``bench.enrol``.

    Attributes:
        pipeline: What a query goes through, with its thresholds.
        labels: Each face's person.
        names: Each face's file name, id or row.
    """

    pipeline: "Pipeline"
    features: Features
    labels: Array
    names: Array
    people: int
    pictures: Array  # each as JPEG, or empty
    saved: bytes = b""  # the pipeline's file, in a stored gallery

    @classmethod
    def of(cls, pipeline: "Pipeline") -> "Gallery":
        if (faces := pipeline.faces) is None or pipeline.gallery is None:
            raise InputError("Nobody is enrolled: use bench.fit(data, pipeline=...) to search.")
        names = faces.names
        if names is None:
            names = np.char.add("row ", (faces.rows_in_file + 1).astype(str))
        pictures = np.zeros(len(faces), bytes)
        return cls(pipeline, pipeline.gallery, faces.labels, names, len(faces.people), pictures)

    def __repr__(self) -> str:
        people = "1 person" if self.people == 1 else f"{self.people:,} people"
        return f"{counted(len(self.labels), 'face')} of {people}"

    def only(self, chosen: Array) -> "Gallery":
        """For facebench's own use: with the faces that this mask has."""
        labels, features = self.labels[chosen], self.features.take(np.flatnonzero(chosen))
        rest = self.names[chosen], len({*labels.tolist()}), self.pictures[chosen], self.saved
        return Gallery(self.pipeline, features, labels, *rest)

    def joined(self, more: "Gallery") -> "Gallery":
        """For facebench's own use: with these faces too. One that has no pictures gains none."""
        labels, names = np.append(self.labels, more.labels), np.append(self.names, more.names)
        values = np.concatenate([self.features.values, more.features.values])
        added = more.pictures if self.pictures.itemsize > 1 else np.zeros(len(more.labels), bytes)
        rest = names, len({*labels.tolist()}), np.append(self.pictures, added), self.saved
        return Gallery(self.pipeline, replace(self.features, values=values), labels, *rest)

    @cached_property
    def threshold(self) -> Threshold | None:
        """The one by which people are named here; None if none covers a gallery of this size."""
        limit = self.pipeline.limit
        return limit and limit.covering(self.people, len(self.labels))

    @property
    def naming(self) -> str:
        """Whether people are named, in a sentence."""
        if limit := self.threshold:
            purpose = f"for {limit.promise}, and for photos like those that it was calibrated on"
            return f"The threshold is {limit.value}, {purpose if limit.promise else 'as given'}."
        return (
            "Names take a threshold that covers the gallery. Find one with `bench calibrate --out "
            "DIR`, and pass it on with `bench enrol --pipeline DIR`; or give --threshold."
        )

    def cautions(self) -> list[Caution]:
        """Why nobody can be named, if a calibrated threshold does not cover this gallery."""
        if self.threshold or not (limit := self.pipeline.limit):
            return []
        each = -(-len(self.labels) // self.people)
        flags = f"--gallery-size {self.people} --photos-enrolled {each} --fpir {limit.fpir:g}"
        text = (
            f"Nobody can be named. The threshold was set for {limit.promise}, and would name too "
            f"many strangers among {self}. Calibrate again with {flags}: if its people are too "
            "few for that, it offers a rate that they can show."
        )
        return [SampleCaution(text)]

    def queries(self, query: Query) -> list[Query]:
        """One for each row, if it is a matrix of embeddings."""
        if len(self.pipeline.shape) == 1:
            with suppress(InputError):  # which its search reports
                if (rows := self.pipeline.intake.read(query.photo)).ndim == 2 and len(rows):
                    return [query._replace(photo=row, first=n) for n, row in enumerate(rows, 1)]
        return [query]

    def find(self, queries: Sequence[Query], top: int, threads: int = 1) -> Iterator[list[Found]]:
        """The faces of each photo. No answer depends on the other faces that are asked about."""
        if top < 1:
            raise InputError("--top must be at least 1.")
        if not self.people:
            raise InputError("Nobody is enrolled: add people with `bench enrol`.")
        stages, finder = self.pipeline.stages, self.pipeline.finder
        alone = stages.reranks or has(stages.distance.component.factory, Invariant)
        steps = *self.pipeline.chain.spec.walk(), *([finder.detector] if finder else [])
        lookers = threads if all(step.component.is_built_in for step in steps) else 1
        for start in range(0, len(queries), _AT_ONCE):
            # Decoding sets the filters of warnings, which threads cannot each put back.
            with warnings.catch_warnings():
                photos = [*in_threads(self._faces, queries[start : start + _AT_ONCE], lookers)]
            asked = [own for photo in photos for _, own in photo if own is not None]
            if asked and not alone:
                asked = [replace(asked[0], values=np.concatenate([one.values for one in asked]))]
            nearest = (row for features in asked for row in self._nearest(features, top, threads))
            for photo in photos:
                yield [self._judged(one, *next(nearest)) if own else one for one, own in photo]

    def _faces(self, query: Query) -> list[tuple[Found, Features | None]]:
        try:
            faces = self.pipeline.faces_in(query.photo, query.landmarks, query.aligned)
        except (InputError, OSError) as error:
            return [(Found(query.name, str(error), is_read=False), None)]
        seen: list[tuple[Found, Features | None]] = []
        for number, face in enumerate(faces, query.first):
            found = Found(query.name, "", number, face.box)
            if face.crop is not None:
                [picture] = packed(Faces(face.crop[None], np.array([""])), np.arange(1))
                found = replace(found, picture=picture)
            if (cutoff := self.pipeline.cutoff) and cutoff.too_poor(face.measures):
                seen.append((replace(found, note=f"too poor to judge: {cutoff}"), None))
            else:
                seen.append((found, face.features))
        if seen or len(self.pipeline.shape) > 1:
            return seen or [(Found(query.name, NO_FACE), None)]
        return [(Found(query.name, f"{NO_FACE}: the embedding is all zeros", query.first), None)]

    def _nearest(self, asked: Features, top: int, threads: int) -> Iterator[tuple[Array, Array]]:
        space = self.pipeline.space(asked, self.features, threads)
        people = np.ones(len(asked), int), np.zeros(len(self.labels), int)  # all are strangers
        top = min(top, len(self.labels))
        ranking = ExactSearcher().rank(Search(space, *people, neighbours=top, threads=threads))
        return zip(ranking.neighbours, ranking.distances, strict=True)

    def _judged(self, found: Found, rows: Array, distances: Array) -> Found:
        found = replace(found, rows=rows, distances=distances, threshold=self.threshold)
        person = str(self.labels[rows[0]])
        if self.threshold is None:
            return replace(found, note=f"no threshold to name by; the nearest is {person}")
        if float(distances[0]) <= self.threshold.value:
            return replace(found, person=person)
        return replace(found, note="nobody in the gallery")

    def matches(self, faces: Sequence[Found]) -> pd.DataFrame:
        """The table of ``matches.csv``."""
        rows = []
        for one in faces:
            box = [None] * 4 if one.box is None else np.rint(one.box)
            answer = one.person or "", (*one.distances, np.nan)[0], one.person is not None
            rows.append((one.photo, one.face, *box, *answer, one.note))
        whole = dict.fromkeys(("face", *BOX), "Int64")
        return pd.DataFrame(rows, columns=list(COLUMNS)).astype(whole | {"distance": float})

    def nearest(self, faces: Sequence[Found]) -> pd.DataFrame:
        """The nearest enrolled faces to those of one photo, each under its ``rank``."""
        tables, shown = [], self.pipeline.faces
        if not (judged := [one for one in faces if len(one.rows)]):
            first = faces[0]
            raise InputError(f"{first.photo}: {first.note}." if first.is_read else first.note)
        for one in judged:
            columns = {"rank": np.arange(1, len(one.rows) + 1), "person": self.labels[one.rows]}
            columns |= {"face": self.names[one.rows], "row": one.rows, "distance": one.distances}
            table = pd.DataFrame(columns)
            if shown is not None and "group" in shown.columns:
                table["group"] = shown.columns["group"][one.rows]
            if self.pipeline.limit:
                limit = self.threshold.value if self.threshold else -np.inf
                table["match"] = table["distance"].astype(float) <= limit
            tables.append(table.assign(query_face=one.face) if len(faces) > 1 else table)
        return pd.concat(tables, ignore_index=True)

    def pictures_of(self, rows: Array) -> list[bytes]:
        """As JPEG, or empty."""
        faces = self.pipeline.faces
        return self.pictures[rows].tolist() if faces is None else packed(faces, rows)


def packed(faces: Faces, rows: Array) -> list[bytes]:
    """Small pictures of these faces as JPEG, or nothing for each if they are vectors."""
    if not faces.has_images:
        return [b""] * len(rows)
    from PIL import Image

    from bench.data.images.photos import thumbnails

    pictures = []
    for start in range(0, len(rows), _AT_ONCE):
        for pixels in thumbnails(faces, rows[start : start + _AT_ONCE], _PICTURE_SIDE):
            Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=85)
            pictures.append(file.getvalue())
    return pictures
