"""Invariant large margin nearest neighbour metric learning (Kumar, Torr and Zisserman, 2007)."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from ilmnn._base import check_choice, check_number
from ilmnn._geometry.kinds import Points
from ilmnn._invariances import Invariance, Scaling
from ilmnn._linear import LinearLearner
from ilmnn._polynomials import Array, exponents
from ilmnn._problem import Problem, Training, pose, training_set
from ilmnn._trajectories import Trajectories

# The shares of the box that are tried in turn while the optimum is M = 0.
_BOX_SHARES = (1.0, 0.5, 0.25, 0.125)


@dataclass(eq=False, repr=False)
class ILMNN(LinearLearner):
    """LMNN whose margins hold for every transformed version of the training points.

    Each point traces a trajectory under the invariance. With ``D_il`` the smallest squared
    distance between two mapped trajectories, it minimises::

        Σ ρ_ij d_ij + hinge_weight * Σ max(0, 1 + ρ_ij d_ij - D_il) + penalty

    Args:
        invariance: The transformations. None means ``Scaling()``.
        regularizer: ``"auto"`` is the paper's objective, None, unless that collapses: a wide
            invariance can leave M = 0, or one direction for three or more classes. It is then
            ``"logdet"``, under which M keeps every direction.
        rho_exponent: ρ_ij is the largest distance between two target trajectories over the
            distance between their points, to this power: 1 as in the paper, 2 to compare squared
            lengths, 0 to leave the targets as in LMNN.
        narrow: While the optimum is M = 0, halve the box, at most three times, and warn.
            ``"auto"`` does so for the two diagonal regularizers, which collapse most readily.

    The other arguments and attributes are those of :class:`LMNN`. Under ``solver="sdp"`` at
    degree 2, ``objective_`` is the programme's optimum, an upper bound on the true one.

    Attributes:
        regularizer_: The one that was used.
        box_share_: The share of the box's width that was used.
        rho_: ``(n, k)``, beside ``target_neighbors_``.
        trajectory_error_: The relative error of the polynomials; see :class:`Trajectories`.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> round(ILMNN(Scaling(1.05), 1, regularizer=None).fit(X[::6], y[::6]).objective_)
        56
    """

    invariance: Invariance | None = None
    n_neighbors: int = 3
    _: KW_ONLY
    regularizer: str | None = "auto"
    rho_exponent: float = 1
    narrow: bool | str = "auto"

    _regularizers = ("auto", *LinearLearner._regularizers)

    def fit(
        self, X: Any, y: Any, trajectories: Trajectories | None = None, sample_weight: Any = None
    ) -> Self:
        """Learn from points and labels. Ready-made ``trajectories`` replace the invariance."""
        check_number("rho_exponent", self.rho_exponent, zero=True)
        check_choice("narrow", self.narrow, ("auto", True, False))
        self._check_settings()
        X, y = validate_data(self, X, y, dtype=np.float64)
        if trajectories is not None:
            _check_match(trajectories, X)
        training = training_set(X, y, sample_weight, trajectories)
        paths = self._trace(training) if training.trajectories is None else training.trajectories
        diagonal = self.regularizer in ("diagonal", "diagonal_dominant")
        narrow = diagonal if self.narrow == "auto" else self.narrow
        first = None if self.regularizer == "auto" else self.regularizer
        for share in _BOX_SHARES if narrow else _BOX_SHARES[:1]:
            training = replace(training, trajectories=_narrowed(paths, share))
            problem = self._pose(training)
            penalty, solution = self._learn(problem, training, first)
            if not (collapsed := problem.has_collapsed(solution.history[-1], penalty)):
                break
        # One direction is enough for two classes, and may be all that there is or was asked for.
        fewest = min(2, training.labels.max(), self.n_components or X.shape[1])
        if self.regularizer == "auto" and (collapsed or len(solution.factor) < fewest):
            penalty, solution = self._learn(problem, training, "logdet")
        self.box_share_, self.trajectory_error_ = share, paths.error
        self.rho_ = training.by_row(problem.rho, 0)
        self._record_targets(training, problem)
        if share < 1:
            message = f"ILMNN narrowed its invariance to {share:g} of its width, to avoid M = 0."
            warnings.warn(message, UserWarning, stacklevel=2)
        return self._keep(problem, penalty, solution)

    def _pose(self, training: Training) -> Problem:
        return pose(training, self.n_neighbors, Points(), self.rho_exponent)

    def _trace(self, training: Training) -> Trajectories:
        invariance = Scaling() if self.invariance is None else self.invariance
        if not isinstance(invariance, Invariance):
            raise ValueError(f"{invariance!r} is no Invariance. Wrap a function in Transformation.")
        paths = invariance.trajectories(training.X, training.labels)
        _check_match(paths, training.X)
        return paths


def _narrowed(paths: Trajectories, share: float) -> Trajectories:
    if share == 1:
        return paths
    factors = share ** exponents(paths.n_parameters, paths.degree).sum(axis=1, keepdims=True)
    return replace(paths, coefficients=paths.coefficients * factors)


def _check_match(trajectories: Trajectories, X: Array) -> None:
    if not isinstance(trajectories, Trajectories):
        raise ValueError(f"trajectories must be Trajectories, got {type(trajectories).__name__}.")
    points = trajectories.coefficients[:, 0]
    if points.shape != X.shape:
        raise ValueError(f"The invariance gives shape {points.shape}, but X has shape {X.shape}.")
    # Loose enough for features that were computed in float32.
    allowed = 0.01 * np.linalg.norm(X - X.mean(axis=0)) + 1e-6 * np.linalg.norm(X)
    if np.linalg.norm(points - X) > allowed:
        raise ValueError("The trajectories do not pass through X: θ = 0 must change nothing.")
