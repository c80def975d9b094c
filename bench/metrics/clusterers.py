"""Clusterers that end a metric spec. They group the training faces, without their labels."""

import numpy as np
from pydantic import PositiveInt

from bench.arrays import Array, shared
from bench.registry import metric


class _Clusterer:
    clusters: int | None

    def _count(self, faces: int, people: int) -> int:
        wanted = self.clusters or people
        self.notes_ = [f"{wanted} clusters were cut to {faces}, one a face."] * (wanted > faces)
        return min(wanted, faces)


@metric("kmeans")
class KMeansClusters(_Clusterer):
    """Cluster the training faces by k-means; by default into as many clusters as people."""

    def __init__(self, clusters: PositiveInt | None = None, random_state: int = 0) -> None:
        self.clusters = clusters
        self.random_state = random_state

    def fit_predict(self, X: Array, people: int) -> Array:
        from sklearn.cluster import KMeans

        kmeans = KMeans(self._count(len(X), people), n_init=3, random_state=self.random_state)
        return kmeans.fit_predict(X.astype(np.float64))


@metric("agglomerative")
class WardClusters(_Clusterer):
    """Cluster the training faces by Ward linkage; by default into as many clusters as people."""

    def __init__(self, clusters: PositiveInt | None = None) -> None:
        self.clusters = clusters

    def fit_predict(self, X: Array, people: int) -> Array:
        from scipy.cluster.hierarchy import cut_tree

        return cut_tree(_tree(X), n_clusters=self._count(len(X), people)).ravel()


@shared(keep=2)
def _tree(X: Array) -> Array:
    from scipy.cluster.hierarchy import ward

    return ward(X)
