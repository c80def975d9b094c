"""LMNN for distances that no single map gives, on the whole matrix of distances."""

from typing import Protocol

import numpy as np

from ilmnn._base import MarginLearner, check_number
from ilmnn._polynomials import Array
from ilmnn._solver.descent import Descent
from ilmnn._solver.lbfgs import Point
from ilmnn._threads import suitable_threads

# The multipliers of all triplets are held, and each step visits them all.
_MAX_TRIPLETS = 30_000_000


class Distances(Protocol):
    """Squared distances that are linear in some metrics, of which x holds the factors."""

    start: Array

    def __call__(self, x: Array) -> Array:
        """``(n, n)``, from each row's point to each column's. Infinite where there is none."""

    def pull_back(self, x: Array, gradient: Array) -> Array:
        """From a gradient in the distances to one in x."""

    def penalty(self, x: Array) -> tuple[float, Array]:
        """Its value and its gradient."""


class DenseObjective:
    def __init__(self, distances: Distances, labels: Array, targets: Array, weight: float) -> None:
        self.distances, self.targets, self.hinge_weight = distances, targets, weight
        self.same = labels[:, None] == labels
        self.multipliers = np.zeros((targets.shape[1], *self.same.shape), np.float32)
        self.smoothing = 1.0

    def __call__(self, x: Array, update: bool = False) -> Point:
        D = self.distances(x)
        impostors = np.where(self.same, 1e30, np.minimum(D, 1e30))
        gradient, pull, exact, smooth = np.zeros_like(D), 0.0, 0.0, 0.0
        for column, multipliers in zip(self.targets.T, self.multipliers, strict=True):
            rows = np.flatnonzero(column >= 0)
            near, old = D[rows, column[rows]], multipliers[rows]
            violations = 1 + near[:, None] - impostors[rows]
            alpha = np.clip(old + violations / self.smoothing, 0, 1)
            pull += near.sum()
            exact += np.maximum(violations, 0).sum()
            smooth += np.vdot(alpha, violations) - self.smoothing / 2 * np.square(alpha - old).sum()
            gradient[rows] -= self.hinge_weight * alpha
            gradient[rows, column[rows]] += 1 + self.hinge_weight * alpha.sum(axis=1)
            if update:
                multipliers[rows] = alpha
        penalty, penalty_gradient = self.distances.penalty(x)
        value = float(pull + self.hinge_weight * smooth + penalty)
        exact = float(pull + self.hinge_weight * exact + penalty)
        return Point(x, value, self.distances.pull_back(x, gradient) + penalty_gradient, exact)

    def screen(self, x: Array) -> None:
        """Every triplet is always counted."""

    def update_multipliers(self, x: Array) -> None:
        self(x, update=True)


class DenseLearner(MarginLearner):
    def _check_problem(self, n: int) -> None:
        self._check_settings()
        check_number("regularizer_weight", self.regularizer_weight)
        if n > (most := int(np.sqrt(_MAX_TRIPLETS / self.n_neighbors))):
            name = f"{type(self).__name__}(n_neighbors={self.n_neighbors})"
            raise ValueError(f"{name} takes at most {most:,} points, and X has {n:,}.")

    def _find_targets(self, squared: Array, labels: Array) -> float:
        """Set ``target_neighbors_`` by these distances, and return the targets' mean distance."""
        squared = np.where(labels[:, None] == labels, squared, np.inf)
        np.fill_diagonal(squared, np.inf)
        nearest = np.argsort(squared, axis=1, kind="stable")[:, : self.n_neighbors]
        distances = np.take_along_axis(squared, nearest, axis=1)
        if not (found := np.isfinite(distances)).any():
            raise ValueError("No two points of one class have a feature in common.")
        self.target_neighbors_ = np.where(found, nearest, -1)
        return float(distances[found].mean()) or 1.0

    def _penalty_weight(self) -> float:
        targets = np.count_nonzero(self.target_neighbors_ >= 0)
        return self.regularizer_weight * targets / self.n_features_in_

    def _minimise(self, distances: Distances, labels: Array) -> Array:
        objective = DenseObjective(distances, labels, self.target_neighbors_, self.hinge_weight)
        descent = Descent(distances.start, lambda *_: None)
        with suitable_threads(len(labels) ** 2):
            converged = descent.run(objective, self.tol, self.max_iter)
        self._record_descent(descent.best.exact, descent.iterations, converged, depth=4)
        return descent.best.x
