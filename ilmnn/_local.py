"""LMNN with one metric for each region or class."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from ilmnn._base import check_number
from ilmnn._dense import DenseLearner, DenseObjective
from ilmnn._held_out import squared_distances
from ilmnn._polynomials import Array
from ilmnn._problem import checked_labels
from ilmnn._solver.forms import whitening_of

_MAX_ENTRIES = 5_000_000


@dataclass(eq=False, repr=False)
class LocalLMNN(DenseLearner):
    """LMNN in which the distance to a point is measured by the metric of that point's region.

    With ``d_ij = ‖L_r(j) (x_i - x_j)‖²`` the objective is that of :class:`LMNN` under ``"logdet"``,
    with the mean of the metrics' penalties. All metrics are learned together, so that distances
    to different regions can be compared. The other arguments and attributes are those of LMNN.

    Args:
        regions: A number of k-means clusters, or ``"class"`` for one region to a class.
        random_state: For k-means.

    Attributes:
        components_: ``(regions, d, d)``: each region's L.
        regions_: Each training point's region.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = LocalLMNN("class").fit(X[::2], y[::2])
        >>> nearest = model.distances(X[1::2], X[::2], y[::2]).argmin(axis=1)
        >>> bool((y[::2][nearest] == y[1::2]).mean() > 0.9)
        True
    """

    regions: int | str = 2
    n_neighbors: int = 3
    _: KW_ONLY
    random_state: Any = 0

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from ``(n, d)`` points and their ``(n,)`` class labels."""
        X, y = validate_data(self, X, y, dtype=np.float64)
        self._check_problem(len(X))
        labels = checked_labels(X, y)
        self._classes, self._centres = np.unique(y), None
        if self.regions == "class":
            self.regions_, count = labels, len(self._classes)
        else:
            check_number("regions, unless it is 'class',", self.regions, Integral)
            means = KMeans(self.regions, n_init=3, random_state=self.random_state).fit(X)
            self._centres, count = means.cluster_centers_, int(self.regions)
            self.regions_ = self._regions_of(X, None)
        if (entries := count * X.shape[1] ** 2) > _MAX_ENTRIES:
            cause = f"{count:,} metrics have {entries:,} entries, and the limit is {_MAX_ENTRIES:,}"
            raise ValueError(f"{cause}: use fewer regions, or PCA first.")
        size = np.sqrt(self._find_targets(cdist(X, X, "sqeuclidean"), labels))
        objective = _Regional(self, labels, (X - X.mean(axis=0)) / size, count)
        self.components_ = self._minimise(objective) @ objective.whitening / size
        return self

    def distances(self, queries: Any, gallery: Any, gallery_labels: Any = None) -> Array:
        """``(queries, gallery)``. With ``regions="class"`` the gallery's classes are needed."""
        check_is_fitted(self)
        queries = validate_data(self, queries, reset=False, dtype=np.float64)
        gallery = validate_data(self, gallery, reset=False, dtype=np.float64)
        regions = self._regions_of(gallery, gallery_labels)
        return np.sqrt(_by_region(queries, gallery, regions, self.components_))

    def _regions_of(self, X: Array, y: Any) -> Array:
        if self._centres is not None:
            return cdist(X, self._centres).argmin(axis=1)
        if y is None or not np.isin(y, self._classes).all():
            cause = "regions='class' needs gallery_labels, all from the training classes"
            raise ValueError(f"{cause}. For other classes, give a number of regions.")
        check_consistent_length(X, y)
        return np.searchsorted(self._classes, y)


def _by_region(queries: Array, gallery: Array, regions: Array, maps: Array) -> Array:
    squared = np.empty((len(queries), len(gallery)))
    for region in np.unique(regions):
        members, L = regions == region, maps[region]
        squared[:, members] = squared_distances(queries @ L.T, gallery[members] @ L.T)
    return squared


class _Regional(DenseObjective):
    """``L_r = x_r W``, where W whitens the target pairs."""

    def __init__(self, learner: LocalLMNN, labels: Array, points: Array, count: int) -> None:
        super().__init__(learner, labels)
        features = points.shape[1]
        gaps = (points[:, None] - points[self.targets])[self.targets >= 0]
        scatter = (gaps.T @ gaps + self.weight * np.eye(features)) * features / len(gaps)
        self.whitening = whitening_of(scatter, definite=True)
        self.lengths = np.square(self.whitening).sum(axis=1)
        self.points, self.regions = points @ self.whitening.T, learner.regions_
        self.weight /= count
        self.start = np.tile(np.eye(features), (count, 1, 1))

    def distances(self, x: Array) -> Array:
        return _by_region(self.points, self.points, self.regions, x)

    def pull_back(self, x: Array, gradient: Array) -> Array:
        out, points = np.empty_like(x), self.points
        for region in range(len(x)):
            G, members = gradient[:, self.regions == region], points[self.regions == region]
            cross = points.T @ G @ members
            scatter = (points.T * G.sum(axis=1)) @ points + (members.T * G.sum(axis=0)) @ members
            out[region] = np.tril(2 * x[region] @ (scatter - cross - cross.T))
        return out

    def penalty(self, x: Array) -> tuple[float, Array]:
        """Each x stays a lower triangle, so its determinant is the product of its diagonal."""
        diagonals = np.einsum("rdd->rd", x)
        value = (x**2 * self.lengths).sum() - (np.log(diagonals**2 * self.lengths) + 1).sum()
        gradient = 2 * x * self.lengths - 2 * np.eye(x.shape[1]) / diagonals[:, None]
        return self.weight * value, self.weight * gradient
