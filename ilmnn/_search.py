"""The closest, or the farthest, points of pairs of trajectories, from their inner products."""

import functools
from typing import NamedTuple

import numpy as np
from numba import njit

from ilmnn._lanes import WIDTH, if_less, inner, least, load, splat, store
from ilmnn._newton import Tables, Workspace, descend
from ilmnn._polynomials import Array, exponents, lattice, monomials, scattered

_GRID_LIMIT = 32


class Side(NamedTuple):
    """What the search needs to know of each trajectory on its own."""

    gram: Array  # (n, terms, terms)
    lower: Array  # (n, parameters)
    grid_norms: Array  # (n, grid points): squared lengths


class Search:
    """Minimises ``‖a(θ₁) - b(θ₂)‖²`` over two boxes. Negated inner products maximise it.

    A degree-1 minimum is a convex problem and is found from any start. Otherwise each point of a
    coarse grid on one trajectory is matched with its best on the other, and the most promising
    matches are refined. One object serves one thread.
    """

    def __init__(self, n_parameters: int, degree: int, tolerance: float) -> None:
        self.tolerance = tolerance
        self.tables = _tables(n_parameters, degree)
        self.grid = _grid(n_parameters, degree)
        self.grid_monomials = monomials(self.grid, degree)
        n, size = 2 * n_parameters, 2 * self.grid_monomials.shape[1]
        rows = {"gram": size**2, "z": size, "gram_z": size, "hessian": n**2, "factor": n**2}
        rows["jacobian"] = n * self.tables.first.shape[1]
        self.work = Workspace(*(_aligned(rows.get(name, n)) for name in Workspace._fields))
        self.work.z[:] = 1
        self.scratch = (
            _aligned(len(self.grid)),
            _aligned(len(self.grid)),
            _aligned(len(self.grid)),
        )

    def side(self, coefficients: Array, lower: Array, sign: float = 1.0) -> Side:
        gram = sign * (coefficients @ coefficients.transpose(0, 2, 1)).astype(np.float64)
        norms = np.einsum("ngt,gt->ng", self.grid_monomials @ gram, self.grid_monomials)
        return Side(gram, lower, np.ascontiguousarray(norms))

    def __call__(
        self, a: Side, b: Side, left: Array, right: Array, cross: Array, theta: Array, starts: int
    ) -> Array:
        """The smallest values for the pairs ``a[left]``, ``b[right]``.

        Args:
            cross: ``(pairs, terms, terms)`` inner products between the two sides' coefficients.
            theta: ``(pairs, 2 * parameters)``. A start on entry, unless its first entry is NaN;
                the best parameters on return.
            starts: How many starts to take from the grid as well.
        """
        values = np.empty(len(left))
        _search(
            self.tables, self.work, self.scratch, self.grid, self.grid_monomials, self.tolerance,
            a, b, left, right, cross, theta, min(starts, len(self.grid)), values,
        )  # fmt: skip
        return values


def _aligned(rows: int) -> Array:
    """Memory for lanes, each row within one cache line."""
    memory = np.zeros((rows + 1) * WIDTH)
    start = -memory.ctypes.data % (8 * WIDTH) // 8
    return memory[start : start + rows * WIDTH].reshape(rows, WIDTH)


@functools.cache
def _grid(n_parameters: int, degree: int) -> Array:
    levels = 2 if degree == 1 else {1: 9, 2: 5}.get(n_parameters, 3)
    if levels**n_parameters <= _GRID_LIMIT:
        return lattice(np.linspace(-1, 1, levels), n_parameters)
    return np.round(1.49 * scattered(_GRID_LIMIT, n_parameters))


@functools.cache
def _tables(n_parameters: int, degree: int) -> Tables:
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
    return Tables(
        np.array(products, np.int64),
        np.array(first, np.int64),
        np.array(second, np.int64).reshape(-1, 4),
    )


@inner
def _match_grids(work: Workspace, scratch: tuple[Array, Array, Array], basis: Array) -> None:
    """For each grid point of the first trajectory, its best partner and their value."""
    values, partners, norms = scratch
    points, terms = basis.shape
    for g in range(points):
        for t in range(terms):
            total = splat(0.0)
            for s in range(terms):
                total += load(work.gram, s * 2 * terms + terms + t) * basis[g, s]
            store(work.gram_z, t, total + total)
        best, partner = splat(1e300), splat(0.0)
        for h in range(points):
            value = load(norms, h)
            for t in range(terms):
                value += load(work.gram_z, t) * basis[h, t]
            partner = if_less(value, best, h, partner)
            best = least(value, best)
        store(values, g, load(values, g) + best)
        store(partners, g, partner)


@njit(cache=True, nogil=True, _nrt=False, no_cfunc_wrapper=True)
def _search(
    tables: Tables, work: Workspace, scratch: tuple[Array, Array, Array], grid: Array,
    basis: Array, tolerance: float, a: Side, b: Side, left: Array, right: Array, cross: Array,
    theta: Array, starts: int, out: Array,
) -> None:  # fmt: skip
    values, partners, norms = scratch
    (points, terms), m, gram = basis.shape, grid.shape[1], work.gram
    size = 2 * terms
    for first in range(0, len(left), WIDTH):
        used = min(WIDTH, len(left) - first)
        given = False
        for lane in range(WIDTH):
            pair = first + min(lane, used - 1)
            i, j = left[pair], right[pair]
            for s in range(terms):
                for t in range(terms):
                    gram[s * size + t, lane] = a.gram[i, s, t]
                    gram[(terms + s) * size + terms + t, lane] = b.gram[j, s, t]
                    gram[s * size + terms + t, lane] = -cross[pair, s, t]
            known = theta[pair, 0] == theta[pair, 0]
            given |= known
            for k in range(m):
                work.lower[k, lane], work.lower[m + k, lane] = a.lower[i, k], b.lower[j, k]
            for k in range(2 * m):
                work.trial[k, lane] = theta[pair, k] if known else 0.0
            for g in range(points if starts else 0):
                values[g, lane], norms[g, lane] = a.grid_norms[i, g], b.grid_norms[j, g]
        for s in range(terms):
            for t in range(terms):
                store(gram, (terms + t) * size + s, load(gram, s * size + terms + t))
        if starts:
            _match_grids(work, scratch, basis)
        for lane in range(used):
            out[first + lane] = 1e300
        for start in range(0 if given else 1, starts + 1):
            for lane in range(WIDTH if start else 0):
                g = 0
                for other in range(points):
                    g = other if values[other, lane] < values[g, lane] else g
                values[g, lane] = 1e300
                for k in range(m):
                    h = int(partners[g, lane])
                    work.trial[k, lane] = max(grid[g, k], work.lower[k, lane])
                    work.trial[m + k, lane] = max(grid[h, k], work.lower[m + k, lane])
            store(work.slope, 0, descend(tables, work, tolerance))
            for lane in range(used):
                if work.slope[0, lane] < out[first + lane]:
                    out[first + lane] = work.slope[0, lane]
                    for k in range(2 * m):
                        theta[first + lane, k] = work.theta[k, lane]
