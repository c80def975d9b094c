"""The closest, or the farthest, points of pairs of trajectories, from their inner products."""

import functools
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ilmnn._geometry.newton import Layout, Tables, descend
from ilmnn._lanes import empty, if_less, inner, kernel, least, load, row_width, splat, store
from ilmnn._polynomials import Array, exponents, lattice, monomials, scattered

_GRID_LIMIT = 32


class Side(NamedTuple):
    """What the search needs to know of each trajectory on its own."""

    gram: Array  # (n, terms, terms)
    lower: Array  # (n, parameters)
    grid_norms: Array  # (n, grid points): squared lengths


class Batch(NamedTuple):
    """Pairs of trajectories. Their inner products are square blocks of the matrix ``cross``."""

    left: Array
    right: Array
    cross: Array
    rows: Array  # where each pair's block starts
    columns: Array


class Search:
    """Minimises ``‖a(θ₁) - b(θ₂)‖²`` over two boxes. Negated inner products maximise it.

    A degree-1 minimum is a convex problem and is found from any start. Otherwise each point of a
    coarse grid on one trajectory is matched with its best on the other, and the most promising
    matches are refined. One object serves one thread.
    """

    def __init__(self, n_parameters: int, degree: int, dtype: Any) -> None:
        self.tables, self.degree = tables(n_parameters, degree), degree
        self.grid = _grid(n_parameters, degree)
        self.basis = monomials(self.grid, degree).astype(dtype)
        self.noise = float(np.finfo(dtype).eps) ** (2 / 3)
        n, size = 2 * n_parameters, 2 * self.basis.shape[1]
        special = {"gram": size**2, "hessian": n**2, "factor": n**2, "jacobian": n * size}
        rows = [special.get(name, max(size, len(self.grid))) for name in Layout._fields[2:]]
        *offsets, end = accumulate(rows, initial=0)
        self.layout = Layout(n, size, *offsets)
        self.state = empty((end, row_width(self.basis)), dtype)
        self.state[:] = 1

    def side(self, coefficients: Array, lower: Array, sign: int = 1) -> Side:
        gram = sign * (coefficients @ coefficients.transpose(0, 2, 1))
        norms = np.einsum("ngt,gt->ng", self.basis @ gram, self.basis)
        if self.degree > 1 and not lower.all():
            # A box that begins at 0 has no use for the grid's other half.
            norms[(lower == 0) @ (self.grid < 0).T] = 1e30
        return Side(gram, lower, np.ascontiguousarray(norms))

    def __call__(
        self, a: Side, b: Side, batch: Batch, theta: Array, starts: int, tolerance: float
    ) -> Array:
        """Each pair's smallest value, from ``theta`` and from so many ``starts`` on the grid.

        ``theta`` is ``(pairs, 2 * parameters)``, and is left at the best places.
        """
        values = np.full(len(theta), np.inf)
        _search(
            self.state, self.layout, self.tables, self.grid, self.basis, a, b, batch, theta,
            min(starts, len(self.grid)), tolerance, self.noise, values,
        )  # fmt: skip
        return values


@functools.cache
def _grid(n_parameters: int, degree: int) -> Array:
    levels = 2 if degree == 1 else {1: 9, 2: 5}.get(n_parameters, 3)
    if levels**n_parameters <= _GRID_LIMIT:
        return lattice(np.linspace(-1, 1, levels), n_parameters)
    # In another memory order, numba would compile the search a second time.
    return np.ascontiguousarray(np.round(1.49 * scattered(_GRID_LIMIT, n_parameters)))


@functools.cache
def tables(n_parameters: int, degree: int) -> Tables:
    powers = exponents(n_parameters, degree)
    index = {tuple(row): term for term, row in enumerate(powers.tolist())}
    unit, n = np.eye(n_parameters, dtype=int), 2 * n_parameters
    products, second = [], []
    first: list[list[tuple[int, int, int]]] = [[] for _ in range(n)]
    for side in range(2):
        offset, shift = side * len(powers), side * n_parameters
        for term, power in enumerate(powers[1:], start=offset + 1):
            for a in np.flatnonzero(power):
                once = power - unit[a]
                first[shift + a].append((term, offset + index[tuple(once)], power[a]))
                for b in np.flatnonzero(once[: a + 1]):
                    twice = offset + index[tuple(once - unit[b])]
                    second.append(((shift + a) * n + shift + b, term, twice, power[a] * once[b]))
            products.append((term, offset + index[tuple(once)], shift + a))
    bends = np.array(second, np.int64).reshape(-1, 4)  # there are none at degree 1
    return Tables(np.array(products, np.int64), np.array(first, np.int64), bends)


@inner
def _fill(w: Array, at: Layout, lane: int, a: Side, b: Side, batch: Batch, pair: int) -> None:
    """Put one pair into one lane, leaving out what follows by symmetry."""
    terms, m = at.size // 2, at.n // 2
    i, j = np.uintp(batch.left[pair]), np.uintp(batch.right[pair])
    row, column = batch.rows[pair], batch.columns[pair]
    # Unsigned indices spare the test for negative ones.
    for s in range(terms):
        upper, lower = at.gram + s * at.size, at.gram + (terms + s) * at.size + terms
        for t in range(s + 1):
            w[np.uintp(upper + t), lane] = a.gram[i, s, t]
            w[np.uintp(lower + t), lane] = b.gram[j, s, t]
        for t in range(terms):
            product = batch.cross[np.uintp(row + s), np.uintp(column + t)]
            w[np.uintp(upper + terms + t), lane] = -product
    for k in range(m):
        w[at.lower + k, lane], w[at.lower + m + k, lane] = a.lower[i, k], b.lower[j, k]


@inner
def _mirror(w: Array, at: Layout) -> None:
    terms = at.size // 2
    for s in range(at.size):
        for t in range(s):
            below, above = at.gram + s * at.size + t, at.gram + t * at.size + s
            if t < terms <= s:
                store(w, below, load(w, above))
            else:
                store(w, above, load(w, below))


@inner
def _match_grids(w: Array, at: Layout, basis: Array) -> None:
    """For each grid point of the first trajectory, its best partner and their value."""
    points, terms = basis.shape
    for g in range(points):
        for t in range(terms):
            product = splat(w, 0.0)
            for s in range(terms):
                product += load(w, at.gram + (terms + t) * at.size + s) * basis[g, s]
            store(w, at.gram_z + t, product + product)
        best, partner = splat(w, 1e38), splat(w, 0.0)
        for h in range(points):
            value = load(w, at.grid_norms + h)
            for t in range(terms):
                value += load(w, at.gram_z + t) * basis[h, t]
            partner = if_less(value, best, h, partner)
            best = least(value, best)
        store(w, at.grid_values + g, load(w, at.grid_values + g) + best)
        store(w, at.grid_partners + g, partner)


@inner
def _next_start(w: Array, at: Layout, lane: int, grid: Array) -> None:
    """Set ``trial`` to the best match of the grids that has not been tried."""
    g, m = 0, at.n // 2
    for other in range(len(grid)):
        if w[at.grid_values + other, lane] < w[at.grid_values + g, lane]:
            g = other
    w[at.grid_values + g, lane] = np.inf
    h = int(w[at.grid_partners + g, lane])
    for k in range(at.n):
        place, lower = grid[g, k] if k < m else grid[h, k - m], w[at.lower + k, lane]
        w[at.trial + k, lane] = place if place > lower else lower


@kernel
def _search(
    w: Array, at: Layout, tables: Tables, grid: Array, basis: Array, a: Side, b: Side,
    batch: Batch, theta: Array, starts: int, tolerance: float, noise: float, out: Array,
) -> None:  # fmt: skip
    width, last = w.shape[1], len(out) - 1
    for first in range(0, len(out), width):
        for lane in range(width):
            pair = first + lane if first + lane < last else last
            _fill(w, at, lane, a, b, batch, pair)
            for k in range(at.n):
                w[at.trial + k, lane] = theta[pair, k]
            for g in range(len(grid) if starts else 0):
                w[at.grid_values + g, lane] = a.grid_norms[batch.left[pair], g]
                w[at.grid_norms + g, lane] = b.grid_norms[batch.right[pair], g]
        _mirror(w, at)
        if starts:
            _match_grids(w, at, basis)
        for start in range(starts + 1):
            for lane in range(width if start else 0):
                _next_start(w, at, lane, grid)
            store(w, at.slope, descend(w, at, tables, tolerance, noise))
            for lane in range(width):
                if first + lane <= last and w[at.slope, lane] < out[first + lane]:
                    out[first + lane] = w[at.slope, lane]
                    for k in range(at.n):
                        theta[first + lane, k] = w[at.theta + k, lane]
