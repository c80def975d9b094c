"""Finding the pairs that may violate a margin, one tile of lower bounds at a time."""

from collections.abc import Iterator

import numpy as np

from ilmnn._geometry.kinds import Geometry
from ilmnn._lanes import greatest, if_less, kernel, load, padded, row_width, splat, total
from ilmnn._polynomials import Array

# A tile stays in a core's own cache between the product that fills it and the scan.
_TILE_ROWS, _TILE_COLUMNS = 192, 768
_BATCH_PAIRS = 2**20
# The scan skips this many columns at once: a multiple of every number of lanes.
_STRETCH = 64


def close_pairs(
    geometry: Geometry, Z: Array, reach: Array, labels: Array, stride: int
) -> Iterator[Array]:
    """Sorted batches of keys ``i * n + j``, for the pairs i < j of two classes whose lower bound
    is within the reach of i or of j. Only one pair in ``stride`` is looked at.
    """
    batch, count = [np.empty(0, np.int64)], 0
    for keys in _tiles(geometry, Z, reach, labels, stride):
        batch.append(keys)
        count += len(keys)
        if count >= _BATCH_PAIRS:
            yield np.sort(np.concatenate(batch))
            batch, count = batch[:1], 0
    yield np.sort(np.concatenate(batch))


def _tiles(
    geometry: Geometry, Z: Array, reach: Array, labels: Array, stride: int
) -> Iterator[Array]:
    n, sketch = len(Z), geometry.sketch(Z)
    reach = np.nextafter(reach.astype(Z.dtype), np.inf)
    keys = np.empty(_TILE_ROWS * (_TILE_COLUMNS + _STRETCH), np.int64)
    for residue in range(stride):
        rows, columns = (
            np.arange(residue, n, stride),
            np.arange((2 * residue + 1) % stride, n, stride),
        )
        left = [part[rows] for part in sketch]
        for first in range(0, len(columns), _TILE_COLUMNS):
            across = columns[first : first + _TILE_COLUMNS]
            # Whole stretches, filled up with point 0, which is the second of no pair.
            across = np.pad(across, (0, -len(across) % _STRETCH))
            right, reaches = [part[across] for part in sketch], padded(reach[across])
            for top in range(0, np.searchsorted(rows, across.max()), _TILE_ROWS):
                down = slice(top, top + _TILE_ROWS)
                bounds = geometry.lower_bounds([part[down] for part in left], right)
                count = _scan(bounds, rows[down], across, reach, reaches, labels, keys)
                yield keys[:count].copy()


@kernel
def _scan(
    bounds: Array, rows: Array, columns: Array, reach: Array, column_reach: Array, labels: Array,
    keys: Array,
) -> int:  # fmt: skip
    width, count = row_width(bounds), 0
    for row in range(len(rows)):
        i = rows[row]
        own = splat(bounds, reach[i])
        for start in range(0, len(columns), _STRETCH):
            close = splat(bounds, 0.0)
            for place in range(start // width, (start + _STRETCH) // width):
                bound = load(bounds, row * (len(columns) // width) + place)
                close = if_less(bound, greatest(own, load(column_reach, place)), 1.0, close)
            if not total(close):
                continue
            for column in range(start, start + _STRETCH):
                if bounds[row, column] < max(reach[i], column_reach[column]):
                    j = columns[column]
                    if i < j and labels[i] != labels[j]:
                        keys[count] = i * len(labels) + j
                        count += 1
    return count
