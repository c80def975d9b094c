"""Compiled loops over lists of pairs.

``Z`` is ``(n, terms, dimensions)``, padded to whole lanes; gradients are added to a like array.
"""

from ilmnn._lanes import kernel, load, row_width, splat, store, total
from ilmnn._polynomials import Array

_TINY = 1e-30


@kernel
def point_distances(Z: Array, left: Array, right: Array, chi2: bool, out: Array) -> None:
    blocks = Z.shape[2] // row_width(Z)
    for pair in range(len(left)):
        i, j = left[pair] * Z.shape[1] * blocks, right[pair] * Z.shape[1] * blocks
        distance = splat(Z, 0.0)
        for block in range(blocks):
            a, b = load(Z, i + block), load(Z, j + block)
            distance += (a - b) * ((a - b) / (a + b + _TINY) if chi2 else a - b)
        out[pair] = total(distance)


@kernel
def add_point_gradient(
    Z: Array, left: Array, right: Array, chi2: bool, weights: Array, out: Array
) -> None:
    blocks = Z.shape[2] // row_width(Z)
    for pair in range(len(left)):
        if not weights[pair]:
            continue
        i, j = left[pair] * Z.shape[1] * blocks, right[pair] * Z.shape[1] * blocks
        weight = splat(Z, weights[pair])
        for block in range(blocks):
            a, b = load(Z, i + block), load(Z, j + block)
            if chi2:
                ratio = (a - b) / (a + b + _TINY)
                in_a, in_b = ratio * (2.0 - ratio), ratio * (2.0 + ratio)
            else:
                in_a = in_b = (a - b) * 2.0
            store(out, i + block, load(out, i + block) + weight * in_a)
            store(out, j + block, load(out, j + block) - weight * in_b)


@kernel
def cross_products(Z: Array, pairs: Array, left: Array, right: Array, out: Array) -> None:
    """The inner products of each pair's terms, two by two so that every load serves twice."""
    terms, blocks = Z.shape[1], Z.shape[2] // row_width(Z)
    for pair in pairs:
        i, j = left[pair] * terms * blocks, right[pair] * terms * blocks
        for s in range(0, terms, 2):
            for t in range(0, terms, 2):
                u, v = min(s + 1, terms - 1), min(t + 1, terms - 1)
                st = sv = ut = uv = splat(Z, 0.0)
                for block in range(blocks):
                    a, b = load(Z, i + s * blocks + block), load(Z, i + u * blocks + block)
                    c, d = load(Z, j + t * blocks + block), load(Z, j + v * blocks + block)
                    st, sv, ut, uv = st + a * c, sv + a * d, ut + b * c, uv + b * d
                out[pair, s, t], out[pair, s, v] = total(st), total(sv)
                out[pair, u, t], out[pair, u, v] = total(ut), total(uv)


@kernel
def add_curve_gradient(
    Z: Array, left: Array, right: Array, weights: Array, theta: Array, products: Array,
    z: Array, push: Array, out: Array,
) -> None:  # fmt: skip
    """For the distances between the points at θ.

    ``z`` is scratch for the monomials, all ones, and ``push`` for one point.
    """
    terms, blocks = Z.shape[1], Z.shape[2] // row_width(Z)
    for pair in range(len(left)):
        for p in range(len(products)):
            z[products[p, 0]] = z[products[p, 1]] * theta[pair, products[p, 2]]
        i, j = left[pair] * terms * blocks, right[pair] * terms * blocks
        # Term by term, so that memory is read in order.
        for block in range(blocks):
            store(push, block, load(Z, i + block) - load(Z, j + block))
        for t in range(1, terms):
            a, b = splat(Z, z[t]), splat(Z, z[terms + t])
            for block in range(blocks):
                row = t * blocks + block
                store(push, block, load(push, block) + a * load(Z, i + row) - b * load(Z, j + row))
        for t in range(terms):
            a, b = splat(Z, 2 * weights[pair] * z[t]), splat(Z, 2 * weights[pair] * z[terms + t])
            for block in range(blocks):
                row, step = t * blocks + block, load(push, block)
                store(out, i + row, load(out, i + row) + a * step)
                store(out, j + row, load(out, j + row) - b * step)


@kernel
def hinge(
    left: Array, right: Array, distances: Array, blended: Array, limits: Array, radii: Array,
    strengths: Array, masses: Array, smoothing: float, slots: Array, multipliers: Array,
    update: bool, pair_weights: Array, target_weights: Array,
) -> tuple[float, float, float]:  # fmt: skip
    """The hinge loss of every triplet of the listed pairs: exact, smoothed, and the sum of α v.

    The smoothed loss of a violation v is the maximum over α in [0, 1] of
    ``α v - smoothing / 2 * (α - multiplier)²``. Its derivative, the best α, is summed per pair
    and per target; with ``update`` it also replaces the multiplier.

    Args:
        blended: The distances for the smoothed loss; none is below its exact one.
        limits: ``(n, k)``: how far an impostor must stay, per target. ``radii`` is its row maximum.
        strengths: A triplet counts this much for its target, times its impostor's mass.
        slots: Each pair's row of ``multipliers`` ``(rows, 2, k)``, or -1 if they are all 0.
    """
    exact = smooth = linear = 0.0
    stiffness = 1 / smoothing
    for pair in range(len(left)):
        distance, soft, slot, weight = distances[pair], blended[pair], slots[pair], 0.0
        for side in range(2):
            i, impostor = (right[pair], left[pair]) if side else (left[pair], right[pair])
            if slot < 0 and distance >= radii[i]:
                continue
            for k in range(limits.shape[1]):
                violation = limits[i, k] - soft
                old = multipliers[slot, side, k] if slot >= 0 else 0.0
                alpha = min(max(old + violation * stiffness, 0.0), 1.0)
                counts = strengths[i, k] * masses[impostor]
                moved = 0.5 * smoothing * (alpha - old) * (alpha - old)
                exact += counts * max(limits[i, k] - distance, 0.0)
                smooth += counts * (alpha * violation - moved)
                linear += counts * alpha * violation
                weight += counts * alpha
                target_weights[i, k] += counts * alpha
                if update and slot >= 0:
                    multipliers[slot, side, k] = alpha
        pair_weights[pair] = weight
    return exact, smooth, linear
