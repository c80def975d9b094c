"""A search, and its outcome: where each query's true matches stand in its ranking."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.errors import InputError
from bench.metrics.space import Space


@dataclass(frozen=True, eq=False)
class Search:
    """A space to search, who is in it, and what the search may use.

    Attributes:
        query_cameras: With ``gallery_cameras``, leaves out of a query's gallery every face that
            has both its person and its camera.
        neighbours: How many of the nearest faces to list for each query.
        memory_mb: Working memory, beside the features and the result.
        folder: Where a searcher may keep what it builds, in files named by a digest.
    """

    space: Space
    query_people: Array
    gallery_people: Array
    query_cameras: Array | None = None
    gallery_cameras: Array | None = None
    neighbours: int = 10
    memory_mb: float = 256
    threads: int = 1
    folder: Path | None = None

    @property
    def bytes_per_thread(self) -> int:
        if self.memory_mb <= 0:
            raise InputError(f"Memory ({self.memory_mb} MB) must be positive.")
        return int(self.memory_mb * 2**20 / self.threads)


def own_positions(space: Space, rows: Array) -> Array:
    """Where each of these faces is in the gallery, or -1."""
    first = np.searchsorted(space.gallery_rows, rows)
    return np.where(np.searchsorted(space.gallery_rows, rows, "right") > first, first, -1)


@dataclass(frozen=True, eq=False)
class Ranking:
    """The outcome of ranking a gallery for each query.

    Attributes:
        ranks: The positions (from 1, ascending) of query ``i``'s true matches are
            ``ranks[offsets[i]:offsets[i + 1]]``. Among equal distances, wrong faces rank first.
        offsets: ``(q + 1,)``.
        neighbours: ``(q, k)`` rows of the nearest faces, nearest first, padded with -1.
        distances: ``(q, k)`` their distances, padded with infinity.
        tied: ``(q,)`` whether a true match is exactly as far as some wrong face.
    """

    ranks: Array
    offsets: Array
    neighbours: Array
    distances: Array
    tied: Array


@dataclass(frozen=True, eq=False)
class IndexRanking(Ranking):
    """The first ``depth`` faces of each ranking. A true match that is not among them has rank 0,
    and comes last in its query's run of ``ranks``.

    Attributes:
        bytes_per_face: The size of the whole index over the number of gallery faces.
        build_seconds: What building it took, even if an earlier search built it.
        query_seconds: From the queries' features to their neighbours.
        faiss: How to build it again, if it is faiss's: the fields of a run's ``IndexRecord``.
    """

    depth: int
    bytes_per_face: float
    build_seconds: float
    query_seconds: float
    faiss: dict[str, Any] | None = None
