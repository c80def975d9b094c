"""What all indexes share: building one for a gallery, and asking it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np

from bench.arrays import Array, digest
from bench.errors import UndefinedError
from bench.metrics.fixed.base import FixedDistance, batch_rows
from bench.metrics.fixed.reduction import Reduction
from bench.metrics.fixed.vectors import Correlation, Cosine
from bench.ranking.exact.blocks import is_built_in
from bench.ranking.indexes.storing import built_once
from bench.ranking.ranking import IndexRanking, Search
from bench.representations.sizes import check_memory

# Squares of such numbers stay well inside float32's range.
_SMALLEST, _LARGEST = 1e-12, 1e12
_VALUES_AT_ONCE = 2**22
_VECTORS: dict[type, str] = {
    Cosine: "scaled to unit length",
    Correlation: "less their own mean, then unit length",
}


@dataclass(frozen=True)
class Recipe:
    """All that decides what is built, and nothing that acts only on queries.

    Attributes:
        factory: In the notation of faiss's ``index_factory``.
        width: The features that it takes; a face with fewer gets zeros.
        face_bytes: About what it needs for each face.
        training_faces: How many gallery faces, at most, its clusters are fitted on.
        settings: Values for the index's attributes.
    """

    factory: str
    width: int
    face_bytes: int
    training_faces: int = 0
    settings: Mapping[str, int] = field(default_factory=dict)


class IndexSearcher:
    """Ranks the first ``depth`` faces that an index returns. The index never sees who they are."""

    depth: int
    random_state: int

    def recipe(self, faces: int, features: int) -> Recipe:
        raise NotImplementedError

    def parameters(self) -> str:
        """In the notation of faiss's ``ParameterSpace``."""
        return ""

    def rank(self, search: Search) -> IndexRanking:
        import faiss

        from bench.ranking.shortlists import ranking_from  # imports numba

        space, distance = search.space, search.space.distance
        if not (is_built_in(distance) and distance.reduction == Reduction.SQUARES):
            raise UndefinedError("an index searches by l2, cosine or correlation only")
        largest = distance.check(space.queries, space.gallery)
        if largest and not _SMALLEST <= largest <= _LARGEST:
            raise UndefinedError(f"an index works in float32, and a feature is {largest:g}")
        marks, features = _survey(distance, space.gallery, self.random_state)
        recipe = self.recipe(len(marks), features)
        check_memory("This index", len(marks) * recipe.face_bytes, "use ivf_pq")
        # Faces are added in the order of their marks, so the order of the files decides nothing.
        order = np.argsort(marks, kind="stable")
        key = digest(marks[order], recipe, faiss.__version__)

        def vectors(rows: Array) -> Array:
            out = np.zeros((len(rows), recipe.width), np.float32)
            out[:, :features] = distance.embed(rows)[:, :features]
            return out

        def build() -> Any:
            index = faiss.index_factory(recipe.width, recipe.factory)
            for name, value in recipe.settings.items():
                owner, _, attribute = name.rpartition(".")
                setattr(attrgetter(owner)(index), attribute, value)
            step = max(1, _VALUES_AT_ONCE // recipe.width)
            if recipe.training_faces:
                index.train(vectors(space.gallery[order[: recipe.training_faces]]))
            for start in range(0, len(order), step):
                index.add(vectors(space.gallery[order[start : start + step]]))
            return index

        spent: list[float] = []

        def ask(queries: Array, count: int) -> tuple[Array, Array]:
            start = time.perf_counter()
            squares, found = index.search(vectors(queries), count)
            spent.append(time.perf_counter() - start)
            distances = distance.finish(np.maximum(squares, 0, dtype=np.float64))
            return np.where(found >= 0, order[found], -1), distances

        threads_before = faiss.omp_get_max_threads()
        try:
            # With more threads, some versions of faiss build another graph each time.
            faiss.omp_set_num_threads(1)
            index, size, seconds = built_once(search.folder, key, build)
            settings: Any = faiss.ParameterSpace()  # its stubs lack the form that takes text
            settings.set_index_parameters(index, self.parameters())
            faiss.omp_set_num_threads(search.threads)
            ranking = ranking_from(ask, search, self.depth)
        finally:
            faiss.omp_set_num_threads(threads_before)
        return IndexRanking(
            **vars(ranking),
            depth=self.depth,
            bytes_per_face=size / len(order),
            build_seconds=seconds,
            query_seconds=sum(spent),
            faiss={
                "dimension": recipe.width,
                "factory": recipe.factory,
                "faiss_metric": "METRIC_L2",
                "parameters": self.parameters(),
                "vectors": _VECTORS.get(type(distance), "as they are"),
                "training_faces": min(recipe.training_faces, len(order)),
            },
        )


def _survey(distance: FixedDistance, gallery: Array, seed: int) -> tuple[Array, int]:
    """A random 64-bit mark that each face's features decide, and how many features to index."""
    features = gallery.shape[1]
    factors = np.random.default_rng(seed).integers(2**64, size=features + 1, dtype=np.uint64) | 1
    marks, step, indexed = [], batch_rows(features), features
    for start in range(0, len(gallery), step):
        rows = distance.embed(gallery[start : start + step]).astype(np.float32)
        marks.append(rows.view(np.uint32) @ factors[: rows.shape[1]])
        # Cosine adds a feature that is zero for all but a face of zeros.
        indexed = max(indexed, features + bool(rows[:, features:].any()))
    return np.concatenate(marks), indexed
