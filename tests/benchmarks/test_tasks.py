"""Verification and re-ranking, against plain retrieval on the same faces."""

import tracemalloc

import numpy as np
import pytest

import bench
from bench.tasks.verification import verify
from tests.benchmarks.processes import THREADS
from tests.benchmarks.ranking_problems import ranked, search


def run(X, people, protocol, metric="cosine"):
    table = bench.run(data=(X, people), metric=metric, protocol=protocol, jobs=THREADS, cache=False)
    assert set(table.status) == {"ok"}
    return table


@pytest.mark.benchmark(group="Verification")
@pytest.mark.parametrize("photos", [10, 300])
def test_verification(photos, sized, weak_features, timed, time_peer, target):
    people = np.arange(sized(30_000)) // photos
    X, protocol = weak_features(people), "verification(train=0)"
    run(X[: sized(3000)], np.arange(sized(3000)) // 10, protocol)  # compiles
    work = f"All pairs of 30,000 × 128, {photos} photos a person"
    ours, _ = timed(work, lambda: run(X, people, protocol), rounds=2)
    plain = time_peer(lambda: run(X, people, "disjoint(train=0)"), 2)
    target(ours / plain, "× retrieval", at_most=2)
    if photos == 300:
        asked, found = search(X, people), ranked(X, people)
        tracemalloc.start()
        verify(asked, found)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        target(peak / asked.memory_mb, "× `--memory`", at_most=1)


# Each limit is a quarter more than the searches of the gallery that it needs; `k_reciprocal` also
# computes every pair in float64 for its last one.
@pytest.mark.benchmark(group="Ranking")
@pytest.mark.parametrize(
    ("reranker", "most"), [("query_expansion", 2.5), ("smoothing", 3.75), ("k_reciprocal", 10)]
)
def test_reranking(reranker, most, sized, weak_features, timed, benchmark, target):
    people = np.arange(sized(13_000)) // 10
    X, seconds = weak_features(people), {"cosine": [], f"cosine | {reranker}": []}

    def search_both():
        """A pipeline's own time, which leaves out waiting for a worker to start."""
        for metric, times in seconds.items():
            times.append(run(X, people, "leave_one_out", metric).query_seconds[0])

    timed(f"`{reranker}`, 13,000 × 128", search_both, rounds=2)
    plain, ours = map(min, seconds.values())
    benchmark.extra_info["seconds"] = ours
    target(ours / plain, "× plain ranking", at_most=most)
