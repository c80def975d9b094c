"""Histograms over a grid of image cells. They hold counts, so that ties stay exact."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from bench.arrays import Array
from bench.registry import Estimator, representation
from bench.representations.sizes import check_features

MAX_BINS = 2**16
Bins = Annotated[int, Field(ge=1, le=MAX_BINS)]
Grid = tuple[PositiveInt, PositiveInt]


def fitted_grid(grid: Grid, shape: tuple[int, ...], name: str, notes: list[str]) -> Grid:
    """The grid, with no more cells along a side than the image has pixels."""
    fitted = min(grid[0], shape[0]), min(grid[1], shape[1])
    if fitted != grid:
        notes.append(f"{name}: grid={grid} was reduced to {fitted}, one pixel to a cell.")
    return fitted


def count_by_cell(bin_of_pixel: Array, bins: int, grid: Grid) -> Array:
    """``(n, h, w)`` bin numbers to ``(n, cells * bins)`` counts, the cells in reading order."""
    n, height, width = bin_of_pixel.shape
    # Along each side, the cells' sizes differ by one at most.
    row = (2 * np.arange(height) + 1) * grid[0] // (2 * height)
    column = (2 * np.arange(width) + 1) * grid[1] // (2 * width)
    length = grid[0] * grid[1] * bins
    slots = bin_of_pixel + (row[:, None] * grid[1] + column) * bins
    slots += length * np.arange(n)[:, None, None]
    return np.bincount(slots.ravel(), minlength=n * length).reshape(n, length).astype(np.float32)


@representation("histogram", images=True, learned=False)
class Histogram(Estimator):
    """Intensity histograms, one for each cell of a ``grid`` of (rows, columns).

    ``bins`` defaults to the square root of a cell's pixels. The bins span the training faces'
    range, and the outer ones take whatever lies beyond. With no training faces they span the
    scale of 8-bit or 16-bit pixels, or else each face's own range.
    """

    bins: Bins | None = None
    grid: Grid = (1, 1)

    def _fit(self, X: Array, y: Array) -> None:
        self.grid_ = fitted_grid(self.grid, X.shape[1:], "histogram", self.notes_)
        cells = math.prod(self.grid_)
        self.bins_ = self.bins or max(2, round(math.sqrt(X.shape[1] * X.shape[2] / cells)))
        check_features("histogram", self.bins_ * cells, "give fewer bins or a coarser grid")
        self.segments_ = (self.bins_,) * cells
        self.range_: tuple[float, float] | None = None
        if len(X):
            self.range_ = float(X.min()), float(X.max())
        elif X.dtype in (np.uint8, np.uint16):
            self.range_ = 0.0, float(np.iinfo(X.dtype).max)
        else:
            self.notes_.append("histogram: with no training faces, bins span each face's range.")

    def transform(self, X: Array) -> Array:
        values = X.astype(np.float64)
        low, high = self.range_ or (
            values.min(axis=(1, 2), keepdims=True),
            values.max(axis=(1, 2), keepdims=True),
        )
        values -= low
        values *= self.bins_
        values /= np.where(high > low, high - low, 1)
        bin_of_pixel = np.clip(values, 0, self.bins_ - 1, out=values).astype(np.intp)
        return count_by_cell(bin_of_pixel, self.bins_, self.grid_)
