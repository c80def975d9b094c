"""What the learners share: settings, checks, the choice of solver, and the fitted attributes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import log
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ilmnn._polynomials import Array
from ilmnn._problem import Penalty, Problem, Solution, Training
from ilmnn._solver.descent import Report
from ilmnn._solver.fast import Start, solve_fast
from ilmnn._threads import suitable_threads

FLOATS = [np.float64, np.float32]


def check_number(name: str, value: Any, kind: type = Real, *, zero: bool = False) -> None:
    if not isinstance(value, kind) or not 0 <= value < np.inf or (value == 0 and not zero):  # type: ignore[operator]
        noun = "integer" if kind is Integral else "number"
        wanted = f"a finite {noun}, 0 or more" if zero else f"a positive {noun}"
        raise ValueError(f"{name} must be {wanted}, got {value!r}.")


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if not any(value is choice or (np.isscalar(value) and value == choice) for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}.")


def check_pairs(pairs: Any) -> Array:
    pairs = check_array(pairs, dtype=FLOATS, ensure_2d=False, allow_nd=True, input_name="pairs")
    if pairs.ndim != 3 or pairs.shape[1] != 2:
        cause = f"pairs must have shape (n, 2, features), got {pairs.shape}"
        raise ValueError(f"{cause}. For (n, 2) row numbers, pass X[rows].")
    return pairs


def group_codes(groups: Any, features: int) -> Array:
    if groups is None:
        return np.arange(features)
    if (shape := np.shape(groups)) != (features,):
        raise ValueError(f"groups must label each of the {features} features, got shape {shape}.")
    return np.unique(groups, return_inverse=True)[1]


class _Neighbours(BaseEstimator):
    n_neighbors: int  # a field of each learner, since its place among the arguments differs


@dataclass(eq=False, repr=False, kw_only=True)
class MarginLearner(_Neighbours):
    """The settings of every learner. scikit-learn reads them from the generated ``__init__``."""

    hinge_weight: float = 1.0
    regularizer_weight: Any = 1.0
    tol: float = 1e-3
    max_iter: int = 2000

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _check_settings(self) -> None:
        check_number("n_neighbors", self.n_neighbors, Integral)
        check_number("max_iter", self.max_iter, Integral)
        check_number("hinge_weight", self.hinge_weight)
        check_number("tol", self.tol)

    def _record_descent(self, objective: float, steps: int, converged: bool, depth: int) -> None:
        self.objective_, self.n_iter_, self.converged_ = objective, steps, converged
        if not converged:
            advice = "tol" if getattr(self, "solver", "") == "sdp" else "max_iter or tol"
            message = f"{type(self).__name__} did not converge in {steps} iterations."
            warnings.warn(f"{message} Raise {advice}.", ConvergenceWarning, stacklevel=depth)


@dataclass(eq=False, repr=False, kw_only=True)
class Learner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, MarginLearner):
    regularizer: str | None = None
    groups: Any = None
    solver: str = "fast"
    verbose: bool = False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("solver", self.solver, ("fast", "sdp"))

    def _check_query(self, X: Any) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=FLOATS)

    def _solve(
        self, problem: Problem, penalty: Penalty, start: Start | None = None, **changes: Any
    ) -> Solution:
        """By the chosen solver, or the fast one for what only it can do; ``changes`` settings."""
        if self.solver == "sdp" and start is None:
            from ilmnn._solver.sdp import solve_sdp

            return solve_sdp(problem, penalty, self.tol, self.verbose)
        size = max(problem.coefficients.size, problem.coefficients.shape[2] ** 2)
        tol, max_iter = changes.get("tol", self.tol), changes.get("max_iter", self.max_iter)
        threads = suitable_threads(size, own=problem.geometry.theta_size > 0)
        with _progress(type(self).__name__, tol, self.verbose) as report, threads:
            return solve_fast(problem, penalty, start, tol, max_iter, report)

    def _record_targets(self, training: Training, problem: Problem) -> None:
        targets = np.where(problem.targets >= 0, training.rows[problem.targets], -1)
        self.target_neighbors_ = training.by_row(targets, -1)

    def _record(self, problem: Problem, penalty: Penalty, solution: Solution) -> Array:
        """Set the attributes and warn. Returns L, or the diagonal of M, in the data's units."""
        name = type(self).__name__
        self._record_descent(solution.history[-1], solution.iterations, solution.converged, depth=5)
        self.objective_history_ = np.array(solution.history)
        self.collapsed_ = problem.has_collapsed(self.objective_, penalty)
        if self.collapsed_:
            cause = f"{name} found no metric better than M = 0, so the one returned means little"
            remedy = "regularizer='logdet', a smaller regularizer_weight or a narrower invariance"
            warnings.warn(f"{cause}. Use {remedy}.", UserWarning, stacklevel=4)
        # A refit under another regularizer must not keep these.
        self.__dict__.pop("weights_", None)
        self.__dict__.pop("group_weights_", None)
        if penalty.groups is None:
            return solution.factor / np.sqrt(problem.unit)
        self.weights_ = solution.factor / problem.unit
        if self.groups is not None:
            self.group_weights_ = self.weights_[np.unique(penalty.groups, return_index=True)[1]]
        return self.weights_


@contextmanager
def _progress(name: str, tol: float, verbose: bool) -> Iterator[Report]:
    """A bar on a terminal or in a notebook, and lines in a log.

    The bar fills as the objective's estimated excess falls, by equal factors, from 1 to tol.
    """
    if not verbose:
        yield lambda *_: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    status = "iteration {}: objective {:.6g}".format
    console = Console()
    if not (console.is_terminal or console.is_jupyter):
        yield lambda step, objective, _: print(f"[{name}] {status(step, objective)}", flush=True)
        return
    columns = TextColumn(name), BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console) as bar:
        task = bar.add_task("", total=1)

        def report(iteration: int, objective: float, excess: float) -> None:
            done = 1.0 if excess <= tol else log(excess) / log(tol) if excess < 1 else 0.0
            bar.update(task, completed=done, description=status(iteration, objective))

        yield report
