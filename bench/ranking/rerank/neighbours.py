"""Each face's nearest gallery faces, held as a sparse graph."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bench.arrays import Array
from bench.errors import UndefinedError
from bench.metrics.space import Space
from bench.ranking.ranking import Search, own_positions
from bench.ranking.searcher import ExactSearcher
from bench.representations.sizes import check_memory

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BYTES_PER_NEIGHBOUR = 64
# Distances that differ by less than this share count as equal: it is more than their rounding.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Up to k neighbours of each face, nearest first. A face is not its own neighbour.

    Attributes:
        index: ``(n, k + 1)`` positions in the gallery. The last shows whether the k-th is tied.
        distance: ``(n, k + 1)``, infinite where the gallery has run out.
        size: The number of gallery faces.
    """

    index: Array
    distance: Array
    size: int

    def within(self, k: int) -> Array:
        """Which are among the first k. Faces tied across that limit are all left out, so that the
        order of the files decides nothing."""
        limit = self.distance[:, min(k, self.distance.shape[1] - 1), None]
        return self.distance < limit * (1 - np.sign(limit) * _ROUNDING)

    def mutual(self, gallery: "Neighbours", k: int) -> Array:
        """Which of the first k would have this face among their own first k."""
        reach = np.where(gallery.within(k), gallery.distance, -np.inf).max(axis=1)
        reach = reach * (1 + np.sign(reach) * _ROUNDING / 2)
        return self.within(k) & (self.distance <= reach[self.index])

    def graph(self, chosen: Array) -> "csr_array":
        """``(n, size)``, one where a neighbour is chosen."""
        from scipy.sparse import csr_array

        faces = np.nonzero(chosen)[0]
        ones = np.ones(len(faces))
        return csr_array((ones, (faces, self.index[chosen])), shape=(len(chosen), self.size))


def nearest(space: Space, features: Array, rows: Array, k: int) -> Neighbours:
    """The neighbours in the space's gallery of the faces ``rows``, which have these features."""
    if getattr(space.distance, "is_final", False):
        raise UndefinedError("k_reciprocal gives distances, not features, so it must come last")
    size = len(space.gallery)
    count = min(k, size) + 1
    check_memory("Re-ranking", len(rows) * count * _BYTES_PER_NEIGHBOUR, "give a smaller k")
    # Faces go by their place in the gallery, and none is anyone's match.
    places = Space(
        space.distance, features, space.gallery, own_positions(space, rows), np.arange(size)
    )
    people = np.ones(len(rows), np.int64), np.zeros(size, np.int64)
    found = ExactSearcher().rank(Search(places, *people, neighbours=count, threads=space.threads))
    return Neighbours(np.maximum(found.neighbours, 0), found.distances, size)


def of_gallery_and_queries(space: Space, k: int) -> tuple[Neighbours, Neighbours]:
    gallery = nearest(space, space.gallery, space.gallery_rows, k)
    if space.queries is space.gallery:
        return gallery, gallery
    return gallery, nearest(space, space.queries, space.query_rows, k)
