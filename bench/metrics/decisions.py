"""Steps that end a metric spec. Classifiers learn from the gallery and name each query;
clusterers group the training faces, without their labels.
"""

from collections import Counter
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from bench.arrays import Array, shared
from bench.registry import Estimator, metric
from bench.representations.pixels import spread_of
from bench.representations.sizes import check_memory, check_work, row_blocks


class _Classifier(Estimator):
    def predict(self: Any, X: Array) -> Array:
        return self.decide(X)[0]


class _ByNeighbours(_Classifier):
    distance = None  # the spec's, set before fitting

    def _fit(self, X: Array, y: Array) -> None:
        # In order of label, so that equal distances are settled whatever the order of the files.
        order = np.argsort(y, kind="stable")
        self.examples_, self.labels_ = X[order], y[order]

    def decide(self: Any, X: Array) -> tuple[Array, Array]:
        """Each row's label, and a confidence that is higher when surer."""
        labels, confidence = list[int](), list[float]()
        for rows in row_blocks(len(X), len(self.examples_)):
            block = self.distance.pairwise(X[rows], self.examples_)
            nearest = np.argsort(block, axis=1, kind="stable")[:, : self.k]
            labels.extend(map(self._vote, X[rows], nearest))
            confidence.extend(-block.min(axis=1))
        return np.array(labels), np.array(confidence)


@metric("knn", learned=False)
class NearestNeighbours(_ByNeighbours):
    """Classify by the majority of the k nearest gallery faces; the nearer wins a tied vote."""

    k: PositiveInt = 1

    def _vote(self, row: Array, nearest: Array) -> int:
        return Counter(self.labels_[nearest].tolist()).most_common(1)[0][0]


@metric("svm_knn", learned=False)
class LocalSvm(_ByNeighbours):
    """SVM-KNN (Zhang et al. 2006): a linear SVM trained on each query's k nearest gallery faces."""

    k: PositiveInt = 10
    c: PositiveFloat = 10.0

    def decide(self, X: Array) -> tuple[Array, Array]:
        work = X.size * min(self.k, len(self.examples_)) ** 2
        check_work("svm_knn", work, 1e12, "give a smaller k")
        return super().decide(X)

    def _vote(self, row: Array, nearest: Array) -> int:
        from sklearn.svm import SVC

        examples, labels = self.examples_[nearest].astype(np.float64), self.labels_[nearest]
        if np.all(labels == labels[0]):
            return int(labels[0])
        unit = spread_of(examples)  # which frees c of the features' units
        svm = SVC(kernel="linear", C=self.c).fit((examples - row) / unit, labels)
        return int(svm.predict(np.zeros((1, len(row))))[0])


@metric("svm", learned=False)
class Svm(_Classifier):
    """Classify with a one-against-one multi-way SVM trained on the gallery."""

    c: PositiveFloat = 10.0
    kernel: Literal["linear", "rbf"] = "linear"

    def _fit(self, X: Array, y: Array) -> None:
        from sklearn.svm import SVC

        people = len(np.unique(y))
        check_memory(f"svm on {people:,} people", 16 * len(X) * people, "use knn")
        check_work("svm", len(X) * X.size, 1e12, "use knn, or fewer faces or features")
        self.unit_ = spread_of(X)
        self.svm_ = SVC(kernel=self.kernel, C=self.c).fit(X / self.unit_, y)

    def decide(self, X: Array) -> tuple[Array, Array]:
        # On the way, each face gets a value for each pair of people.
        blocks = (X[rows] / self.unit_ for rows in row_blocks(len(X), len(self.svm_.classes_) ** 2))
        scores = np.concatenate([self.svm_.decision_function(block) for block in blocks])
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        return self.svm_.classes_[scores.argmax(axis=1)], scores.max(axis=1)


class _Clusterer(Estimator):
    clusters: PositiveInt | None = None

    def _count(self, faces: int, people: int) -> int:
        wanted = self.clusters or people
        self.notes_ = [f"{wanted} clusters were cut to {faces}, one a face."] * (wanted > faces)
        return min(wanted, faces)


@metric("kmeans")
class KMeansClusters(_Clusterer):
    """Cluster the training faces by k-means; by default into as many clusters as people."""

    random_state: int = 0

    def fit_predict(self, X: Array, people: int) -> Array:
        from sklearn.cluster import KMeans

        count = self._count(len(X), people)
        check_work("kmeans", X.size * count, 3e10, "give fewer clusters, faces or features")
        kmeans = KMeans(count, n_init=3, random_state=self.random_state)
        return kmeans.fit_predict(X.astype(np.float64))


@metric("agglomerative")
class WardClusters(_Clusterer):
    """Cluster the training faces by Ward linkage; by default into as many clusters as people."""

    def fit_predict(self, X: Array, people: int) -> Array:
        from scipy.cluster.hierarchy import cut_tree

        what, remedy = f"agglomerative on {len(X):,} faces", "use kmeans or fewer training faces"
        # SciPy holds the distances of all pairs twice, and as much again is left as a margin.
        check_memory(what, 16 * len(X) ** 2, remedy)
        check_work(what, len(X) * X.size // 2, 2e11, remedy)
        return cut_tree(_tree(X), n_clusters=self._count(len(X), people)).ravel()


@shared(keep=2)
def _tree(X: Array) -> Array:
    from scipy.cluster.hierarchy import ward

    return ward(X)
