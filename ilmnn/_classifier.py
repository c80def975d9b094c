"""Nearest neighbours under a learned metric, and the choice of its weights by their accuracy."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ilmnn._chi2_lmnn import Chi2LMNN
from ilmnn._lmnn import LMNN
from ilmnn._polynomials import Array


def _chi2(a: Array, b: Array) -> float:
    return float(np.sum((a - b) ** 2 / np.where(a + b > 0, a + b, 1)))


class LMNNClassifier(ClassifierMixin, BaseEstimator):
    """A majority vote of the nearest training points, under the metric that a learner finds.

    Args:
        learner: An ``LMNN``, ``ILMNN`` or ``Chi2LMNN``. None means ``LMNN()``.
        n_neighbors: How many points vote. None means the learner's ``n_neighbors``.

    Attributes:
        learner_: The fitted learner.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> LMNNClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
        True
    """

    def __init__(self, learner: Any = None, n_neighbors: int | None = None) -> None:
        self.learner = learner
        self.n_neighbors = n_neighbors

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.learner is not None:
            tags.input_tags.positive_only = get_tags(self.learner).input_tags.positive_only
        return tags

    def fit(self, X: Any, y: Any, **fit_params: Any) -> Self:
        """``fit_params``, such as ``trajectories``, go to the learner."""
        X, y = validate_data(self, X, y)
        learner = LMNN() if self.learner is None else clone(self.learner)
        self.learner_ = learner.set_output(transform="default").fit(X, y, **fit_params)
        voters = min(learner.n_neighbors, len(X)) if self.n_neighbors is None else self.n_neighbors
        distance = {"metric": _chi2, "algorithm": "brute"} if isinstance(learner, Chi2LMNN) else {}
        self._neighbours = KNeighborsClassifier(voters, **distance).fit(learner.transform(X), y)
        self.classes_ = self._neighbours.classes_
        return self

    def predict(self, X: Any) -> Array:
        mapped = self._map(X)
        return self._neighbours.predict(mapped)

    def predict_proba(self, X: Any) -> Array:
        """The share of the votes for each of ``classes_``."""
        mapped = self._map(X)
        return self._neighbours.predict_proba(mapped)

    def _map(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.learner_.transform(validate_data(self, X, reset=False))


def choose_weights(
    learner: Any, weights: Sequence[float] = (1.0, 0.1, 10.0), **search: Any
) -> GridSearchCV:
    """A classifier that, when fitted, picks the learner's weights by cross-validated accuracy.

    Every weight that the learner's regularizer uses is tried at each of ``weights``; ties go to
    the earlier value. ``search`` goes to ``GridSearchCV``: ``cv``, ``n_jobs``, ``scoring``.
    After ``fit``, see ``best_params_`` and ``best_estimator_.learner_``.
    """
    names = ["hinge_weight"]
    if learner.regularizer is not None:
        names.append("regularizer_weight")
    if learner.regularizer == "diagonal_dominant":
        names.append("off_diagonal_weight")
    grid = {f"learner__{name}": list(weights) for name in names}
    return GridSearchCV(LMNNClassifier(learner), grid, **{"error_score": "raise", **search})
