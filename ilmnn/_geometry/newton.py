"""Damped Newton descent of ``z(θ)ᵀ H z(θ)`` over a box, one problem per lane.

``z`` stacks the monomials of two trajectories. The state is one array of rows of lanes, with
matrices flattened into rows. Gradients and Hessians are halved throughout.
"""

from typing import Any, NamedTuple

from ilmnn._lanes import greatest, if_less, inner, least, load, splat, store, total
from ilmnn._polynomials import Array

_MAX_STEPS = 50


class Tables(NamedTuple):
    """How the monomials are built and differentiated."""

    products: Array  # rows (term, earlier term, parameter): z[term] = z[earlier] * θ[parameter]
    first: Array  # per parameter, rows (term, lower term, power): ∂z[term] = power * z[lower]
    second: Array  # rows (cell of the Hessian, term, lower term, factor)


class Layout(NamedTuple):
    """The number of parameters and of monomials, then the row at which each quantity starts."""

    n: int
    size: int
    gram: int
    lower: int
    theta: int
    trial: int
    z: int
    gram_z: int
    jacobian: int
    gram_jacobian: int
    gradient: int
    hessian: int
    slope: int
    free: int
    factor: int
    pivots: int
    direction: int
    grid_values: int
    grid_partners: int
    grid_norms: int


@inner
def _evaluate(w: Array, at: Layout, products: Array) -> Any:
    """The value at ``trial``; leaves ``z`` and ``gram_z`` for the derivatives."""
    for p in range(len(products)):
        product = load(w, at.z + products[p, 1]) * load(w, at.trial + products[p, 2])
        store(w, at.z + products[p, 0], product)
    value = splat(w, 0.0)
    half = at.size // 2
    for s in range(half):
        upper, lower = at.gram + s * at.size, at.gram + (half + s) * at.size
        a = b = c = d = splat(w, 0.0)
        for t in range(half):
            left, right = load(w, at.z + t), load(w, at.z + half + t)
            a += load(w, upper + t) * left
            b += load(w, upper + half + t) * right
            c += load(w, lower + t) * left
            d += load(w, lower + half + t) * right
        store(w, at.gram_z + s, a + b)
        store(w, at.gram_z + half + s, c + d)
        value += (a + b) * load(w, at.z + s) + (c + d) * load(w, at.z + half + s)
    return value


@inner
def _differentiate(w: Array, at: Layout, first: Array, second: Array, accepted: Any) -> None:
    """Take the derivatives at ``trial``, in the lanes where ``accepted`` is 1."""
    n, entries, fresh = at.n, first.shape[1], at.factor
    for a in range(n):
        # The lower triangle of the Hessian needs the second trajectory's terms only from here on.
        terms = at.size if 2 * a >= n else at.size // 2
        slope = splat(w, 0.0)
        for k in range(entries):
            derivative = load(w, at.z + first[a, k, 1]) * first[a, k, 2]
            store(w, at.jacobian + a * entries + k, derivative)
            slope += derivative * load(w, at.gram_z + first[a, k, 0])
            row = at.gram + first[a, k, 0] * at.size
            for t in range(terms):
                so_far = load(w, at.gram_jacobian + t) if k else splat(w, 0.0)
                store(w, at.gram_jacobian + t, so_far + derivative * load(w, row + t))
        store(w, at.gradient + a, if_less(0.0, accepted, slope, load(w, at.gradient + a)))
        for b in range(a + 1):
            curvature = splat(w, 0.0)
            for k in range(entries):
                derivative = load(w, at.jacobian + b * entries + k)
                curvature += derivative * load(w, at.gram_jacobian + first[b, k, 0])
            store(w, fresh + a * n + b, curvature)
    for p in range(len(second)):
        bend = load(w, at.gram_z + second[p, 1]) * load(w, at.z + second[p, 2]) * second[p, 3]
        store(w, fresh + second[p, 0], load(w, fresh + second[p, 0]) + bend)
    for a in range(n):
        for b in range(a + 1):
            cell = a * n + b
            kept = if_less(0.0, accepted, load(w, fresh + cell), load(w, at.hessian + cell))
            store(w, at.hessian + cell, kept)
            store(w, at.hessian + b * n + a, kept)


@inner
def _sweep(w: Array, at: Layout, damping: Any, floor: Any) -> None:
    """Lower the damped quadratic model along each parameter in turn."""
    for a in range(at.n):
        old, row = load(w, at.trial + a), at.hessian + a * at.n
        reach = 1.0 / greatest(load(w, row + a) + damping, floor)
        new = least(greatest(old - load(w, at.slope + a) * reach, load(w, at.lower + a)), 1.0)
        store(w, at.trial + a, new)
        for b in range(at.n):
            store(w, at.slope + b, load(w, at.slope + b) + load(w, row + b) * (new - old))
        store(w, at.slope + a, load(w, at.slope + a) + damping * (new - old))


@inner
def _newton_step(w: Array, at: Layout, damping: Any, floor: Any) -> None:
    """Lower the model along Newton's direction for the parameters that are inside the box."""
    n = at.n
    # LDLᵀ with the pivots made positive, so that the direction descends whatever the curvature.
    # The lower triangle of ``factor`` holds L, the upper one D Lᵀ, and ``pivots`` 1 / D.
    for a in range(n):
        inside = if_less(load(w, at.lower + a), load(w, at.trial + a), 1.0, 0.0)
        inside = if_less(load(w, at.trial + a), 1.0, inside, 0.0)
        store(w, at.free + a, inside)
        pivot, right = load(w, at.hessian + a * n + a) + damping, 0.0 - load(w, at.slope + a)
        for b in range(a):
            entry = load(w, at.hessian + a * n + b) * inside * load(w, at.free + b)
            for c in range(b):
                entry -= load(w, at.factor + c * n + a) * load(w, at.factor + b * n + c)
            store(w, at.factor + b * n + a, entry)
            ratio = entry * load(w, at.pivots + b)
            store(w, at.factor + a * n + b, ratio)
            pivot -= entry * ratio
            right -= ratio * load(w, at.direction + b)
        store(w, at.pivots + a, inside / greatest(greatest(pivot, 0.0 - pivot), floor))
        store(w, at.direction + a, right * inside)
    length, descent, curvature = splat(w, 1e6), splat(w, 0.0), splat(w, 0.0)
    for a in range(n - 1, -1, -1):
        move = load(w, at.direction + a) * load(w, at.pivots + a)
        for b in range(a + 1, n):
            move -= load(w, at.factor + b * n + a) * load(w, at.direction + b)
        store(w, at.direction + a, move)
        room = if_less(move, 0.0, load(w, at.lower + a), 1.0) - load(w, at.trial + a)
        length = least(if_less(0.0, move * move, room / move, length), length)
        descent -= move * load(w, at.slope + a)
    for a in range(n):
        change = damping * load(w, at.direction + a)
        for b in range(n):
            change += load(w, at.hessian + a * n + b) * load(w, at.direction + b)
        store(w, at.pivots + a, change)
        curvature += change * load(w, at.direction + a)
    length = if_less(descent, length * curvature, descent / curvature, length)
    for a in range(n):
        old, slope = load(w, at.trial + a), load(w, at.slope + a)
        new = least(greatest(old + length * load(w, at.direction + a), load(w, at.lower + a)), 1.0)
        new_slope = slope + length * load(w, at.pivots + a)
        store(w, at.trial + a, if_less(0.0, descent, new, old))
        store(w, at.slope + a, if_less(0.0, descent, new_slope, slope))


@inner
def descend(w: Array, at: Layout, tables: Tables, tolerance: float, noise: float) -> Any:
    """From ``trial`` to a local minimum, which is left in ``theta``. Returns its value.

    A lane stops after a step that promised less than ``tolerance`` of the value, whatever the
    other lanes do. Curvature below ``noise`` of the typical one is rounding error.
    """
    half, scale = at.size // 2, splat(w, 0.0)
    for t in range(1, half):
        scale += load(w, at.gram + t * (at.size + 1))
        scale += load(w, at.gram + (half + t) * (at.size + 1))
    scale = greatest(scale, 0.0 - scale) / at.n
    floor = scale * noise + 1e-25
    best, damping = splat(w, 1e38), splat(w, 0.0)
    moved = running = splat(w, 1.0)
    for _ in range(_MAX_STEPS):
        value = _evaluate(w, at, tables.products)
        accepted = if_less(value, best, moved, 0.0)
        best = if_less(0.0, accepted, value, best)
        for a in range(at.n):
            kept = if_less(0.0, accepted, load(w, at.trial + a), load(w, at.theta + a))
            store(w, at.theta + a, kept)
            store(w, at.trial + a, kept)
        if not total(running):
            break
        damping = if_less(0.0, accepted, damping * 0.25, greatest(damping * 4.0, scale * 0.1))
        _differentiate(w, at, tables.first, tables.second, accepted)
        for a in range(at.n):
            store(w, at.slope + a, load(w, at.gradient + a))
        for part in range(3):
            if part == 1:
                _newton_step(w, at, damping, floor)
            else:
                _sweep(w, at, damping, floor)
        gain = splat(w, 0.0)
        for a in range(at.n):
            step = load(w, at.trial + a) - load(w, at.theta + a)
            gain -= step * (load(w, at.slope + a) + load(w, at.gradient + a))
        enough = greatest(best, 0.0 - best) * tolerance + floor * 0.1
        moved, running = running, if_less(enough, gain, running, 0.0)
    return best
