"""Matching degraded queries to a clean gallery, from the embeddings of degraded copies."""

from collections.abc import Iterator
from itertools import product
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import linalg
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted, validate_data

from ilmnn import _held_out
from ilmnn._base import check_number
from ilmnn._held_out import Fold, average_precisions, squared_distances
from ilmnn._polynomials import Array
from ilmnn._problem import checked_labels
from ilmnn._trajectories import check_copies

_RIDGES = (4.0, 1.0, 0.25)
_SHRINKAGES = (1.0, 0.8, 0.6, 0.4, 0.2, 0.05)
Setting = tuple[float, float] | None  # a ridge and a shrinkage, or Euclidean


class Comparison(NamedTuple):
    """A query q is ``‖(q - shift) @ whitening - g @ moving‖`` from a gallery face g."""

    shift: Array
    whitening: Array
    moving: Array


class DegradationMatcher(BaseEstimator):
    """Distances from queries that may be tiny, blurred or masked to a gallery of clean faces.

    For each kind of copy it learns where a clean face g moves to, ``g A + b``, and the covariance
    C of what still differs between two photos of one person. A query q has the squared distance::

        Σ over the kinds   P(kind | q) * (q - g A - b) C⁻¹ (q - g A - b)ᵀ

    A is ridged towards a multiple of the identity, and C is shrunk towards one. Held-out training
    people choose by how much. A kind stays Euclidean unless that is clearly beaten.

    Args:
        max_features: Wider rows are first reduced to so many principal axes.
        random_state: For the held-out people.

    Attributes:
        settings_: For each kind of copy, its ``(ridge, shrinkage)``, or None if it is Euclidean.
        gains_: For each kind, the gain in mean average precision on the held-out people.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> y = np.arange(200) // 4
        >>> clean = rng.normal(size=(50, 8))[y] + 0.1 * rng.normal(size=(200, 8))
        >>> faded = 0.3 * clean + 2
        >>> matcher = DegradationMatcher().fit([clean[:160], faded[:160]], y[:160])
        >>> matcher.distances(faded[161:176:4], clean[160::4]).argmin(axis=1).tolist()
        [0, 1, 2, 3]
    """

    def __init__(self, *, max_features: int = 512, random_state: Any = 0) -> None:
        self.max_features = max_features
        self.random_state = random_state

    def fit(self, copies: Any, y: Any) -> Self:
        """``copies`` holds ``(n, d)`` arrays of the same faces: clean first, then degraded."""
        check_number("max_features", self.max_features, Integral)
        stack = check_copies(copies).astype(np.float64)
        labels = checked_labels(*validate_data(self, copies[0], y))
        self._mean = stack[0].mean(axis=0)
        stack -= self._mean
        self._axes = None
        if stack.shape[2] > self.max_features:
            rows = stack.reshape(-1, stack.shape[2])
            self._axes = randomized_svd(rows, self.max_features, n_iter=2, random_state=0)[2].T
            stack = stack @ self._axes

        folds = list(_held_out.folds(labels, self.random_state))
        folds = [fold for fold in folds if np.bincount(labels[fold.train]).max() > 1]
        self.settings_, self.gains_, self._comparisons = [], [], []
        for copy in stack:
            setting, gain = _choose(stack[0], copy, labels, folds)
            self.settings_.append(setting)
            self.gains_.append(gain)
            self._comparisons.append(_final(stack[0], copy, labels, setting))
        self._gaussians = _gaussians(stack)
        return self

    def predict_proba(self, queries: Any) -> Array:
        """``(queries, copies)``: how likely each query is to be of each kind."""
        return self._kinds(self._reduce(queries))

    def distances(self, queries: Any, gallery: Any) -> Array:
        """``(queries, gallery)``. On average, strangers are as far apart as clean ones are."""
        queries, gallery = self._reduce(queries), self._reduce(gallery)
        kinds = self._kinds(queries)
        own, pulled, norms = np.zeros(len(queries)), np.zeros_like(queries), []
        for share, (shift, whitening, moving) in zip(kinds.T, self._comparisons, strict=True):
            whitened = (queries - shift) @ whitening
            own += share * np.square(whitened).sum(axis=1)
            pulled += share[:, None] * whitened @ moving.T
            norms.append(np.square(gallery @ moving).sum(axis=1))
        # The sum over the kinds folds into one matrix product.
        left = np.column_stack([-2 * pulled, kinds, own])
        squared = left @ np.column_stack([gallery, *norms, np.ones(len(gallery))]).T
        return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)

    def _reduce(self, X: Any) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64) - self._mean
        return X if self._axes is None else X @ self._axes

    def _kinds(self, queries: Array) -> Array:
        logs = [
            volume - np.square((queries - mean) @ whitening).sum(axis=1) / 2
            for mean, whitening, volume in self._gaussians
        ]
        return softmax(np.column_stack(logs), axis=1)


def _choose(clean: Array, copy: Array, labels: Array, folds: list[Fold]) -> tuple[Setting, float]:
    if not folds:
        return None, 0.0
    # The map from the clean faces to themselves is the identity, whatever the ridge.
    ridges = _RIDGES[:1] if np.array_equal(clean, copy) else _RIDGES
    by_fold = []
    for fold in folds:
        train = clean[fold.train], copy[fold.train], labels[fold.train]
        rivals = [_euclidean(clean.shape[1])]
        rivals += (one for ridge in ridges for one in _comparisons(*train, ridge, _SHRINKAGES))
        asked, known = copy[fold.queries], clean[fold.gallery]
        sides = (((asked - one.shift) @ one.whitening, known @ one.moving) for one in rivals)
        squares = (squared_distances(*pair) for pair in sides)
        by_fold.append([average_precisions(squared, fold, labels) for squared in squares])
    scores = np.hstack(by_fold)
    best = _held_out.best_with_evidence(scores)
    settings = [None, *product(ridges, _SHRINKAGES)]
    return settings[best], float((scores[best] - scores[0]).mean())


def _euclidean(features: int) -> Comparison:
    return Comparison(np.zeros(features), np.eye(features), np.eye(features))


def _comparisons(
    clean: Array, copy: Array, labels: Array, ridge: float, shrinkages: tuple[float, ...]
) -> Iterator[Comparison]:
    means, identity = (clean.mean(axis=0), copy.mean(axis=0)), np.eye(clean.shape[1])
    clean, copy = clean - means[0], copy - means[1]
    gram, cross = clean.T @ clean, clean.T @ copy
    spread = np.trace(gram) or 1.0
    pull = ridge * spread / len(gram) * identity
    A = linalg.solve(gram + pull, cross + pull * np.trace(cross) / spread, assume_a="pos")
    variances, axes = linalg.eigh(_scatter_between_photos(copy, clean @ A, labels), driver="evd")
    variances = np.maximum(variances, 0) / (np.abs(variances).mean() or 1)
    for shrinkage in shrinkages:
        whitening = axes / np.sqrt((1 - shrinkage) * variances + shrinkage)
        yield Comparison(means[1] - means[0] @ A, whitening, A @ whitening)


def _scatter_between_photos(a: Array, b: Array, labels: Array) -> Array:
    """Of ``a_i - b_j`` over different photos of one person, with each photo i counting once."""
    others = np.bincount(labels)[labels] - 1
    a, b, labels, others = (part[others > 0] for part in (a, b, labels, others))
    sums = np.zeros((labels.max() + 1, b.shape[1]))
    np.add.at(sums, labels, b)
    cross = a.T @ ((sums[labels] - b) / others[:, None])
    return a.T @ a + b.T @ b - cross - cross.T


def _final(clean: Array, copy: Array, labels: Array, setting: Setting) -> Comparison:
    """Scaled so that one threshold suits every kind: strangers keep their mean squared distance."""
    if setting is None:
        shift, whitening, moving = _euclidean(clean.shape[1])
    else:
        shift, whitening, moving = next(_comparisons(clean, copy, labels, setting[0], setting[1:]))
    a, b = (copy - shift) @ whitening, clean @ moving
    apart = a.var(axis=0).sum() + b.var(axis=0).sum() + np.square(a.mean(0) - b.mean(0)).sum()
    scale = np.sqrt(2 * clean.var(axis=0).sum() / apart) if apart > 0 else 1.0
    return Comparison(shift, scale * whitening, scale * moving)


def _gaussians(stack: Array) -> list[tuple[Array, Array, float]]:
    """Each kind's mean, whitening and log volume. Half of each covariance is shared by all."""
    _, n, features = stack.shape
    means = stack.mean(axis=1)
    own = [(copy - mean).T @ (copy - mean) / n for copy, mean in zip(stack, means, strict=True)]
    shared = np.mean(own, axis=0)
    floor = np.trace(shared) / (features + 10 * n)
    fitted = []
    for mean, covariance in zip(means, own, strict=True):
        variances, axes = linalg.eigh((covariance + shared) / 2, driver="evd")
        sizes = np.sqrt(np.maximum(variances, 0) + floor)
        fitted.append((mean, axes / sizes, -float(np.log(sizes).sum())))
    return fitted
