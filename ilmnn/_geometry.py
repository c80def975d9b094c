"""What a distance is: between points, between histograms, or between trajectories.

Each works on mapped coefficients ``Z`` of shape ``(n, terms, dimensions)`` and on lists of pairs.
``theta`` holds, for each pair, where on the two trajectories the distance is taken.
"""

import numpy as np
from scipy.spatial.distance import cdist

from ilmnn import _kernels
from ilmnn._polynomials import Array, exponents
from ilmnn._search import Search

_CHUNK_BYTES = 2**22


class Points:
    """The squared Euclidean distance."""

    theta_size = 0
    convex = True
    # Weighting a feature's share of the distance by w multiplies the feature by w ** exponent.
    exponent = 0.5

    def between_points(self, Z: Array, left: Array, right: Array) -> Array:
        out = np.empty(len(left))
        _kernels.squared_distances(Z, left, right, out)
        return out

    def all_between_points(self, A: Array, B: Array) -> Array:
        return cdist(A[:, 0], B[:, 0], "sqeuclidean")

    def add_point_gradient(
        self, Z: Array, left: Array, right: Array, weights: Array, out: Array
    ) -> None:
        _kernels.add_squared_gradient(Z, left, right, weights, out)

    def lower_bounds(self, Z: Array, first: int, last: int) -> Array:
        """No more than the distances from rows ``first:last`` to rows ``first:``."""
        points = Z[first:, 0]
        # Shrunk, so that the rounding of the product cannot lift a bound above its distance.
        norms = np.einsum("nd,nd->n", points, points) * (1 - 32 * np.finfo(Z.dtype).eps)
        ones = np.ones_like(norms)
        rows = np.column_stack([-2 * points, norms, ones])[: last - first]
        return rows @ np.column_stack([points, ones, norms]).T

    def distances(self, Z: Array, left: Array, right: Array, theta: Array, starts: int) -> Array:
        """The pairs' distances. Updates ``theta``, trying ``starts`` other places besides."""
        return self.between_points(Z, left, right)

    def add_gradient(
        self, Z: Array, left: Array, right: Array, theta: Array, weights: Array, out: Array
    ) -> None:
        self.add_point_gradient(Z, left, right, weights, out)


Geometry = Points


class ChiSquared(Points):
    """``Σ (a - b)² / (a + b)``."""

    exponent = 1.0

    def between_points(self, Z: Array, left: Array, right: Array) -> Array:
        out = np.empty(len(left))
        _kernels.chi2_distances(Z, left, right, out)
        return out

    def all_between_points(self, A: Array, B: Array) -> Array:
        left, right = np.divmod(np.arange(len(A) * len(B)), len(B))
        return self.between_points(np.vstack([A, B]), left, right + len(A)).reshape(len(A), len(B))

    def add_point_gradient(
        self, Z: Array, left: Array, right: Array, weights: Array, out: Array
    ) -> None:
        _kernels.add_chi2_gradient(Z, left, right, weights, out)

    def lower_bounds(self, Z: Array, first: int, last: int) -> Array:
        # (a - b)² / (a + b) >= (√a - √b)², and the right side is a matrix product.
        return super().lower_bounds(np.sqrt(Z), first, last)


class Curves(Points):
    """The smallest squared Euclidean distance between two trajectories."""

    def __init__(self, n_parameters: int, degree: int, lower: Array) -> None:
        self.n_parameters, self.degree, self.lower = n_parameters, degree, lower
        self.theta_size = 2 * n_parameters
        self.convex = degree == 1
        self.search = Search(n_parameters, degree, tolerance=1e-4)
        # The monomials' ranges on the box, as middles and half-widths.
        even = ~(exponents(n_parameters, degree) % 2).any(axis=1)
        self.middles = np.where(even, 0.5, 0.0)
        self.middles[0] = 1
        self.half_widths = 1 - self.middles

    def lower_bounds(self, Z: Array, first: int, last: int) -> Array:
        """The gap between the two trajectories' shadows on the line that joins their middles."""
        Z, count = Z[first:], last - first
        middles = self.middles.astype(Z.dtype) @ Z
        lengths = super().lower_bounds(middles[:, None], 0, count)
        shadows = np.zeros_like(lengths)
        for term in range(1, Z.shape[1]):
            spans = Z[:, term] * Z.dtype.type(self.half_widths[term])
            own = np.einsum("nd,nd->n", spans, middles)
            shadows += np.abs(spans[:count] @ middles.T - own[:count, None])
            shadows += np.abs(middles[:count] @ spans.T - own)
        return np.square(np.maximum(lengths - shadows, 0)) / np.maximum(lengths, 1e-30)

    def distances(self, Z: Array, left: Array, right: Array, theta: Array, starts: int) -> Array:
        return self._extremes(Z, left, right, theta, 0 if self.convex else starts, 1.0)

    def farthest(self, Z: Array, left: Array, right: Array) -> Array:
        theta = np.zeros((len(left), self.theta_size))
        return -self._extremes(Z, left, right, theta, 4, -1.0)

    def _extremes(
        self, Z: Array, left: Array, right: Array, theta: Array, starts: int, sign: float
    ) -> Array:
        side = self.search.side(Z, self.lower, sign)
        terms, out = Z.shape[1], np.empty(len(left))
        step = max(8, _CHUNK_BYTES // (8 * terms**2))
        for start in range(0, len(left), step):
            part = slice(start, start + step)
            cross = np.empty((len(out[part]), terms, terms), Z.dtype)
            _kernels.cross_products(Z, left[part], right[part], cross)
            cross = np.multiply(cross, sign, dtype=np.float64)
            out[part] = self.search(side, side, left[part], right[part], cross, theta[part], starts)
        return out

    def add_gradient(
        self, Z: Array, left: Array, right: Array, theta: Array, weights: Array, out: Array
    ) -> None:
        z, gap = np.ones(2 * Z.shape[1], Z.dtype), np.empty(Z.shape[2], Z.dtype)
        products = self.search.tables.products
        _kernels.add_curve_gradient(Z, left, right, weights, theta, products, z, gap, out)
