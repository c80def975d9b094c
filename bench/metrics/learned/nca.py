"""Neighbourhood components analysis (Goldberger et al. 2004), by scikit-learn."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveInt

from bench.arrays import Array
from bench.metrics.learned.scatter import person_codes
from bench.registry import metric
from bench.representations.pca import Projection, leading_axes, project

# The faces' total variance at the start, which sets how soft the first neighbourhoods are.
_STARTING_VARIANCE = 4.0


@metric("nca")
@dataclass(eq=False)
class Nca(Projection):
    """Neighbourhood components analysis in ``dim`` principal axes, from the Euclidean metric.

    The faces are first brought to a fixed variance, so their units change nothing.
    """

    dim: PositiveInt | None = None
    max_iter: PositiveInt = 50

    max_training_faces = 1500  # every iteration holds several n × n matrices

    def fit(self, X: Array, y: Array) -> Self:
        from sklearn.neighbors import NeighborhoodComponentsAnalysis

        self.notes_ = []
        person = person_codes(y, "nca")
        self.mean_, axes, variances = leading_axes(X, self.dim, "nca", self.notes_)
        axes = axes * np.sqrt(_STARTING_VARIANCE / variances.sum())
        model = NeighborhoodComponentsAnalysis(init="identity", max_iter=self.max_iter)
        model.fit(project(X, self.mean_, axes), person)
        if model.n_iter_ >= self.max_iter:
            self.notes_.append(f"nca had not converged after {self.max_iter} iterations.")
        self.components_ = model.components_ @ axes
        return self
