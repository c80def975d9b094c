"""The fast way to fill a tally: float32 estimates first, exact distances only where they matter."""

from typing import NamedTuple

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.base import FixedDistance
from bench.metrics.fixed.kernels.estimates import Bounds, Estimator, aligned_zeros, round_up
from bench.metrics.fixed.kernels.exact import reduce_pair
from bench.metrics.fixed.kernels.lanes import MASK_BITS, at_most, kernel, lowest_bit
from bench.metrics.fixed.kernels.tiles import QUERY_PANEL, fill_tile
from bench.scoring.bands import CELLS_PER_BAND, Bands, bands_around, count_estimates
from bench.scoring.matches import Matches, match_values
from bench.scoring.tally import Tally, count_wrong_face, offer_neighbour, start_tally

# A tile of this many queries by a slab of the gallery stays in a core's own cache.
_TILE_QUERIES = 32
_SLAB_ROWS = 4096
_SLAB_VALUES = 2**20


class _Slab(NamedTuple):
    """Consecutive gallery rows from column ``first``: embedded, packed, and their terms."""

    first: int
    rows: Array
    panels: Array
    terms: Array


class _Hidden(NamedTuple):
    """The columns that are no wrong faces. ``cursors`` move through ``by_person`` slab by slab."""

    by_person: Array
    cursors: Array
    stops: Array
    own: Array


def slab_rows(n_features: int, budget: int) -> int:
    """How many gallery rows to take at once, in about ``budget`` bytes."""
    fitting = budget // (32 * n_features + 4 * _TILE_QUERIES)
    rows = min(_SLAB_ROWS, max(MASK_BITS, _SLAB_VALUES // n_features), fitting)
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
    embedded = distance.embed(queries)
    values = match_values(distance, embedded, gallery, matches, step)
    tally = start_tally(matches, values, neighbours)
    estimator = Estimator(distance.reduction, embedded, largest, step)
    bands = bands_around(tally.thresholds, tally.offsets, estimator.bounds)
    hidden = _Hidden(matches.by_person, matches.starts.copy(), matches.stops, matches.own)
    # Rows a power of two apart would compete for the same cache lines.
    tile = aligned_zeros(_TILE_QUERIES, round_up(step, MASK_BITS) + 16)
    scratch = np.empty(step, np.int64), np.empty(neighbours)
    for first in range(0, len(gallery), step):
        rows = distance.embed(gallery[first : first + step])
        slab = _Slab(first, rows, *estimator.pack(rows))
        _screen(
            int(distance.reduction),
            embedded,
            estimator.queries,
            estimator.bounds,
            slab,
            hidden,
            bands,
            tally,
            tile,
            *scratch,
        )
    return tally


@kernel
def _screen(
    reduction: int,
    queries: Array,
    panels: Array,
    bounds: Bounds,
    slab: _Slab,
    hidden: _Hidden,
    bands: Bands,
    tally: Tally,
    tile: Array,
    listed: Array,
    ceilings: Array,
) -> None:
    n_rows = len(slab.rows)
    for i in range(len(queries)):
        if i % _TILE_QUERIES == 0:
            strip = panels[i // QUERY_PANEL : (i + _TILE_QUERIES) // QUERY_PANEL]
            fill_tile(reduction, strip, slab.panels, slab.terms, tile)
        row = tile[i % _TILE_QUERIES, : (n_rows + MASK_BITS - 1) // MASK_BITS * MASK_BITS]
        for j in range(n_rows, len(row)):
            row[j] = np.nan
        if 0 <= hidden.own[i] - slab.first < n_rows:
            row[hidden.own[i] - slab.first] = np.nan
        cursor = hidden.cursors[i]
        while cursor < hidden.stops[i] and hidden.by_person[cursor] - slab.first < n_rows:
            row[hidden.by_person[cursor] - slab.first] = np.nan
            cursor += 1
        hidden.cursors[i] = cursor

        start, stop = tally.offsets[i], tally.offsets[i + 1]
        if start < stop:
            thresholds, ahead = tally.thresholds[start:stop], tally.ahead[start:stop]
            low, high = bands.low[start:stop], bands.high[start:stop]
            cells = bands.cells[start * CELLS_PER_BAND : stop * CELLS_PER_BAND]
            for n in range(count_estimates(row, low, high, cells, ahead, listed)):
                value = reduce_pair(reduction, queries[i], slab.rows[listed[n]])
                tally.tied[i] |= count_wrong_face(thresholds, ahead, value)
        if len(ceilings):
            for n in range(_list_candidates(row, bounds, i, tally.nearest[i], ceilings, listed)):
                value = reduce_pair(reduction, queries[i], slab.rows[listed[n]])
                offer_neighbour(tally.nearest[i], tally.keys[i], value, slab.first + listed[n])


@kernel
def _list_candidates(
    row: Array, bounds: Bounds, query: int, nearest: Array, ceilings: Array, listed: Array
) -> int:
    """List the items that may be among the query's nearest, and return how many they are.

    ``ceilings`` holds the k smallest upper bounds on a scaled value. An item whose lower bound is
    above them all is out.
    """
    term, absolute, relative = bounds.terms[query], bounds.absolute[query], bounds.relative
    last = len(nearest) - 1
    for place in range(len(nearest)):
        ceilings[place] = bounds.gain * nearest[place]
    limit = np.float32(ceilings[last] * (1 + relative) + absolute - term)
    widening = 1 / (1 - relative)
    n_listed = 0
    for at in range(0, len(row), MASK_BITS):
        near = at_most(row, at, limit)
        while near:
            j = at + lowest_bit(near)
            near &= near - 1
            listed[n_listed] = j
            n_listed += 1
            ceiling = (row[j] + term + absolute) * widening
            if ceiling < ceilings[last]:
                for place in range(last, 0, -1):
                    ceilings[place] = max(ceilings[place - 1], min(ceilings[place], ceiling))
                ceilings[0] = min(ceilings[0], ceiling)
                limit = np.float32(ceilings[last] * (1 + relative) + absolute - term)
                near &= at_most(row, at, limit)
    n_kept = 0
    for n in range(n_listed):
        listed[n_kept] = listed[n]
        n_kept += row[listed[n]] <= limit
    return n_kept
