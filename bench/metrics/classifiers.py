"""Classifiers that end a metric spec. They learn from the gallery and name each query."""

from collections import Counter
from typing import Any, Literal

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from bench.arrays import Array
from bench.registry import Estimator, metric
from bench.representations.sizes import check_memory, check_work

_BLOCK_DISTANCES = 2**22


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
        labels, confidence = [], []
        step = max(1, _BLOCK_DISTANCES // len(self.examples_))
        for rows in np.split(X, range(step, len(X), step)):
            block = self.distance.pairwise(rows, self.examples_)
            nearest = np.argsort(block, axis=1, kind="stable")[:, : self.k]
            labels += [self._vote(row, near) for row, near in zip(rows, nearest, strict=True)]
            confidence.append(-block.min(axis=1))
        return np.array(labels), np.concatenate(confidence)


@metric("knn", learned=False)
class NearestNeighbours(_ByNeighbours):
    """Classify by the majority of the k nearest gallery faces; the nearer wins a tied vote."""

    k: PositiveInt = 1

    def _vote(self, row: Array, nearest: Array) -> int:
        return Counter(self.labels_[nearest].tolist()).most_common(1)[0][0]


def _unit(X: Array) -> float:
    """The rows' root mean squared distance from their centre: dividing by it frees c of units."""
    return float(np.sqrt(np.var(X, axis=0, dtype=np.float64).sum())) or 1.0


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
        unit = _unit(examples)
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
        self.unit_ = _unit(X)
        self.svm_ = SVC(kernel=self.kernel, C=self.c).fit(X / self.unit_, y)

    def decide(self, X: Array) -> tuple[Array, Array]:
        # On the way, each face gets a value for each pair of people.
        step = max(1, _BLOCK_DISTANCES // len(self.svm_.classes_) ** 2)
        blocks = (X[start : start + step] / self.unit_ for start in range(0, len(X), step))
        scores = np.concatenate([self.svm_.decision_function(block) for block in blocks])
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        return self.svm_.classes_[scores.argmax(axis=1)], scores.max(axis=1)
