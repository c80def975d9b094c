"""Rank without sorting: count the wrong faces ahead of each true match."""

import numpy as np

from bench.arrays import Array
from bench.metrics.space import Space
from bench.scoring.blocks import bytes_per_thread, checked_distances, cut, in_threads
from bench.scoring.matches import Matches, offsets_of
from bench.scoring.ranking import Ranking
from bench.scoring.tally import Tally, count_rows, finish_tally, start_tally


def rank(
    space: Space,
    query_people: Array,
    gallery_people: Array,
    *,
    query_cameras: Array | None = None,
    gallery_cameras: Array | None = None,
    neighbours: int = 10,
    memory_mb: float = 256,
    threads: int = 1,
) -> Ranking:
    """The exact rank of every true match, and each query's nearest faces."""
    matches = Matches.of(space, query_people, gallery_people, query_cameras, gallery_cameras)
    budget = bytes_per_thread(memory_mb, threads)

    def work(block: slice) -> Ranking:
        tally = _count(space, block, matches.select(block), neighbours)
        return finish_tally(tally, space.gallery_rows)

    blocks = cut(np.full(len(space.queries), 32 * len(space.gallery) + 1), budget, threads)
    parts = list(in_threads(work, blocks or [slice(0, 0)], threads))
    return Ranking(
        np.concatenate([part.ranks for part in parts]),
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.neighbours for part in parts]),
        np.concatenate([part.distances for part in parts]),
        np.concatenate([part.tied for part in parts]),
    )


def _count(space: Space, block: slice, matches: Matches, neighbours: int) -> Tally:
    distances = checked_distances(space.distance, space.queries[block], space.gallery, 4096)
    queries, columns, _ = matches.pairs()
    tally = start_tally(matches, distances[queries, columns], neighbours)
    distances[queries, columns] = np.nan
    enrolled = np.flatnonzero(matches.own >= 0)
    distances[enrolled, matches.own[enrolled]] = np.nan
    count_rows(tally, distances)
    return tally
