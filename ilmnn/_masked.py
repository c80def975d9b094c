"""LMNN for points with missing features."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from ilmnn._base import check_choice, group_codes
from ilmnn._dense import DenseLearner, DenseObjective
from ilmnn._polynomials import Array
from ilmnn._problem import checked_labels


@dataclass(eq=False, repr=False)
class MaskedLMNN(DenseLearner):
    """Diagonal LMNN that compares two points on the features that both have.

    With S those features, out of d, ``d_ij = d / |S| * Σ_{f in S} w_f (x_if - x_jf)²``. It is
    infinite if S is empty. A feature is missing where it is NaN, or where a mask is False.

    Args:
        regularizer: ``"logdet"``, Σ (w - log w - 1), which keeps the weights near each other; or
            ``"diagonal"``, Σ w, which makes them sparse.

    The other arguments and attributes are those of :class:`LMNN`; ``weights_`` is w.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> X[::5, 2] = np.nan
        >>> nearest = MaskedLMNN().fit(X[::2], y[::2]).distances(X[1::2], X[::2]).argmin(axis=1)
        >>> bool((y[::2][nearest] == y[1::2]).mean() > 0.9)
        True
    """

    n_neighbors: int = 3
    _: KW_ONLY
    regularizer: str = "logdet"
    groups: Any = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any, mask: Any = None) -> Self:
        """``mask`` is True where a feature was seen: ``(n, d)``, or ``(d,)`` for all rows."""
        check_choice("regularizer", self.regularizer, ("logdet", "diagonal"))
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        self._check_problem(len(X))
        X = _masked(X, mask)
        self._mean = np.nansum(X, axis=0) / np.maximum(np.isfinite(X).sum(axis=0), 1)
        points = X - self._mean
        labels = checked_labels(np.nan_to_num(points), y)
        unit = self._find_targets(_Shared(points, points)(1.0), labels)
        objective = _Weighted(self, labels, points / np.sqrt(unit))
        self.weights_ = objective.weights(self._minimise(objective)) / unit
        return self

    def distances(
        self, queries: Any, gallery: Any, query_mask: Any = None, gallery_mask: Any = None
    ) -> Array:
        """``(queries, gallery)``, not squared. The masks are as in ``fit``."""
        check_is_fitted(self)
        sides = []
        for X, mask in ((queries, query_mask), (gallery, gallery_mask)):
            X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
            sides.append(_masked(X, mask) - self._mean)
        return np.sqrt(_Shared(*sides)(self.weights_))


def _masked(X: Array, mask: Any) -> Array:
    mask = np.ones(X.shape, bool) if mask is None else np.asarray(mask)
    if mask.shape not in (X.shape, X.shape[1:]) or not np.isin(mask, (0, 1)).all():
        wanted = f"True or False, with shape {X.shape} or {X.shape[1:]}"
        raise ValueError(f"A mask must hold {wanted}; got {mask.dtype} with shape {mask.shape}.")
    return np.where(mask, X, np.nan)


class _Shared:
    """Weighted squared distances between two sets of points, which are NaN where unseen."""

    def __init__(self, a: Array, b: Array) -> None:
        self.features, a_seen, b_seen = a.shape[1], ~np.isnan(a), ~np.isnan(b)
        a, b = np.where(a_seen, a, 0), np.where(b_seen, b, 0)
        self.left, self.right = np.hstack([a**2, a_seen, -2 * a]), np.hstack([b_seen, b**2, b])
        self.counts = a_seen.astype(float) @ b_seen.T
        self.scales = self.features / np.maximum(self.counts, 1)

    def __call__(self, weights: Array | float) -> Array:
        weighted = self.left * np.tile(np.broadcast_to(weights, self.features), 3)
        squared = np.maximum(weighted @ self.right.T, 0) * self.scales
        return np.where(self.counts > 0, squared, np.inf)

    def pull_back(self, gradient: Array) -> Array:
        """From a gradient in the distances to one in the weights."""
        thirds = np.einsum("nd,nd->d", (gradient * self.scales) @ self.right, self.left)
        return thirds.reshape(3, -1).sum(axis=0)


class _Weighted(DenseObjective):
    """One weight ``scale * x²`` for each group of features."""

    def __init__(self, learner: MaskedLMNN, labels: Array, points: Array) -> None:
        super().__init__(learner, labels)
        self.shared, self.log_det = _Shared(points, points), learner.regularizer == "logdet"
        self.groups = group_codes(learner.groups, points.shape[1])
        pulled = np.zeros_like(self.shared.counts)
        pulled[np.nonzero(self.targets >= 0)[0], self.targets[self.targets >= 0]] = 1
        costs = np.bincount(self.groups, self.shared.pull_back(pulled) + self.weight)
        self.scales, self.start = pulled.sum() / costs / len(costs), np.ones(len(costs))

    def weights(self, x: Array) -> Array:
        return (self.scales * x**2)[self.groups]

    def distances(self, x: Array) -> Array:
        return self.shared(self.weights(x))

    def pull_back(self, x: Array, gradient: Array) -> Array:
        return self._chain(x, self.shared.pull_back(gradient))

    def penalty(self, x: Array) -> tuple[float, Array]:
        w = self.weights(x)
        values, slopes = (w - np.log(w) - 1, 1 - 1 / w) if self.log_det else (w, np.ones_like(w))
        return self.weight * values.sum(), self.weight * self._chain(x, slopes)

    def _chain(self, x: Array, in_weights: Array) -> Array:
        return 2 * self.scales * x * np.bincount(self.groups, in_weights)
