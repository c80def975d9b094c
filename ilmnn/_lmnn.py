"""Large margin nearest neighbour metric learning."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ilmnn._base import Learner, check_choice, check_number
from ilmnn._polynomials import Array
from ilmnn._problem import Penalty, Problem, euclidean_problem

_REGULARIZERS = (None, "l2", "diagonal", "diagonal_dominant", "logdet")


class LinearLearner(Learner):
    """A learner of ``M = LᵀL``."""

    off_diagonal_weight: float

    def _check_training(self, X: Any, y: Any) -> tuple[Array, Array]:
        check_choice("regularizer", self.regularizer, _REGULARIZERS)
        check_number("off_diagonal_weight", self.off_diagonal_weight, zero=True)
        if self.groups is not None and self.regularizer != "diagonal":
            raise ValueError("groups share diagonal weights, so they need regularizer='diagonal'.")
        return super()._check_training(X, y)

    def _learn(self, problem: Problem) -> Self:
        weight = self._penalty_weight(problem) if self.regularizer else 0.0
        penalty = Penalty(
            trace=weight,
            off_diagonal=weight
            * self.off_diagonal_weight
            * (self.regularizer == "diagonal_dominant"),
            log_det=weight * (self.regularizer == "logdet"),
            groups=self._group_codes() if self.regularizer == "diagonal" else None,
        )
        self._factor = self._solve(problem, penalty)
        diagonal = self._factor.ndim == 1
        self._n_features_out = np.count_nonzero(self._factor) if diagonal else len(self._factor)
        return self

    @property
    def components_(self) -> Array:
        """L, ``(n_components, n_features)``, without the dimensions that M does not use."""
        check_is_fitted(self)
        if self._factor.ndim == 2:
            return self._factor
        used = np.flatnonzero(self._factor)
        components = np.zeros((len(used), len(self._factor)))
        components[np.arange(len(used)), used] = np.sqrt(self._factor[used])
        return components

    @property
    def metric_(self) -> Array:
        """``M = LᵀL``, ``(n_features, n_features)``."""
        components = self.components_
        return components.T @ components

    def transform(self, X: Any) -> Array:
        """``X @ components_.T``: Euclidean distances between its rows are the learned ones."""
        X = self._check_query(X)
        if self._factor.ndim == 2:
            return X @ self._factor.T
        used = np.flatnonzero(self._factor)
        return X[:, used] * np.sqrt(self._factor[used])


class LMNN(LinearLearner):
    """Learns a linear map under which each point's nearest neighbours share its class.

    With ``d_ij = ‖L(x_i - x_j)‖²`` it minimises, over each point i, its target neighbours j and
    the points l of other classes::

        Σ d_ij + hinge_weight * Σ max(0, 1 + d_ij - d_il) + penalty

    Args:
        n_neighbors: Target neighbours per point: the nearest of its class, by Euclidean distance.
            A smaller class has fewer.
        hinge_weight: The weight of the impostors' term.
        regularizer: None; ``"l2"``, tr M; ``"diagonal"``, tr M with M diagonal;
            ``"diagonal_dominant"``, tr M plus the absolute off-diagonal entries; or ``"logdet"``,
            tr M - log det M - d, which pulls towards the Euclidean metric.
        regularizer_weight: The penalty is multiplied by this and by (target pairs / features). It
            is taken with the data scaled to a mean squared target distance of 1.
        off_diagonal_weight: Under ``"diagonal_dominant"``, those entries' weight against tr M.
        groups: Under ``"diagonal"``, a group label per feature. A group shares one weight.
        solver: ``"fast"``, or ``"sdp"`` for cvxpy and SCS on small problems.
        tol: The fast solver stops when it estimates that the objective is within this share of
            its optimum. SCS gets a hundredth of it as its tolerance.
        max_iter: The limit on the fast solver's steps.
        verbose: Print the progress.

    Attributes:
        objective_: The objective over all triplets, penalty included.
        objective_history_: Its best value after each round of the solver.
        n_iter_: The number of steps taken.
        converged_: False goes with a ``ConvergenceWarning``.
        collapsed_: No metric did better than M = 0. True goes with a warning.
        target_neighbors_: ``(n, k)`` row numbers, padded with -1.
        weights_: The diagonal of M, under ``"diagonal"``.
        group_weights_: With ``groups``, the weight of each, in the order of their sorted labels.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> round(LMNN(n_neighbors=1).fit(X[::6], y[::6]).objective_, 1)
        10.9
    """

    def __init__(
        self,
        n_neighbors: int = 3,
        *,
        hinge_weight: float = 1.0,
        regularizer: str | None = None,
        regularizer_weight: float = 1.0,
        off_diagonal_weight: float = 1.0,
        groups: Any = None,
        solver: str = "fast",
        tol: float = 1e-3,
        max_iter: int = 2000,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.hinge_weight = hinge_weight
        self.regularizer = regularizer
        self.regularizer_weight = regularizer_weight
        self.off_diagonal_weight = off_diagonal_weight
        self.groups = groups
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from ``(n, d)`` points and their ``(n,)`` class labels."""
        X, labels = self._check_training(X, y)
        return self._learn(euclidean_problem(X, labels, self.n_neighbors))
