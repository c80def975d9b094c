"""Damped Newton descent of ``z(θ)ᵀ H z(θ)`` over a box, for eight problems at a time.

``z`` stacks the monomials of two trajectories. Every array here is ``(rows, WIDTH)``, with
matrices flattened into the rows. Gradients and Hessians are halved throughout.
"""

from typing import Any, NamedTuple

from ilmnn._lanes import any_less, greatest, if_less, inner, least, load, splat, store
from ilmnn._polynomials import Array

_MAX_STEPS = 50


class Tables(NamedTuple):
    """How the monomials are built and differentiated."""

    products: Array  # rows (term, earlier term, parameter): z[term] = z[earlier] * θ[parameter]
    first: Array  # per parameter, rows (term, lower term, power): ∂z[term] = power * z[lower]
    second: Array  # rows (cell of the Hessian, term, lower term, factor)


class Workspace(NamedTuple):
    gram: Array
    lower: Array
    theta: Array
    trial: Array
    z: Array
    gram_z: Array
    jacobian: Array
    gradient: Array
    hessian: Array
    slope: Array
    free: Array
    factor: Array
    pivots: Array
    direction: Array


@inner
def _evaluate(tables: Tables, work: Workspace) -> Any:
    """The value at ``trial``; leaves ``z`` and ``gram_z`` for the derivatives."""
    z, gram, products = work.z, work.gram, tables.products
    size = len(z)
    for p in range(len(products)):
        store(z, products[p, 0], load(z, products[p, 1]) * load(work.trial, products[p, 2]))
    value = splat(0.0)
    for s in range(0, size, 2):
        even = odd = splat(0.0)
        for t in range(size):
            even += load(gram, s * size + t) * load(z, t)
            odd += load(gram, (s + 1) * size + t) * load(z, t)
        store(work.gram_z, s, even)
        store(work.gram_z, s + 1, odd)
        value += even * load(z, s) + odd * load(z, s + 1)
    return value


@inner
def _differentiate(tables: Tables, work: Workspace, accepted: Any) -> None:
    """Move to ``trial`` and take the derivatives there, in the lanes where ``accepted`` is 1."""
    first, second, jacobian, fresh = tables.first, tables.second, work.jacobian, work.factor
    n, entries, size = first.shape[0], first.shape[1], len(work.z)
    for a in range(n):
        slope = splat(0.0)
        for k in range(entries):
            derivative = load(work.z, first[a, k, 1]) * first[a, k, 2]
            store(jacobian, a * entries + k, derivative)
            slope += derivative * load(work.gram_z, first[a, k, 0])
        store(work.gradient, a, if_less(0.0, accepted, slope, load(work.gradient, a)))
        store(work.theta, a, if_less(0.0, accepted, load(work.trial, a), load(work.theta, a)))
        for b in range(a + 1):
            curvature = splat(0.0)
            for k in range(entries):
                row, along = first[a, k, 0] * size, splat(0.0)
                for j in range(entries):
                    along += load(work.gram, row + first[b, j, 0]) * load(jacobian, b * entries + j)
                curvature += along * load(jacobian, a * entries + k)
            store(fresh, a * n + b, curvature)
    for p in range(len(second)):
        bend = load(work.gram_z, second[p, 1]) * load(work.z, second[p, 2]) * second[p, 3]
        store(fresh, second[p, 0], load(fresh, second[p, 0]) + bend)
    for a in range(n):
        for b in range(a + 1):
            kept = if_less(0.0, accepted, load(fresh, a * n + b), load(work.hessian, a * n + b))
            store(work.hessian, a * n + b, kept)
            store(work.hessian, b * n + a, kept)


@inner
def _sweep(work: Workspace, damping: Any, floor: Any) -> None:
    """Lower the damped quadratic model along each parameter in turn."""
    n, slope, hessian = len(work.theta), work.slope, work.hessian
    for a in range(n):
        old = load(work.trial, a)
        reach = 1.0 / greatest(load(hessian, a * n + a) + damping, floor)
        new = least(greatest(old - load(slope, a) * reach, load(work.lower, a)), 1.0)
        store(work.trial, a, new)
        for b in range(n):
            store(slope, b, load(slope, b) + load(hessian, a * n + b) * (new - old))
        store(slope, a, load(slope, a) + damping * (new - old))


@inner
def _newton_step(work: Workspace, damping: Any, floor: Any) -> None:
    """Lower the model along Newton's direction for the parameters that are inside the box."""
    n, slope, hessian, trial = len(work.theta), work.slope, work.hessian, work.trial
    free, factor, pivots, direction = work.free, work.factor, work.pivots, work.direction
    # LDLᵀ with the pivots made positive, so that the direction descends whatever the curvature.
    # The lower triangle of ``factor`` holds L, the upper one D Lᵀ, and ``pivots`` 1 / D.
    for a in range(n):
        inside = if_less(load(work.lower, a), load(trial, a), 1.0, 0.0)
        inside = if_less(load(trial, a), 1.0, inside, 0.0)
        store(free, a, inside)
        pivot, right = load(hessian, a * n + a) + damping, 0.0 - load(slope, a)
        for b in range(a):
            entry = load(hessian, a * n + b) * inside * load(free, b)
            for c in range(b):
                entry -= load(factor, c * n + a) * load(factor, b * n + c)
            store(factor, b * n + a, entry)
            ratio = entry * load(pivots, b)
            store(factor, a * n + b, ratio)
            pivot -= entry * ratio
            right -= ratio * load(direction, b)
        store(pivots, a, inside / greatest(greatest(pivot, 0.0 - pivot), floor))
        store(direction, a, right * inside)
    length, descent = splat(1e30), splat(0.0)
    for a in range(n - 1, -1, -1):
        move = load(direction, a) * load(pivots, a)
        for b in range(a + 1, n):
            move -= load(factor, b * n + a) * load(direction, b)
        store(direction, a, move)
        room = if_less(move, 0.0, load(work.lower, a), 1.0) - load(trial, a)
        length = least(if_less(0.0, move * move, room / move, length), length)
        descent -= move * load(slope, a)
    curvature = splat(0.0)
    for a in range(n):
        change = damping * load(direction, a)
        for b in range(n):
            change += load(hessian, a * n + b) * load(direction, b)
        store(pivots, a, change)
        curvature += change * load(direction, a)
    length = if_less(descent, length * curvature, descent / curvature, length)
    length = if_less(0.0, descent, length, 0.0)
    for a in range(n):
        moved = load(trial, a) + length * load(direction, a)
        store(trial, a, least(greatest(moved, load(work.lower, a)), 1.0))
        store(slope, a, load(slope, a) + length * load(pivots, a))


@inner
def descend(tables: Tables, work: Workspace, tolerance: float) -> Any:
    """From ``trial`` to a local minimum, which is left in ``theta``. Returns its value.

    A lane stops on its own test, so its answer does not depend on the other lanes.
    """
    n, size = len(work.theta), len(work.z)
    scale = splat(0.0)
    for t in range(1, size // 2):
        scale += load(work.gram, t * (size + 1)) + load(work.gram, (size // 2 + t) * (size + 1))
    scale = greatest(scale, 0.0 - scale) / n
    floor = scale * 1e-10 + 1e-150
    best, damping, running = splat(1e300), splat(0.0), splat(1.0)
    for _ in range(_MAX_STEPS):
        value = _evaluate(tables, work)
        accepted = if_less(value, best, running, 0.0)
        best = if_less(0.0, accepted, value, best)
        damping = if_less(0.0, accepted, damping * 0.25, greatest(damping * 4.0, scale * 0.1))
        _differentiate(tables, work, accepted)
        for a in range(n):
            store(work.trial, a, load(work.theta, a))
            store(work.slope, a, load(work.gradient, a))
        _sweep(work, damping, floor)
        _newton_step(work, damping, floor)
        _sweep(work, damping, floor)
        gain = splat(0.0)
        for a in range(n):
            step = load(work.trial, a) - load(work.theta, a)
            gain -= step * (load(work.slope, a) + load(work.gradient, a))
        enough = greatest(best, 0.0 - best) * tolerance + floor * 1e-3
        running = if_less(enough, gain, running, 0.0)
        if not any_less(0.0, running):
            break
    return best
