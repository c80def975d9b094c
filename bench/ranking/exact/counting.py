"""Rank without sorting: count the wrong faces ahead of each true match."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bench.metrics.fixed.base import FixedDistance
from bench.ranking.exact.blocks import checked_distances, cut, is_built_in
from bench.ranking.exact.matches import Matches, offsets_of
from bench.ranking.exact.screening import screened_tally, slab_rows
from bench.ranking.exact.tally import SORTED_ALONE, count_rows, finish_tally, start_tally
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
    for_queries = search.bytes_per_thread * 2 // 3
    if is_built_in(space.distance):
        work = _screened(search, space.distance, matches)
        costs = np.maximum(costs, for_queries // _BLOCK_QUERIES)
    else:
        work = partial(_from_whole_rows, search, matches)
        costs += _BYTES_PER_DISTANCE * len(space.gallery)
    parts = list(in_threads(work, cut(costs, for_queries, search.threads), search.threads))
    return Ranking(
        np.concatenate([part.ranks for part in parts]),
        offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
        np.concatenate([part.neighbours for part in parts]),
        np.concatenate([part.distances for part in parts]),
        np.concatenate([part.tied for part in parts]),
    )


def _screened(
    search: Search, distance: FixedDistance, matches: Matches
) -> Callable[[slice], Ranking]:
    space, neighbours = search.space, search.neighbours
    queries, gallery = np.asarray(space.queries), np.asarray(space.gallery)
    largest = distance.check(queries, queries if space.queries is space.gallery else gallery)
    step = slab_rows(gallery.shape[1], matches.sizes.mean(), search.bytes_per_thread // 3)
    step = min(len(gallery), step)

    def work(block: slice) -> Ranking:
        tally = screened_tally(
            distance, queries[block], gallery, matches.select(block), neighbours, largest, step
        )
        ranking = finish_tally(tally, space.gallery_rows)
        return replace(ranking, distances=distance.finish(ranking.distances))

    return work


def _from_whole_rows(search: Search, matches: Matches, block: slice) -> Ranking:
    """Any distance: a block's rows are kept whole, so that each pair is evaluated once."""
    space, chosen = search.space, matches.select(block)
    step = max(1, search.bytes_per_thread // 3 // (_BYTES_PER_FEATURE * space.gallery.shape[1]))
    distances = checked_distances(space.distance, space.queries[block], space.gallery, step)
    queries, columns, _ = chosen.pairs()
    tally = start_tally(chosen, distances[queries, columns], search.neighbours)
    distances[queries, columns] = np.nan
    enrolled = np.flatnonzero(chosen.own >= 0)
    distances[enrolled, chosen.own[enrolled]] = np.nan
    count_rows(tally, distances)
    return finish_tally(tally, space.gallery_rows)
