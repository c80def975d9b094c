"""The Mahalanobis distance under the training faces' covariance."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveInt

from bench.arrays import Array
from bench.registry import metric
from bench.representations.pca import Projection, leading_axes


@metric("mahalanobis")
@dataclass(eq=False)
class Mahalanobis(Projection):
    """Whitens the training faces' covariance on its first ``dim`` principal axes."""

    dim: PositiveInt | None = None

    def fit(self, X: Array, y: Array | None = None) -> Self:
        self.notes_ = []
        self.mean_, axes, variances = leading_axes(X, self.dim, "mahalanobis", self.notes_)
        self.components_ = axes / np.sqrt(variances)[:, None]
        return self
