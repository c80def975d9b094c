"""The order of a metric's steps, and the samplers, classifiers and clusterers among them."""

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier

import bench
from bench.metrics.fitting import subsample_people
from bench.metrics.samplers import Augment, Medoids
from bench.metrics.stages import Stages
from bench.spec import parse
from tests.tasks.stored import read_run


@pytest.fixture
def blobs():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(4), 30)
    return rng.normal(size=(4, 5))[labels] + rng.normal(size=(120, 5)), labels


@pytest.mark.parametrize(
    "text",
    [
        "l2 | lda",
        "l1 | l2",
        "query_expansion | l2",
        "knn | knn",
        "l1 | svm",
        "l1 | kmeans",
        "medoids",
    ],
)
def test_steps_out_of_order_are_refused(text):
    with pytest.raises(bench.InputError, match=r"cannot follow|nothing learns"):
        Stages.of(parse(text, "metric"))


@pytest.mark.parametrize(
    ("text", "distance"), [("lda", "l2"), ("lda | cosine", "cosine"), ("lmnn_chi2", "chi2")]
)
def test_a_map_is_followed_by_its_default_distance(text, distance):
    assert str(Stages.of(parse(text, "metric")).distance) == distance


def test_subsampling_keeps_whole_people_and_prefers_those_with_several_photos():
    labels = np.concatenate(
        [np.zeros(500, int), np.repeat(np.arange(1, 61), 4), np.arange(61, 900)]
    )
    counts = np.bincount(labels[subsample_people(labels, 200, seed=0)], minlength=900)
    assert counts.sum() == 200
    assert counts[0] <= 10
    assert not counts[61:].any()
    assert np.isin(counts[1:61], [0, 4]).sum() >= 59


def test_subsampling_is_noted(blobs):
    @bench.metric
    class Hungry:
        max_training_faces = 20

        def fit(self, X, y):
            assert len(X) == len(y) == 20

        def transform(self, X):
            return X

    assert (
        "20 of the 60 training faces"
        in bench.run(data=blobs, metric="hungry", protocol="disjoint(train=2)").notes[0]
    )


def test_knn_equals_scikit_learn(blobs, tmp_path):
    X, y = blobs[0][:60], blobs[1][:60]  # two classes, so that three votes cannot tie
    bench.run(data=(X, y), metric="l1 | knn(k=3)", protocol="holdout(repeats=1)", out=tmp_path)
    arrays = read_run(tmp_path).arrays[0, 0]
    train = np.setdiff1d(np.arange(60), arrays["queries"])
    peer = KNeighborsClassifier(3, p=1).fit(X[train], y[train])
    np.testing.assert_array_equal(arrays["predicted"], peer.predict(X[arrays["queries"]]))
    nearest = peer.kneighbors(X[arrays["queries"]])[0][:, 0]
    np.testing.assert_allclose(arrays["confidence"], -nearest)


@pytest.mark.parametrize("metric", ["svm", "svm(kernel='rbf')", "svm_knn", "augment | svm"])
def test_svms_classify_whatever_the_units(blobs, metric):
    X, y = blobs
    small, large = (
        bench.run(data=(X * scale, y), metric=metric, protocol="holdout(repeats=1)").accuracy[0]
        for scale in (2**-7, 2**10)
    )
    assert small == large > 0.5


def test_ward_clusters_equal_scikit_learn(blobs, tmp_path):
    bench.run(
        data=blobs, metric="agglomerative(clusters=7)", protocol="disjoint(train=2)", out=tmp_path
    )
    peer = AgglomerativeClustering(7).fit_predict(blobs[0][:60])
    assert adjusted_rand_score(peer, read_run(tmp_path).arrays[0, 0]["clusters"]) == 1


def test_medoids_are_a_share_of_each_person_and_at_least_two():
    X = np.concatenate([np.arange(5), 100 + np.arange(5), np.arange(50), [7]])[:, None] * 1.0
    y = np.repeat([0, 1, 2], [10, 50, 1])
    kept = Medoids().resample(X, y)
    assert np.bincount(y[kept]).tolist() == [2, 5, 1]
    assert X[kept[:2], 0].tolist() == [2, 102]


def test_augmented_copies_fill_the_scaling_box(blobs):
    X, y = blobs
    copies, labels = Augment(copies=10, scaling=1.25).resample(X, y)
    factors = copies / np.tile(X, (10, 1))
    np.testing.assert_array_equal(labels, np.tile(y, 10))
    assert (factors.min(), factors.max()) == pytest.approx((0.8, 1.25), abs=0.002)
