"""Histograms of gradient directions, laid out as scikit-image does: HOG (Dalal and Triggs 2005)
and dense DAISY descriptors (Tola, Lepetit and Fua 2010).
"""

from typing import Annotated, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field, PositiveInt

from bench.arrays import Array
from bench.registry import Estimator, representation
from bench.representations.filters import filter_matrix, gaussian_kernel, share_of_side
from bench.representations.pixels import l2norm
from bench.representations.sizes import MAX_FEATURES, check_features, clipped, row_blocks

Count = Annotated[int, Field(ge=1, le=32)]
# Few enough pixels that their orientation maps stay in the processor's cache.
_BLOCK_PIXELS = 2**15
_TINY = np.finfo(np.float32).tiny
_CEILING = 0.2
# In bins: a gradient exactly on a boundary, as whole pixels often give, goes to the upper one.
_ROUNDING = 1e-5


@representation("daisy", images=True, fixed=True)
class Daisy(Estimator):
    """Smoothed gradient histograms on ``rings`` around a point, every ``step`` pixels.

    ``step`` and ``radius`` are in pixels, and their defaults grow with the image.
    ``normalization`` gives each descriptor a sum (``l1``) or a length (``l2``) of one, or each
    histogram a length of one (``daisy``).
    """

    step: PositiveInt | None = None
    radius: PositiveInt | None = None
    rings: Count = 2
    histograms: Count = 6
    orientations: Count = 8
    normalization: Literal["l1", "l2", "daisy"] = "l1"

    _most_features = MAX_FEATURES

    def _fit(self, X: Array, y: Array) -> None:
        height, width = X.shape[1:]
        most = (min(height, width) - 1) // 2
        radius = clipped(self.radius, share_of_side(X, 0.12), most, "daisy: radius", self.notes_)
        step = self.step or share_of_side(X, 0.12)
        self.rows_ = np.arange(radius, height - radius, step)
        self.columns_ = np.arange(radius, width - radius, step)
        histograms = len(self.rows_) * len(self.columns_) * (1 + self.rings * self.histograms)
        size = histograms * self.orientations
        check_features("daisy", size, "give a larger step", self._most_features)
        angles = 2 * np.pi * np.arange(self.histograms) / self.histograms
        # Each histogram of a descriptor: its ring, and its offset in rows and columns.
        places = [(1, 0, 0)] + [
            (ring, *np.rint(radius * ring / self.rings * np.array([np.sin(a), np.cos(a)])))
            for ring in range(1, self.rings + 1)
            for a in angles
        ]
        self.down_, self.across_ = [], []
        for ring, down, across in places:
            kernel = gaussian_kernel(max(radius, 1) * ring / (2 * self.rings))
            self.down_.append(filter_matrix(height, self.rows_ + int(down), kernel))
            self.across_.append(filter_matrix(width, self.columns_ + int(across), kernel))
        self.segments_ = (self.orientations,) * histograms

    def transform(self, X: Array) -> Array:
        return self.descriptors(X).reshape(len(X), -1)

    def descriptors(self, X: Array) -> Array:
        """``(n, points, values)``, the points in reading order."""
        blocks = row_blocks(len(X), X[0].size, _BLOCK_PIXELS)
        return np.concatenate([self._describe(X[rows]) for rows in blocks])

    def _describe(self, X: Array) -> Array:
        n, height, width = X.shape
        maps = self._orientation_maps(X).reshape(height, -1)
        shape = (len(self.down_), len(self.rows_), self.orientations, n, len(self.columns_))
        pooled = np.empty(shape, np.float32)
        for out, down, across in zip(pooled, self.down_, self.across_, strict=True):
            np.matmul((down @ maps).reshape(-1, width), across.T, out=out.reshape(-1, shape[-1]))
        # Where there is no gradient at all, this leaves even histograms instead of 0 / 0.
        pooled += 1e-12
        if self.normalization == "l1":
            pooled /= pooled.sum(axis=(0, 2), keepdims=True)
        else:
            axes = (0, 2) if self.normalization == "l2" else 2
            pooled /= np.sqrt(np.square(pooled).sum(axis=axes, keepdims=True))
        return pooled.transpose(3, 1, 4, 0, 2).reshape(n, -1, shape[0] * shape[2])

    def _orientation_maps(self, X: Array) -> Array:
        """``(h, orientations, n, w)``: each gradient, shared out by a circular normal."""
        X = np.ascontiguousarray(X.swapaxes(0, 1), np.float32)
        gradient = np.zeros((len(X), 2, *X.shape[1:]), np.float32)
        gradient[:, 0, :, :-1] = np.diff(X, axis=2)
        gradient[:-1, 1] = np.diff(X, axis=0)
        gradient = gradient.reshape(len(X), 2, -1)
        strength = np.sqrt(np.square(gradient).sum(axis=1, keepdims=True))
        angles = 2 * np.pi * np.arange(self.orientations) / self.orientations - np.pi
        directions = self.orientations / np.pi * np.column_stack([np.cos(angles), np.sin(angles)])
        maps = directions.astype(np.float32) @ (gradient / np.maximum(strength, _TINY))
        np.exp(maps, out=maps)
        maps *= strength
        return maps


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
