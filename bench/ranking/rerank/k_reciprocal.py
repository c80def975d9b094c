"""Re-ranking by k-reciprocal encoding (Zhong, Zheng, Cao and Li 2017)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from bench.arrays import Array, take_rows
from bench.metrics.space import Space
from bench.ranking.exact.blocks import cut, finished
from bench.ranking.ranking import own_positions
from bench.ranking.rerank.averaging import NeighbourCount
from bench.ranking.rerank.neighbours import Neighbours, of_gallery_and_queries
from bench.registry import metric
from bench.representations.sizes import check_memory

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK_VALUES = 2**20
_BYTES_PER_ENTRY = 24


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
        pairs, pair = np.unique(
            codes.row[sharing.row].astype(np.intp) * len(found) + sharing.col, return_inverse=True
        )
        shared = np.bincount(pair, np.minimum(codes.data[sharing.row], sharing.data))
        original = self.space.distance.pairwise(
            take_rows(self.space.queries, asking), take_rows(self.space.gallery, found)
        )
        mixed = np.multiply(self.weight, original, dtype=np.float64, order="C")
        mixed /= self.farthest[asking, None]
        # Most pairs share nothing, and their Jaccard distance is 1.
        overlapping = (1 - self.weight) * (1 - shared / (2 - shared)) + mixed.flat[pairs]
        mixed += 1 - self.weight
        mixed.flat[pairs] = overlapping
        return mixed


def _rows_sum_to_one(matrix: "csr_array") -> "csr_array":
    matrix = matrix.tocsr()
    matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
    return matrix


def _listed_distances(space: Space, features: Array, listed: "csr_array") -> Array:
    """From each row of the features to the gallery faces in that row of ``listed``."""
    from bench.ranking.exact.matches import run_values

    ends, values = listed.indptr.astype(np.int64), []
    for block in cut((np.diff(ends) + 1) * features.shape[1], _BLOCK_VALUES, 1):
        runs = listed.indices, ends[block], ends[1:][block]
        values.append(run_values(space.distance, features[block], space.gallery, runs))
    return finished(space.distance, np.concatenate(values))


@metric("k_reciprocal")
@dataclass(eq=False)
class KReciprocal:
    """Compares faces by the overlap of their sets of mutual ``k`` nearest gallery faces.

    Each set is averaged with those of the ``expansion`` nearest faces. The result is the Jaccard
    distance of the sets, mixed with a share ``weight`` of the original distance. Queries never see
    other queries outside the gallery. No other re-ranking can follow it.

    Zhong et al.'s code differs in five ways. It pools all queries with the gallery, so that one
    query's result depends on the others. It squares the distances that it is given. Its defaults,
    for galleries with many photos of each person, are k=20 and expansion=5 (its k2 = 6 counts the
    face itself). It rounds half of an odd k to the even number, where this rounds down. And it
    lets the sort decide among faces tied at the k-th place, where this leaves them all out.
    """

    k: NeighbourCount = 7
    expansion: Annotated[int, Field(ge=0, le=200)] = 1
    weight: Annotated[float, Field(ge=0, le=1)] = 0.3

    def rerank(self, space: Space) -> Space:
        faces = len(space.gallery) + len(space.queries) * (space.queries is not space.gallery)
        entries = min(len(space.gallery), (self.k + 1) * (self.expansion + 1))
        check_memory("k_reciprocal", faces * entries * _BYTES_PER_ENTRY, "give a smaller k")
        own, asking = of_gallery_and_queries(space, max(self.k, self.expansion))
        codes, scales = self._encode(space, space.gallery, space.gallery_rows, own, own)
        gallery = self._expand(codes, own, codes)
        positions = np.arange(len(space.gallery), dtype=np.float64)[:, None]
        queries, query_positions = gallery, positions
        if space.queries is not space.gallery:
            queries, scales = self._encode(space, space.queries, space.query_rows, asking, own)
            queries = self._expand(queries, asking, codes)
            query_positions = np.arange(len(space.queries), dtype=np.float64)[:, None]
        distance = _Jaccard(space, queries, gallery, scales, self.weight)
        return Space(distance, query_positions, positions, space.query_rows, space.gallery_rows)

    def _encode(
        self, space: Space, features: Array, rows: Array, found: Neighbours, own: Neighbours
    ) -> tuple["csr_array", Array]:
        """Weights over the gallery: the mutual neighbours, and the circles that they bring. Also
        what each face's distances are divided by."""
        from scipy.sparse import csr_array, eye_array

        from bench.ranking.exact.farthest import farthest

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
        scales = farthest(space.distance, features, space.gallery, space.threads)
        scales[scales == 0] = 1
        distances = _listed_distances(space, features, codes)
        codes.data = np.exp(-distances / np.repeat(scales, np.diff(codes.indptr)))
        return _rows_sum_to_one(codes), scales

    def _expand(self, codes: "csr_array", found: Neighbours, gallery: "csr_array") -> "csr_array":
        return _rows_sum_to_one(codes + found.graph(found.within(self.expansion)) @ gallery)
