"""Diagonal LMNN for the χ² distance."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_non_negative, validate_data

from ilmnn._base import Learner, check_choice, check_number, group_codes
from ilmnn._geometry.kinds import ChiSquared
from ilmnn._polynomials import Array
from ilmnn._problem import Penalty, pose, training_set


@dataclass(eq=False, repr=False)
class Chi2LMNN(Learner):
    """LMNN with ``d_ij = Σ_f w_f (x_if - x_jf)² / (x_if + x_jf)``, for histograms.

    The plain χ² distance between transformed rows is the learned one. Target neighbours are the
    nearest by χ².

    Args:
        regularizer: ``"diagonal"``, Σ w, which makes the weights sparse; or ``"logdet"``,
            Σ (w - log w - 1), which pulls towards the plain χ² distance.

    The other arguments and attributes are those of :class:`LMNN`; ``weights_`` is w.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> Chi2LMNN().fit(*load_iris(return_X_y=True)).weights_.shape
        (4,)
    """

    n_neighbors: int = 3
    _: KW_ONLY
    regularizer: str = "diagonal"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from ``(n, d)`` non-negative rows and their ``(n,)`` class labels."""
        check_choice("regularizer", self.regularizer, ("diagonal", "logdet"))
        check_number("regularizer_weight", self.regularizer_weight, zero=True)
        self._check_settings()
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_non_negative(X, "Chi2LMNN")
        training = training_set(X, y, sample_weight)
        problem = pose(training, self.n_neighbors, ChiSquared())
        weight = self.regularizer_weight * problem.n_targets / X.shape[1]
        log_det = weight * (self.regularizer == "logdet")
        groups = group_codes(self.groups, X.shape[1])
        penalty = Penalty(self.hinge_weight, trace=weight, log_det=log_det, groups=groups)
        self._record_targets(training, problem)
        weights = self._record(problem, penalty, self._solve(problem, penalty))
        self._n_features_out = int((weights > 0).sum())
        return self

    def transform(self, X: Any) -> Array:
        """Each feature times its weight, without those whose weight is 0."""
        X = self._check_query(X)
        check_non_negative(X, "Chi2LMNN")
        used = self.weights_ > 0
        return X[:, used] * self.weights_[used].astype(X.dtype)
