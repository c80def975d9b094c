"""The `index` suite on a million faces, and its speeds against faiss called directly."""

import os

import numpy as np
import pandas as pd
import pytest

from bench.metrics.fixed.vectors import Cosine
from bench.metrics.space import Space
from bench.ranking.ranking import Search
from bench.spec import parse

# For trying the benchmark at a smaller size.
GALLERY = int(os.environ.get("BENCHMARK_INDEX_FACES", 1_000_000))
QUERIES = 2000


def embeddings(people):
    """128-d faces that, like a network's, vary mostly along a few dozen directions."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((people.max() + 1, 128), np.float32)[people]
    for part in np.array_split(X, 100):
        part += 0.6 * rng.standard_normal(part.shape, np.float32)
    X *= np.exp(-np.arange(128) / 32, dtype=np.float32)
    return X @ np.linalg.qr(rng.standard_normal((128, 128), np.float32))[0]


@pytest.fixture
def faiss():
    return pytest.importorskip("faiss")


def test_the_frontier_of_a_million_faces(faiss, threads, run_python, target, tmp_path):
    people = np.r_[np.arange(QUERIES), np.arange(GALLERY) // 5]
    np.save(tmp_path / "X.npy", embeddings(people))
    split = ["query"] * QUERIES + ["gallery"] * GALLERY
    pd.DataFrame({"person": people, "split": split}).to_csv(tmp_path / "labels.csv", index=False)
    data = "--data", tmp_path / "X.npy", "--labels", tmp_path / "labels.csv", "--protocol", "given"
    options = "--suite", "index", "--jobs", threads, "--out", tmp_path / "run"
    done = run_python("-m", "bench", "run", *data, *options)

    cells = pd.read_csv(tmp_path / "run" / "results.csv")
    assert set(cells.status) == {"ok"}
    what = f"`--suite index`, {QUERIES:,} × {GALLERY:,} × 128"
    target(
        f"{what}: time", done.seconds / 60, at_most=10, unit=" min", detail=f"{len(cells)} cells"
    )
    target(f"{what}: peak memory", done.peak_mb, at_most=4000, unit=" MB")


@pytest.mark.parametrize(
    ("spec", "factory", "setting"),
    [
        ("hnsw(ef_search=64)", "HNSW16", "efSearch=64"),
        ("ivf(nlist=256, nprobe=8)", "IVF256,Flat", "nprobe=8"),
        ("ivf_pq(m=32, nlist=256, nprobe=8)", "IVF256,PQ32np", "nprobe=8"),
    ],
    ids=["hnsw", "ivf", "ivf_pq"],
)
def test_the_reported_speed_is_faiss_own(
    spec, factory, setting, faiss, time_peer, target, tmp_path
):
    q, g = 5000, 50_000
    people = np.r_[np.arange(q), np.arange(g) // 5]
    X, rows = embeddings(people), np.arange(q + g)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    faiss.omp_set_num_threads(1)
    index, shuffled = faiss.index_factory(128, factory), np.random.default_rng(0).permutation(X[q:])
    index.train(shuffled[: 64 * 256])
    index.add(shuffled)
    faiss.ParameterSpace().set_index_parameters(index, setting)

    step = parse(spec, "metric").steps[0]
    space = Space(Cosine(), X[:q], X[q:], rows[:q], rows[q:])
    search = Search(space, people[:q], people[q:], folder=tmp_path)
    # By turns, so that both meet the same load on the machine.
    times = [
        (
            step.component.build(step.arguments, 0).rank(search).query_seconds,
            time_peer(lambda: index.search(X[:q], 10), 1),
        )
        for _ in range(5)
    ]
    ours, theirs = np.min(times, axis=0)
    what = f"`{step.component.name}`, {q:,} × {g:,} × 128: query time over faiss's own"
    target(what, ours / theirs, at_most=1.1, detail=f"{ours:.3f} s; {theirs:.3f} s")
