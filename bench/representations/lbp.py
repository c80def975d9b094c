"""Local binary patterns (Ojala, Pietikäinen and Mäenpää 2002), numbered as scikit-image does."""

import functools
import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from bench.arrays import Array
from bench.registry import Estimator, representation
from bench.representations.histograms import MAX_BINS, Bins, Grid, count_by_cell, fitted_grid
from bench.representations.sizes import check_features, clipped

Method = Literal["default", "ror", "uniform", "nri_uniform"]
Radius = Annotated[float, Field(gt=0, le=64)]

_MAX_TABLE_POINTS = 16
_MAX_DEFAULT_BINS = 1024


def _code_count(points: int, method: Method) -> int:
    uniform = {"uniform": points + 2, "nri_uniform": points * (points - 1) + 3}
    return uniform.get(method, 2**points)


def _rotated(patterns: Array, by: int, points: int) -> Array:
    low_bits = patterns & ((1 << by) - 1)
    return (patterns >> by) | (low_bits << (points - by))


def _codes(patterns: Array, points: int, method: Method) -> Array:
    if method == "default":
        return patterns
    if method == "ror":
        return functools.reduce(np.minimum, (_rotated(patterns, i, points) for i in range(points)))
    # A uniform pattern is one run of set bits, somewhere on the ring.
    last = _code_count(points, method) - 1
    code_of = {0: 0, 2**points - 1: last - 1}
    for ones in range(1, points):
        for turn in range(points):
            pattern = int(_rotated(np.array(2**ones - 1), turn, points))
            code_of[pattern] = ones if method == "uniform" else 1 + (ones - 1) * points + turn
    uniform, codes = np.array(sorted(code_of.items())).T
    place = np.searchsorted(uniform, patterns)
    return np.where(uniform[place] == patterns, codes[place], last)


@functools.cache
def _code_table(points: int, method: Method) -> Array:
    return _codes(np.arange(2**points), points, method)


def lbp_codes(images: Array, points: int, radius: float, method: Method) -> Array:
    """Each pixel's code, ``(n, h, w)``."""
    from bench.representations.kernels import ring_patterns

    patterns = ring_patterns(images, points, radius)
    if points <= _MAX_TABLE_POINTS:
        return _code_table(points, method).take(patterns)
    return _codes(patterns.astype(np.int64), points, method)


@representation("lbp", images=True, fixed=True)
class Lbp(Estimator):
    """Histograms of local binary patterns, for each ``radius`` and each cell of a ``grid``.

    ``method`` is ``default`` (plain codes), ``ror`` (up to rotation), ``nri_uniform`` (uniform
    codes) or ``uniform`` (uniform, up to rotation). Each code has its own bin, unless fewer
    ``bins`` divide the range of codes evenly.
    """

    points: Annotated[int, Field(ge=2, le=24)] = 8
    radius: Radius | Annotated[tuple[Radius, ...], Field(min_length=1, max_length=64)] = 1
    method: Method = "nri_uniform"
    bins: Bins | None = None
    grid: Grid = (1, 1)

    def _fit(self, X: Array, y: Array) -> None:
        self.radii_ = self.radius if isinstance(self.radius, tuple) else (self.radius,)
        self.grid_ = fitted_grid(self.grid, X.shape[1:], "lbp", self.notes_)
        codes = _code_count(self.points, self.method)
        most = min(codes, MAX_BINS)
        self.bins_ = clipped(self.bins, _MAX_DEFAULT_BINS, most, "lbp: bins", self.notes_)
        if self.bins is None and self.bins_ < codes:
            self.notes_.append(f"lbp: {codes:,} codes share {self.bins_:,} bins.")
        histograms = len(self.radii_) * math.prod(self.grid_)
        check_features("lbp", self.bins_ * histograms, "give fewer bins or a coarser grid")
        self.segments_ = (self.bins_,) * histograms

    def transform(self, X: Array) -> Array:
        count = _code_count(self.points, self.method)
        histograms = []
        for radius in self.radii_:
            codes = lbp_codes(X, self.points, radius, self.method)
            bin_of_pixel = codes if self.bins_ == count else codes * self.bins_ // count
            histograms.append(count_by_cell(bin_of_pixel, self.bins_, self.grid_))
        return np.hstack(histograms)
