"""Dense DAISY descriptors (Tola, Lepetit and Fua 2010), laid out as scikit-image does."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveInt

from bench.arrays import Array
from bench.registry import Estimator, representation
from bench.representations.filters import filter_matrix, gaussian_kernel, share_of_side
from bench.representations.sizes import MAX_FEATURES, check_features, clipped, row_blocks

Count = Annotated[int, Field(ge=1, le=32)]

# Few enough pixels that their orientation maps stay in the processor's cache.
_BLOCK_PIXELS = 2**15
_TINY = np.finfo(np.float32).tiny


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
