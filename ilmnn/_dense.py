"""LMNN for distances that no single map gives, on the whole matrix of distances."""

from abc import ABC, abstractmethod

import numpy as np

from ilmnn._base import MarginLearner, check_number
from ilmnn._polynomials import Array
from ilmnn._solver.descent import Descent, Point
from ilmnn._threads import suitable_threads

# The multipliers of all triplets are held, and each step visits them all.
_MAX_TRIPLETS = 30_000_000


class DenseObjective(ABC):
    """Over squared distances that are linear in some metrics, of which x holds the factors."""

    start: Array

    def __init__(self, learner: "DenseLearner", labels: Array) -> None:
        self.targets, self.hinge_weight = learner.target_neighbors_, learner.hinge_weight
        pairs = np.count_nonzero(self.targets >= 0)
        self.weight = learner.regularizer_weight * pairs / learner.n_features_in_
        self.same, self.smoothing = labels[:, None] == labels, 1.0
        self.multipliers = np.zeros((self.targets.shape[1], *self.same.shape), np.float32)

    @abstractmethod
    def distances(self, x: Array) -> Array:
        """``(n, n)``, from each row's point to each column's. Infinite where there is none."""

    @abstractmethod
    def pull_back(self, x: Array, gradient: Array) -> Array:
        """From a gradient in the distances to one in x."""

    @abstractmethod
    def penalty(self, x: Array) -> tuple[float, Array]:
        """Its value and its gradient."""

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
        penalty, penalty_gradient = self.penalty(x)
        value = float(pull + self.hinge_weight * smooth + penalty)
        exact = float(pull + self.hinge_weight * exact + penalty)
        return Point(x, value, self.pull_back(x, gradient) + penalty_gradient, exact)

    def screen(self, x: Array) -> None:  # noqa: B027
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

    def _minimise(self, objective: DenseObjective) -> Array:
        descent = Descent(objective.start, lambda *_: None)
        with suitable_threads(objective.same.size):
            converged = descent.run(objective, self.tol, self.max_iter)
        self._record_descent(descent.best.exact, descent.iterations, converged, depth=4)
        return descent.best.x
