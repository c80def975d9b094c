"""What a distance is: between points, between histograms, or between trajectories.

Each works on mapped coefficients ``Z`` of shape ``(n, terms, dimensions)``, padded to whole lanes,
and on lists of pairs. ``theta`` holds, for each pair, where on the trajectories it is measured.
"""

import threading
from collections.abc import Iterator

import numpy as np

from ilmnn._geometry import kernels
from ilmnn._geometry.search import Batch, Search, tables
from ilmnn._lanes import empty, padded
from ilmnn._polynomials import Array, exponents
from ilmnn._threads import on_threads, thread_parts

_CHUNK_VALUES = 2**21
_CACHE_BYTES = 2**18
# One large matrix product beats many small ones if at least this share of it is wanted.
_DENSE = 0.6
# With so many pairs a point, it pays to copy out so many dimensions at a time, which fit the cache.
_PAIRS_FOR_SLABS, _SLAB = 10, 128


class Points:
    """The squared Euclidean distance."""

    theta_size = 0
    convex = True
    chi2 = False
    tolerance = 1e-7  # the relative error allowed in a distance that has to be searched for
    # Weighting a feature's share of the distance by w multiplies the feature by w ** exponent.
    exponent = 0.5

    def between_points(self, Z: Array, left: Array, right: Array) -> Array:
        out = np.empty(len(left))
        kernels.point_distances(Z, left, right, self.chi2, out)
        return out

    def sketch(self, Z: Array) -> list[Array]:
        """What ``lower_bounds`` needs of the points: arrays with a row for each."""
        points = Z[:, 0]
        # Shrunk, so that the rounding of the product cannot lift a bound above its distance.
        norms = np.einsum("nd,nd->n", points, points) * (1 - 32 * np.finfo(Z.dtype).eps)
        points, ones = points[:, points.any(axis=0)], np.ones_like(norms)
        return [np.column_stack([-2 * points, norms, ones]), np.column_stack([points, ones, norms])]

    def lower_bounds(self, left: list[Array], right: list[Array]) -> Array:
        """No more than the distances between the rows of two sketches."""
        return left[0] @ right[1].T

    def distances(self, Z: Array, left: Array, right: Array, theta: Array, starts: int) -> Array:
        """The pairs' distances. Updates ``theta``, trying ``starts`` other places besides."""
        return self.between_points(Z, left, right)

    def add_gradient(
        self, Z: Array, left: Array, right: Array, theta: Array, weights: Array, out: Array
    ) -> None:
        kernels.add_point_gradient(Z, left, right, self.chi2, weights, out)


Geometry = Points


class ChiSquared(Points):
    """``Σ (a - b)² / (a + b)``."""

    chi2 = True
    exponent = 1.0

    def sketch(self, Z: Array) -> list[Array]:
        # (a - b)² / (a + b) >= (√a - √b)², and the right side is a matrix product.
        return super().sketch(np.sqrt(Z))


class Curves(Points):
    """The smallest squared Euclidean distance between two trajectories."""

    def __init__(self, n_parameters: int, degree: int, lower: Array) -> None:
        self.n_parameters, self.degree, self.lower = n_parameters, degree, lower
        self.theta_size = 2 * n_parameters
        self.convex = degree == 1
        self.searches: dict[tuple[np.dtype, int], Search] = {}
        # The monomials' ranges on the box, as middles and half-widths.
        even = ~(exponents(n_parameters, degree) % 2).any(axis=1)
        self.middles = np.where(even, 0.5, 0.0)
        self.middles[0] = 1
        self.half_widths = 1 - self.middles

    def sketch(self, Z: Array) -> list[Array]:
        middles = self.middles.astype(Z.dtype) @ Z
        spans = Z[:, 1:] * self.half_widths[1:, None].astype(Z.dtype)
        own = np.einsum("ntd,nd->nt", spans, middles)
        return [*super().sketch(middles[:, None]), middles, spans, own]

    def lower_bounds(self, left: list[Array], right: list[Array]) -> Array:
        """The gap between the two trajectories' shadows on the line that joins their middles."""

        def shadow(spans: Array, own: Array, middles: Array) -> Array:
            products = spans.reshape(own.size, -1) @ middles.T
            return np.abs(products.reshape(*own.shape, -1) - own[:, :, None]).sum(axis=1)

        lengths = super().lower_bounds(left, right)
        shadows = shadow(left[3], left[4], right[2]) + shadow(right[3], right[4], left[2]).T
        return np.square(np.maximum(lengths - shadows, 0)) / np.maximum(lengths, 1e-30)

    def farthest(self, Z: Array, left: Array, right: Array) -> Array:
        return -self.distances(Z, left, right, np.zeros((len(left), self.theta_size)), 8, sign=-1)

    def distances(
        self, Z: Array, left: Array, right: Array, theta: Array, starts: int, sign: int = 1
    ) -> Array:
        starts = 0 if self.convex and sign > 0 else starts
        side, out = self._search(Z.dtype).side(Z, self.lower, sign), np.empty(len(left))

        def measure(some: slice) -> None:
            search = self._search(Z.dtype)
            for part, batch in _batches(Z, left[some], right[some]):
                if sign < 0:
                    np.negative(batch.cross, out=batch.cross)
                places = theta[some][part]
                out[some][part] = search(side, side, batch, places, starts, self.tolerance)

        on_threads(measure, thread_parts(len(left), each=2))
        return out

    def _search(self, dtype: np.dtype) -> Search:
        key = dtype, threading.get_ident()
        if key not in self.searches:
            self.searches[key] = Search(self.n_parameters, self.degree, dtype)
        return self.searches[key]

    def add_gradient(
        self, Z: Array, left: Array, right: Array, theta: Array, weights: Array, out: Array
    ) -> None:
        products = tables(self.n_parameters, self.degree).products
        pairs = _cache_order(Z, np.flatnonzero(weights), left, right)
        listed = left[pairs], right[pairs], weights[pairs], theta[pairs], products

        def add(points: Array, to: Array) -> None:
            scratch = np.ones(2 * Z.shape[1], Z.dtype), empty(Z.shape[2:], Z.dtype)
            kernels.add_curve_gradient(points, *listed, *scratch, to)

        def add_slab(first: int) -> None:
            some = np.s_[:, :, first : first + _SLAB]
            slab = padded(out[some])
            add(padded(Z[some]), slab)
            out[some] = slab

        if Z.shape[2] <= _SLAB or len(pairs) < _PAIRS_FOR_SLABS * len(Z):
            add(Z, out)
        else:
            on_threads(add_slab, range(0, Z.shape[2], _SLAB))


def _cache_order(Z: Array, pairs: Array, left: Array, right: Array) -> Array:
    """A few left trajectories at a time, so that they share each fetch of a right one."""
    if Z.nbytes < 8 * _CACHE_BYTES:
        return pairs
    tiles = left[pairs] // max(1, _CACHE_BYTES // (2 * Z[0].nbytes))
    return pairs[np.argsort(tiles * len(Z) + right[pairs], kind="stable")]


def _batches(Z: Array, left: Array, right: Array) -> Iterator[tuple[slice, Batch]]:
    """The pairs' inner products, some at a time. ``left`` ascends."""
    terms, dimensions = Z.shape[1:]
    step = max(16, _CHUNK_VALUES // terms**2)
    for start in range(0, len(left), step):
        part = slice(start, start + step)
        i, j = left[part], right[part]
        low = j.min()
        rows, columns = Z[i[0] : i[-1] + 1], Z[low : j.max() + 1]
        if len(i) >= _DENSE * len(rows) * len(columns):
            cross = rows.reshape(-1, dimensions) @ columns.reshape(-1, dimensions).T
            yield part, Batch(i, j, cross, (i - i[0]) * terms, (j - low) * terms)
        else:
            cross = np.empty((len(i), terms, terms), Z.dtype)
            kernels.cross_products(Z, _cache_order(Z, np.arange(len(i)), i, j), i, j, cross)
            starts = np.arange(len(i)) * terms
            yield part, Batch(i, j, cross.reshape(-1, terms), starts, np.zeros_like(starts))
