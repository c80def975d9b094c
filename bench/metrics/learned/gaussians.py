"""Maps from Gaussian models of faces: the joint Bayesian model (Chen et al. 2012) by moments,
KISSME (Köstinger et al. 2012) over all pairs in closed form, and the Mahalanobis distance.
"""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from bench.arrays import Array
from bench.errors import UndefinedError
from bench.metrics.learned.scatter import deviations, person_codes
from bench.registry import metric
from bench.representations.clusters import group_means
from bench.representations.pca import Projection, affordable_faces, leading_axes, project
from bench.representations.sizes import clipped

_DEFAULT_DIM = 800
_SPARE_AXES = 100


@metric("joint_bayesian")
class JointBayesian(Projection):
    """Takes a face for a person plus a variation, both Gaussian; followed by `cosine`.

    In ``dim`` principal axes, the variation within people is whitened, after ``shrinkage`` times
    its mean variance is added to every axis. A direction in which people's means then have
    variance b is scaled by √(b / (2b + 1)), so that the inner product of two faces is the term of
    their log-likelihood ratio that depends on both.
    """

    dim: PositiveInt | None = None
    shrinkage: Annotated[float, Field(ge=1e-6, le=100)] = 0.1

    default_distance = "cosine"

    def _fit(self, X: Array, y: Array) -> None:
        from scipy.linalg import eigh

        person = person_codes(y, "joint_bayesian")
        mean, axes = self._axes(X)
        reduced = project(X, mean, axes)
        people = group_means(reduced, person)
        variations = reduced - people[person]
        within = variations.T @ variations / (len(X) - len(people))
        if not np.trace(within) > np.finfo(np.float64).eps * reduced.var(axis=0).sum():
            raise UndefinedError("joint_bayesian needs a person whose training photos differ")
        within += self.shrinkage * np.trace(within) / len(within) * np.eye(len(within))
        # Each person counts once, however many photos they have.
        centre = people.mean(axis=0)
        between, directions = eigh((people - centre).T @ (people - centre) / len(people), within)
        kept = min(len(people) - 1, len(axes))
        between, directions = np.maximum(between[::-1][:kept], 0), directions[:, ::-1][:, :kept]
        self.mean_ = mean + centre @ axes
        self.components_ = (directions * np.sqrt(between / (2 * between + 1))).T @ axes

    def _axes(self, X: Array) -> tuple[Array, Array]:
        """Exact where that can take every face. Else approximate: all faces matter more."""
        from sklearn.utils.extmath import randomized_svd

        dim = clipped(self.dim, _DEFAULT_DIM, min(X.shape), "joint_bayesian: dim", self.notes_)
        if affordable_faces(X) >= len(X):
            mean, axes, _ = leading_axes(X, dim, "joint_bayesian", self.notes_ if self.dim else [])
            return mean, axes
        mean = X.mean(axis=0, dtype=np.float64)
        centred = X - mean.astype(np.result_type(X.dtype, np.float32))
        axes = randomized_svd(centred, dim, n_oversamples=_SPARE_AXES, n_iter=1, random_state=0)[2]
        return mean, axes.astype(np.float64)


@metric("kissme")
class Kissme(Projection):
    """How much likelier a difference is for two people than for one, in ``dim`` principal axes.

    M = S⁻¹ - D⁻¹ with its negative eigenvalues dropped, where S and D are the covariances of the
    two kinds of difference, each moved by ``shrinkage`` towards a multiple of the identity.
    """

    dim: PositiveInt | None = None
    shrinkage: Annotated[float, Field(ge=0, le=1)] = 0.1

    def _fit(self, X: Array, y: Array) -> None:
        person = person_codes(y, "kissme")
        self.mean_, axes, variances = leading_axes(X, self.dim, "kissme", self.notes_)
        reduced = project(X, self.mean_, axes)
        reduced -= reduced.mean(axis=0)
        n, photos = len(X), np.bincount(person)
        # Over the pairs of m points, the differences' scatter is m times the points' own.
        within = deviations(reduced, person)
        same = (within.T * photos[person]) @ within
        different = n * reduced.T @ reduced - same
        same_pairs = (photos * (photos - 1)).sum() / 2
        values, vectors = np.linalg.eigh(
            self._inverse(same / same_pairs, variances)
            - self._inverse(different / (n * (n - 1) / 2 - same_pairs), variances)
        )
        kept = np.flatnonzero(values > 0)[::-1]
        if not len(kept):
            raise UndefinedError("kissme found no direction where people differ more than photos")
        self.components_ = (vectors[:, kept] * np.sqrt(values[kept])).T @ axes

    def _inverse(self, covariance: Array, variances: Array) -> Array:
        sphere = self.shrinkage * np.trace(covariance) / len(covariance)
        floor = 1e-6 * variances  # keeps a singular covariance invertible without shrinkage
        return np.linalg.inv((1 - self.shrinkage) * covariance + np.diag(sphere + floor))


@metric("mahalanobis")
class Mahalanobis(Projection):
    """Whitens the training faces' covariance on its first ``dim`` principal axes."""

    dim: PositiveInt | None = None

    def _fit(self, X: Array, y: Array) -> None:
        self.mean_, axes, variances = leading_axes(X, self.dim, "mahalanobis", self.notes_)
        self.components_ = axes / np.sqrt(variances)[:, None]
