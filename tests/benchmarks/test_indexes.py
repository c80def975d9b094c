"""The `index` suite on a million faces, and its speeds against faiss called directly."""

import numpy as np
import pandas as pd
import pytest

from bench.metrics.fixed.vectors import Cosine
from bench.metrics.space import Space
from bench.ranking.ranking import Search
from bench.spec import parse

pytestmark = pytest.mark.benchmark(group="Index")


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


@pytest.mark.slow
def test_the_frontier_of_a_million_faces(faiss, sized, command, timed, target, tmp_path):
    q, g = sized(2000), sized(1_000_000)
    people, split = np.r_[np.arange(q), np.arange(g) // 5], ["query"] * q + ["gallery"] * g
    np.save(tmp_path / "X.npy", embeddings(people))
    pd.DataFrame({"person": people, "split": split}).to_csv(tmp_path / "labels.csv", index=False)
    data = "--data", tmp_path / "X.npy", "--labels", tmp_path / "labels.csv", "--protocol", "given"
    seconds, done = timed(
        "`--suite index`, 2,000 queries × 1,000,000 × 128",
        lambda: command("run", *data, "--suite", "index", "--out", tmp_path / "run"),
    )
    assert set(pd.read_csv(tmp_path / "run" / "results.csv").status) == {"ok"}
    target(seconds / 60, " minutes", at_most=10)
    target(done.peak_mb, " MB", at_most=4000)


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
    spec, factory, setting, faiss, sized, timed, benchmark, time_peer, target, tmp_path
):
    q, g = sized(5000), sized(50_000)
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
    times = []

    def by_turns():
        """So that both meet the same load on the machine."""
        ours = step.component.build(step.arguments, 0).rank(search).query_seconds
        times.append((ours, time_peer(lambda: index.search(X[:q], 10))))

    timed(f"`{step.component.name}`, 5,000 queries × 50,000 × 128", by_turns, rounds=5)
    ours, theirs = np.min(times, axis=0)
    benchmark.extra_info["seconds"] = ours
    target(ours / theirs, "× faiss's own query time", at_most=1.1)
