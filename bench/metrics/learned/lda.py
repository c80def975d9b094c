"""Fisherfaces (Belhumeur, Hespanha and Kriegman 1997)."""

from dataclasses import dataclass
from typing import Self

from pydantic import PositiveInt

from bench.arrays import Array
from bench.metrics.learned.scatter import deviations, discriminants, person_codes
from bench.registry import metric
from bench.representations.pca import Projection, leading_axes, project
from bench.representations.sizes import clipped


@metric("lda")
@dataclass(eq=False)
class Lda(Projection):
    """PCA to ``pca`` dimensions, then the ``dim`` directions that best separate people.

    The scatter within people is white in the output. ``dim`` defaults to the most that there
    are: one fewer than the training people.
    """

    pca: PositiveInt | None = None
    dim: PositiveInt | None = None

    def fit(self, X: Array, y: Array) -> Self:
        self.notes_ = []
        person = person_codes(y, "lda")
        self.mean_, axes, variances = leading_axes(X, self.pca, "lda", self.notes_, "pca")
        most = min(len(axes), int(person.max()))
        dim = clipped(self.dim, most, most, "lda: dim", self.notes_)
        reduced = project(X, self.mean_, axes)
        within = deviations(reduced, person)
        between = reduced - within - reduced.mean(axis=0)
        directions = discriminants(
            between.T @ between / len(X), within.T @ within / len(X), variances
        )
        self.components_ = directions[:dim] @ axes
        return self
