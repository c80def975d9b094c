"""From an index's lists of neighbours to the ranks of true matches."""

from collections.abc import Callable

import numpy as np

from bench.arrays import Array
from bench.ranking.exact.blocks import cut
from bench.ranking.exact.matches import Matches, is_true_match, offsets_of
from bench.ranking.ranking import Ranking, Search

# Gives ``(queries, count)`` gallery columns, padded with -1, and their distances.
Ask = Callable[[Array, int], tuple[Array, Array]]

# Working memory, temporaries included.
_BYTES_PER_LISTED = 128
_BYTES_PER_FEATURE = 24


def ranking_from(ask: Ask, search: Search, depth: int) -> Ranking:
    """A true match that is not among the first ``depth`` gets rank 0."""
    space, matches, budget = search.space, Matches.of(search), search.bytes_per_thread
    n_queries, listed = len(space.queries), max(depth, search.neighbours)
    n_matches = np.zeros(n_queries, np.int64)
    for part in cut(_BYTES_PER_LISTED * (matches.sizes + 1), budget, 1):
        queries, _, counts = matches.select(part).pairs()
        n_matches[part] = np.bincount(queries[counts], minlength=part.stop - part.start)
    # Room for the faces that are left out, and for one more, which shows a tie across the end.
    wanted = listed + 1 + matches.sizes - n_matches

    offsets, tied = offsets_of(n_matches), np.zeros(n_queries, np.bool_)
    ranks = np.zeros(offsets[-1], np.int32)
    neighbours = np.full((n_queries, search.neighbours), -1, np.int64)
    distances = np.full(neighbours.shape, np.inf)
    for count in np.unique(wanted).tolist():
        alike = np.flatnonzero(wanted == count)
        cost = _BYTES_PER_LISTED * count + _BYTES_PER_FEATURE * space.queries.shape[1]
        for part in cut(np.full(len(alike), cost), budget, 1):
            block = alike[part]
            found = _in_order(search, matches, block, *ask(space.queries[block], count))
            columns, values, right = (array[:, : listed + 1] for array in found)
            wrong = ~right & (columns >= 0)
            tied[block] = np.any(wrong[:, :-1] & right[:, 1:] & (np.diff(values) == 0), axis=1)
            # More wrong faces may share the last distance, and they would all rank first.
            last = values == values[:, -1:]
            right &= ~(last & np.any(last & wrong, axis=1, keepdims=True))
            query, place = np.nonzero(right[:, :depth])
            ranks[offsets[block[query]] + np.cumsum(right, axis=1)[query, place] - 1] = place + 1
            shown = columns[:, : search.neighbours]
            neighbours[block] = np.where(shown >= 0, space.gallery_rows[shown], -1)
            distances[block] = np.where(shown >= 0, values[:, : search.neighbours], np.inf)
    return Ranking(ranks, offsets, neighbours, distances, tied)


def _in_order(
    search: Search, matches: Matches, block: Array, columns: Array, distances: Array
) -> list[Array]:
    """The columns that count, nearest and wrong faces first, their distances, and which are true
    matches. The rest become -1, at the largest float."""
    same = search.gallery_people[columns] == search.query_people[block, None]
    right = same & is_true_match(matches, block[:, None], columns) & (columns >= 0)
    counts = (columns >= 0) & (right | ~same)
    columns, distances = (
        np.where(counts, columns, -1),
        np.where(counts, distances, np.finfo(float).max),
    )
    order = np.lexsort((columns, right, distances))
    return [np.take_along_axis(array, order, axis=1) for array in (columns, distances, right)]
