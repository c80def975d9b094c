"""Verification and re-ranking, against plain retrieval on the same faces."""

import tracemalloc

import numpy as np
import pytest

import bench
from bench.metrics.fixed.vectors import Cosine
from bench.metrics.space import Space
from bench.ranking.exact.counting import rank
from bench.ranking.ranking import Search
from bench.tasks.ranked import Ranked
from bench.tasks.verification import verify

FACES = 30_000
PROTOCOLS = {"retrieval": "disjoint", "verification": "verification"}


@pytest.fixture
def seconds(weak_features, threads, time_ours):
    """Of a whole `bench.run`, all against all, without a report."""

    def measure(faces, photos, task="retrieval"):
        people = np.arange(faces) // photos
        data = weak_features(people), people
        options = {"protocol": f"{PROTOCOLS[task]}(train=0)", "jobs": threads, "cache": False}

        def run():
            assert set(bench.run(data=data, metric="cosine", **options).status) == {"ok"}

        return time_ours(run, rounds=2)

    return measure


@pytest.mark.parametrize("photos", [10, 300])
def test_verification_against_retrieval(photos, seconds, target):
    ours, plain = seconds(FACES, photos, task="verification"), seconds(FACES, photos)
    what = f"Verification, {FACES:,} × 128, {photos} photos a person: time over retrieval"
    target(what, ours / plain, at_most=2, detail=f"{ours:.1f} s; {plain:.1f} s")


def test_verification_stays_inside_its_memory(weak_features, threads, target):
    rows = np.arange(FACES)
    X = weak_features(rows // 300)
    search = Search(Space(Cosine(), X, X, rows, rows), rows // 300, rows // 300, threads=threads)
    ranked = Ranked(queries=rows, **vars(rank(search)))
    tracemalloc.start()
    verify(search, ranked)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    what = f"Verification, {FACES:,} × 128, 300 photos a person: memory over `--memory`"
    target(what, peak / search.memory_mb, at_most=1, detail=f"{peak:.0f} MB")


# Each limit is a quarter more than the searches of the gallery that it needs; `k_reciprocal` also
# computes every pair in float64 for its last one.
@pytest.mark.parametrize(
    ("reranker", "most"), [("query_expansion", 2.5), ("smoothing", 3.75), ("k_reciprocal", 10)]
)
def test_reranking_against_retrieval(reranker, most, weak_features, threads, target):
    people = np.arange(13_000) // 10
    options = {"data": (weak_features(people), people), "jobs": threads, "cache": False}

    def searching(metric):
        """The cell's own time, since only a re-ranked one also waits for a worker to start."""
        tables = (bench.run(metric=metric, protocol="leave_one_out", **options) for _ in range(2))
        return min(table.query_seconds[0] for table in tables)

    ours, plain = searching(f"cosine | {reranker}"), searching("cosine")
    what = f"`{reranker}`, 13,000 × 128: time over plain ranking"
    target(what, ours / plain, at_most=most, detail=f"{ours:.1f} s; {plain:.1f} s")
