import numpy as np
from sklearn.svm import SVC

from bench.metrics.decisions import LocalSvm, NearestNeighbours, Svm
from bench.metrics.own_distance import FunctionDistance


def fitted(classifier, X, y):
    classifier.distance = FunctionDistance(lambda a, b: np.linalg.norm(a - b))
    return classifier.fit(np.asarray(X, dtype=float), np.asarray(y))


def test_the_nearer_face_wins_a_tied_vote_and_its_distance_is_the_doubt():
    knn = fitted(NearestNeighbours(k=2), [[0], [10], [50]], [1, 0, 0])
    labels, confidence = knn.decide(np.array([[4.0], [9.0]]))
    assert (labels.tolist(), confidence.tolist()) == ([1, 0], [-4, -1])


def test_equal_distances_are_settled_whatever_the_order_of_the_rows():
    forward = fitted(NearestNeighbours(), [[-1], [1]], [5, 3])
    backward = fitted(NearestNeighbours(), [[1], [-1]], [3, 5])
    assert forward.predict(np.zeros((1, 1))) == backward.predict(np.zeros((1, 1)))


def test_the_svms_agree_with_scikit_learn_when_every_face_is_a_neighbour():
    rng = np.random.default_rng(0)
    X, queries, y = rng.normal(size=(30, 3)), rng.normal(size=(20, 3)), np.arange(30) % 2
    X[:, 0] += y - 0.5
    unit = np.sqrt(X.var(axis=0).sum())
    expected = SVC(kernel="linear", C=10).fit(X / unit, y).predict(queries / unit).tolist()
    assert fitted(LocalSvm(k=30), X, y).predict(queries).tolist() == expected
    assert Svm().fit(X, y).predict(queries).tolist() == expected
