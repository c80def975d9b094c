"""What LMNN and ILMNN share as learners of ``M = LᵀL``: its rank, start, weight and use."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from scipy import linalg
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted

from ilmnn import _held_out
from ilmnn._base import Learner, check_choice, check_number, check_pairs, group_codes
from ilmnn._geometry.kinds import Points
from ilmnn._polynomials import Array
from ilmnn._problem import Penalty, Problem, Solution, Training, defect, pose
from ilmnn._solver.fast import Start
from ilmnn._solver.forms import principal_axes

_INITS = ("auto", "identity", "pca", "lda", "random")
# A given start is rescaled if its mean target distance is further than this factor from 1.
_SCALE_RANGE = 100
# From learning nothing towards learning freely.
_PATH = (np.inf, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1)
_PATH_TOL = 0.01


@dataclass(eq=False, repr=False, kw_only=True)
class LinearLearner(Learner):
    off_diagonal_weight: float = 1.0
    n_components: int | None = None
    init: Any = "auto"
    warm_start: bool = False
    random_state: Any = 0

    _regularizers: ClassVar[Any] = (None, "l2", "diagonal", "diagonal_dominant", "logdet")

    @property
    def components_(self) -> Array:
        """L, ``(n_components, n_features)``: by default without the rows that M does not use."""
        check_is_fitted(self)
        if self._factor.ndim == 2:
            return self._factor
        components = np.zeros((len(self._used), len(self._factor)))
        components[np.arange(len(self._used)), self._used] = np.sqrt(self._factor[self._used])
        return components

    @property
    def metric_(self) -> Array:
        """``M = LᵀL``, ``(n_features, n_features)``."""
        components = self.components_
        return components.T @ components

    def get_mahalanobis_matrix(self) -> Array:
        """``metric_``, under metric-learn's name."""
        return self.metric_

    def transform(self, X: Any) -> Array:
        """``X @ components_.T``: Euclidean distances between its rows are the learned ones."""
        return self._map(self._check_query(X))

    def pair_distance(self, pairs: Any) -> Array:
        """The learned distance, not squared, within each of ``(n, 2, d)`` pairs of points."""
        check_is_fitted(self)
        pairs = check_pairs(pairs)
        if pairs.shape[2] != self.n_features_in_:
            raise ValueError(f"pairs has {pairs.shape[2]} features, not {self.n_features_in_}.")
        return np.linalg.norm(self._map(pairs[:, 0] - pairs[:, 1]), axis=1)

    def _map(self, X: Array) -> Array:
        if self._factor.ndim == 2:
            return X @ self._factor.T.astype(X.dtype, copy=False)
        return X[:, self._used] * np.sqrt(self._factor[self._used]).astype(X.dtype)

    def _check_settings(self) -> None:
        check_choice("regularizer", self.regularizer, self._regularizers)
        if not (isinstance(self.regularizer_weight, str) and self.regularizer_weight == "auto"):
            check_number("regularizer_weight", self.regularizer_weight, zero=True)
        elif self.regularizer != "logdet":
            raise ValueError("regularizer_weight='auto' needs regularizer='logdet'.")
        check_number("off_diagonal_weight", self.off_diagonal_weight, zero=True)
        if self.groups is not None and self.regularizer != "diagonal":
            raise ValueError("groups share diagonal weights, so they need regularizer='diagonal'.")
        if self.n_components is not None:
            check_number("n_components", self.n_components, Integral)
        if isinstance(self.init, str):
            check_choice("init", self.init, _INITS)
        check_choice("warm_start", self.warm_start, (True, False))
        super()._check_settings()

    def _pose(self, training: Training) -> Problem:
        return pose(training, self.n_neighbors, Points())

    def _penalty(self, problem: Problem, weight: float) -> Penalty:
        features = self.n_features_in_
        weight = weight * problem.n_targets / features if self.regularizer_ else 0.0
        dominant = self.regularizer == "diagonal_dominant"
        return Penalty(
            hinge=self.hinge_weight,
            trace=weight,
            off_diagonal=weight * self.off_diagonal_weight * dominant,
            log_det=weight * (self.regularizer_ == "logdet"),
            groups=group_codes(self.groups, features) if self.regularizer == "diagonal" else None,
        )

    def _learn(
        self, problem: Problem, training: Training | None, regularizer: str | None
    ) -> tuple[Penalty, Solution]:
        rank, features = self.n_components, self.n_features_in_
        if rank and rank > features:
            raise ValueError(f"n_components={rank} is more than the {features} feature(s) of X.")
        if rank and rank < (largest := np.bincount(group_codes(self.groups, features)).max()):
            raise ValueError(f"n_components={rank} has no room for a group of {largest} features.")
        if (solved := getattr(self, "_solved", None)) and solved[0] == self._fingerprint(problem):
            return solved[1], solved[2]._replace(iterations=0)
        self.regularizer_ = regularizer
        start, weight, steps = self._start(problem), self.regularizer_weight, 0
        self.__dict__.pop("path_", None)
        if training is not None and weight == "auto":
            weight, steps = self._choose_weight(training)
        self.regularizer_weight_ = weight
        if weight == np.inf:
            # No steps are taken, and the penalty is 0 here: this only measures the objective.
            penalty, same = self._penalty(problem, 1), np.eye(features)
            history = self._solve(problem, penalty, Start(same, near=True), max_iter=0).history
            return penalty, Solution(self._cut(problem, same), history, steps, True)

        penalty = self._penalty(problem, weight)
        solution = self._solve(problem, penalty, start)
        factor, steps = solution.factor, steps + solution.iterations
        if penalty.log_det:
            solution = solution._replace(factor=self._cut(problem, factor))
        elif rank and (np.count_nonzero(factor) if factor.ndim == 1 else len(factor)) > rank:
            solution = self._solve(problem, penalty, Start(factor, near=True, rank=rank))
            steps += solution.iterations
        return penalty, solution._replace(iterations=steps)

    def _fingerprint(self, problem: Problem) -> str | None:
        arrays = problem.coefficients, problem.labels, problem.targets, problem.rho, problem.masses
        settings = self.get_params()
        settings.pop("invariance", None)  # it is in the coefficients, and may not pickle
        return joblib.hash((arrays, settings))

    def _start(self, problem: Problem) -> Start | None:
        if self.solver == "sdp":
            return None
        rank = self.n_components
        limit = None if self.regularizer_ == "logdet" else rank
        if self.warm_start and hasattr(self, "_factor"):
            if (known := self._factor.shape[-1]) != self.n_features_in_:
                raise ValueError(f"warm_start needs X to have the last fit's {known} features.")
            return Start(_given_start(self.components_, problem, None), True, limit)
        if not isinstance(self.init, str):
            return Start(_given_start(self.init, problem, rank), False, limit)
        if self.init == "auto":
            return None
        return Start(_named_start(self.init, problem, limit, self.random_state), False, limit)

    def _cut(self, problem: Problem, L: Array) -> Array:
        """A full L, down to the ``n_components`` principal axes of the mapped data."""
        if self.n_components is None:
            return L
        return principal_axes(problem.coefficients[:, 0] @ L.T)[1][: self.n_components] @ L

    def _choose_weight(self, training: Training) -> tuple[float, int]:
        """The weight that does best on held-out classes, and the steps that finding it took."""
        folds = _held_out.folds(training.labels, self.random_state)
        usable = (f for f in folds if not defect(training.X[f.train], training.labels[f.train]))
        parts = [(fold, self._pose(training.take(fold.train))) for fold in usable]
        self.path_: dict[float, float] = {}
        if not parts:
            return np.inf, 0
        maps, steps, tol = [np.eye(self.n_features_in_)] * len(parts), 0, max(self.tol, _PATH_TOL)
        scores: list[Array] = []
        for weight in _PATH:
            precisions = []
            for index, (fold, problem) in enumerate(parts):
                if weight < np.inf:
                    penalty, start = self._penalty(problem, weight), Start(maps[index], near=True)
                    solution = self._solve(problem, penalty, start, tol=tol)
                    maps[index], steps = solution.factor, steps + solution.iterations
                L = self._cut(problem, maps[index])
                mapped = (training.X[rows] @ L.T for rows in (fold.queries, fold.gallery))
                distances = _held_out.squared_distances(*mapped)
                precisions.append(_held_out.average_precisions(distances, fold, training.labels))
            scores.append(np.concatenate(precisions))
            self.path_[weight] = float(scores[-1].mean())
            if _held_out.best_with_evidence(np.array(scores[::-1])):
                break  # an earlier weight was clearly better
        return _PATH[_held_out.best_with_evidence(np.array(scores))], steps

    def _keep(self, problem: Problem, penalty: Penalty, solution: Solution) -> Self:
        factor = self._record(problem, penalty, solution)
        # A warm start on the problem that was just solved has nowhere to go, and stays put.
        done = self.warm_start and solution.converged
        self._solved = (self._fingerprint(problem), penalty, solution) if done else None
        if factor.ndim == 1:
            rank = self.n_components or np.count_nonzero(factor)
            self._used = np.sort(np.argsort(factor == 0, kind="stable")[:rank])
        else:
            rank = self.n_components or len(factor)
            factor = np.pad(factor, ((0, rank - len(factor)), (0, 0)))
        self._factor, self._n_features_out = factor, rank
        if self.regularizer_weight_ == np.inf:
            name = type(self).__name__
            reason = "no metric clearly beat the Euclidean one on held-out data, so that is kept"
            warnings.warn(f"{name} found nothing worth learning: {reason}.", stacklevel=3)
        return self


def _named_start(name: str, problem: Problem, rank: int | None, random_state: Any) -> Array:
    """An L in the problem's units."""
    points = problem.coefficients[:, 0]
    features = points.shape[1]
    rank = rank or features
    if name == "identity":
        L = np.eye(rank, features)
    elif name == "random":
        L = check_random_state(random_state).normal(size=(rank, features))
    elif name == "pca":
        L = linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][:rank]
    else:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        L = LinearDiscriminantAnalysis().fit(points, problem.labels).scalings_.T[:rank]
    return L / np.sqrt(_mean_target_distance(problem, L))


def _given_start(init: Any, problem: Problem, rank: int | None) -> Array:
    """The user's L, in the problem's units."""
    L, features = check_array(init, dtype=float, input_name="init"), problem.coefficients.shape[2]
    if L.shape[1] != features or len(L) != (rank or len(L)):
        raise ValueError(f"init must have shape ({rank or 'rows'}, {features}), got {L.shape}.")
    L = L * np.sqrt(problem.unit)
    scale = _mean_target_distance(problem, L)
    return L if 1 / _SCALE_RANGE < scale < _SCALE_RANGE else L / np.sqrt(scale)


def _mean_target_distance(problem: Problem, L: Array) -> float:
    mapped, (left, right) = problem.coefficients[:, 0] @ L.T, problem.target_pairs
    return float(np.square(mapped[left] - mapped[right]).sum(axis=1).mean()) or 1.0
