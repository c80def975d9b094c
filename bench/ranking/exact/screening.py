"""The fast way to fill a tally: float32 estimates first, exact distances only where they matter."""

from typing import NamedTuple, cast

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.base import FixedDistance
from bench.metrics.fixed.kernels.pair_values import reduce_pair
from bench.ranking.exact.bands import Table, count_estimates, empty_table, list_candidates
from bench.ranking.exact.matches import Matches, run_values
from bench.ranking.exact.packing import slabs
from bench.ranking.exact.tally import Tally, count_wrong_face, offer_neighbour, start_tally
from bench.ranking.exact.tiles import MASK_BITS, TILE_QUERIES, Slab, fill_tile
from bench.ranking.ranking import Search
from ilmnn._lanes import inner, kernel

_SLAB_ROWS = 4096
_SLAB_VALUES = 2**19
# A query's table of thresholds is made anew for each slab, which must be long enough to repay it.
_ROWS_PER_MATCH = 8


class _Scratch(NamedTuple):
    """Working space for one query. Its ``thresholds`` and ``ceilings`` are as estimates."""

    thresholds: Array
    listed: Array
    values: Array
    table: Table
    ceilings: Array


def slab_rows(gallery: Array, matches: float, budget: int) -> int:
    """How many gallery rows to take at once, in about ``budget`` bytes."""
    fitting = budget // (32 * gallery.shape[1] + 4 * TILE_QUERIES)
    cached = min(_SLAB_ROWS, max(MASK_BITS, _SLAB_VALUES // gallery.shape[1]))
    rows = min(max(cached, int(_ROWS_PER_MATCH * matches)), fitting)
    return min(len(gallery), rows - rows % MASK_BITS or max(1, rows))


def screened_tally(
    search: Search, largest: float, step: int, queries: Array, matches: Matches
) -> Tally:
    """The tally of a block of queries, in reduced values, taking ``step`` gallery rows at once."""
    distance, gallery = cast(FixedDistance, search.space.distance), search.space.gallery
    values = run_values(distance, queries, gallery, matches[:3], step)
    tally = start_tally(matches, values, search.neighbours)
    # Its starts move through `by_person`, slab by slab.
    hidden = matches._replace(starts=matches.starts.copy())
    scratch = _Scratch(
        np.empty(matches.sizes.max(), np.float32),
        np.empty(step + 1, np.int64),
        np.empty(step),
        empty_table(step + MASK_BITS, matches.sizes.max()),
        np.empty(search.neighbours, np.float32),
    )
    for slab in slabs(distance, queries, gallery, largest, step):
        _screen(slab, hidden, scratch, tally)
    return tally


@kernel
def _screen(slab: Slab, hidden: Matches, scratch: _Scratch, tally: Tally) -> None:
    thresholds, listed, values, table, ceilings = scratch
    first, rows = slab.first, slab.rows
    for i in range(len(slab.queries)):
        if i % TILE_QUERIES == 0:
            fill_tile(slab, i)
        row = slab.tile[i % TILE_QUERIES, : len(rows) + -len(rows) % MASK_BITS]
        if 0 <= hidden.own[i] - first < len(rows):
            row[hidden.own[i] - first] = np.nan
        cursor = hidden.starts[i]
        while cursor < hidden.stops[i] and hidden.by_person[cursor] - first < len(rows):
            row[hidden.by_person[cursor] - first] = np.nan
            cursor += 1
        hidden.starts[i] = cursor

        query, error = slab.queries[i], slab.errors[i]
        start, stop = tally.offsets[i], tally.offsets[i + 1]
        if start < stop:
            exact, estimated = tally.thresholds[start:stop], thresholds[: stop - start]
            _as_estimates(exact, slab.gain, slab.terms[i], estimated)
            ahead = tally.ahead[start:stop]
            n_unsure = count_estimates(row, error, estimated, ahead, table, listed)
            # In a loop of their own, the reads of many rows overlap.
            for n in range(n_unsure):
                values[n] = reduce_pair(slab.reduction, query, rows[listed[n]])
            for n in range(n_unsure):
                passed = np.int64(table.codes[listed[n]] >> 1)
                tally.tied[i] |= count_wrong_face(exact, ahead, values[n], passed)
        if len(ceilings):
            _as_estimates(tally.nearest[i], slab.gain, slab.terms[i], ceilings)
            for n in range(list_candidates(row, error, ceilings, listed)):
                value = reduce_pair(slab.reduction, query, rows[listed[n]])
                offer_neighbour(tally.nearest[i], tally.keys[i], value, first + listed[n])


@inner
def _as_estimates(values: Array, gain: float, term: float, out: Array) -> None:
    for n in range(len(values)):
        out[n] = gain * values[n] - term
