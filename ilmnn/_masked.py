"""LMNN for points with missing features."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from ilmnn._base import check_choice, group_codes
from ilmnn._dense import DenseLearner
from ilmnn._polynomials import Array
from ilmnn._training import checked_labels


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
        seen = _seen(X, mask)
        self._mean = np.where(seen, X, 0).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
        points = np.where(seen, X - self._mean, 0)
        labels = checked_labels(points, y)
        unit = self._find_targets(_Shared(points, seen, points, seen)(1.0), labels)
        points /= np.sqrt(unit)
        distances = _Weighted(
            _Shared(points, seen, points, seen),
            group_codes(self.groups, X.shape[1]),
            self.target_neighbors_,
            self._penalty_weight(),
            self.regularizer == "logdet",
        )
        self.weights_ = distances.weights(self._minimise(distances, labels)) / unit
        return self

    def distances(
        self, queries: Any, gallery: Any, query_mask: Any = None, gallery_mask: Any = None
    ) -> Array:
        """``(queries, gallery)``, not squared. The masks are as in ``fit``."""
        check_is_fitted(self)
        sides = []
        for X, mask in ((queries, query_mask), (gallery, gallery_mask)):
            X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
            seen = _seen(X, mask)
            sides += [np.where(seen, X - self._mean, 0), seen]
        return np.sqrt(_Shared(*sides)(self.weights_))


def _seen(X: Array, mask: Any) -> Array:
    mask = np.ones(X.shape, bool) if mask is None else np.asarray(mask)
    if mask.shape not in (X.shape, X.shape[1:]) or not np.isin(mask, (0, 1)).all():
        raise ValueError(
            f"A mask must hold True or False, with shape {X.shape} or {X.shape[1:]}; "
            f"got {mask.dtype} with shape {mask.shape}."
        )
    return mask.astype(bool) & ~np.isnan(X)


class _Shared:
    """Weighted squared distances between two sets of points, which are 0 where they are unseen."""

    def __init__(self, a: Array, a_seen: Array, b: Array, b_seen: Array) -> None:
        self.features = a.shape[1]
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


class _Weighted:
    """One weight ``scale * x²`` for each group of features."""

    def __init__(
        self, shared: _Shared, groups: Array, targets: Array, weight: float, log_det: bool
    ) -> None:
        self.shared, self.groups, self.weight, self.log_det = shared, groups, weight, log_det
        pulled = np.zeros_like(shared.counts)
        pulled[np.nonzero(targets >= 0)[0], targets[targets >= 0]] = 1
        costs = np.bincount(groups, shared.pull_back(pulled) + weight)
        self.scales, self.start = pulled.sum() / costs / len(costs), np.ones(len(costs))

    def weights(self, x: Array) -> Array:
        return (self.scales * x**2)[self.groups]

    def __call__(self, x: Array) -> Array:
        return self.shared(self.weights(x))

    def pull_back(self, x: Array, gradient: Array) -> Array:
        return self._chain(x, self.shared.pull_back(gradient))

    def penalty(self, x: Array) -> tuple[float, Array]:
        w = self.weights(x)
        values, slopes = (w - np.log(w) - 1, 1 - 1 / w) if self.log_det else (w, np.ones_like(w))
        return self.weight * values.sum(), self.weight * self._chain(x, slopes)

    def _chain(self, x: Array, in_weights: Array) -> Array:
        return 2 * self.scales * x * np.bincount(self.groups, in_weights)
