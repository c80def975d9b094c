"""Training time and memory, against metric-learn's LMNN and against SCS."""

import copy
import json
import time
from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

import bench
from ilmnn import ILMNN, LMNN, Scaling
from tests.benchmarks import ilmnn_problems
from tests.ilmnn import brute, printed_sdp

pytestmark = pytest.mark.benchmark(group="Learning")

# metric-learn's step size is absolute, and on vectors of unit length it learns nothing.
PEER_UNITS = 1000


@pytest.fixture(scope="module")
def metric_learn():
    return pytest.importorskip("metric_learn")


@pytest.fixture
def fit_apart(python, timed, benchmark):
    """One of ``ilmnn_problems`` in a process of its own: seconds and peak megabytes."""

    def fit(*arguments, work=None):
        call = partial(python, "-m", "tests.benchmarks.ilmnn_problems", *arguments)
        done = timed(work, call)[1] if work else call()
        result = json.loads(done.stdout)
        assert result["converged"]
        if work:
            benchmark.extra_info["seconds"] = result["seconds"]
        return result["seconds"], done.peak_mb

    return fit


def test_lmnn_on_faces(real_data, metric_learn, timed, time_peer, target):
    faces = bench.load(real_data / "face.mat")
    train = faces.person < 32
    pixels = normalize(faces.samples[train].reshape(train.sum(), -1).astype(float))
    X, y = PEER_UNITS * PCA(112, svd_solver="full").fit_transform(pixels), faces.person[train]
    model, peer = LMNN(9), metric_learn.LMNN(n_neighbors=9, random_state=0)
    work = "LMNN, 320 Imperial faces, PCA to 112, k = 9"
    ours, _ = timed(work, lambda: model.fit(X, y), rounds=5, warmup_rounds=1)
    target(time_peer(lambda: peer.fit(X, y)) / ours, "× as fast as metric-learn", at_least=100)
    with_peer_map = copy.copy(model)
    with_peer_map._factor = peer.components_
    ours, theirs = (brute.objective(fitted, X, y) for fitted in (model, with_peer_map))
    target(ours / theirs, "× its objective", at_most=1)


def test_lmnn_on_many_points(sized, fit_apart, target):
    many, peak = fit_apart("clusters", sized(9000), work="LMNN, 9,000 points × 27, k = 3")
    target(many / fit_apart("clusters", 900)[0], "× its time on 900", at_most=19)
    target(peak, " MB", at_most=1000)


def test_lmnn_on_many_small_classes(sized, fit_apart, time_product, target):
    points, work = sized(50_000), "LMNN, 50,000 points × 50, ten to a class"
    ours, peak = fit_apart("small_classes", points, work=work)
    target(ours / time_product(points, points, 50), "× the product", at_most=40)
    target(peak, " MB", at_most=2000)


def test_ilmnn_on_iris(timed, target):
    X, y = (part[::3] for part in load_iris(return_X_y=True))
    model = ILMNN(Scaling(1.05), n_neighbors=1, regularizer=None)
    work = "ILMNN, 50 Iris points, `Scaling(1.05)`, k = 1"
    ours, _ = timed(work, lambda: model.fit(X, y), rounds=20, warmup_rounds=1)
    sdp = printed_sdp.programme(X, y, 1.05, model.target_neighbors_[:, 0], model.rho_[:, 0])
    # SCS alone is timed, without cvxpy's modelling. It has one thread, so CPU time serves.
    data, chain, inverse = sdp.get_problem_data("SCS")
    start = time.process_time()
    solution = chain.solve_via_data(sdp, data)
    target((time.process_time() - start) / ours, "× as fast as SCS", at_least=1000)
    sdp.unpack_results(solution, chain, inverse)
    target(model.objective_ / sdp.value, "× its objective", at_least=0.995, at_most=1.005)


@pytest.fixture(scope="module")
def peer_seconds_on_patches(real_data, metric_learn, time_peer):
    paths, y = ilmnn_problems.patches(real_data / "lfw_grey.npz")
    X = PEER_UNITS * paths.coefficients[:, 0].astype(np.float64)
    return time_peer(lambda: metric_learn.LMNN(n_neighbors=1, random_state=0).fit(X, y))


@pytest.mark.parametrize("kind", ["diagonal", "l2"])
def test_ilmnn_at_the_papers_size(kind, real_data, peer_seconds_on_patches, fit_apart, target):
    work = f'ILMNN, `"{kind}"`, 727 LFW faces × 637, degree 2 in three parameters'
    ours, peak = fit_apart("patches", real_data / "lfw_grey.npz", kind, work=work)
    target(peer_seconds_on_patches / ours, "× as fast as metric-learn's plain LMNN", at_least=3)
    target(peak, " MB", at_most=2000)
