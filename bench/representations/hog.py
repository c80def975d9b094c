"""Histograms of oriented gradients (Dalal and Triggs 2005), laid out as scikit-image does."""

from typing import Annotated

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, PositiveInt

from bench.arrays import Array
from bench.registry import Estimator, representation
from bench.representations.filters import share_of_side
from bench.representations.pixels import l2norm
from bench.representations.sizes import check_features, clipped

_CEILING = 0.2
# In bins: a gradient exactly on a boundary, as whole pixels often give, goes to the upper one.
_ROUNDING = 1e-5


@representation("hog", images=True, fixed=True)
class Hog(Estimator):
    """Histograms of gradient directions in square cells, normalised over overlapping blocks.

    ``cell`` is in pixels and defaults to an eighth of the image's side; ``block`` is in cells.
    """

    cell: PositiveInt | None = None
    block: PositiveInt = 2
    orientations: Annotated[int, Field(ge=2, le=64)] = 9

    def _fit(self, X: Array, y: Array) -> None:
        side = min(X.shape[1:])
        self.cell_ = clipped(self.cell, share_of_side(X, 1 / 8, 2), side, "hog: cell", self.notes_)
        self.block_ = clipped(self.block, self.block, side // self.cell_, "hog: block", self.notes_)
        self.cells_ = X.shape[1] // self.cell_, X.shape[2] // self.cell_
        blocks = (self.cells_[0] - self.block_ + 1) * (self.cells_[1] - self.block_ + 1)
        size = blocks * self.block_**2 * self.orientations
        check_features("hog", size, "give a larger cell or a smaller block")
        self.segments_ = (self.orientations,) * (blocks * self.block_**2)

    def transform(self, X: Array) -> Array:
        windows = sliding_window_view(self._cells(X), (self.block_, self.block_), axis=(1, 2))
        blocks = np.moveaxis(windows, 3, -1).reshape(-1, self.block_**2 * self.orientations)
        return l2norm(np.minimum(l2norm(blocks), _CEILING)).reshape(len(X), -1)

    def _cells(self, X: Array) -> Array:
        X = X.astype(np.float32)
        down, right = np.zeros_like(X), np.zeros_like(X)
        down[:, 1:-1] = X[:, 2:] - X[:, :-2]
        right[:, :, 1:-1] = X[:, :, 2:] - X[:, :, :-2]
        (rows, columns), bins = self.cells_, self.orientations
        height, width = rows * self.cell_, columns * self.cell_
        down, right = down[:, :height, :width], right[:, :height, :width]
        turns = np.arctan2(down, right) * np.float32(bins / np.pi) + np.float32(bins + _ROUNDING)
        cell = (np.arange(height) // self.cell_ * columns)[:, None] + np.arange(width) // self.cell_
        slots = (np.arange(2 * bins + 1) % bins).take(turns.astype(np.intp))
        slots += (cell + rows * columns * np.arange(len(X))[:, None, None]) * bins
        strength = np.sqrt(down**2 + right**2)
        sums = np.bincount(slots.ravel(), strength.ravel(), len(X) * rows * columns * bins)
        return sums.astype(np.float32).reshape(len(X), rows, columns, bins)
