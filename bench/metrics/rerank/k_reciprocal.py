"""Re-ranking by k-reciprocal encoding (Zhong, Zheng, Cao and Li 2017)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from bench.arrays import Array, take_rows
from bench.metrics.rerank.averaging import NeighbourCount
from bench.metrics.rerank.neighbours import Neighbours, of_gallery_and_queries, own_positions
from bench.metrics.space import Space
from bench.registry import metric

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK_DISTANCES = 2**22


@dataclass(frozen=True, eq=False)
class _Jaccard:
    """The distance between encodings. Its rows are positions in ``space``, in one column."""

    space: Space
    queries: "csr_array"
    gallery: "csr_array"
    farthest: Array
    weight: float

    is_final = True

    def pairwise(self, queries: Array, gallery: Array) -> Array:
        asking, found = queries[:, 0].astype(np.intp), gallery[:, 0].astype(np.intp)
        codes = self.queries[asking].tocoo()
        # For each entry of a query's code, the gallery faces whose code has that entry too.
        sharing = self.gallery[found].T.tocsr()[codes.col].tocoo()
        shared = np.bincount(
            codes.row[sharing.row].astype(np.intp) * len(found) + sharing.col,
            np.minimum(codes.data[sharing.row], sharing.data),
            len(asking) * len(found),
        ).reshape(len(asking), len(found))
        original = self.space.distance.pairwise(
            take_rows(self.space.queries, asking), take_rows(self.space.gallery, found)
        )
        jaccard = 1 - shared / (2 - shared)
        return (1 - self.weight) * jaccard + self.weight * original / self.farthest[asking, None]


def _rows_sum_to_one(matrix: "csr_array") -> "csr_array":
    matrix = matrix.tocsr()
    matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
    return matrix


def _scales(found: Neighbours) -> Array:
    return np.where(found.farthest > 0, found.farthest, 1)


@metric("k_reciprocal")
@dataclass(eq=False)
class KReciprocal:
    """Compares faces by the overlap of their sets of mutual ``k`` nearest gallery faces.

    Each set is averaged with those of the ``expansion`` nearest faces. The result is the Jaccard
    distance of the sets, mixed with a share ``weight`` of the original distance. Queries never see
    other queries outside the gallery. No other re-ranking can follow it.
    """

    k: NeighbourCount = 7
    expansion: Annotated[int, Field(ge=0, le=200)] = 1
    weight: Annotated[float, Field(ge=0, le=1)] = 0.3

    def rerank(self, space: Space) -> Space:
        own, asking = of_gallery_and_queries(space, max(self.k, self.expansion))
        codes = self._encode(space, space.gallery, space.gallery_rows, own, own)
        gallery = self._expand(codes, own, codes)
        positions = np.arange(len(space.gallery), dtype=np.float64)[:, None]
        queries, query_positions = gallery, positions
        if space.queries is not space.gallery:
            queries = self._encode(space, space.queries, space.query_rows, asking, own)
            queries = self._expand(queries, asking, codes)
            query_positions = np.arange(len(space.queries), dtype=np.float64)[:, None]
        distance = _Jaccard(space, queries, gallery, _scales(asking), self.weight)
        return Space(distance, query_positions, positions, space.query_rows, space.gallery_rows)

    def _encode(
        self, space: Space, features: Array, rows: Array, found: Neighbours, own: Neighbours
    ) -> "csr_array":
        """Weights over the gallery: the mutual neighbours, and the circles that they bring."""
        from scipy.sparse import csr_array, eye_array

        place = own_positions(space, rows)
        members = np.flatnonzero(place >= 0)
        itself = csr_array(
            (np.ones(len(members)), (members, place[members])), (len(rows), own.size)
        )
        mutual = found.graph(found.mutual(own, self.k)) + itself
        circles = own.graph(own.mutual(own, self.k // 2)) + eye_array(own.size, format="csr")
        # A neighbour's circle joins when over two thirds of it is among the mutual neighbours.
        joining = (mutual @ circles.T).multiply(mutual).tocsr()
        joining.data = 1.0 * (3 * joining.data > 2 * circles.sum(axis=1)[joining.indices])
        joining.eliminate_zeros()
        codes = (mutual + joining @ circles).tocsr()
        scales, step = _scales(found), max(1, _BLOCK_DISTANCES // own.size)
        for start in range(0, len(rows), step):
            block = codes[start : start + step].tocoo()
            distances = space.distance.pairwise(features[start : start + step], space.gallery)
            weights = np.exp(-distances[block.row, block.col] / scales[start + block.row])
            codes.data[codes.indptr[start] : codes.indptr[start] + block.nnz] = weights
        return _rows_sum_to_one(codes)

    def _expand(self, codes: "csr_array", found: Neighbours, gallery: "csr_array") -> "csr_array":
        return _rows_sum_to_one(codes + found.graph(found.within(self.expansion)) @ gallery)
