"""Our side ranks every true match and finds the neighbours; a peer only computes distances."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import additive_chi2_kernel

from bench.metrics.space import Space
from bench.ranking.exact.counting import rank
from bench.ranking.ranking import Search
from bench.registry import lookup
from tests.benchmarks.processes import THREADS

pytestmark = pytest.mark.benchmark(group="Distance")


@pytest.fixture(scope="module")
def rows(sized):
    X = np.random.default_rng(0).random((sized(5000), 944), np.float32)
    return np.split(X, [sized(1000)])


@pytest.fixture(scope="module")
def time_scipy(rows, time_peer):
    return cache(lambda name: time_peer(lambda: cdist(*rows, name), 2))


@pytest.fixture
def time_ranking(rows, timed):
    def measure(name):
        faces = np.split(np.arange(sum(map(len, rows))), [len(rows[0])])
        space = Space(lookup("metric", name).build({}, 0), *rows, *faces)
        search = Search(space, faces[0] % 400, faces[1] % 400, threads=THREADS)
        work = f"`{name}`, 1,000 × 4,000 × 944"
        return timed(work, lambda: rank(search), rounds=10, warmup_rounds=1)[0]

    return measure


def test_l1(rows, time_ranking, time_scipy, time_peer, target):
    ours = time_ranking("l1")
    target(time_scipy("cityblock") / ours, "× as fast as scipy's `cdist`", at_least=25)
    faiss = pytest.importorskip("faiss")
    faiss.omp_set_num_threads(THREADS)
    # Its search is vectorised, and far faster than its `pairwise_distances`.
    theirs = time_peer(lambda: faiss.knn(*rows, 10, faiss.METRIC_L1), 10)
    target(theirs / ours, "× as fast as faiss's `knn`", at_least=1)


def test_chi2(rows, time_ranking, time_peer, target):
    ours, theirs = time_ranking("chi2"), time_peer(lambda: additive_chi2_kernel(*rows), 2)
    target(theirs / ours, "× as fast as scikit-learn's `additive_chi2_kernel`", at_least=25)


@pytest.mark.parametrize(
    ("name", "peer"), [("linf", "chebyshev"), ("intersection", "cityblock"), ("emd", "cityblock")]
)
def test_other_distances(name, peer, time_ranking, time_scipy, target):
    target(time_scipy(peer) / time_ranking(name), f"× as fast as scipy's `{peer}`", at_least=15)
