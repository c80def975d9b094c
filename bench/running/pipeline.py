"""A matcher with the faces that it searches."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench.arrays import Array
from bench.data.faces import Faces
from bench.data.images.photos import read_photo
from bench.data.options import ReadOptions
from bench.errors import InputError
from bench.metrics.features import Features
from bench.ranking.searcher import ExactSearcher, Search
from bench.running.matcher import Matcher


class Pipeline:
    """A fitted representation and metric, with the faces that it searches. Made by ``bench.fit``.

    Attributes:
        faces: What it searches among.
        representation: The spec, with any ``tune(...)`` settled.
        metric: Likewise.
        threshold: A distance at or under it is a match. None unless one was given or calibrated.
        promise: What a calibrated threshold holds to, in a sentence.
    """

    def __init__(
        self, matcher: Matcher, faces: Faces, gallery: Features, reading: ReadOptions
    ) -> None:
        self.faces = faces
        self.representation, self.metric = matcher.representation, matcher.metric
        self.threshold, self.promise = matcher.threshold, matcher.promise
        self._matcher, self._gallery, self._reading = matcher, gallery, reading

    def __repr__(self) -> str:
        return f"<Pipeline {self.representation} × {self.metric} on {len(self.faces)} faces>"

    def transform(self, samples: Any, landmarks: Any = None) -> Array:
        """The vectors that the distance compares, for samples shaped like the data's."""
        return self._matcher.transform(samples, landmarks)

    def save(self, path: str | Path) -> None:
        """Write a new ``.npz`` file that ``bench.load_pipeline`` reads. It holds no face."""
        self._matcher.save(path)

    def search(
        self, photo: str | Path | Array, top: int = 10, landmarks: Any = None
    ) -> pd.DataFrame:
        """The faces nearest to a photo: an image, a ``.npy`` file, or a sample like the data's.

        With a threshold, the column ``match`` says which are near enough. If none is, the photo
        shows nobody in the gallery.
        """
        if top < 1:
            raise InputError("--top must be at least 1.")
        faces = self.faces
        sample = read_query(photo, faces, self._reading)
        query = self._matcher._features(sample[None], None if landmarks is None else [landmarks])
        whole = self._matcher._space(query, self._gallery)
        stranger = np.array([len(faces.people)])
        search = Search(whole, stranger, faces.person, neighbours=min(top, len(faces)))
        ranking = ExactSearcher().rank(search)
        rows = ranking.neighbours[0]
        found = pd.DataFrame(
            {
                "rank": np.arange(1, len(rows) + 1),
                "person": faces.labels[rows],
                "face": [faces.name_of(row) for row in rows],
                "row": rows,
                "distance": ranking.distances[0],
            }
        )
        if self.threshold is not None:
            found["match"] = found["distance"].astype(float) <= self.threshold
        return found


def read_query(photo: str | Path | Array, like: Faces, reading: ReadOptions) -> Array:
    if not isinstance(photo, str | Path):
        sample = np.asarray(photo)
    elif Path(photo).suffix.lower() == ".npy":
        try:
            sample = np.load(photo, allow_pickle=False)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{photo} cannot be read as an array: {error}") from None
    else:
        return read_photo(photo, like, reading)
    return sample[0] if sample.shape == (1, *like.samples.shape[1:]) else sample
