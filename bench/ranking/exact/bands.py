"""Reading one query's row of estimates, each within ``error`` of the truth.

Whatever the error leaves open is listed, to be computed exactly. A row is whole masks long, and its
NaNs are passed over.
"""

from typing import Any, NamedTuple

import numpy as np

from bench.arrays import Array
from bench.ranking.exact.tiles import MASK_BITS
from ilmnn._lanes import at_most, count_bits, inlined, inner, lanes, load_at, lowest_bit

# Thresholds that are compared at once.
_WINDOW = lanes(16)
_MOST_CELLS = 8192
# A full window says nothing of the next bound, so it must give an odd code.
_ODD_WINDOW = max(1, 2 ** (_WINDOW - 1) - 1)
# The cost of looking up one estimate, in units of sweeping it past one threshold.
_LOOKUP_COST = 20


class Table(NamedTuple):
    """Working space for many thresholds, whose range is cut into equal cells.

    An estimate's code is the number of bounds at or below it. An odd code leaves it in doubt.

    Attributes:
        bounds: Where each threshold's band of doubt starts and ends, followed by infinities.
        cells: An even code that no estimate in the cell is below.
        codes: Each estimate's cell, and then its code.
        counts: How often each code was met.
    """

    bounds: Array
    cells: Array
    codes: Array
    counts: Array


def empty_table(row_length: int, n_thresholds: int) -> Table:
    sizes = _MOST_CELLS + 2, row_length, 2 * n_thresholds + 1
    bounds = np.zeros(2 * n_thresholds + _WINDOW, np.float32)
    return Table(bounds, *(np.zeros(size, np.uint32) for size in sizes))


@inlined
def _at_most(row: Array, start: int, limit: float) -> int:
    return at_most(load_at(row, start, MASK_BITS), limit)


@inner
def count_estimates(
    row: Array, error: float, thresholds: Array, ahead: Array, table: Table, unsure: Array
) -> int:
    """Add to ``ahead`` the estimates that lie clearly between thresholds, and list the doubtful.

    Returns the length of the list in ``unsure``. Half of a listed estimate's code in the table is a
    number of thresholds that are surely nearer.
    """
    top = thresholds[-1] + error
    n_ahead = 0
    for at in range(0, len(row), MASK_BITS):
        n_ahead += count_bits(_at_most(row, at, top))
    if n_ahead == 0:
        return 0
    if len(thresholds) * len(row) < _LOOKUP_COST * n_ahead:
        n_unsure = _sweep(row, error, thresholds, ahead, unsure)
        for n in range(n_unsure):
            table.codes[unsure[n]] = 0
        return n_unsure
    return _look_up(row, error, thresholds, ahead, table, unsure)


@inner
def _sweep(row: Array, error: float, thresholds: Array, ahead: Array, unsure: Array) -> int:
    """For few thresholds: compare many estimates at once with each."""
    n_unsure = 0
    for at in range(0, len(row), MASK_BITS):
        left, doubts = -1, 0
        for match in range(len(thresholds)):
            reached = left & _at_most(row, at, thresholds[match] + error)
            sure = reached & _at_most(row, at, thresholds[match] - error)
            ahead[match] += count_bits(sure)
            doubts |= reached ^ sure
            left ^= reached
        while doubts:
            unsure[n_unsure] = at + lowest_bit(doubts)
            n_unsure += 1
            doubts &= doubts - 1
    return n_unsure


@inner
def _look_up(
    row: Array, error: float, thresholds: Array, ahead: Array, table: Table, unsure: Array
) -> int:
    """For many thresholds: compare each estimate at once with the bounds from its cell on."""
    bounds, cells, codes, counts = table
    count, n_cells = len(thresholds), min(len(thresholds), _MOST_CELLS)
    origin, top = thresholds[0] + error, thresholds[-1] + error
    scale, last = np.float32(n_cells / max(top - origin, 1e-30)), np.float32(n_cells + 1)
    _fill_bounds(bounds, thresholds, error)
    _fill_cells(cells[: n_cells + 2], thresholds, error, origin, scale, last, counts)
    for j in range(len(row)):
        codes[j] = _cell(row[j], origin, scale, last)
    for code in range(2 * count + 1):
        counts[code] = 0

    # Unsigned indices spare numba's test for a negative one.
    n_unsure: Any = np.uint64(0)
    for at in range(0, len(row), MASK_BITS):
        left = _at_most(row, at, top)
        if 3 * count_bits(left) > MASK_BITS:
            for bit in range(MASK_BITS):
                _encode(row, np.uint64(at + bit), table)
            for bit in range(MASK_BITS):
                n_unsure = _note(np.uint64(at + bit), table, unsure, n_unsure)
            continue
        while left:
            _encode(row, np.uint64(at + lowest_bit(left)), table)
            n_unsure = _note(np.uint64(at + lowest_bit(left)), table, unsure, n_unsure)
            left &= left - 1
    for match in range(count):
        ahead[match] += counts[2 * match]
    return int(np.int64(n_unsure))


@inlined
def _encode(row: Array, j: int, table: Table) -> None:
    code = table.cells[table.codes[j]]
    passed = at_most(load_at(table.bounds, code, _WINDOW), row[j])
    table.codes[j] = code + count_bits(passed & _ODD_WINDOW)


@inlined
def _note(j: int, table: Table, unsure: Array, n_unsure: Any) -> Any:
    code = table.codes[j]
    table.counts[code] += 1
    unsure[n_unsure] = j
    return n_unsure + np.uint64(code & 1)


@inner
def _fill_bounds(bounds: Array, thresholds: Array, error: float) -> None:
    """A band that overlaps the one before it starts where that one ends."""
    count, earlier, later = len(thresholds), thresholds[:-1], thresholds[1:]
    bounds[0], bounds[2 * count - 1] = thresholds[0] - error, thresholds[-1] + error
    for match in range(count - 1):
        end = earlier[match] + error
        bounds[2 * match + 1], bounds[2 * match + 2] = end, max(end, later[match] - error)
    for code in range(2 * count, 2 * count + _WINDOW):
        bounds[code] = np.inf


@inner
def _fill_cells(
    cells: Array, thresholds: Array, error: float, origin: float, scale: float, last: float,
    places: Array,
) -> None:  # fmt: skip
    for cell in range(len(cells)):
        cells[cell] = 0
    for match in range(len(thresholds)):
        places[match] = _cell(thresholds[match] + error, origin, scale, last) + 1
    for match in range(len(thresholds)):
        cells[places[match]] = 2 * match + 2
    before = np.uint32(0)
    for cell in range(len(cells)):
        cells[cell] = before = max(before, cells[cell])


@inner
def _cell(value: float, origin: float, scale: float, last: float) -> np.int32:
    place = (value - origin) * scale
    place = place if place < last else last
    return np.int32(place if place > np.float32(0) else np.float32(0))


@inner
def list_candidates(row: Array, error: float, ceilings: Array, listed: Array) -> int:
    """List the items that may be among the k nearest, and return how many they are.

    ``ceilings`` starts as the k smallest exact values so far, ascending, and takes in the
    estimates' upper bounds. An item whose lower bound is above them all is out.
    """
    last = len(ceilings) - 1
    n_listed = 0
    for at in range(0, len(row), MASK_BITS):
        near = _at_most(row, at, ceilings[last] + error)
        while near:
            j = at + lowest_bit(near)
            listed[n_listed] = j
            n_listed += 1
            ceiling = row[j] + error
            if ceiling < ceilings[last]:
                for place in range(last, 0, -1):
                    ceilings[place] = max(ceilings[place - 1], min(ceilings[place], ceiling))
                ceilings[0] = min(ceilings[0], ceiling)
            near &= near - 1
    n_kept = 0
    for n in range(n_listed):
        listed[n_kept] = listed[n]
        n_kept += row[listed[n]] <= ceilings[last] + error
    return n_kept
