"""Faces described by their distances to the centres of clusters of training faces."""

from typing import Literal

import numpy as np
from pydantic import PositiveInt

from bench.arrays import Array, shared
from bench.registry import Estimator, representation
from bench.representations.sizes import at_most, clipped

MAX_CLUSTERED_FACES = 2000
_MAX_DEFAULT_CLUSTERS = 128


def euclidean(A: Array, B: Array) -> Array:
    """All distances, measured from B's mean so that a large common offset cancels nothing."""
    mean = B.mean(axis=0, dtype=np.float64)
    A, B = A - mean, B - mean
    squared = np.einsum("ij,ij->i", A, A)[:, None] + np.einsum("ij,ij->i", B, B) - 2 * (A @ B.T)
    return np.sqrt(np.maximum(squared, 0, out=squared), out=squared)


@shared(keep=4)
def _ward_tree(X: Array) -> Array:
    from scipy.cluster.hierarchy import ward
    from scipy.spatial.distance import squareform

    return ward(squareform(euclidean(X, X), checks=False))


def ward_clusters(X: Array, count: int) -> Array:
    """Each row's cluster, from 0. One tree serves every ``count``."""
    n = len(X)
    if count >= n:
        return np.arange(n)
    # SciPy's cut_tree is slow, and its fcluster can give fewer clusters than asked for.
    merges = _ward_tree(X)[: n - count, :2].astype(np.intp)
    top = np.arange(2 * n - 1)
    for step in reversed(range(len(merges))):
        top[merges[step]] = top[n + step]
    return np.unique(top[:n], return_inverse=True)[1]


def group_means(X: Array, group: Array) -> Array:
    """The mean row of each group; groups are numbered from 0, with none empty."""
    from scipy.sparse import csr_array

    members = csr_array((np.ones(len(X)), (group, np.arange(len(X)))))
    return (members @ X) / np.bincount(group)[:, None]


@representation("cluster_distances")
class ClusterDistances(Estimator):
    """Euclidean distances to the centres of ``clusters`` clusters of the training faces.

    The default is one for each training person, up to 128. ``agglomerative`` is Ward's method.
    """

    clusters: PositiveInt | None = None
    method: Literal["agglomerative", "kmeans"] = "agglomerative"
    random_state: int = 0

    def _fit(self, X: Array, y: Array) -> None:
        X = at_most(X, MAX_CLUSTERED_FACES, self._name, self.notes_)
        default = min(max(len(np.unique(y)), 2), _MAX_DEFAULT_CLUSTERS)
        distinct = len({row.tobytes() for row in X})
        count = clipped(self.clusters, default, distinct, f"{self._name}: clusters", self.notes_)
        if self.method == "kmeans":
            from sklearn.cluster import KMeans

            model = KMeans(count, n_init=1, random_state=self.random_state)
            self.centres_ = model.fit(X.astype(np.float64)).cluster_centers_
        else:
            self.centres_ = group_means(X, ward_clusters(X, count))
        self.typical_distance_ = float(euclidean(X, self.centres_).mean()) or 1.0

    def transform(self, X: Array) -> Array:
        return euclidean(X, self.centres_)


@representation("cluster_softmax")
class ClusterSoftmax(ClusterDistances):
    """The softmax of the inverse distances to the centres of clusters of the training faces.

    Distances are in units of their training mean, so the data's own units change nothing.
    """

    def transform(self, X: Array) -> Array:
        from scipy.special import softmax

        distances = super().transform(X) / self.typical_distance_
        return softmax(1 / np.maximum(distances, np.finfo(np.float64).eps), axis=1)
