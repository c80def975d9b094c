"""Within-class covariance normalisation (Hatch, Kajarekar and Stolcke 2006), with shrinkage."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from bench.arrays import Array
from bench.contract import SubsampleNote
from bench.metrics.learned.scatter import deviations, person_codes
from bench.registry import Estimator, metric
from bench.representations.pca import affordable_faces, leading_axes, principal_axes, project
from bench.representations.sizes import row_blocks

_PHOTOS_A_TURN = 8


def _informative(person: Array) -> Array:
    """The faces of people with several photos, who take turns so that nobody fills a subsample."""
    photos = np.bincount(person)
    by_person = np.argsort(person, kind="stable")
    nth_photo = np.arange(len(person)) - np.repeat(np.cumsum(photos) - photos, photos)
    rows = by_person[np.argsort(nth_photo // _PHOTOS_A_TURN, kind="stable")]
    return rows[photos[person[rows]] > 1]


@metric("wccn")
class Wccn(Estimator):
    """Shrinks the directions in which one person's photos differ; followed by `cosine`.

    The centred features are multiplied by ((1 - s) W / w + s I)^(-1/2), where s is ``shrinkage``,
    W the covariance within people and w the mean of its non-zero eigenvalues. Directions that the
    training faces never show are kept, unless ``dim`` asks for a PCA first.
    """

    shrinkage: Annotated[float, Field(gt=0, le=1)] = 0.1
    dim: PositiveInt | None = None

    default_distance = "cosine"

    def _fit(self, X: Array, y: Array) -> None:
        person = person_codes(y, "wccn")
        self.mean_ = X.mean(axis=0, dtype=np.float64)
        self.reduction_ = None
        if self.dim is not None:
            self.mean_, self.reduction_, _ = leading_axes(X, self.dim, "wccn", self.notes_)
            X = project(X, self.mean_, self.reduction_)
        rows = _informative(person)
        if len(rows) > (most := affordable_faces(X)):
            rows = rows[:most]
            self.notes_.append(SubsampleNote.of("wccn", most, len(X)))
        within = deviations(X[rows], np.unique(person[rows], return_inverse=True)[1])
        _, self.axes_, variances = principal_axes(within)
        relative = variances * len(variances) / variances.sum()
        # The map is the identity less a low-rank part, so no d × d matrix is ever formed.
        shrunk = (1 - self.shrinkage) * relative + self.shrinkage
        self.removed_ = 1 - np.sqrt(self.shrinkage / shrunk)

    def transform(self, X: Array) -> Array:
        out = np.empty((len(X), self.axes_.shape[1]), np.result_type(X.dtype, np.float32))
        for rows in row_blocks(*X.shape):
            block = X[rows] - self.mean_
            if self.reduction_ is not None:
                block = block @ self.reduction_.T
            out[rows] = block - (block @ self.axes_.T * self.removed_) @ self.axes_
        return out
