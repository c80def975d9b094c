"""The running count for a block of queries, fed with exact distances."""

from typing import NamedTuple

import numpy as np

from bench.arrays import Array
from bench.ranking.exact.matches import Matches, is_true_match
from bench.ranking.ranking import Ranking
from ilmnn._lanes import inner, kernel

# A neighbour's key is its column, plus this for a true match, so that wrong faces win ties.
_MATCH = 2**40
_NOBODY = 2 * _MATCH
# Fewer matches than this are sorted for many queries at once.
SORTED_ALONE = 100


class Tally(NamedTuple):
    """What is kept of the gallery items seen so far.

    Attributes:
        offsets: Query ``i``'s true matches are ``offsets[i]:offsets[i + 1]`` of the next two.
        thresholds: Their distances, ascending for each query.
        ahead: The wrong faces that rank before this match and after the previous one.
        tied: Whether a wrong face was exactly as far as one of the query's matches.
        nearest, keys: ``(q, k)`` the smallest distances, ascending, and whose they are.
    """

    offsets: Array
    thresholds: Array
    ahead: Array
    tied: Array
    nearest: Array
    keys: Array


def start_tally(matches: Matches, distances: Array, neighbours: int) -> Tally:
    """A tally that has seen the true matches. It takes over the ``distances`` of their pairs."""
    n_queries = len(matches.starts)
    offsets, tied = np.zeros(n_queries + 1, np.int64), np.zeros(n_queries, np.bool_)
    nearest, keys = (np.full((n_queries, neighbours), none) for none in (np.inf, _NOBODY))
    _take_matches(matches, distances, offsets, nearest, keys)
    thresholds, sizes = distances[: offsets[-1]], np.diff(offsets)
    for i in np.flatnonzero(sizes >= SORTED_ALONE):
        thresholds[offsets[i] : offsets[i + 1]].sort()
    for size in np.unique(sizes[(sizes > 1) & (sizes < SORTED_ALONE)]):
        runs = offsets[:-1][sizes == size, None] + np.arange(size)
        thresholds[runs] = np.sort(thresholds[runs], axis=1)
    return Tally(offsets, thresholds, np.zeros(len(thresholds), np.int32), tied, nearest, keys)


def finish_tally(tally: Tally, gallery_rows: Array) -> Ranking:
    """It takes over the tally's arrays."""
    _ahead_to_ranks(tally.offsets, tally.ahead)
    found = tally.keys != _NOBODY
    neighbours = np.full(tally.keys.shape, -1, np.int64)
    neighbours[found] = gallery_rows[tally.keys[found] % _MATCH]
    return Ranking(tally.ahead, tally.offsets, neighbours, tally.nearest, tally.tied)


@inner
def first_at_least(values: Array, start: int, stop: int, value: float) -> int:
    """Where ``value`` would go in the ascending ``values[start:stop]``, before its equals."""
    size = stop - start
    while size > 1:
        # By arithmetic: a branch here would be mispredicted every other time.
        half = size >> 1
        start += half * (values[np.uint64(start + half - 1)] < value)
        size -= half
    return start + (size > 0 and values[np.uint64(start)] < value)


@inner
def count_wrong_face(thresholds: Array, ahead: Array, distance: float, passed: int) -> bool:
    """Count it for one query, and say whether it ties with a true match.

    It is known to be farther than the first ``passed`` thresholds.
    """
    stop = min(passed + 2, len(thresholds))
    if stop and thresholds[stop - 1] < distance:
        stop = len(thresholds)
    match = first_at_least(thresholds, passed, stop, distance)
    if match == len(thresholds):
        return False
    ahead[match] += 1
    return thresholds[match] == distance


@inner
def offer_neighbour(nearest: Array, keys: Array, distance: float, key: int) -> None:
    """Insert it among one query's neighbours, if it is near enough."""
    place = len(nearest)
    while place and (
        distance < nearest[place - 1] or (distance == nearest[place - 1] and key < keys[place - 1])
    ):
        place -= 1
        if place + 1 < len(nearest):
            nearest[place + 1], keys[place + 1] = nearest[place], keys[place]
    if place < len(nearest):
        nearest[place], keys[place] = distance, key


@kernel
def _take_matches(
    matches: Matches, distances: Array, offsets: Array, nearest: Array, keys: Array
) -> None:
    """Move the distances of the pairs that count to the front, and offer them as neighbours."""
    pair = n_taken = 0
    for i in range(len(matches.starts)):
        for column in matches.by_person[matches.starts[i] : matches.stops[i]]:
            if is_true_match(matches, i, column):
                distances[n_taken] = distance = distances[pair]
                n_taken += 1
                if nearest.shape[1] and distance <= nearest[i, -1]:
                    offer_neighbour(nearest[i], keys[i], distance, column + _MATCH)
            pair += 1
        offsets[i + 1] = n_taken


@kernel
def _ahead_to_ranks(offsets: Array, ahead: Array) -> None:
    for i in range(len(offsets) - 1):
        rank, run = 0, ahead[offsets[i] : offsets[i + 1]]
        for match in range(len(run)):
            run[match] = rank = rank + run[match] + 1


@kernel
def count_rows(tally: Tally, distances: Array) -> None:
    """Count whole rows of distances, in which all but the wrong faces are NaN."""
    for i in range(len(distances)):
        start, stop = tally.offsets[i], tally.offsets[i + 1]
        thresholds, ahead = tally.thresholds[start:stop], tally.ahead[start:stop]
        row, nearest, keys = distances[i], tally.nearest[i], tally.keys[i]
        tied, last = False, len(thresholds) - 1
        for column in range(len(row) if len(thresholds) else 0):
            # Without a branch, which would be mispredicted. A NaN is at most no threshold.
            match = np.uint64(first_at_least(thresholds, np.int64(0), last, row[column]))
            ahead[match] += row[column] <= thresholds[match]
            tied |= row[column] == thresholds[match]
        tally.tied[i] |= tied
        for column in range(len(row) if len(nearest) else 0):
            if row[column] <= nearest[-1]:
                offer_neighbour(nearest, keys, row[column], column)
