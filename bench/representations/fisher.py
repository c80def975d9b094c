"""Fisher vectors under a diagonal Gaussian mixture: of whole faces (Perronnin, Sánchez and Mensink
2010), and of dense local descriptors (Simonyan, Parkhi, Vedaldi and Zisserman 2013).
"""

import warnings
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, PositiveInt

from bench.arrays import Array
from bench.registry import Estimator, representation
from bench.representations.clusters import MAX_CLUSTERED_FACES, group_means, ward_clusters
from bench.representations.filters import share_of_side
from bench.representations.gradients import Daisy
from bench.representations.pca import leading_axes, project
from bench.representations.pixels import l2norm, signed_sqrt
from bench.representations.sizes import at_most, check_features, check_memory, clipped

Start = Literal["clusters", "means"]

_DEFAULT_CLUSTERS = 8
_MAX_ITERATIONS = 100
# For dense descriptors.
_MAX_FACES = 200
_MAX_DESCRIPTORS = 12_000
_TOLERANCE = 0.02
_VARIANCE_FLOOR = 0.01
_BLOCK_VALUES = 2**23
_GOLDEN = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True, eq=False)
class Mixture:
    """Diagonal Gaussians: ``weights`` is ``(k,)``; ``means`` and ``variances`` are ``(k, d)``."""

    weights: Array
    means: Array
    variances: Array

    def encode(self, descriptors: Array) -> Array:
        """``(n, t, d)``, each face's descriptors, to ``(n, 2kd)``: for means, then for widths."""
        n, _, d = descriptors.shape
        means, variances = self.means, self.variances
        ones = np.ones_like(descriptors[..., :1])
        powers = np.concatenate([descriptors, descriptors**2, ones], axis=2)
        constant = np.log(self.weights) - (np.log(variances) + means**2 / variances).sum(axis=1) / 2
        log_density = np.column_stack([means / variances, -0.5 / variances, constant])
        posteriors = log_density.astype(powers.dtype) @ powers.swapaxes(1, 2)
        posteriors -= posteriors.max(axis=1, keepdims=True)
        # Subnormal numbers, which smaller posteriors would become, are very slow to multiply.
        np.exp(np.maximum(posteriors, -60, out=posteriors), out=posteriors)
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        first, second, mass = np.split(posteriors @ powers, [d, 2 * d], axis=2)
        by_mean = (first - mass * means) / np.sqrt(variances)
        by_width = ((second - 2 * first * means + mass * means**2) / variances - mass) / np.sqrt(2)
        gradient = np.stack([by_mean, by_width], axis=1) / np.sqrt(self.weights)[:, None]
        return l2norm(signed_sqrt(gradient.reshape(n, -1))).astype(np.float32)


def fit_mixture(
    X: Array, count: int, start: Start, floor: float, name: str, notes: list[str], tol: float = 1e-3
) -> Mixture:
    """EM from Ward's clusters, so that no seed is involved."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    spread = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    seeds = at_most(X, max(MAX_CLUSTERED_FACES, count), name, notes=[])  # EM itself sees them all
    cluster = ward_clusters(seeds, count)
    seeds = seeds / spread
    means = group_means(seeds, cluster)
    if start == "clusters":
        weights = np.bincount(cluster) / len(seeds)
        variances = group_means((seeds - means[cluster]) ** 2, cluster) + floor
    else:
        weights, variances = np.full(len(means), 1 / len(means)), np.ones_like(means)
    model = GaussianMixture(
        len(means),
        covariance_type="diag",
        tol=tol,
        reg_covar=floor,
        max_iter=_MAX_ITERATIONS,
        weights_init=weights,
        means_init=means,
        precisions_init=1 / variances,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(X / spread)
    if not model.converged_:
        notes.append(f"{name}: the mixture had not converged after {_MAX_ITERATIONS} iterations.")
    return Mixture(model.weights_, model.means_ * spread, model.covariances_ * spread**2)


@representation("fisher")
class Fisher(Estimator):
    """The Fisher vector of the whole face, after PCA to ``dim``, under ``clusters`` Gaussians.

    The mixture starts from agglomerative clusters: from their means, variances and masses
    (``start="clusters"``), or from their means with equal masses and the data's own variance.
    A share ``floor`` of the data's variance is added to each, so a one-face cluster has a width.
    The ``2 × clusters × dim`` values get a signed square root and unit length.
    """

    clusters: PositiveInt | None = None
    dim: PositiveInt | None = None
    start: Start = "clusters"
    floor: Annotated[float, Field(ge=1e-9, le=1)] = 0.1

    def _fit(self, X: Array, y: Array) -> None:
        self.mean_, self.axes_, _ = leading_axes(X, self.dim, "fisher", self.notes_)
        X = at_most(X, MAX_CLUSTERED_FACES, "The mixture of fisher", self.notes_)
        count = clipped(self.clusters, _DEFAULT_CLUSTERS, len(X), "fisher: clusters", self.notes_)
        check_features("fisher", 2 * count * len(self.axes_), "give fewer clusters or a lower dim")
        reduced = project(X, self.mean_, self.axes_)
        self.mixture_ = fit_mixture(reduced, count, self.start, self.floor, "fisher", self.notes_)

    def transform(self, X: Array) -> Array:
        return self.mixture_.encode(project(X, self.mean_, self.axes_)[:, None])


class _DenseDaisy(Daisy):
    _most_features = 2**24  # they are pooled, a few faces at a time


@representation("dense_fisher", images=True)
class DenseFisher(Estimator):
    """The Fisher vector of a face's dense DAISY descriptors, under ``clusters`` Gaussians.

    Each descriptor gets a square root, PCA to ``dim``, and its position as two more values, so
    there are ``2 × clusters × (dim + 2)`` features. ``step`` and ``radius`` are DAISY's.
    Without ``widths``, only the half that concerns the Gaussians' means is kept.
    """

    clusters: Annotated[int, Field(ge=1, le=1024)] = 32
    dim: PositiveInt = 30
    step: PositiveInt | None = None
    radius: PositiveInt | None = None
    widths: bool = True

    def _fit(self, X: Array, y: Array) -> None:
        step, radius = self.step or share_of_side(X, 0.04), self.radius or share_of_side(X, 0.08)
        self.daisy_ = _DenseDaisy(step, radius).fit(X)
        self.notes_ = list(self.daisy_.notes_)
        faces = at_most(X, _MAX_FACES, "dense_fisher", self.notes_)
        points = len(self.daisy_.rows_) * len(self.daisy_.columns_)
        self.block_ = int(np.clip(_BLOCK_VALUES // (points * max(self.clusters, 128)), 1, 32))
        check_memory("dense_fisher", 12 * points * self.clusters, "give a larger step")
        # Golden-ratio steps cover the image evenly, where a fixed stride could hit one column only.
        each = min(points, _MAX_DESCRIPTORS // len(faces))
        chosen = (np.arange(len(faces) * each) * _GOLDEN % 1 * points).astype(np.intp)
        chosen = chosen.reshape(len(faces), each)
        described = (self.daisy_.descriptors(face[None])[0] for face in faces)
        sample = np.sqrt(np.vstack([d[own] for d, own in zip(described, chosen, strict=True)]))
        mean, axes, variances = leading_axes(sample, self.dim, "dense_fisher", self.notes_)
        self.mean_, self.axes_ = mean.astype(np.float32), axes.astype(np.float32)
        grid = np.meshgrid(self.daisy_.rows_, self.daisy_.columns_, indexing="ij")
        positions = (np.stack(grid, axis=-1).reshape(-1, 2) / X.shape[1:] - 0.5) * np.sqrt(12)
        # Position starts with as much say in the clusters as appearance.
        self.positions_ = (positions * np.sqrt(variances.sum() / 2)).astype(np.float32)
        sample = np.hstack([(sample - mean) @ axes.T, self.positions_[chosen.ravel()]])
        what = "dense_fisher: clusters"
        count = clipped(self.clusters, self.clusters, len(sample), what, self.notes_)
        self.mixture_ = fit_mixture(
            sample, count, "clusters", _VARIANCE_FLOOR, "dense_fisher", self.notes_, _TOLERANCE
        )

    def transform(self, X: Array) -> Array:
        starts = range(0, len(X), self.block_)
        return np.concatenate([self._encode(X[i : i + self.block_]) for i in starts])

    def _encode(self, X: Array) -> Array:
        reduced = (np.sqrt(self.daisy_.descriptors(X)) - self.mean_) @ self.axes_.T
        positions = np.broadcast_to(self.positions_, (len(X), *self.positions_.shape))
        vectors = self.mixture_.encode(np.concatenate([reduced, positions], axis=2))
        return vectors if self.widths else l2norm(vectors[:, : vectors.shape[1] // 2])
