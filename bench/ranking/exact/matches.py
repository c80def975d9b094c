"""Which gallery items show a query's person, and which of those count as its true matches."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.base import batch_rows
from bench.metrics.fixed.kernels.pair_values import reduce_ranges
from bench.metrics.space import Distance
from bench.ranking.exact.blocks import checked_distances, is_built_in
from bench.ranking.ranking import Search, own_positions
from ilmnn._lanes import inner

# Gallery columns, and where each query's run of them starts and stops: the start of ``Matches``.
Runs = tuple[Array, Array, Array]


class Matches(NamedTuple):
    """An index from queries to gallery columns (positions in the gallery).

    Attributes:
        by_person: The columns, sorted by person and then ascending.
        starts, stops: Query ``i``'s person has the columns ``by_person[starts[i]:stops[i]]``.
        own: The column of the query's own face, or -1.
        query_cameras, gallery_cameras: A match needs another camera. Without cameras, 0 and 1.
    """

    by_person: Array
    starts: Array
    stops: Array
    own: Array
    query_cameras: Array
    gallery_cameras: Array

    @classmethod
    def of(cls, search: Search) -> "Matches":
        by_person = np.argsort(search.gallery_people, kind="stable")
        people = search.gallery_people[by_person]
        starts = np.searchsorted(people, search.query_people, "left")
        stops = np.searchsorted(people, search.query_people, "right")
        own = own_positions(search.space, search.space.query_rows)
        cameras = search.query_cameras, search.gallery_cameras
        if search.query_cameras is None:
            cameras = np.zeros(len(own)), np.ones(len(people))
        return cls(by_person, starts, stops, own, *(np.asarray(c, np.int32) for c in cameras))

    @property
    def sizes(self) -> Array:
        """How many gallery items show each query's person."""
        return self.stops - self.starts

    def select(self, block: slice | Array) -> "Matches":
        """The same for a block of the queries."""
        cameras = self.query_cameras[block]
        starts, stops, own = self.starts[block], self.stops[block], self.own[block]
        return Matches(self.by_person, starts, stops, own, cameras, self.gallery_cameras)

    def pairs(self) -> tuple[Array, Array, Array]:
        """Every pair of one person, by query: the query, the column, and whether it counts."""
        queries = np.repeat(np.arange(len(self.starts)), self.sizes)
        columns = self.by_person[concatenated_ranges(self.starts, self.sizes)]
        return queries, columns, is_true_match(self, queries, columns)


@inner
def is_true_match(matches: Matches, query: Any, column: Any) -> Any:
    """For a query and a column of one person, or for arrays of them."""
    other_camera = matches.gallery_cameras[column] != matches.query_cameras[query]
    return other_camera & (column != matches.own[query])


def run_values(
    distance: Distance, queries: Array, gallery: Array, runs: Runs, most: int = 2**17
) -> Array:
    """From each query in turn to the columns of its run, reading up to ``most`` rows at once.

    A built-in distance's values are left reduced. Queries that share a run are best consecutive.
    """
    columns, starts, stops = runs
    step = min(most, batch_rows(gallery.shape[1]))
    if not is_built_in(distance):
        edges = [0, *np.flatnonzero(np.diff(starts) | np.diff(stops)) + 1, len(starts)]
        parts = ((queries[a:b], gallery[columns[starts[a] : stops[a]]]) for a, b in pairwise(edges))
        return np.concatenate([checked_distances(distance, *part, step).ravel() for part in parts])
    embedded, sizes = distance.embed(queries), stops - starts
    offsets = offsets_of(sizes)
    values = np.empty(offsets[-1])
    # Only these runs are read, each once.
    ends, run = np.unique(stops[sizes > 0], return_inverse=True)
    firsts = ends.copy()
    np.minimum.at(firsts, run, starts[sizes > 0])
    needed = concatenated_ranges(firsts, ends - firsts)
    begins = np.searchsorted(needed, starts)
    for first in range(0, len(needed), step):
        rows = distance.embed(gallery[columns[needed[first : first + step]]])
        starts = begins - first
        at = offsets[:-1] - starts
        reduce_ranges(int(distance.reduction), embedded, rows, starts, starts + sizes, at, values)
    return values


def offsets_of(sizes: Array) -> Array:
    """Where each of some consecutive runs starts, and then where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def concatenated_ranges(starts: Array, sizes: Array) -> Array:
    offsets = offsets_of(sizes)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
