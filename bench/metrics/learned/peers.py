"""Other libraries' learners: scikit-learn's NCA (Goldberger et al. 2004), and metric-learn's."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from bench.arrays import Array
from bench.errors import UndefinedError
from bench.metrics.learned.scatter import person_codes
from bench.registry import metric
from bench.representations.pca import Projection, leading_axes, project

# The faces' total variance at the start, which sets how soft the first neighbourhoods are.
_STARTING_VARIANCE = 4.0
_EXTRA = ("metric-learn", "metric_learn")
# metric-learn's step sizes and margins are absolute, so the faces are brought to one spread:
# about that of unit-length faces times 1000, which is how Gryparis and Courty ran it.
_SPREAD = 300.0


@metric("nca")
class Nca(Projection):
    """Neighbourhood components analysis in ``dim`` principal axes, from the Euclidean metric.

    The faces are first brought to a fixed variance, so their units change nothing.
    """

    dim: PositiveInt | None = None
    max_iter: PositiveInt = 50

    max_training_faces = 1500  # every iteration holds several n × n matrices

    def _fit(self, X: Array, y: Array) -> None:
        from sklearn.neighbors import NeighborhoodComponentsAnalysis

        person = person_codes(y, "nca")
        self.mean_, axes, variances = leading_axes(X, self.dim, "nca", self.notes_)
        axes = axes * np.sqrt(_STARTING_VARIANCE / variances.sum())
        model = NeighborhoodComponentsAnalysis(init="identity", max_iter=self.max_iter)
        model.fit(project(X, self.mean_, axes), person)
        if model.n_iter_ >= self.max_iter:
            self.notes_.append(f"nca had not converged after {self.max_iter} iterations.")
        self.components_ = model.components_ @ axes


@metric("ml_lmnn", extra=_EXTRA)
class PeerLmnn(Projection):
    """metric-learn's LMNN in ``dim`` principal axes: gradient descent, stopped at ``max_iter``.

    It cannot use people with ``k`` photos or fewer, so they are left out.
    """

    dim: PositiveInt | None = None
    k: PositiveInt = 3
    max_iter: PositiveInt = 1000

    max_training_faces = 1000  # its memory grows with the square of the faces

    def _fit(self, X: Array, y: Array) -> None:
        from metric_learn import LMNN

        person = person_codes(y, "ml_lmnn")
        photos = np.bincount(person)
        k = min(self.k, int(np.sort(photos)[-2]) - 1)
        if not k:
            raise UndefinedError("ml_lmnn needs two training people with at least two photos")
        if k < self.k:
            self.notes_.append(f"ml_lmnn: k={self.k} was reduced to {k}, the most that it can use.")
        usable = photos[person] > k
        if left := np.count_nonzero(~usable):
            self.notes_.append(f"ml_lmnn left out {left:,} faces of people with up to {k} photos.")
        self.mean_, axes, variances = leading_axes(X, self.dim, "ml_lmnn", self.notes_)
        axes = axes * _SPREAD / np.sqrt(variances.sum())
        model = LMNN(init="identity", n_neighbors=k, max_iter=self.max_iter)
        model.fit(project(X[usable], self.mean_, axes), person[usable])
        self.components_ = model.components_ @ axes


@metric("ml_itml", extra=_EXTRA)
class PeerItml(Projection):
    """metric-learn's ITML in ``dim`` principal axes, from random ``pairs`` of each kind."""

    dim: PositiveInt | None = None
    pairs: Annotated[int, Field(ge=1, le=100_000)] = 500
    max_iter: PositiveInt = 100
    random_state: int = 0

    max_training_faces = 2000

    def _fit(self, X: Array, y: Array) -> None:
        from metric_learn import ITML_Supervised

        person = person_codes(y, "ml_itml")
        self.mean_, axes, variances = leading_axes(X, self.dim, "ml_itml", self.notes_)
        axes = axes / np.sqrt(variances.sum())
        # It divides by the distance within each pair, so a repeated photo counts once.
        distinct = np.sort(np.unique(X, axis=0, return_index=True)[1])
        person = person_codes(person[distinct], "ml_itml")
        model = ITML_Supervised(
            max_iter=self.max_iter, n_constraints=self.pairs, random_state=self.random_state
        )
        model.fit(project(X[distinct], self.mean_, axes), person)
        if model.n_iter_ + 1 >= self.max_iter:
            self.notes_.append(f"ml_itml had not converged after {self.max_iter} iterations.")
        self.components_ = model.components_ @ axes
