"""Nearest neighbours under a learned metric, and the choice of its weights by their accuracy."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ilmnn._chi2_lmnn import Chi2LMNN
from ilmnn._lmnn import LMNN
from ilmnn._polynomials import Array
from ilmnn._problem import training_set


def _chi2(a: Array, b: Array) -> float:
    return float(np.sum((a - b) ** 2 / np.where(a + b > 0, a + b, 1)))


class _Vote:
    """The nearest points vote, each with its weight."""

    def __init__(self, search: NearestNeighbors, ballots: Array) -> None:
        self.search, self.ballots = search, ballots

    def predict_proba(self, X: Array) -> Array:
        nearest = self.search.kneighbors(X, return_distance=False)
        return normalize(sum(self.ballots[rows] for rows in nearest.T), "l1").toarray()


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

    # Under metadata routing, these need no request.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "trajectories": True}
    __metadata_request__score: ClassVar = {"sample_weight": True}

    def __init__(self, learner: Any = None, n_neighbors: int | None = None) -> None:
        self.learner = learner
        self.n_neighbors = n_neighbors

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.learner is not None:
            tags.input_tags.positive_only = get_tags(self.learner).input_tags.positive_only
        return tags

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, trajectories: Any = None, **fit_params: Any
    ) -> Self:
        """All arguments go to the learner. A point also votes with its weight, unless it is 0."""
        X, y = validate_data(self, X, y)
        given = {"sample_weight": sample_weight, "trajectories": trajectories}
        fit_params |= {name: value for name, value in given.items() if value is not None}
        learner = LMNN() if self.learner is None else clone(self.learner)
        self.learner_ = learner.set_output(transform="default").fit(X, y, **fit_params)
        voters = training_set(X, y, sample_weight)
        self.classes_, codes = np.unique(y, return_inverse=True)
        count = len(voters.rows)
        places = np.arange(count), codes[voters.rows]
        ballots = csr_array((voters.masses, places), shape=(count, len(self.classes_)))
        k = min(learner.n_neighbors, count) if self.n_neighbors is None else self.n_neighbors
        distance = {"metric": _chi2, "algorithm": "brute"} if isinstance(learner, Chi2LMNN) else {}
        search = NearestNeighbors(n_neighbors=k, **distance).fit(learner.transform(voters.X))
        self._neighbours = _Vote(search, ballots)
        return self

    def predict(self, X: Any) -> Array:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def predict_proba(self, X: Any) -> Array:
        """The share of the votes for each of ``classes_``."""
        check_is_fitted(self)
        mapped = self.learner_.transform(validate_data(self, X, reset=False))
        return self._neighbours.predict_proba(mapped)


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
