"""Re-ranking that moves each face towards its neighbours in the gallery."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from bench.arrays import Array
from bench.metrics.space import Space
from bench.ranking.rerank.neighbours import nearest, of_gallery_and_queries
from bench.registry import metric

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NeighbourCount = Annotated[int, Field(ge=1, le=200)]

_BLOCK_VALUES = 2**22


def _averaged(features: Array, graph: "csr_array", gallery: Array) -> Array:
    # Summed in float64, so that faces with the same neighbours become equal in any file order.
    out = np.empty(features.shape, np.result_type(features.dtype, np.float32))
    counts = (1 + graph.sum(axis=1))[:, None]
    step = max(1, _BLOCK_VALUES // max(graph.shape))
    for start in range(0, out.shape[1], step):
        some = slice(start, start + step)
        out[:, some] = (graph @ gallery[:, some] + features[:, some]) / counts
    return out


@metric("query_expansion")
@dataclass(eq=False)
class QueryExpansion:
    """Replaces each query by the mean of itself and its ``k`` nearest gallery faces."""

    k: NeighbourCount = 3

    def rerank(self, space: Space) -> Space:
        found = nearest(space, space.queries, space.query_rows, self.k)
        graph = found.graph(found.within(self.k))
        return replace(space, queries=_averaged(space.queries, graph, space.gallery))


@metric("smoothing")
@dataclass(eq=False)
class Smoothing:
    """Replaces every face by the mean of itself and its mutual ``k`` nearest gallery faces.

    Two faces are mutual neighbours when each is among the other's ``k`` nearest. Each of the
    ``rounds`` finds the neighbours afresh. Queries never see other queries outside the gallery.
    """

    k: NeighbourCount = 5
    rounds: Annotated[int, Field(ge=1, le=20)] = 2

    def rerank(self, space: Space) -> Space:
        for _ in range(self.rounds):
            space = self._round(space)
        return space

    def _round(self, space: Space) -> Space:
        own, asking = of_gallery_and_queries(space, self.k)
        gallery = _averaged(space.gallery, own.graph(own.mutual(own, self.k)), space.gallery)
        if space.queries is space.gallery:
            return replace(space, queries=gallery, gallery=gallery)
        graph = asking.graph(asking.mutual(own, self.k))
        return replace(
            space, queries=_averaged(space.queries, graph, space.gallery), gallery=gallery
        )
