"""The fast way to fill a tally: float32 estimates first, exact distances only where they matter."""

from typing import NamedTuple

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.base import FixedDistance, batch_rows
from bench.metrics.fixed.kernels.pair_values import reduce_pair
from bench.ranking.exact.bands import (
    MASK_BITS,
    Table,
    count_estimates,
    empty_table,
    list_candidates,
)
from bench.ranking.exact.matches import Matches, run_values
from bench.ranking.exact.packing import Packed, Packer, aligned_zeros, round_up
from bench.ranking.exact.tally import Tally, count_wrong_face, offer_neighbour, start_tally
from bench.ranking.exact.tiles import QUERY_PANEL, TILE_QUERIES, fill_tile
from ilmnn._lanes import kernel

_SLAB_ROWS = 4096
_SLAB_VALUES = 2**19
# A query's table of thresholds is made anew for each slab, which must be long enough to repay it.
_ROWS_PER_MATCH = 8


class _Queries(NamedTuple):
    """A block of queries: embedded and packed, with the tally's thresholds as estimates."""

    reduction: int
    rows: Array
    panels: Array
    gain: float
    terms: Array
    thresholds: Array


class _Scratch(NamedTuple):
    tile: Array
    listed: Array
    values: Array
    table: Table
    ceilings: Array


def slab_rows(n_features: int, matches: float, budget: int) -> int:
    """How many gallery rows to take at once, in about ``budget`` bytes."""
    fitting = budget // (32 * n_features + 4 * TILE_QUERIES)
    cached = min(_SLAB_ROWS, max(MASK_BITS, _SLAB_VALUES // n_features))
    rows = min(max(cached, int(_ROWS_PER_MATCH * matches)), fitting)
    return rows - rows % MASK_BITS or max(1, rows)


def screened_tally(
    distance: FixedDistance,
    queries: Array,
    gallery: Array,
    matches: Matches,
    neighbours: int,
    largest: float,
    step: int,
) -> Tally:
    """The tally of a block of queries, in reduced values, taking ``step`` gallery rows at once."""
    batch = min(step, batch_rows(gallery.shape[1]))
    values = run_values(distance, queries, gallery, matches[:3], batch)
    tally, embedded = start_tally(matches, values, neighbours), distance.embed(queries)
    packer = Packer(distance.reduction, embedded, largest, step)
    gain, terms = packer.gain, packer.terms
    thresholds = np.empty(len(tally.thresholds), np.float32)
    _as_estimates(tally.offsets, tally.thresholds, gain, terms, thresholds)
    block = _Queries(int(distance.reduction), embedded, packer.panels, gain, terms, thresholds)
    # Its starts move through `by_person`, slab by slab.
    hidden = matches._replace(starts=matches.starts.copy())
    width = round_up(step, MASK_BITS)
    scratch = _Scratch(
        # Rows a power of two apart would compete for the same cache lines.
        aligned_zeros(TILE_QUERIES, width + 16),
        np.empty(step + 1, np.int64),
        np.empty(step),
        empty_table(width, matches.sizes.max()),
        np.empty(neighbours, np.float32),
    )
    for first in range(0, len(gallery), step):
        rows = distance.embed(gallery[first : first + step])
        _screen(block, first, rows, packer.pack(rows), hidden, scratch, tally)
    return tally


@kernel
def _as_estimates(offsets: Array, values: Array, gain: float, terms: Array, out: Array) -> None:
    for i in range(len(terms)):
        for match in range(np.uint64(offsets[i]), np.uint64(offsets[i + 1])):
            out[match] = gain * values[match] - terms[i]


@kernel
def _screen(
    queries: _Queries,
    first: int,
    rows: Array,
    packed: Packed,
    hidden: Matches,
    scratch: _Scratch,
    tally: Tally,
) -> None:
    """Count a slab of the gallery, embedded and packed, that starts at column ``first``."""
    tile, listed, values, table, ceilings = scratch
    for i in range(len(queries.rows)):
        if i % TILE_QUERIES == 0:
            strip = queries.panels[i // QUERY_PANEL : (i + TILE_QUERIES) // QUERY_PANEL]
            fill_tile(queries.reduction, strip, packed.panels, packed.terms, tile)
        row = tile[i % TILE_QUERIES, : (len(rows) + MASK_BITS - 1) // MASK_BITS * MASK_BITS]
        for j in range(len(rows), len(row)):
            row[j] = np.nan
        if 0 <= hidden.own[i] - first < len(rows):
            row[hidden.own[i] - first] = np.nan
        cursor = hidden.starts[i]
        while cursor < hidden.stops[i] and hidden.by_person[cursor] - first < len(rows):
            row[hidden.by_person[cursor] - first] = np.nan
            cursor += 1
        hidden.starts[i] = cursor

        query, error = queries.rows[i], packed.errors[i]
        start, stop = tally.offsets[i], tally.offsets[i + 1]
        if start < stop:
            exact, estimated = tally.thresholds[start:stop], queries.thresholds[start:stop]
            ahead = tally.ahead[start:stop]
            n_unsure = count_estimates(row, error, estimated, ahead, table, listed)
            # In a loop of their own, the reads of many rows overlap.
            for n in range(n_unsure):
                values[n] = reduce_pair(queries.reduction, query, rows[listed[n]])
            for n in range(n_unsure):
                passed = np.int64(table.codes[listed[n]] >> 1)
                tally.tied[i] |= count_wrong_face(exact, ahead, values[n], passed)
        if len(ceilings):
            for place in range(len(ceilings)):
                ceilings[place] = queries.gain * tally.nearest[i, place] - queries.terms[i]
            for n in range(list_candidates(row, error, ceilings, listed)):
                value = reduce_pair(queries.reduction, query, rows[listed[n]])
                offer_neighbour(tally.nearest[i], tally.keys[i], value, first + listed[n])
