"""faiss's indexes, as the last step of a metric. Arguments have faiss's names."""

from dataclasses import dataclass
from math import isqrt
from typing import Annotated

from pydantic import Field

from bench.errors import UndefinedError
from bench.ranking.indexes.searcher import IndexSearcher, Recipe
from bench.registry import metric

_EXTRA = ("index", "faiss")
# Each byte of a code picks one of this many centroids; a smaller gallery gets fewer bits.
_CODE_CENTROIDS, _FEWEST_CENTROIDS = 256, 8
_TRAINING_FACES_PER_CENTROID = 64

Depth = Annotated[int, Field(ge=1, le=1000)]
Effort = Annotated[int, Field(ge=1, le=4096)]
Lists = Annotated[int, Field(ge=1, le=2**16)]
CodeBytes = Annotated[int, Field(ge=1, le=256)]


@metric("hnsw", role="searcher", extra=_EXTRA)
@dataclass(eq=False)
class Hnsw(IndexSearcher):
    """An index that walks a graph in which each face has about ``m`` links (HNSW). It keeps
    ``ef_construction`` candidates while it is built, and ``ef_search`` for a query."""

    m: Annotated[int, Field(ge=2, le=128)] = 16
    ef_construction: Effort = 40
    ef_search: Effort = 64
    depth: Depth = 10
    random_state: int = 0

    def recipe(self, faces: int, features: int) -> Recipe:
        settings = {"hnsw.efConstruction": self.ef_construction}
        return Recipe(f"HNSW{self.m}", features, 4 * features + 8 * self.m, settings=settings)

    def parameters(self) -> str:
        return f"efConstruction={self.ef_construction},efSearch={self.ef_search}"


@metric("ivf", role="searcher", extra=_EXTRA)
@dataclass(eq=False)
class Ivf(IndexSearcher):
    """An index that sorts the gallery into ``nlist`` clusters, and compares a query with the faces
    of the ``nprobe`` nearest (IVF). By default ``nlist`` is the root of the gallery's size."""

    nlist: Lists | None = None
    nprobe: Lists = 8
    depth: Depth = 10
    random_state: int = 0

    def recipe(self, faces: int, features: int) -> Recipe:
        lists = _lists(self.nlist, faces)
        return _trained(f"IVF{lists},Flat", features, 4 * features, lists, "cp")

    def parameters(self) -> str:
        return f"nprobe={self.nprobe}"


@metric("pq", role="searcher", extra=_EXTRA)
@dataclass(eq=False)
class Pq(IndexSearcher):
    """An index that stores each face in ``m`` bytes, one for each slice of its features, and
    compares a query with them all (product quantisation)."""

    m: CodeBytes = 16
    depth: Depth = 10
    random_state: int = 0

    def recipe(self, faces: int, features: int) -> Recipe:
        codes, width = _codes(self.m, faces, features)
        return _trained(codes, width, self.m, _CODE_CENTROIDS, "pq.cp")


@metric("ivf_pq", role="searcher", extra=_EXTRA)
@dataclass(eq=False)
class IvfPq(IndexSearcher):
    """An index with the clusters of ``ivf`` that stores its faces as ``pq`` does."""

    m: CodeBytes = 16
    nlist: Lists | None = None
    nprobe: Lists = 8
    depth: Depth = 10
    random_state: int = 0

    def recipe(self, faces: int, features: int) -> Recipe:
        lists, (codes, width) = _lists(self.nlist, faces), _codes(self.m, faces, features)
        centroids = max(lists, _CODE_CENTROIDS)
        return _trained(f"IVF{lists},{codes}", width, self.m, centroids, "cp", "pq.cp")

    def parameters(self) -> str:
        return f"nprobe={self.nprobe}"


def _trained(factory: str, width: int, size: int, centroids: int, *clusterings: str) -> Recipe:
    # faiss would print advice on every small gallery.
    quiet = {f"{name}.min_points_per_centroid": 1 for name in clusterings}
    return Recipe(factory, width, size, _TRAINING_FACES_PER_CENTROID * centroids, quiet)


def _lists(asked: int | None, faces: int) -> int:
    if asked and asked > faces:
        raise UndefinedError(f"nlist={asked} is more than the gallery's {faces:,} faces")
    return asked or isqrt(faces)


def _codes(slices: int, faces: int, features: int) -> tuple[str, int]:
    """faiss's name for them, and the features with zeros added to make the slices equal."""
    if faces < _FEWEST_CENTROIDS:
        raise UndefinedError(
            f"product quantisation needs {_FEWEST_CENTROIDS} gallery faces or more"
        )
    if slices > features:
        raise UndefinedError(f"m={slices} is more than the {features} features")
    bits = min(faces, _CODE_CENTROIDS).bit_length() - 1
    return f"PQ{slices}x{bits}np", features + -features % slices
