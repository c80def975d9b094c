"""What the three learners share: checks, the choice of solver, and the fitted attributes."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from ilmnn._fast import solve_fast, suitable_threads
from ilmnn._polynomials import Array
from ilmnn._problem import Penalty, Problem


def check_number(name: str, value: Any, kind: type = Real, *, zero: bool = False) -> None:
    if not isinstance(value, kind) or not 0 <= value < np.inf or (value == 0 and not zero):  # type: ignore[operator]
        noun = "integer" if kind is Integral else "number"
        wanted = f"a finite {noun}, 0 or more" if zero else f"a positive {noun}"
        raise ValueError(f"{name} must be {wanted}, got {value!r}.")


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not any(value is choice or (np.isscalar(value) and value == choice) for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")


class Learner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    n_neighbors: int
    hinge_weight: float
    regularizer: str | None
    regularizer_weight: float
    groups: Any
    solver: str
    tol: float
    max_iter: int
    verbose: bool

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _check_training(self, X: Any, y: Any) -> tuple[Array, Array]:
        """X, and y as codes."""
        check_number("n_neighbors", self.n_neighbors, Integral)
        check_number("max_iter", self.max_iter, Integral)
        check_number("hinge_weight", self.hinge_weight)
        check_number("tol", self.tol)
        check_number("regularizer_weight", self.regularizer_weight, zero=True)
        check_choice("solver", self.solver, ("fast", "sdp"))
        X, y = validate_data(self, X, y, dtype=np.float64)
        if y.dtype.kind == "f" and np.any(y != np.round(y)):
            raise ValueError("Unknown label type: y is continuous, and must hold class labels.")
        _, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise ValueError("y has only one class, so there are no impostors to push away.")
        if counts.max() < 2:
            raise ValueError("No class has two members, so there are no target neighbours.")
        if not np.ptp(X, axis=0).any():
            raise ValueError("All rows of X are identical, so there is no distance to learn.")
        return X, labels

    def _check_query(self, X: Any) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64)

    def _group_codes(self) -> Array:
        if self.groups is None:
            return np.arange(self.n_features_in_)
        if np.shape(self.groups) != (self.n_features_in_,):
            raise ValueError(
                f"groups must name a group for each of the {self.n_features_in_} features, "
                f"got shape {np.shape(self.groups)}."
            )
        return np.unique(self.groups, return_inverse=True)[1]

    def _penalty_weight(self, problem: Problem) -> float:
        return self.regularizer_weight * problem.n_targets / self.n_features_in_

    def _solve(self, problem: Problem, penalty: Penalty) -> Array:
        """L, or the diagonal of M, in the data's units."""
        name = type(self).__name__

        def report(iteration: int, objective: float) -> None:
            if self.verbose:
                print(f"[{name}] iteration {iteration}: objective {objective:.6g}", flush=True)

        if self.solver == "sdp":
            from ilmnn._sdp import solve_sdp

            solution = solve_sdp(problem, penalty, self.hinge_weight, self.tol, self.verbose)
        else:
            with suitable_threads(problem):
                solution = solve_fast(
                    problem, penalty, self.hinge_weight, self.tol, self.max_iter, report
                )
        self.objective_ = solution.history[-1]
        self.objective_history_ = np.array(solution.history)
        self.n_iter_ = solution.iterations
        self.converged_ = solution.converged
        self.target_neighbors_ = problem.targets
        self.collapsed_ = problem.has_collapsed(self.objective_, self.hinge_weight, penalty)
        if not self.converged_:
            advice = "Raise tol" if self.solver == "sdp" else "Raise max_iter or tol"
            message = f"{name} did not converge in {self.n_iter_} iterations. {advice}."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        if self.collapsed_:
            message = (
                f"{name} found no metric better than M = 0, so the one returned means little. "
                "Use regularizer='logdet', a smaller regularizer_weight or a narrower invariance."
            )
            warnings.warn(message, UserWarning, stacklevel=3)
        # A refit under another regularizer must not keep these.
        self.__dict__.pop("weights_", None)
        self.__dict__.pop("group_weights_", None)
        if penalty.groups is None:
            return solution.factor / np.sqrt(problem.unit)
        self.weights_ = solution.factor / problem.unit
        if self.groups is not None:
            self.group_weights_ = self.weights_[np.unique(penalty.groups, return_index=True)[1]]
        return self.weights_
