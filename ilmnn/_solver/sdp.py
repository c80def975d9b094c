"""The same problem as one semidefinite programme, for cvxpy and SCS."""

import warnings
from collections import defaultdict
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from ilmnn._geometry.kinds import Curves
from ilmnn._polynomials import Array, exponents
from ilmnn._problem import Penalty, Problem, Solution
from ilmnn._solver.forms import Full, form_of

# Beyond these, building and solving the programme takes many minutes or gigabytes.
_MAX_CONES = 3000
_MAX_TRIPLETS = 100_000
_MAX_ENTRIES = 10_000_000
_MAX_FULL_FEATURES = 60


def solve_sdp(problem: Problem, penalty: Penalty, tol: float, verbose: bool) -> Solution:
    _check_size(problem, penalty)
    import cvxpy as cp

    points = problem.coefficients[:, 0]
    features = points.shape[1]
    # SCS stalls on features that are correlated or in unlike units, so M is preconditioned.
    form = form_of(problem, penalty)
    diagonal: Any
    if isinstance(form, Full):
        scaled = cp.Variable((len(form.start),) * 2, PSD=True)
        M = form.whitening.T @ scaled @ form.whitening
        entries, diagonal = cp.vec(M, order="F"), cp.diag(M)
    else:
        scaled = cp.Variable(len(form.start), nonneg=True)
        entries = diagonal = cp.multiply(form.scales, scaled)[form.groups]

    def products(a: Array, b: Array) -> Array:
        """The rows that turn ``entries`` into ``aᵀ M b``."""
        if penalty.groups is not None:
            return a * b
        outer = a[:, :, None] * b[:, None, :]
        return (outer + outer.transpose(0, 2, 1)).reshape(len(a), -1) / 2

    def distances(left: Array, right: Array) -> Any:
        gaps, sums = points[left] - points[right], points[left] + points[right]
        other = gaps / np.where(sums > 0, sums, 1) if problem.geometry.chi2 else gaps
        return products(gaps, other) @ entries

    anchors, targets = problem.target_pairs
    pulls = cp.Variable(len(anchors))
    rho = problem.rho[problem.targets >= 0]
    constraints = [pulls == cp.multiply(rho, distances(anchors, targets))]

    # Each pair of points from two classes has one distance, which all its triplets share.
    target, impostor = np.nonzero(problem.labels[anchors, None] != problem.labels)
    ends = np.sort([anchors[target], impostor], axis=0)
    (left, right), pair = np.unique(ends, axis=1, return_inverse=True)
    closest = cp.Variable(len(left))
    if isinstance(problem.geometry, Curves):
        for p, (i, j) in enumerate(zip(left, right, strict=True)):
            A, bounded, vanishing = _difference(problem.coefficients, problem.geometry, i, j)
            size = len(A)
            square = products(np.repeat(A, size, axis=0), np.tile(A, (size, 1))) @ entries
            square -= closest[p] * np.eye(size**2, 1).ravel()
            square -= bounded.T @ cp.Variable(len(bounded), nonneg=True)
            if len(vanishing):
                square -= vanishing.T @ cp.Variable(len(vanishing))
            constraints.append(cp.reshape(square, (size, size), order="F") >> 0)
    else:
        constraints.append(closest == distances(left, right))

    strengths = problem.strengths[problem.targets >= 0]
    cost = strengths @ pulls + penalty.trace * cp.sum(diagonal)
    hinges = cp.pos(1 + pulls[target] - closest[pair.ravel()])
    cost += penalty.hinge * (strengths[target] * problem.masses[impostor]) @ hinges
    if penalty.off_diagonal:
        cost += penalty.off_diagonal * cp.sum(cp.abs(cp.multiply(1 - np.eye(features), M)))
    if penalty.log_det and isinstance(form, Full):
        cost -= penalty.log_det * (cp.log_det(scaled) + np.sum(np.log(form.lengths) + 1))
    elif penalty.log_det:
        cost -= penalty.log_det * cp.sum(cp.log(diagonal) + 1)

    programme = cp.Problem(cp.Minimize(cost), constraints)
    accuracy = tol / 100
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate|.* too many subexpressions")
        programme.solve(solver=cp.SCS, eps_abs=accuracy, eps_rel=accuracy, verbose=verbose)
    if programme.status not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
        raise RuntimeError(f"SCS ended with status '{programme.status}': use solver='fast'.")

    # SCS is feasible only to its tolerance, so M has slightly negative and spurious eigenvalues.
    faint = 0 if penalty.log_det else accuracy / 10
    values = np.asarray(scaled.value)
    if isinstance(form, Full):
        values, axes = np.linalg.eigh(values)
    roots = np.sqrt(np.where(values > faint * max(values.max(), 0), values, 0))
    factor = form.result((axes * roots).T[::-1] if isinstance(form, Full) else roots)
    steps = int(programme.solver_stats.num_iters or 0)
    objective = np.asarray(programme.value).item()
    return Solution(factor, [objective], steps, programme.status == cp.OPTIMAL)


def _check_size(problem: Problem, penalty: Penalty) -> None:
    n, terms, features = problem.coefficients.shape
    curves = isinstance(problem.geometry, Curves)
    if isinstance(problem.geometry, Curves) and problem.geometry.degree > 2:
        raise ValueError("solver='sdp' covers degrees 1 and 2: use solver='fast'.")
    pairs = (n**2 - int(np.square(np.bincount(problem.labels)).sum())) // 2
    full = penalty.groups is None
    for what, count, limit in (
        ("triplets", round(problem.n_triplets), _MAX_TRIPLETS),
        ("semidefinite constraints", pairs * curves, _MAX_CONES),
        ("features in a full matrix", features * full, _MAX_FULL_FEATURES),
        ("coefficients", pairs * (2 * terms - 1) ** 2 * features ** (1 + full), _MAX_ENTRIES),
    ):
        if count > limit:
            cause = f"{count:,} {what} are too many for solver='sdp' (the limit is {limit:,})"
            raise ValueError(f"{cause}: use solver='fast'.")


def _difference(coefficients: Array, curves: Curves, i: int, j: int) -> tuple[Array, Array, Array]:
    """A, such that the two trajectories differ by ``Aᵀz`` with ``z = (1, monomials of each)``.

    Also two stacks of flattened matrices Q: those whose ``zᵀQz`` is non-negative on the box, and
    those whose ``zᵀQz`` is identically 0.
    """
    a, b = coefficients[i], coefficients[j]
    A = np.vstack([a[0] - b[0], a[1:], -b[1:]])
    own = exponents(curves.n_parameters, curves.degree)[1:]
    powers = np.vstack([np.zeros(curves.theta_size, int), np.kron(np.eye(2, dtype=int), own)])
    ways: dict[tuple[int, ...], list[Array]] = defaultdict(list)
    for s, t in combinations_with_replacement(range(len(A)), 2):
        matrix = np.zeros((len(A), len(A)))
        matrix[s, t] += 0.5
        matrix[t, s] += 0.5
        ways[tuple(powers[s] + powers[t])].append(matrix.ravel())
    vanishing = [first - other for first, *others in ways.values() for other in others]

    # (1 - θ)(θ - lower) >= 0, times the square of each monomial of lower degree.
    units = np.eye(curves.theta_size, dtype=int)
    bounded = [
        (1 + lower) * ways[tuple(square + unit)][0]
        - lower * ways[tuple(square)][0]
        - ways[tuple(square + 2 * unit)][0]
        for unit, lower in zip(units, curves.lower[[i, j]].ravel(), strict=True)
        for square in 2 * powers[powers.sum(axis=1) < curves.degree]
    ]
    return A, np.array(bounded), np.array(vanishing)
