"""Compiled loops over lists of pairs. ``Z`` is always ``(n, terms, dimensions)``."""

import numpy as np
from numba import njit

from ilmnn._polynomials import Array

kernel = njit(
    cache=True,
    nogil=True,
    fastmath={"reassoc", "contract", "nsz"},
    error_model="numpy",
    no_cfunc_wrapper=True,
)


@kernel
def squared_distances(Z: Array, left: Array, right: Array, out: Array) -> None:
    for pair in range(len(left)):
        i, j = left[pair], right[pair]
        total = Z.dtype.type(0)
        for f in range(Z.shape[2]):
            total += (Z[i, 0, f] - Z[j, 0, f]) * (Z[i, 0, f] - Z[j, 0, f])
        out[pair] = total


@kernel
def add_squared_gradient(Z: Array, left: Array, right: Array, weights: Array, out: Array) -> None:
    for pair in range(len(left)):
        if weights[pair]:
            i, j, weight = left[pair], right[pair], Z.dtype.type(2 * weights[pair])
            for f in range(Z.shape[2]):
                push = weight * (Z[i, 0, f] - Z[j, 0, f])
                out[i, 0, f] += push
                out[j, 0, f] -= push


@kernel
def chi2_distances(Z: Array, left: Array, right: Array, out: Array) -> None:
    tiny = Z.dtype.type(1e-30)
    for pair in range(len(left)):
        i, j = left[pair], right[pair]
        total = Z.dtype.type(0)
        for f in range(Z.shape[2]):
            a, b = Z[i, 0, f], Z[j, 0, f]
            total += (a - b) * (a - b) / (a + b + tiny)
        out[pair] = total


@kernel
def add_chi2_gradient(Z: Array, left: Array, right: Array, weights: Array, out: Array) -> None:
    tiny, two = Z.dtype.type(1e-30), Z.dtype.type(2)
    for pair in range(len(left)):
        if weights[pair]:
            i, j, weight = left[pair], right[pair], Z.dtype.type(weights[pair])
            for f in range(Z.shape[2]):
                ratio = (Z[i, 0, f] - Z[j, 0, f]) / (Z[i, 0, f] + Z[j, 0, f] + tiny)
                out[i, 0, f] += weight * ratio * (two - ratio)
                out[j, 0, f] -= weight * ratio * (two + ratio)


@kernel
def cross_products(Z: Array, left: Array, right: Array, out: Array) -> None:
    for pair in range(len(left)):
        np.dot(Z[left[pair]], Z[right[pair]].T, out[pair])


@kernel
def add_curve_gradient(
    Z: Array, left: Array, right: Array, weights: Array, theta: Array, products: Array,
    z: Array, gap: Array, out: Array,
) -> None:  # fmt: skip
    """The gradient of the distance between the points at θ. ``z`` (ones) and ``gap`` are scratch."""
    terms, dimensions = Z.shape[1:]
    for pair in range(len(left)):
        if not weights[pair]:
            continue
        i, j = left[pair], right[pair]
        for p in range(len(products)):
            z[products[p, 0]] = z[products[p, 1]] * theta[pair, products[p, 2]]
        for f in range(dimensions):
            gap[f] = Z[i, 0, f] - Z[j, 0, f]
        for t in range(1, terms):
            a, b = z[t], z[terms + t]
            for f in range(dimensions):
                gap[f] += a * Z[i, t, f] - b * Z[j, t, f]
        weight = Z.dtype.type(2 * weights[pair])
        for t in range(terms):
            a, b = weight * z[t], weight * z[terms + t]
            for f in range(dimensions):
                out[i, t, f] += a * gap[f]
                out[j, t, f] -= b * gap[f]


@kernel
def find_close(
    bounds: Array, first: int, reach: Array, labels: Array, left: Array, right: Array
) -> int:
    """List the pairs i < j of two classes whose bound is within the reach of i or of j.

    ``bounds[0, 0]`` belongs to the pair (first, first). Returns how many there are.
    """
    count = 0
    for row in range(len(bounds)):
        i = first + row
        for column in range(row + 1, bounds.shape[1]):
            j = first + column
            if bounds[row, column] < max(reach[i], reach[j]) and labels[i] != labels[j]:
                left[count], right[count] = i, j
                count += 1
    return count


@kernel
def hinge(
    left: Array, right: Array, distances: Array, limits: Array, radii: Array, smoothing: float,
    slots: Array, multipliers: Array, update: bool, pair_weights: Array, target_weights: Array,
) -> tuple[float, float]:  # fmt: skip
    """The hinge loss of every triplet of the listed pairs: exact, and smoothed.

    The smoothed loss of a violation v is the maximum over α in [0, 1] of
    ``α v - smoothing / 2 * (α - multiplier)²``. Its derivative, the best α, is summed per pair
    and per target; with ``update`` it also replaces the multiplier.

    Args:
        limits: ``(n, k)``: how far an impostor must stay, per target. ``radii`` is its row maximum.
        slots: Each pair's row of ``multipliers`` ``(rows, 2, k)``, or -1 if they are all 0.
    """
    exact = smooth = 0.0
    stiffness = 1 / smoothing
    for pair in range(len(left)):
        distance, slot, weight = distances[pair], slots[pair], 0.0
        for side in range(2):
            i = right[pair] if side else left[pair]
            if slot < 0 and distance >= radii[i]:
                continue
            for k in range(limits.shape[1]):
                violation = limits[i, k] - distance
                old = multipliers[slot, side, k] if slot >= 0 else 0.0
                alpha = min(max(old + violation * stiffness, 0.0), 1.0)
                exact += max(violation, 0.0)
                smooth += alpha * violation - 0.5 * smoothing * (alpha - old) * (alpha - old)
                weight += alpha
                target_weights[i, k] += alpha
                if update and slot >= 0:
                    multipliers[slot, side, k] = alpha
        pair_weights[pair] = weight
    return exact, smooth
