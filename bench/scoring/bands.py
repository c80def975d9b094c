"""Counting a row of estimates against sorted thresholds, wherever the error bound allows it.

Around each threshold lies a band in which an estimate decides nothing. Those few items are handed
back to be computed exactly.
"""

from typing import NamedTuple

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.kernels.estimates import Bounds
from bench.metrics.fixed.kernels.lanes import MASK_BITS, at_most, count_bits, kernel, lowest_bit

CELLS_PER_BAND = 8
# Comparing a mask's worth of estimates with one band costs as much as looking up this many.
_LOOKUPS_PER_SWEEP = 2


class Bands(NamedTuple):
    """Laid out like the thresholds, ``CELLS_PER_BAND`` times as long for ``cells``.

    Attributes:
        low, high: An estimate up to ``low`` is surely nearer, one above ``high`` surely farther.
        cells: A query's range of estimates in equal cells: the first band to end in or after each.
    """

    low: Array
    high: Array
    cells: Array


def bands_around(thresholds: Array, offsets: Array, bounds: Bounds) -> Bands:
    size = len(thresholds)
    bands = Bands(
        np.empty(size, np.float32),
        np.empty(size, np.float32),
        np.empty(size * CELLS_PER_BAND, np.int32),
    )
    _fill(bands, thresholds, offsets, bounds)
    return bands


@kernel
def _cell_scale(low: Array, high: Array) -> float:
    return (len(low) * CELLS_PER_BAND - 2) / (np.float64(high[-1]) - np.float64(low[0]))


@kernel
def _fill(bands: Bands, thresholds: Array, offsets: Array, bounds: Bounds) -> None:
    for i in range(len(offsets) - 1):
        start, stop = offsets[i], offsets[i + 1]
        if start == stop:
            continue
        low, high = bands.low[start:stop], bands.high[start:stop]
        for band in range(len(low)):
            value = bounds.gain * thresholds[start + band]
            low[band] = value * (1 - bounds.relative) - bounds.absolute[i] - bounds.terms[i]
            high[band] = value * (1 + bounds.relative) + bounds.absolute[i] - bounds.terms[i]
        cells = bands.cells[start * CELLS_PER_BAND : stop * CELLS_PER_BAND]
        origin, scale = np.float64(low[0]), _cell_scale(low, high)
        band = 0
        for cell in range(len(cells)):
            while band < len(low) - 1 and int((high[band] - origin) * scale) < cell:
                band += 1
            cells[cell] = band


@kernel
def count_estimates(
    row: Array, low: Array, high: Array, cells: Array, ahead: Array, unsure: Array
) -> int:
    """Add to ``ahead`` the estimates between bands; list in ``unsure`` those inside one.

    Returns the length of that list. The row is whole masks long, and its NaNs are passed over.
    """
    n_unsure = 0
    origin, scale, top = np.float64(low[0]), _cell_scale(low, high), high[-1]
    one = np.uint64(1)
    for at in range(0, len(row), MASK_BITS):
        left = at_most(row, at, top)
        doubts = 0
        if count_bits(left) > _LOOKUPS_PER_SWEEP * len(low):
            for band in range(len(low)):
                reached = left & at_most(row, at, high[band])
                sure = reached & at_most(row, at, low[band])
                ahead[band] += count_bits(sure)
                doubts |= reached ^ sure
                left ^= reached
        while left:
            # Unsigned indices spare numba's test for negative ones.
            estimate = row[np.uint64(at + lowest_bit(left))]
            cell = np.uint64(np.int64(max((estimate - origin) * scale, 0.0)))
            found = np.uint64(cells[cell])
            found += np.uint64(high[found] < estimate)
            if high[found] < estimate:
                last = np.uint64(cells[cell + one])
                while found < last:
                    middle = (found + last) >> one
                    if high[middle] < estimate:
                        found = middle + one
                    else:
                        last = middle
            if estimate <= low[found]:
                ahead[found] += 1
            else:
                doubts |= left & -left
            left &= left - 1
        while doubts:
            unsure[n_unsure] = at + lowest_bit(doubts)
            n_unsure += 1
            doubts &= doubts - 1
    return n_unsure
