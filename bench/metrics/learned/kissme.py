"""KISSME (Köstinger, Hirzer, Wohlhart, Roth and Bischof 2012), over all pairs in closed form."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from bench.arrays import Array
from bench.errors import UndefinedError
from bench.metrics.learned.scatter import deviations, person_codes
from bench.registry import metric
from bench.representations.pca import Projection, leading_axes, project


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
            raise UndefinedError(
                "kissme found no direction in which people differ more than photos"
            )
        self.components_ = (vectors[:, kept] * np.sqrt(values[kept])).T @ axes

    def _inverse(self, covariance: Array, variances: Array) -> Array:
        sphere = self.shrinkage * np.trace(covariance) / len(covariance)
        floor = 1e-6 * variances  # keeps a singular covariance invertible without shrinkage
        return np.linalg.inv((1 - self.shrinkage) * covariance + np.diag(sphere + floor))
