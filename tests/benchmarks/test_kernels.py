"""Our side ranks every true match and finds the neighbours; a peer only computes distances."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from bench.metrics.space import Space
from bench.ranking.exact.counting import rank
from bench.ranking.ranking import Search
from bench.registry import lookup

SIZE = "1000 × 4000 × 944"


@pytest.fixture(scope="module")
def rows():
    X = np.random.default_rng(0).random((5000, 944), np.float32)
    return X[:1000], X[1000:]


@pytest.fixture
def time_ranking(rows, threads, time_ours):
    def measure(name):
        faces = np.arange(5000)
        people = faces % 400
        space = Space(lookup("metric", name).build({}, 0), *rows, faces[:1000], faces[1000:])
        return time_ours(
            lambda: rank(Search(space, people[:1000], people[1000:], threads=threads)), 10
        )

    return measure


@pytest.fixture
def against(time_ranking, time_peer, target):
    def compare(name, peer_name, peer, at_least, rounds=2):
        ours, theirs = time_ranking(name), time_peer(peer, rounds)
        what = f"`{name}`, {SIZE}: speed over {peer_name}"
        target(what, theirs / ours, at_least=at_least, detail=f"{ours:.3f} s; {theirs:.2f} s")

    return compare


def test_l1_against_scipy(rows, against):
    against("l1", "scipy's `cdist`", lambda: cdist(*rows, "cityblock"), at_least=25)


def test_l1_against_faiss(rows, threads, against):
    faiss = pytest.importorskip("faiss")
    faiss.omp_set_num_threads(threads)
    # Its search is vectorised, and far faster than its `pairwise_distances`.
    against("l1", "faiss's `knn`", lambda: faiss.knn(*rows, 10, faiss.METRIC_L1), 1, rounds=10)


def test_chi2_against_scikit_learn(rows, against):
    peer = "scikit-learn's `additive_chi2_kernel`"
    against("chi2", peer, lambda: additive_chi2_kernel(*rows), at_least=25)


def test_linf_against_scipy(rows, against):
    against("linf", "scipy's `cdist`", lambda: cdist(*rows, "chebyshev"), at_least=15, rounds=1)


@pytest.mark.parametrize("name", ["intersection", "emd"])
def test_histogram_distances_against_l1_in_scipy(rows, against, name):
    against(name, "scipy's L1 `cdist`", lambda: cdist(*rows, "cityblock"), 15, rounds=1)
