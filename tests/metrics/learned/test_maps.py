import itertools
import tracemalloc
from importlib.util import find_spec

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigh
from scipy.spatial.distance import cdist, pdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bench.errors import UndefinedError
from bench.registry import lookup

peer = [
    pytest.mark.peer,
    pytest.mark.skipif(not find_spec("metric_learn"), reason="needs the metric-learn extra"),
    pytest.mark.filterwarnings("ignore::FutureWarning"),
]
PEERS = [pytest.param(name, marks=peer) for name in ("ml_lmnn", "ml_itml")]
SUPERVISED = ["lda", "lfda", "nca", "wccn", "kissme"]
OWN = ["mahalanobis", *SUPERVISED]


def fitted(name, X, y, **arguments):
    if name == "ml_lmnn":
        arguments = {"max_iter": 60, **arguments}
    if name == "ml_itml":
        arguments = {"max_iter": 10, "pairs": 100, **arguments}
    return lookup("metric", name).build(arguments, 0).fit(np.asarray(X), np.asarray(y))


def proportions(points):
    distances = pdist(points)
    return distances / distances.mean()


@pytest.fixture
def data():
    """People with 1 to 9 photos. They differ in three features; two more are loud noise."""
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(8), [9, 8, 7, 7, 6, 3, 2, 1])
    X = rng.normal(size=(8, 5))[y] * [2, 2, 2, 0, 0]
    return X + rng.normal(size=X.shape) * [0.5, 0.4, 0.6, 4, 5], y


def test_mahalanobis_matches_scipy(data):
    X, _ = data
    assert_allclose(pdist(fitted("mahalanobis", *data).transform(X)), pdist(X, "mahalanobis"))


@pytest.mark.filterwarnings("ignore:Only one sample")
def test_lda_matches_scikit_learn(data):
    X, y = data
    expected = LinearDiscriminantAnalysis(solver="eigen", n_components=2).fit_transform(X, y)
    assert_allclose(pdist(fitted("lda", X, y, dim=2).transform(X)), pdist(expected))


def test_lfda_follows_its_pairwise_definition(data):
    X, y = data
    n, distance = len(X), cdist(X, X)
    reach = [np.sort(distance[i, y == y[i]])[:4][-1] for i in range(n)]
    within, between = np.zeros((2, 5, 5))
    for i, j in itertools.combinations(range(n), 2):
        outer = np.outer(X[i] - X[j], X[i] - X[j])
        if y[i] == y[j]:
            affinity, photos = np.exp(-(distance[i, j] ** 2) / reach[i] / reach[j]), sum(y == y[i])
            within += affinity / photos * outer
            between += affinity * (1 / n - 1 / photos) * outer
        else:
            between += outer / n
    expected = eigh(between / n, within / n)[1].T[::-1]
    assert_allclose(np.abs(fitted("lfda", X, y, k=3).components_), np.abs(expected), atol=1e-8)


def test_kissme_follows_its_pairwise_definition(data):
    X, y = data
    i, j = np.triu_indices(len(X), 1)
    same, different = ((X[i] - X[j])[pairs] for pairs in (y[i] == y[j], y[i] != y[j]))
    values, vectors = np.linalg.eigh(
        np.linalg.inv(same.T @ same / len(same))
        - np.linalg.inv(different.T @ different / len(different))
    )
    L = fitted("kissme", X, y, shrinkage=0).components_
    assert_allclose(L.T @ L, vectors * values.clip(0) @ vectors.T, atol=1e-4)


@pytest.mark.parametrize("features", [5, 80])
def test_wccn_equals_the_full_matrix_form(features, data):
    rng, y = np.random.default_rng(1), data[1]
    X, unseen = rng.normal(size=(len(y), features)), rng.normal(size=(6, features))
    within = np.cov((X - [X[y == person].mean(axis=0) for person in y]).T)
    within *= np.linalg.matrix_rank(within) / np.trace(within)
    values, vectors = np.linalg.eigh(0.7 * within + 0.3 * np.eye(features))
    expected = (unseen - X.mean(axis=0)) @ (vectors / np.sqrt(values) @ vectors.T) * np.sqrt(0.3)
    assert_allclose(fitted("wccn", X, y, shrinkage=0.3).transform(unseen), expected, atol=1e-9)


def test_wccn_can_reduce_first_and_says_when_it_subsamples(data, monkeypatch):
    assert fitted("wccn", *data, dim=3).transform(data[0]).shape == (43, 3)
    monkeypatch.setattr("bench.representations.pca._MAX_SIDE", 4)
    assert "4 of the 43 training faces" in fitted("wccn", *data).notes_[0]


@pytest.mark.parametrize("name", [*SUPERVISED, *PEERS])
def test_labels_teach_what_to_ignore(name, data):
    X, y = data

    def accuracy(points):
        return np.mean(y[cdist(points, points).argsort(axis=1)[:, 1]] == y)

    assert accuracy(fitted(name, X, y).transform(X)) > accuracy(X) + 0.2


@pytest.mark.parametrize("name", [*OWN, *PEERS])
def test_units_and_offsets_do_not_change_what_is_learned(name, data):
    X, y = data
    expected = proportions(fitted(name, X, y).transform(X))
    for changed in (X * 0.01, X * 1000, X + 10_000):
        ours = proportions(fitted(name, changed, y).transform(changed))
        assert_allclose(ours, expected, atol=1e-3)


@pytest.mark.parametrize("name", OWN)
def test_row_order_does_not_change_what_is_learned(name, data):
    X, y = data
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = fitted(name, X[order], y[order]).transform(X)
    assert_allclose(proportions(shuffled), proportions(fitted(name, X, y).transform(X)), atol=1e-3)


@pytest.mark.parametrize("name", OWN)
def test_singular_scatter_gives_finite_features(name):
    X = np.uint8([[0], [1], [1]])
    out = fitted(name, X, [0, 1, 1]).transform(X)
    assert np.isfinite(out).all()
    assert out[0, 0] != out[1, 0]
    wide = np.random.default_rng(0).normal(size=(6, 50))
    assert np.isfinite(fitted(name, wide, [0, 0, 1, 1, 2, 2]).transform(wide)).all()


@pytest.mark.parametrize("name", [*OWN, *PEERS])
def test_duplicate_photos_are_harmless(name, data):
    X, y = np.repeat(data[0], 2, axis=0), np.repeat(data[1], 2)
    assert np.isfinite(fitted(name, X, y).transform(X)).all()


@pytest.mark.parametrize("name", [*SUPERVISED, *PEERS])
def test_labels_that_teach_nothing_are_undefined(name, data):
    X, y = data
    with pytest.raises(UndefinedError, match="two people"):
        fitted(name, X, y * 0)
    with pytest.raises(UndefinedError, match="two photos"):
        fitted(name, X, np.arange(len(X)))


@pytest.mark.parametrize("name", ["wccn", "kissme"])
def test_memory_does_not_grow_with_the_square_of_the_features(name):
    X = np.random.default_rng(0).random((60, 20_000), np.float32)
    tracemalloc.start()
    fitted(name, X, np.arange(60) // 6).transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * X.nbytes


def test_what_had_to_give_is_noted(data):
    assert "dim=30 was reduced to 5" in fitted("lda", *data, dim=30).notes_[0]
    assert "not converged" in fitted("nca", *data, max_iter=2).notes_[0]


@pytest.mark.parametrize("name", PEERS[:1])
def test_the_peer_lmnn_notes_whom_it_cannot_use(name, data):
    notes = fitted(name, *data, k=9).notes_
    assert "k=9 was reduced to 7" in notes[0]
    assert "left out 26 faces" in notes[1]
