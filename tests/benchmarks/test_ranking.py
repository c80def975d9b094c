"""Full-ranking scores against the matrix product, which is the floor, and against a peer."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from bench.metrics.fixed.vectors import Cosine
from bench.metrics.space import Space
from bench.ranking.exact.counting import rank
from bench.ranking.ranking import Search
from bench.tasks.ranked import Ranked
from bench.tasks.retrieval import Retrieval

# Ranks a file's first rows against all of it, in a process of its own.
RANK_FILE = """
import sys, time
import numpy as np
from bench.metrics.fixed.vectors import Cosine
from bench.metrics.space import Space
from bench.ranking.exact.counting import rank
from bench.ranking.ranking import Search
from bench.tasks.ranked import Ranked
from bench.tasks.retrieval import Retrieval

folder, (q, g, threads) = sys.argv[1], map(int, sys.argv[2:])
X, people = np.load(f"{folder}/X.npy", mmap_mode="r"), np.load(f"{folder}/people.npy")
for q, g in (9, 99), (q, g):
    start = time.perf_counter()
    space = Space(Cosine(), X[:q], X[:g], np.arange(q), np.arange(g))
    ranking = rank(Search(space, people[:q], people[:g], threads=threads))
    Retrieval().scores(Ranked(queries=space.query_rows, **vars(ranking)), people)
print(time.perf_counter() - start)
np.savez(f"{folder}/ranking.npz", **vars(ranking))
"""


def mean_average_precision(X, people, threads):
    """Computes every retrieval measure, all against all, and returns that one."""
    rows = np.arange(len(X))
    ranking = rank(Search(Space(Cosine(), X, X, rows, rows), people, people, threads=threads))
    scores = Retrieval().scores(Ranked(queries=rows, **vars(ranking)), people)
    return scores.values[scores.names.index("map"), np.diff(ranking.offsets) > 0].mean()


def save(folder, X, people):
    np.save(folder / "X.npy", X)
    np.save(folder / "people.npy", people)


@pytest.fixture(scope="module")
def lfw(real_data):
    data = np.load(real_data / "lfw_grey.npz")
    pixels = data["images"].reshape(len(data["labels"]), -1).astype(np.float32)
    _, people = np.unique(data["labels"], return_inverse=True)
    return np.ascontiguousarray(PCA(128, random_state=0).fit_transform(pixels)), people


def test_lfw_against_the_product(lfw, threads, time_ours, time_product, target):
    ours = time_ours(lambda: mean_average_precision(*lfw, threads), rounds=7)
    product = time_product(lfw[0], lfw[0], rounds=7)
    detail = f"{ours:.2f} s; {product:.2f} s"
    target("LFW, all measures: time over the product", ours / product, at_most=3, detail=detail)


def test_lfw_memory(lfw, threads, run_python, target, tmp_path):
    save(tmp_path, *lfw)
    done = run_python("-c", RANK_FILE, tmp_path, len(lfw[0]), len(lfw[0]), threads)
    target("LFW, all measures: peak memory", done.peak_mb, at_most=500, unit=" MB")


def test_lfw_against_pytorch_metric_learning(lfw, threads, time_ours, time_peer, target):
    torch = pytest.importorskip("torch")
    peer = pytest.importorskip("pytorch_metric_learning.utils.accuracy_calculator")
    torch.set_num_threads(threads)
    calculator = peer.AccuracyCalculator(("mean_average_precision",), device=torch.device("cpu"))
    # It sorts all the distances at once, which for all of LFW takes more than 6 GB.
    X, people = (part[:6000] for part in lfw)
    unit, result = X / np.linalg.norm(X, axis=1, keepdims=True), {}
    ours = time_ours(lambda: result.update(ours=mean_average_precision(X, people, threads)))
    theirs = time_peer(lambda: result.update(calculator.get_accuracy(unit, people)), rounds=1)
    assert result["ours"] == pytest.approx(result["mean_average_precision"], abs=1e-5)
    maps = f"mAP {result['ours']:.6f}; {result['mean_average_precision']:.6f}"
    detail = f"{ours:.2f} s; {theirs:.0f} s; {maps}"
    what = "6,000 LFW faces: speed over pytorch-metric-learning"
    target(what, theirs / ours, at_least=50, detail=detail)


def test_two_thousand_photos_a_person(weak_features, threads, time_ours, time_product, target):
    rows = np.arange(60_000)
    people = rows // 2000
    X = weak_features(people)
    space = Space(Cosine(), X, X, rows, rows)
    ours = time_ours(lambda: rank(Search(space, people, people, threads=threads)), rounds=1)
    product = time_product(X, X, rounds=1)
    what = "Ranking 60,000 × 128, 2,000 photos a person: time over the product"
    target(what, ours / product, at_most=3, detail=f"{ours:.2f} s; {product:.2f} s")


def test_a_million_mapped_faces(weak_features, threads, run_python, time_product, target, tmp_path):
    q, g = 10_000, 1_000_000
    people = np.arange(g) % 100_000
    people[: g // 10] %= q
    people[g // 10 :] += q
    X = weak_features(people)
    save(tmp_path, X, people)
    tenth, whole = (run_python("-c", RANK_FILE, tmp_path, q, n, threads) for n in (g // 10, g))
    ours, product = float(whole.stdout), time_product(X[:q], X, rounds=1)

    ranking = np.load(tmp_path / "ranking.npz")
    checked = np.arange(0, q, 500)
    for i, row in zip(checked, cdist(X[checked], X, "cosine"), strict=True):
        order = np.argsort(row)
        expected = np.flatnonzero(people[order[order != i]] == people[i]) + 1
        assert ranking["ranks"][slice(*ranking["offsets"][i : i + 2])].tolist() == expected.tolist()

    what = "10,000 × 1,000,000 × 128, mapped"
    detail = f"{ours:.1f} s; {product:.1f} s"
    target(f"{what}: time over the product", ours / product, at_most=3, detail=detail)
    target(f"{what}: peak memory", whole.peak_mb, at_most=1500, unit=" MB")
    target(f"{what}: time over a tenth of the gallery", ours / float(tenth.stdout), at_most=12)
