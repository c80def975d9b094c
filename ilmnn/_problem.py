"""From the user's rows to the problem that both solvers solve, in units of its own."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from ilmnn._geometry.kernels import add_point_gradient
from ilmnn._geometry.kinds import Curves, Geometry, Points
from ilmnn._lanes import padded
from ilmnn._polynomials import Array
from ilmnn._trajectories import Trajectories

# With more repeats than this share of the rows, the data was resampled: the repeats are weights.
_RESAMPLED = 0.1
_BLOCK = 2**19
_ANCHOR_TARGETS = 8


@dataclass(frozen=True)
class Training:
    """The points that a learner sees: checked, weighted, and with repeats counted once."""

    X: Array
    labels: Array  # codes from 0
    masses: Array  # positive, with a mean of 1
    trajectories: Trajectories | None
    rows: Array  # the row of the user's X that each point is
    points: Array  # the point that each of the user's rows is, or -1

    def take(self, some: Array) -> "Training":
        """Part of the points, to learn from. ``points`` no longer applies."""
        paths = None if self.trajectories is None else self.trajectories[some]
        labels = np.unique(self.labels[some], return_inverse=True)[1]
        masses = self.masses[some] / self.masses[some].mean()
        return Training(self.X[some], labels, masses, paths, self.rows[some], self.points[:0])

    def by_row(self, values: Array, missing: float) -> Array:
        """The points' values, laid out as the user's rows."""
        return np.where(self.points[:, None] >= 0, values[self.points], missing)


def defect(X: Array, labels: Array) -> str | None:
    """Why nothing can be learned from these points and codes, if so."""
    counts = np.bincount(labels)
    if np.count_nonzero(counts) < 2:
        return "y has only one class, so there are no impostors to push away."
    if counts.max() < 2:
        return "No class has two members, so there are no target neighbours."
    if not np.ptp(X, axis=0).any():
        return "All rows of X are identical, so there is no distance to learn."
    return None


def check_weights(sample_weight: Any, n: int) -> Array:
    if sample_weight is None:
        return np.ones(n)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n,):
        raise ValueError(f"sample_weight must have shape ({n},), got {weights.shape}.")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must not be negative, and not all weights may be zero.")
    return weights


def checked_labels(X: Array, y: Array) -> Array:
    """y as codes from 0."""
    if y.dtype.kind == "f" and np.any(y != np.round(y)):
        raise ValueError("Unknown label type: y is continuous, and must hold class labels.")
    labels = np.unique(y, return_inverse=True)[1]
    if cause := defect(X, labels):
        raise ValueError(cause)
    return labels


def training_set(
    X: Array, y: Array, sample_weight: Any = None, trajectories: Trajectories | None = None
) -> Training:
    """Rows of weight 0 are left out. Where rows have weights or many are repeats, the copies of
    a row become one point, so that they do not fill each other's places as targets.
    """
    weights = check_weights(sample_weight, len(X))
    kept = np.flatnonzero(weights)
    points = np.full(len(X), -1)
    points[kept] = np.arange(len(kept))
    if len(np.unique(y[kept])) < 2 <= len(np.unique(y)):
        raise ValueError("sample_weight is 0 for all but one class, so there are no impostors.")
    labels, masses = checked_labels(X[kept], y[kept]), weights[kept] / weights[kept].mean()
    if trajectories is not None and len(kept) < len(X):
        trajectories = trajectories[kept]
    plain = Training(X[kept], labels, masses, trajectories, kept, points.copy())

    values = plain.X if plain.trajectories is None else plain.trajectories.coefficients
    keys = np.column_stack([plain.labels, values.reshape(len(kept), -1)])
    keys = np.ascontiguousarray(keys).view(np.dtype((np.void, keys[0].nbytes))).ravel()
    _, first, points[kept] = np.unique(keys, return_index=True, return_inverse=True)
    if not np.ptp(weights[kept]) and len(first) >= (1 - _RESAMPLED) * len(kept):
        return plain
    masses = np.bincount(points[kept], weights[kept])
    merged = replace(plain.take(first), masses=masses / masses.mean(), points=points)
    return plain if defect(merged.X, merged.labels) else merged


@dataclass(frozen=True)
class Penalty:
    """``hinge * Σ [1 + ρ d_ij - D_il]₊ + trace * tr M + off_diagonal * Σ|M_ab|
    - log_det * (log det M + d)``, and M's shape.
    """

    hinge: float = 1.0
    trace: float = 0.0
    off_diagonal: float = 0.0
    log_det: float = 0.0
    groups: Array | None = None  # M is diagonal, with one weight for the features of each code


@dataclass(frozen=True)
class Problem:
    """Minimise ``Σ ρ d_ij`` plus a ``Penalty``."""

    coefficients: Array  # (n, terms, d), scaled so that the mean target distance d_ij is 1
    labels: Array
    targets: Array  # (n, k), padded with -1
    rho: Array  # (n, k), 0 at the padding
    unit: float  # a distance d_ij of 1 here is this much in the data's own units
    geometry: Geometry
    masses: Array  # (n,): a pair or a triplet counts as the product of its points' masses

    @property
    def strengths(self) -> Array:
        """``(n, k)``: how much each target pair counts."""
        return self.masses[:, None] * self.masses[self.targets] * (self.targets >= 0)

    @property
    def n_targets(self) -> float:
        return float(self.strengths.sum())

    @property
    def target_pairs(self) -> tuple[Array, Array]:
        return _pairs(self.targets)

    @property
    def n_triplets(self) -> float:
        impostors = self.masses.sum() - np.bincount(self.labels, self.masses)[self.labels]
        return float(self.strengths.sum(axis=1) @ impostors)

    def pull_gradient(self, points: Array) -> Array:
        """The gradient of ``Σ ρ d_ij`` in ``(n, d)`` points."""
        Z = padded(points[:, None])
        gradient = np.zeros_like(Z)
        weights = (self.rho * self.strengths)[self.targets >= 0]
        add_point_gradient(Z, *self.target_pairs, self.geometry.chi2, weights, gradient)
        return gradient[:, 0, : points.shape[1]]

    def has_collapsed(self, objective: float, penalty: Penalty) -> bool:
        """Whether M = 0, where every triplet costs 1, does as well as this objective."""
        return not penalty.log_det and objective > 0.9999 * penalty.hinge * self.n_triplets


class Solution(NamedTuple):
    factor: Array  # L, or the diagonal of M
    history: list[float]
    iterations: int
    converged: bool


def pose(training: Training, k: int, geometry: Geometry, rho_exponent: float = 1) -> Problem:
    """With this distance between points, or between their trajectories if those go anywhere."""
    X, paths = training.X, training.trajectories
    if paths is not None and not paths.coefficients[:, 1:].any():
        paths = None
    source = X[:, None] if paths is None else paths.coefficients
    coefficients = source.astype(np.float64, order="C")
    coefficients[:, 0] = X if geometry.chi2 else X - np.median(X, axis=0)
    size = _make_unitless(coefficients)
    points = padded(coefficients[:, :1])
    targets = _nearest_of_class(points, training.labels, k, geometry)
    left, right = _pairs(targets)
    distances = geometry.between_points(points, left, right)
    unit = float(distances.mean()) or 1.0
    coefficients /= unit if geometry.chi2 else np.sqrt(unit)

    rho = (targets >= 0).astype(float)
    if paths is not None:
        geometry = Curves(paths.n_parameters, paths.degree, paths.lower)
        if rho_exponent:
            farthest = geometry.farthest(working_copy(coefficients), left, right) * unit
            # Duplicates have d_ij = 0 under every M, so their ρ, 0/0 as defined, has no effect.
            ratio = np.divide(farthest, distances, out=np.ones(len(left)), where=distances > 0)
            rho[targets >= 0] = ratio ** (rho_exponent / 2)
    unit *= size ** (1 / geometry.exponent)
    return Problem(coefficients, training.labels, targets, rho, unit, geometry, training.masses)


def pairs_problem(gaps: Array, same: Array, masses: Array) -> Problem:
    """Every same pair is to be closer, by the margin, than every different pair.

    That is LMNN on the pairs' differences: those of the same pairs are the targets of anchors at
    the origin, and the others are their impostors.
    """
    gaps = gaps[:, None].astype(np.float64, order="C")
    size = _make_unitless(gaps)
    lengths = np.square(gaps[same, 0]).sum(axis=1)
    unit = float(lengths.mean()) or 1.0
    # Targets of like length share an anchor, so that its reach is no wider than they need.
    order = np.flatnonzero(same)[np.argsort(lengths, kind="stable")]
    served = np.pad(order, (0, -len(order) % _ANCHOR_TARGETS), constant_values=-1)
    no_targets = np.full((len(gaps), _ANCHOR_TARGETS), -1)
    targets = np.vstack([no_targets, served.reshape(-1, _ANCHOR_TARGETS)])
    anchors = (0, len(targets) - len(gaps))
    coefficients = np.pad(gaps / np.sqrt(unit), (anchors, (0, 0), (0, 0)))
    labels, masses = np.pad(~same, anchors).astype(int), np.pad(masses, anchors, constant_values=1)
    rho = (targets >= 0).astype(float)
    return Problem(coefficients, labels, targets, rho, unit * size**2, Points(), masses)


def working_copy(coefficients: Array) -> Array:
    """Padded, and in float32 where that pays and distances of about 1 survive inner products."""
    points = coefficients[:, 0]
    safe = np.einsum("nd,nd->n", points, points).max() < 1e3
    return padded(coefficients, np.float32 if safe and points.shape[1] > 8 else np.float64)


def _pairs(targets: Array) -> tuple[Array, Array]:
    has = targets >= 0
    return np.repeat(np.arange(len(targets)), has.sum(axis=1)), targets[has]


def _make_unitless(coefficients: Array) -> float:
    """Divide by the largest entry and round to float32's digits, in place.

    The rounding erases the last bits, which are all that a change of units alters. So the solver
    takes the very same steps in any units.
    """
    size = float(np.abs(coefficients[:, 0]).max()) or 1.0
    coefficients /= size
    coefficients[:] = coefficients.astype(np.float32)
    return size


def _nearest_of_class(points: Array, labels: Array, k: int, geometry: Geometry) -> Array:
    """Each point's k nearest others of its class, nearest first; ties go to the earlier row."""
    counts = np.bincount(labels)
    targets = np.full((len(points), min(k, counts.max() - 1)), -1)
    for members in np.split(np.argsort(labels, kind="stable"), np.cumsum(counts)[:-1]):
        step = max(1, _BLOCK // len(members))
        for start in range(0, len(members), step):
            rows = members[start : start + step]
            pairs = np.repeat(rows, len(members)), np.tile(members, len(rows))
            distances = geometry.between_points(points, *pairs).reshape(len(rows), -1)
            index = np.arange(len(rows))
            distances[index, start + index] = np.inf
            for rank in range(min(k, len(members) - 1)):
                nearest = distances.argmin(axis=1)
                targets[rows, rank] = members[nearest]
                distances[index, nearest] = np.inf
    return targets
