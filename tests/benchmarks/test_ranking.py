"""Full-ranking scores against the matrix product, which is the floor, and against a peer."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from tests.benchmarks.processes import THREADS
from tests.benchmarks.ranking_problems import all_measures, ranked

pytestmark = pytest.mark.benchmark(group="Ranking")


@pytest.fixture
def rank_apart(python, tmp_path):
    """Stores faces, and gives a function that ranks ``q`` of them among ``g`` in a new process."""

    def store(X, people):
        np.save(tmp_path / "X.npy", X)
        np.save(tmp_path / "people.npy", people)
        return lambda q, g: python("-m", "tests.benchmarks.ranking_problems", tmp_path, q, g)

    return store


@pytest.fixture(scope="module")
def lfw(real_data, sized):
    data, rows = np.load(real_data / "lfw_grey.npz"), slice(sized(13_233))
    pixels = data["images"][rows].reshape(rows.stop, -1).astype(np.float32)
    _, people = np.unique(data["labels"][rows], return_inverse=True)
    return np.ascontiguousarray(PCA(128, random_state=0).fit_transform(pixels)), people


def test_lfw(lfw, timed, time_product, rank_apart, target):
    work, faces = "All measures, 13,233 LFW faces × 128", len(lfw[0])
    ours, _ = timed(work, lambda: all_measures(*lfw), rounds=7, warmup_rounds=1)
    target(ours / time_product(faces, faces, rounds=7), "× the product", at_most=3)
    target(rank_apart(*lfw)(faces, faces).peak_mb, " MB", at_most=500)


def test_lfw_against_pytorch_metric_learning(lfw, timed, time_peer, target):
    torch = pytest.importorskip("torch")
    peer = pytest.importorskip("pytorch_metric_learning.utils.accuracy_calculator")
    torch.set_num_threads(THREADS)
    calculator = peer.AccuracyCalculator(("mean_average_precision",), device=torch.device("cpu"))
    # It sorts all the distances at once, which for all of LFW takes more than 6 GB.
    X, people = (part[:6000] for part in lfw)
    unit, result = X / np.linalg.norm(X, axis=1, keepdims=True), {}
    work = "All measures, 6,000 LFW faces × 128"
    ours, (_, mean_ap) = timed(work, lambda: all_measures(X, people), rounds=5, warmup_rounds=1)
    theirs = time_peer(lambda: result.update(calculator.get_accuracy(unit, people)))
    assert mean_ap == pytest.approx(result["mean_average_precision"], abs=1e-5)
    target(theirs / ours, "× as fast as pytorch-metric-learning", at_least=50)


def test_two_thousand_photos_a_person(sized, weak_features, timed, time_product, target):
    people = np.arange(sized(60_000)) // sized(2000)
    X = weak_features(people)
    ranked(X[:9], people[:9])
    ours, _ = timed("Ranks, 60,000 × 128, 2,000 photos a person", lambda: ranked(X, people))
    target(ours / time_product(len(X), len(X)), "× the product", at_most=3)


def test_a_million_mapped_faces(
    sized, weak_features, rank_apart, timed, benchmark, time_product, target, tmp_path
):
    q, g = sized(10_000), sized(1_000_000)
    people = np.arange(g) % (g // 10)
    people[: g // 10] %= q
    people[g // 10 :] += q
    X = weak_features(people)
    rank = rank_apart(X, people)
    tenth = float(rank(q, g // 10).stdout)
    _, whole = timed("All measures, 10,000 queries × 1,000,000 × 128, mapped", lambda: rank(q, g))
    benchmark.extra_info["seconds"] = ours = float(whole.stdout)

    ranking, checked = np.load(tmp_path / "ranking.npz"), np.arange(0, q, 500)
    for i, row in zip(checked, cdist(X[checked], X, "cosine"), strict=True):
        order = np.argsort(row)
        expected = np.flatnonzero(people[order[order != i]] == people[i]) + 1
        assert ranking["ranks"][slice(*ranking["offsets"][i : i + 2])].tolist() == expected.tolist()

    target(ours / time_product(q, g), "× the product", at_most=3)
    target(ours / tenth, "× a tenth of the gallery", at_most=12)
    target(whole.peak_mb, " MB", at_most=1500)
