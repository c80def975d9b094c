"""Invariant large margin nearest neighbour metric learning (Kumar, Torr and Zisserman, 2007)."""

from typing import Any, Self

import numpy as np

from ilmnn._base import check_number
from ilmnn._invariances import Invariance, Scaling
from ilmnn._lmnn import LinearLearner
from ilmnn._polynomials import Array
from ilmnn._problem import euclidean_problem
from ilmnn._trajectories import Trajectories


class ILMNN(LinearLearner):
    """LMNN whose margins hold for every transformed version of the training points.

    Each point traces a trajectory under the invariance. With ``D_il`` the smallest squared
    distance between two mapped trajectories, it minimises::

        Σ ρ_ij d_ij + hinge_weight * Σ max(0, 1 + ρ_ij d_ij - D_il) + penalty

    Args:
        invariance: The transformations. None means ``Scaling()``.
        rho_exponent: ρ_ij is the largest distance between two target trajectories over the
            distance between their points, to this power: 1 as in the paper, 2 to compare squared
            lengths, 0 to leave the targets as in LMNN.

    The other arguments and attributes are those of :class:`LMNN`. Under ``solver="sdp"`` at
    degree 2, ``objective_`` is the programme's optimum, an upper bound on the true one.

    Attributes:
        rho_: ``(n, k)``, beside ``target_neighbors_``.
        trajectory_error_: The relative error of the polynomials; see :class:`Trajectories`.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> round(ILMNN(Scaling(1.05), n_neighbors=1).fit(X[::6], y[::6]).objective_)
        56
    """

    def __init__(
        self,
        invariance: Invariance | None = None,
        n_neighbors: int = 3,
        *,
        hinge_weight: float = 1.0,
        regularizer: str | None = None,
        regularizer_weight: float = 1.0,
        off_diagonal_weight: float = 1.0,
        groups: Any = None,
        rho_exponent: float = 1,
        solver: str = "fast",
        tol: float = 1e-3,
        max_iter: int = 2000,
        verbose: bool = False,
    ) -> None:
        self.invariance = invariance
        self.n_neighbors = n_neighbors
        self.hinge_weight = hinge_weight
        self.regularizer = regularizer
        self.regularizer_weight = regularizer_weight
        self.off_diagonal_weight = off_diagonal_weight
        self.groups = groups
        self.rho_exponent = rho_exponent
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    def fit(self, X: Any, y: Any, trajectories: Trajectories | None = None) -> Self:
        """Learn from points and labels. Ready-made ``trajectories`` replace the invariance."""
        check_number("rho_exponent", self.rho_exponent, zero=True)
        X, labels = self._check_training(X, y)
        if trajectories is None:
            trajectories = self._trace(X, labels)
        _check_match(trajectories, X)
        problem = euclidean_problem(X, labels, self.n_neighbors, trajectories, self.rho_exponent)
        self.rho_ = problem.rho
        self.trajectory_error_ = trajectories.error
        return self._learn(problem)

    def _trace(self, X: Array, labels: Array | None = None) -> Trajectories:
        invariance = Scaling() if self.invariance is None else self.invariance
        if not isinstance(invariance, Invariance):
            raise ValueError(
                f"invariance must be an Invariance, got {invariance!r}. "
                "Wrap a function in Transformation."
            )
        return invariance.trajectories(X, labels)


def _check_match(trajectories: Trajectories, X: Array) -> None:
    if not isinstance(trajectories, Trajectories):
        raise ValueError(f"trajectories must be Trajectories, got {type(trajectories).__name__}.")
    points = trajectories.coefficients[:, 0]
    if points.shape != X.shape:
        raise ValueError(f"The invariance gives shape {points.shape}, but X has shape {X.shape}.")
    # Loose enough for features that were computed in float32.
    if np.linalg.norm(points - X) > 0.01 * np.linalg.norm(
        X - X.mean(axis=0)
    ) + 1e-6 * np.linalg.norm(X):
        raise ValueError("The trajectories do not pass through X: θ = 0 must change nothing.")
