"""Counting the pairs that show two people, between the values of a short grid.

Slot ``s`` holds the pairs after grid value ``s - 1``, up to grid value ``s``. Most pairs find their
slot from a float32 estimate. Those near a grid value, or in a slot to be refined, are computed.
"""

from dataclasses import dataclass
from math import isqrt
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.kernels.pair_values import reduce_pair
from bench.ranking.exact.blocks import checked_distances, cut, is_built_in
from bench.ranking.exact.packing import slabs
from bench.ranking.exact.tally import first_at_least
from bench.ranking.exact.tiles import TILE_QUERIES, Slab, fill_tile
from bench.ranking.ranking import Search
from bench.threads import in_threads
from ilmnn._lanes import inner, kernel

GRID_POINTS = 128
# Estimates fall into equal cells. A cell's entry is its slot, or one of these.
_COMPUTE, _NO_PAIR = GRID_POINTS + 1, GRID_POINTS + 2
_LAST_CELL = 2**16 - 2
# More than a cell's number is off by rounding.
_CELL_ROUNDING = 0.05
_MOST_COLUMNS, _ROWS_PER_COLUMN = 512, 8
_ENTRIES, _PLACES_STRIDE = _NO_PAIR + 1, _MOST_COLUMNS + 32
# Many kept values at once lie close together among the genuine ones.
_MERGED_AT_ONCE, _NEAR = 2**20, 64
# Working memory, temporaries included.
_BYTES_PER_PAIR = 48
_BYTES_PER_FEATURE = 192


class _Piece(NamedTuple):
    """Some queries by some gallery faces. Query ``i``'s pairs start at column ``i + diagonal``.

    Attributes:
        by_query, by_column: Each face's pairs in each slot.
        kept: Room for the values of the pairs in refined slots or at a grid value.
    """

    query_people: Array
    gallery_people: Array
    diagonal: int
    grid: Array
    refined: Array
    by_query: Array
    by_column: Array
    kept: Array


@dataclass(frozen=True, eq=False)
class ImpostorCounts:
    """Impostor pairs by slot, and by person and slot.

    Attributes:
        up_to_genuine: The pairs in refined slots, by the first genuine pair that is no nearer.
        at_genuine: Those exactly as far as that one, and all that are exactly at a grid value.
    """

    in_slot: Array
    by_person: Array
    up_to_genuine: Array
    at_genuine: Array


def count_impostors(search: Search, genuine: Array, grid: Array, refined: Array) -> ImpostorCounts:
    """People count from 0. Each unordered pair counts once if queries and gallery are one array."""
    space, budget, threads = search.space, search.bytes_per_thread, search.threads
    people = max(search.query_people.max(initial=0), search.gallery_people.max(initial=0)) + 1
    shapes = len(grid) + 1, (people, len(grid) + 1), len(genuine), len(genuine)
    counts, lock = ImpostorCounts(*(np.zeros(shape, np.int64) for shape in shapes)), Lock()
    fitting = budget // (_BYTES_PER_FEATURE * space.gallery.shape[1] + 16 * GRID_POINTS)
    width = isqrt(budget // (_BYTES_PER_PAIR * _ROWS_PER_COLUMN))
    width = max(1, min(_MOST_COLUMNS, width, fitting, len(space.gallery)))
    is_square, distance = space.queries is space.gallery, space.distance
    largest = distance.check(space.queries, space.gallery) if is_built_in(distance) else 0

    def count_strip(rows: slice) -> None:
        queries, asking = space.queries[rows], search.query_people[rows]
        lefts = range(rows.start if is_square else 0, len(space.gallery), width)
        if is_built_in(distance):
            packed = slabs(distance, queries, space.gallery[lefts.start :], largest, width)
        # The last tile is whole.
        by_query = np.zeros((len(queries) + TILE_QUERIES, _ENTRIES), np.uint32)
        enough = min(_MERGED_AT_ONCE, len(queries) * width)
        kept, n_kept = np.empty(enough + len(queries) * width), 0
        for left in lefts:
            columns = slice(left, left + width)
            gallery, persons = space.gallery[columns], search.gallery_people[columns]
            diagonal = rows.start + 1 - left if is_square else -len(queries)
            by_column = np.zeros((len(gallery), _ENTRIES), np.uint32)
            paired = by_query[: min(len(queries), len(gallery) - diagonal + 1)]
            room = kept[n_kept:]
            piece = _Piece(asking, persons, diagonal, grid, refined, paired, by_column, room)
            if is_built_in(distance):
                n_kept += _count_slab(next(packed), piece)
            else:
                values = checked_distances(distance, queries[: len(paired)], gallery, width)
                n_kept += _count_distances(values, piece)
            with lock:
                _add_rows(counts.by_person, persons, by_column)
            if n_kept >= enough or left == lefts[-1]:
                kept[:n_kept].sort()
                with lock:
                    _merge(kept[:n_kept], genuine, counts.up_to_genuine, counts.at_genuine)
                n_kept = 0
        with lock:
            _add_rows(counts.by_person, asking, by_query)
            counts.in_slot[:] += by_query[:, : len(grid) + 1].sum(axis=0, dtype=np.int64)

    # Several strips a thread, because those of a triangle differ in length.
    strips = cut(np.ones(len(space.queries)), width * _ROWS_PER_COLUMN, threads * (1 + is_square))
    list(in_threads(count_strip, strips, threads))
    return counts


def _count_slab(slab: Slab, piece: _Piece) -> int:
    """Lay the cells over the grid and count by them. Returns how many values were kept."""
    grid, error = slab.gain * piece.grid, float(slab.errors.max())
    low, high = (grid[0] - 2 * error, grid[-1] + 2 * error) if len(grid) else (0, 1)
    scale = (_LAST_CELL - 2) / max(high - low, 1e-30)
    origin, margin = low - 1 / scale, error * scale + _CELL_ROUNDING
    bands = np.clip((grid[:, None] - origin) * scale + [-margin, margin], 0, _LAST_CELL)
    cells, filled = np.empty(_LAST_CELL + 2, np.uint8), 0
    for slot, (first, last) in enumerate(bands.astype(int).tolist()):
        cells[filled:first] = _COMPUTE if piece.refined[slot] else slot
        cells[first : last + 1], filled = _COMPUTE, last + 1
    cells[filled:], cells[-1] = len(grid), _NO_PAIR
    places = np.empty((TILE_QUERIES, _PLACES_STRIDE), np.uint16)
    listed = np.empty(TILE_QUERIES * len(slab.rows) + 1, np.uint32)
    return _count_estimates(slab, origin, np.float32(scale), cells, places, listed, piece)


@inner
def _count_value(value: float, i: int, j: int, piece: _Piece, n_kept: int) -> int:
    slot = first_at_least(piece.grid, np.int64(0), len(piece.grid), value)
    piece.by_query[i, slot] += 1
    piece.by_column[j, slot] += 1
    piece.kept[n_kept] = value
    return n_kept + (piece.refined[slot] or (slot < len(piece.grid) and piece.grid[slot] == value))


@kernel
def _count_distances(distances: Array, piece: _Piece) -> int:
    """Returns how many values were kept."""
    n_kept = np.int64(0)
    for i in range(len(distances)):
        for j in range(max(0, i + piece.diagonal), distances.shape[1]):
            if piece.query_people[i] != piece.gallery_people[j]:
                n_kept = _count_value(distances[i, j], i, j, piece, n_kept)
    return int(n_kept)


@kernel
def _count_estimates(
    slab: Slab,
    origin: float,
    scale: float,
    cells: Array,
    places: Array,
    listed: Array,
    piece: _Piece,
) -> int:
    reduction, queries, rows = slab.reduction, slab.queries, slab.rows
    n_kept: Any = np.int64(0)
    for top in range(0, len(piece.by_query), TILE_QUERIES):
        height = min(TILE_QUERIES, len(piece.by_query) - top)
        fill_tile(slab, top)
        for i in range(height):
            start = np.float32(origin - slab.terms[top + i])
            _place(slab.tile[i], start, scale, top + i, piece, places[i])
        for i in range(height, TILE_QUERIES):
            for j in range(len(rows)):
                places[i, j] = _LAST_CELL + 1
        n_listed = _count_cells(places, cells, piece.by_query[top:], piece.by_column, listed)
        # In a loop of their own, the reads of many rows overlap.
        values = piece.kept[n_kept:]
        for n in range(n_listed):
            i, j = top + listed[n] % TILE_QUERIES, listed[n] // TILE_QUERIES
            values[n] = reduce_pair(reduction, queries[i], rows[j])
        for n in range(n_listed):
            i, j = top + listed[n] % TILE_QUERIES, listed[n] // TILE_QUERIES
            n_kept = _count_value(values[n], i, j, piece, n_kept)
    return n_kept


@inner
def _count_cells(
    places: Array, cells: Array, by_query: Array, by_column: Array, listed: Array
) -> int:
    """Count a tile, and list the pairs to compute.

    It goes column by column, so that all the counts in use stay in the nearest cache. Constant
    strides let the inner loop be unrolled.
    """
    n_listed: Any = np.uint64(0)
    for j in range(len(by_column)):
        counts = by_column[j]
        for i in range(TILE_QUERIES):
            entry = cells[places.flat[np.uint64(i * _PLACES_STRIDE + j)]]
            by_query.flat[np.uint64(i * _ENTRIES + entry)] += 1
            counts[entry] += 1
            listed[n_listed] = j * TILE_QUERIES + i
            n_listed += np.uint64(entry == _COMPUTE)
    return n_listed


@inner
def _place(row: Array, origin: float, scale: float, i: int, piece: _Piece, places: Array) -> None:
    """The cell of each of query ``i``'s estimates; the one after the last for what is no pair."""
    persons, person = piece.gallery_people, piece.query_people[i]
    for j in range(len(persons)):
        cell = np.int32(min(max((row[j] - origin) * scale, np.float32(0)), np.float32(_LAST_CELL)))
        places[j] = np.int32(_LAST_CELL + 1) if persons[j] == person else cell
    for j in range(min(i + piece.diagonal, len(persons))):
        places[j] = _LAST_CELL + 1


@kernel
def _add_rows(totals: Array, persons: Array, counts: Array) -> None:
    for i in range(len(persons)):
        total, added = totals[persons[i]], counts[i]
        for slot in range(len(total)):
            total[slot] += added[slot]


@kernel
def _merge(values: Array, genuine: Array, up_to: Array, at: Array) -> None:
    """Count ascending values, none beyond the last genuine one, by the first that is no nearer."""
    place: Any = np.int64(0)
    for value in values:
        if place + _NEAR < len(genuine) and genuine[place + _NEAR] < value:
            place = first_at_least(genuine, place, len(genuine), value)
        while genuine[place] < value:
            place += 1
        up_to[place] += 1
        at[place] += genuine[place] == value
