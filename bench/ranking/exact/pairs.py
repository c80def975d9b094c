"""Verification over all pairs: the counts behind an exact ROC, without keeping the impostors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bench.arrays import Array
from bench.ranking.exact.blocks import finished, is_built_in
from bench.ranking.exact.genuine import GenuinePairs
from bench.ranking.exact.impostors import GRID_POINTS, ImpostorCounts, count_impostors
from bench.ranking.ranking import Search

# Up to this many pairs, all are computed in float64.
_FEW_PAIRS = 2**23
# So they are if the genuine pairs share fewer distances than this: ties cannot be interpolated.
_FEW_VALUES = 2**14
# The ROC is exact at every genuine pair up to this false accept rate.
_EXACT_RATE = 0.01
# One query in so many shows roughly where that rate and the equal error rate lie.
_SAMPLE_STEP = 32
# How far the sample's rates may be from the truth, as shares, without costing a second pass.
_LOW_RATE_MARGIN, _EQUAL_RATE_MARGIN = 0.2, 0.03


@dataclass(frozen=True, eq=False)
class PairCounts:
    """Genuine pairs (one person) and impostor pairs (two), accepted at or below a threshold.

    Attributes:
        genuine: ``(m,)`` the genuine pairs' distances, ascending.
        impostors_below, impostors_within: ``(m,)`` the impostor pairs nearer than each, and those
            no farther; one array if nothing ties. Beyond about eight million pairs, the counts are
            exact up to a false accept rate of 1 %, around the equal error rate and at the grid's
            values, and interpolated between those values elsewhere.
        impostors: All impostor pairs.
        grid: ``(t,)`` some distinct values of ``genuine``, ascending, from its first to its last.
        people: ``(p,)`` the queries' people, ascending.
        person_within: ``(p, t)`` the impostor pairs no farther than each grid value that have a
            face of this person on either side.
        person_impostors: ``(p,)`` all impostor pairs with a face of this person on either side.
        sum_by_query: Given a function from ``n`` distances to ``(k, n)`` weights, the ``(k, q)``
            sums over each query's genuine pairs.
    """

    genuine: Array
    impostors_below: Array
    impostors_within: Array
    impostors: int
    grid: Array
    people: Array
    person_within: Array
    person_impostors: Array
    sum_by_query: Callable[[Callable[[Array], Array]], Array]


def pair_counts(search: Search) -> PairCounts:
    """Count every query with every gallery item; each unordered pair once if they are one array.

    A face with itself is no pair, nor are two faces of one person from one camera. Neither the
    memory nor the threads change the outcome.
    """
    space, distance, pairs = search.space, search.space.distance, GenuinePairs(search)
    genuine = pairs.ascending()
    # Cosine spacing: the rates that matter lie near 0 and 1.
    shares = (1 - np.cos(np.linspace(0, np.pi, GRID_POINTS if len(genuine) else 0))) / 2
    grid = np.unique(genuine[np.rint(shares * (len(genuine) - 1)).astype(np.int64)])
    ends = np.searchsorted(genuine, grid, side="right")

    people, asking = np.unique(search.query_people, return_inverse=True)
    listed = np.searchsorted(people, search.gallery_people).astype(np.int32)
    # One last number stands for all the gallery's people who never query.
    listed[~np.isin(search.gallery_people, people)] = len(people)
    search = replace(search, query_people=asking.astype(np.int32), gallery_people=listed)

    refined = np.arange(len(grid) + 1) < len(grid)
    is_whole = not is_built_in(distance) or len(asking) * len(listed) <= _FEW_PAIRS
    n_values = int(np.count_nonzero(genuine[1:] > genuine[:-1]))
    is_whole |= n_values < min(_FEW_VALUES, len(genuine) // 2)
    if not is_whole:
        some = replace(space, queries=space.queries[::_SAMPLE_STEP])
        sample = replace(search, space=some, query_people=asking[::_SAMPLE_STEP].astype(np.int32))
        rough = count_impostors(sample, genuine, grid, refined & False).in_slot
        refined = _slots_to_refine(rough, ends, _LOW_RATE_MARGIN, _EQUAL_RATE_MARGIN)
    counts = count_impostors(search, genuine, grid, refined)
    needed = refined if is_whole else _slots_to_refine(counts.in_slot, ends)
    if np.any(needed & ~refined):
        del counts
        counts = count_impostors(search, genuine, grid, needed)

    below, within = _corners(counts, genuine, ends, needed)
    person_within = np.cumsum(counts.by_person, axis=1, out=counts.by_person)[: len(people)]
    finish = partial(finished, distance)
    for start in range(0, len(genuine), 2**16):
        genuine[start : start + 2**16] = finish(genuine[start : start + 2**16])
    return PairCounts(
        genuine=genuine,
        impostors_below=below,
        impostors_within=within,
        impostors=int(counts.in_slot.sum()),
        grid=finish(grid),
        people=people,
        person_within=person_within[:, :-1],
        person_impostors=person_within[:, -1],
        sum_by_query=lambda weigh: pairs.sum_by_query(lambda values: weigh(finish(values))),
    )


def _corners(
    counts: ImpostorCounts, genuine: Array, ends: Array, exact: Array
) -> tuple[Array, Array]:
    """The impostors below and within each genuine pair, made in the arrays of ``counts``."""
    steps, ties = counts.up_to_genuine, counts.at_genuine
    for slot in np.flatnonzero(~exact[:-1]):
        # The first slot is always exact, so this one has a grid value on either side.
        start, stop = ends[slot - 1 : slot + 1]
        low, last = genuine[start - 1], np.searchsorted(genuine, genuine[stop - 1])
        shares = (genuine[start:stop] - low) / (genuine[last] - low)
        spread = np.rint(shares * (counts.in_slot[slot] - ties[last])).astype(np.int64)
        steps[start:stop], ties[start:last] = np.diff(spread, prepend=0), 0
        steps[last] += ties[last]
    within, tied = np.cumsum(steps, out=steps), np.flatnonzero(ties)
    if not len(tied):
        return within, within
    # A tie is noted at the first of equal genuine pairs, and holds up to the last.
    after, sizes = np.searchsorted(genuine, genuine[tied], side="right"), ties[tied]
    ties[after[after < len(ties)]] -= sizes[after < len(ties)]
    return np.subtract(within, np.cumsum(ties, out=ties), out=ties), within


def _slots_to_refine(in_slot: Array, ends: Array, low: float = 0, equal: float = 0) -> Array:
    """Those up to the exact rate, and that of the equal error rate, with margins for each."""
    accepted = np.cumsum(in_slot)[:-1] / max(1, in_slot.sum())
    rejected = 1 - ends / ends.max(initial=1)
    slots = np.arange(len(in_slot))
    first, last = (np.sum(accepted * (1 + margin) < rejected) for margin in (equal, -equal))
    is_low = slots <= np.sum(accepted <= _EXACT_RATE * (1 + low))
    return (is_low | (first <= slots) & (slots <= last)) & (slots < len(ends))
