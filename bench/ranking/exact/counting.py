"""Rank without sorting: count the wrong faces ahead of each true match."""

from functools import partial

import numpy as np

from bench.arrays import Array
from bench.ranking.exact.blocks import checked_distances, cut, finished, is_built_in
from bench.ranking.exact.matches import Matches, offsets_of
from bench.ranking.exact.screening import screened_tally, slab_rows
from bench.ranking.exact.tally import SORTED_ALONE, Tally, count_rows, finish_tally, start_tally
from bench.ranking.ranking import Ranking, Search
from bench.threads import in_threads

# Working memory, temporaries included.
_BYTES_PER_MATCH = 48
# Screening a query's long run of matches makes no temporaries of that length.
_BYTES_PER_SCREENED_MATCH = 18
_BYTES_PER_FEATURE = 24
_BYTES_PER_NEIGHBOUR = 48
_BYTES_PER_DISTANCE = 32
# Preparing the gallery for a block costs little beside this many queries.
_BLOCK_QUERIES = 4096


def rank(search: Search) -> Ranking:
    """The exact rank of every true match, and each query's nearest faces.

    Neither the memory nor the threads change the outcome. Equally near neighbours are listed wrong
    faces first, then by row.
    """
    space, matches = search.space, Matches.of(search)
    if not len(space.queries) or not len(space.gallery):
        nothing = start_tally(matches, np.empty(0), search.neighbours)
        return finish_tally(nothing, space.gallery_rows)
    costs = _BYTES_PER_FEATURE * space.queries.shape[1] + _BYTES_PER_NEIGHBOUR * search.neighbours
    is_lean = is_built_in(space.distance) & (matches.sizes > SORTED_ALONE)
    costs += np.where(is_lean, _BYTES_PER_SCREENED_MATCH, _BYTES_PER_MATCH) * (matches.sizes + 1)
    for_queries, for_gallery = search.bytes_per_thread * 2 // 3, search.bytes_per_thread // 3
    if is_built_in(space.distance):
        largest = space.distance.check(space.queries, space.gallery)
        step = slab_rows(space.gallery, matches.sizes.mean(), for_gallery)
        count = partial(screened_tally, search, largest, step)
        costs = np.maximum(costs, for_queries // _BLOCK_QUERIES)
    else:
        step = max(1, for_gallery // (_BYTES_PER_FEATURE * space.gallery.shape[1]))
        count = partial(_from_whole_rows, search, step)
        costs += _BYTES_PER_DISTANCE * len(space.gallery)

    def work(block: slice) -> Ranking:
        return finish_tally(count(space.queries[block], matches.select(block)), space.gallery_rows)

    parts = list(in_threads(work, cut(costs, for_queries, search.threads), search.threads))
    return Ranking(
        np.concatenate([part.ranks for part in parts]),
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.neighbours for part in parts]),
        finished(space.distance, np.concatenate([part.distances for part in parts])),
        np.concatenate([part.tied for part in parts]),
    )


def _from_whole_rows(search: Search, step: int, queries: Array, matches: Matches) -> Tally:
    """Any distance: a block's rows are kept whole, so that each pair is evaluated once."""
    distances = checked_distances(search.space.distance, queries, search.space.gallery, step)
    rows, columns, _ = matches.pairs()
    tally = start_tally(matches, distances[rows, columns], search.neighbours)
    distances[rows, columns] = np.nan
    enrolled = np.flatnonzero(matches.own >= 0)
    distances[enrolled, matches.own[enrolled]] = np.nan
    count_rows(tally, distances)
    return tally
