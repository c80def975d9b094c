"""The Mahalanobis distance under the training faces' covariance."""

import numpy as np
from pydantic import PositiveInt

from bench.arrays import Array
from bench.registry import metric
from bench.representations.pca import Projection, leading_axes


@metric("mahalanobis")
class Mahalanobis(Projection):
    """Whitens the training faces' covariance on its first ``dim`` principal axes."""

    dim: PositiveInt | None = None

    def _fit(self, X: Array, y: Array) -> None:
        self.mean_, axes, variances = leading_axes(X, self.dim, "mahalanobis", self.notes_)
        self.components_ = axes / np.sqrt(variances)[:, None]
