"""The solvers' variables x: how they make M, what they cost, and how they are preconditioned.

A diagonal M and a full one have the same methods, which are described on the first.
"""

import numpy as np
from scipy import linalg

from ilmnn._lanes import empty, padded
from ilmnn._polynomials import Array
from ilmnn._problem import Penalty, Problem, working_copy
from ilmnn._threads import on_threads, thread_parts

# The share of the data's own spread that keeps the target pairs' scatter invertible.
_RIDGE = 1e-2
# The kink of an off-diagonal entry is smoothed over this share of its two diagonal entries,
# which count as no less than the second share of their mean.
_KINK, _FAINT = 0.1, 0.01
# A start of low rank gets this share of its mean size in every direction: 0 could never grow.
_SEED = 1e-2


class Diagonal:
    """One weight ``(x / spread)²`` per group of features: a square needs no bound."""

    def __init__(self, problem: Problem, penalty: Penalty, groups: Array) -> None:
        self.groups, self.sizes = groups, np.bincount(groups)
        self.exponent = problem.geometry.exponent
        self.log_det = penalty.log_det
        points = problem.coefficients[:, 0]
        self.variances = np.bincount(groups, points.var(axis=0) ** (0.5 / self.exponent))
        # Each feature's share of Σ ρ d_ij, from the gradient by Euler's theorem.
        pulls = self.exponent * np.einsum("nd,nd->d", problem.pull_gradient(points), points)
        cost = np.bincount(groups, pulls + penalty.trace) / problem.n_targets
        cost += 1e-3 * self.variances / (self.variances.sum() or 1)
        live = cost > 0
        self.scales = np.where(live, 1 / np.where(live, cost, 1), 0) / len(cost)
        self.traces = penalty.trace * self.sizes * self.scales
        scaled = problem.coefficients * self.scales[groups] ** self.exponent
        self.coefficients = working_copy(scaled)
        self.mapped = padded(self.coefficients)
        self.start = live.astype(float)

    def apply(self, x: Array) -> Array:
        """The mapped coefficients Z."""
        factors = x if self.exponent == 0.5 else x * x
        # Weights on their way to 0 would pass through the slow subnormal numbers.
        factors = np.where(np.abs(factors) > 1e-9, factors, 0)[self.groups]
        return np.multiply(self.coefficients, padded(factors, self.mapped.dtype), out=self.mapped)

    def pull_back(self, x: Array, gradient: Array) -> Array:
        """From a gradient in Z to one in x."""
        per_point = np.einsum("ntd,ntd->nd", gradient, self.coefficients)
        total = np.bincount(self.groups, per_point.sum(axis=0, dtype=float)[: len(self.groups)])
        return total if self.exponent == 0.5 else 2 * x * total

    def penalty(self, x: Array, smoothing: float) -> tuple[float, float, Array]:
        """The penalty, its smoothed value, and the gradient of the latter."""
        value, gradient = self.traces @ x**2, 2 * self.traces * x
        if self.log_det:
            value -= self.log_det * self.sizes @ (np.log(self.scales * x**2) + 1)
            gradient -= 2 * self.log_det * self.sizes / x
        return value, value, gradient

    def update_multipliers(self, x: Array, smoothing: float) -> None:
        """For a penalty with kinks, as for the hinge. This one has none."""

    def result(self, x: Array) -> Array:
        """The diagonal of M, or if it is full, L with ``M = LᵀL``."""
        return (self.scales * x**2)[self.groups]

    def variables(self, factor: Array) -> Array:
        """The inverse of ``result``, nearly: every direction is left room to grow."""
        weights = factor if factor.ndim == 1 else np.square(factor).sum(axis=0)
        squares = self.start * np.bincount(self.groups, weights) / self.sizes
        squares /= np.where(self.scales > 0, self.scales, 1)
        return self.start * np.sqrt(np.maximum(squares, _SEED * (squares.mean() or 1)))

    def leading(self, x: Array, rank: int) -> Array:
        """x with no more than so many of M's directions, the strongest."""
        order = np.argsort(-self.variances * self.scales * x**2, kind="stable")
        kept = order[np.cumsum(self.sizes[order]) <= rank]
        return np.where(np.isin(np.arange(len(x)), kept), x, 0)

    def parts(self, x: Array) -> Array:
        """The share of each of M's directions in the mapped data's spread: here, its group's."""
        spread = self.variances * self.scales * x**2
        return spread[self.groups] / (spread.sum() or 1)


class Full:
    """``L = x W``, where W whitens the target pairs' scatter within the span of the data.

    Under LogDet M has full rank, so x can be triangular, which makes its determinant free.
    """

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self.weights = penalty
        n, terms, features = problem.coefficients.shape
        rows = problem.coefficients.reshape(n * terms, features)
        self.basis = None
        if features > len(rows) and not penalty.off_diagonal:
            # The cut is above float32's rounding, which whitening would blow up into a feature.
            self.basis = linalg.orth(rows.T, rcond=1e-6)
            rows = rows @ self.basis
        points = rows[::terms]
        scatter = problem.pull_gradient(points).T @ points / 2
        scatter += (penalty.trace + penalty.off_diagonal) * np.eye(len(scatter))
        spread = rows.T @ rows
        scatter = scatter / problem.n_targets + _RIDGE * spread / (np.trace(spread) or 1)
        whitening = whitening_of(scatter, definite=penalty.trace > 0) / np.sqrt(len(scatter))
        self.coefficients = working_copy((rows @ whitening.T).reshape(n, terms, -1))
        self.coefficients = self.coefficients[:, :, : len(whitening)]
        self.rows = self.coefficients.reshape(n * terms, -1)
        self.whitening = whitening if self.basis is None else whitening @ self.basis.T
        # The rows of W are orthogonal wherever there is a penalty, so WWᵀ is this diagonal.
        self.lengths = np.square(whitening).sum(axis=1)
        self.start = np.eye(len(whitening), dtype=self.rows.dtype)
        self.mask = np.tri(len(whitening), dtype=self.rows.dtype) if penalty.log_det else None
        # The off-diagonal penalty is four products of full matrices, so it is in x's precision.
        kinked = np.s_[:] if penalty.off_diagonal else np.s_[:0]
        self.rounded_whitening = self.whitening[kinked].astype(self.rows.dtype)
        self.multipliers = np.zeros_like(self.rounded_whitening)
        self.widths = self._kink_widths(self.rounded_whitening)

    def apply(self, x: Array) -> Array:
        columns = padded(x.T)
        Z = empty((*self.coefficients.shape[:2], columns.shape[1]), x.dtype)
        mapped = Z.reshape(len(self.rows), -1)
        rows = thread_parts(len(mapped))
        on_threads(lambda some: np.matmul(self.rows[some], columns, out=mapped[some]), rows)
        return Z

    def pull_back(self, x: Array, gradient: Array) -> Array:
        pulls = gradient.reshape(len(self.rows), -1)[:, : len(x)].T
        pulled = np.empty((len(x), self.rows.shape[1]), np.result_type(pulls, self.rows))
        columns = thread_parts(pulled.shape[1])
        on_threads(lambda some: np.matmul(pulls, self.rows[:, some], out=pulled[:, some]), columns)
        return pulled if self.mask is None else pulled * self.mask

    def penalty(self, x: Array, smoothing: float) -> tuple[float, float, Array | float]:
        weights = self.weights
        if not weights.trace:
            return 0.0, 0.0, 0.0
        gradient = x * (2 * weights.trace * self.lengths).astype(x.dtype)
        exact = float(np.einsum("ab,ab->a", gradient, x).sum(dtype=float)) / 2
        if weights.log_det:
            diagonal = np.diagonal(x).astype(float)
            exact -= weights.log_det * (np.log(diagonal**2 * self.lengths) + 1).sum()
            gradient[np.diag_indices(len(x))] -= 2 * weights.log_det / diagonal
        smooth = exact
        if weights.off_diagonal:
            L, entries, signs = self._off_diagonal(x, smoothing)
            moved = np.vdot(np.square(signs - self.multipliers), self.widths) * smoothing / 2
            exact += weights.off_diagonal * np.abs(entries).sum()
            smooth += weights.off_diagonal * (np.vdot(signs, entries) - moved)
            gradient += 2 * weights.off_diagonal * (L @ signs @ self.rounded_whitening.T)
        return exact, smooth, gradient

    def _off_diagonal(self, x: Array, smoothing: float) -> tuple[Array, Array, Array]:
        L = x @ self.rounded_whitening
        entries = L.T @ L
        np.fill_diagonal(entries, 0)
        return L, entries, np.clip(self.multipliers + entries / (smoothing * self.widths), -1, 1)

    def update_multipliers(self, x: Array, smoothing: float) -> None:
        if self.weights.off_diagonal:
            L, _, self.multipliers = self._off_diagonal(x, smoothing)
            self.widths = self._kink_widths(L)

    @staticmethod
    def _kink_widths(L: Array) -> Array:
        """Each entry's smoothing follows the weights of its two features. With one width for all,
        the many entries of faint features would each keep a residue, or the strong ones be stiff.
        """
        sizes = np.square(L).sum(axis=0) if len(L) else np.ones(1)
        sizes += _FAINT * sizes.mean()
        return _KINK * (sizes[:, None] + sizes) / 2

    def result(self, x: Array) -> Array:
        L = x[x.any(axis=1)] @ self.whitening
        if self.weights.log_det and self.basis is not None:
            # LogDet alone decides M outside the data's span, where it is the identity.
            return self.basis @ (L - self.basis.T) + np.eye(L.shape[1])
        return L

    def variables(self, factor: Array) -> Array:
        L = factor if factor.ndim == 2 else np.diag(np.sqrt(factor))
        x = linalg.lstsq(self.whitening.T, L.T, lapack_driver="gelsy")[0].T
        gram = x.T @ x
        seed = _SEED if np.linalg.matrix_rank(x) < len(gram) else 1e-12
        gram += seed * (np.diagonal(gram).mean() or 1) * np.eye(len(gram))
        # Reversed, so that the factor is a lower triangle with xᵀx = gram.
        return np.ascontiguousarray(linalg.cholesky(gram[::-1, ::-1])[::-1, ::-1], self.rows.dtype)

    def leading(self, x: Array, rank: int) -> Array:
        axes = principal_axes(self.coefficients[:, 0].astype(float) @ x.T)[1]
        return (axes[:rank].copy() @ x).astype(x.dtype)

    def parts(self, x: Array) -> Array:
        return principal_axes(self.coefficients[:, 0].astype(float) @ x.T)[0]


def form_of(problem: Problem, penalty: Penalty) -> Diagonal | Full:
    groups = penalty.groups
    return Full(problem, penalty) if groups is None else Diagonal(problem, penalty, groups)


def principal_axes(points: Array) -> tuple[Array, Array]:
    """Each axis's share of the points' spread, and the axes as rows, the largest first."""
    centred = points - points.mean(axis=0)
    spread, axes = linalg.eigh(centred.T @ centred)
    return spread[::-1] / (spread.sum() or 1), axes.T[::-1]


def whitening_of(scatter: Array, definite: bool) -> Array:
    """Rows that whiten the scatter: orthogonal ones if it is definite, else one per live axis."""
    if definite:
        values, axes = linalg.eigh(scatter, driver="evd")
        return (axes / np.sqrt(np.maximum(values, 1e-15 * values[-1]))).T
    # Standardised first, so that a feature in tiny units is not taken for rounding error.
    sizes = np.sqrt(np.maximum(np.diagonal(scatter), 0))
    sizes[sizes == 0] = np.inf
    values, axes = linalg.eigh(scatter / sizes / sizes[:, None], driver="evd")
    live = values > 1e-11 * values[-1]
    return (axes[:, live] / np.sqrt(values[live])).T / sizes
