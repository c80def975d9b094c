"""Grouping against the matrix product of all with all, and against scikit-learn."""

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering

from bench.statistics.partitions import Partition
from tests.benchmarks.grouping_problems import hierarchy, library

pytestmark = pytest.mark.benchmark(group="Grouping")


def bcubed_f(people, groups):
    return float(Partition(people, groups).totals().measures()["bcubed_f"])


# At every threshold, `l2 | linkage` is known to miss this: see docs/guides/clustering.md.
@pytest.mark.parametrize(
    ("method", "which"),
    [("cosine | linkage", "every"), ("l2 | linkage", "one"), ("cosine | dbscan", "every")],
)
def test_a_hundred_thousand_faces(
    method, which, sized, python, timed, benchmark, time_product, target, tmp_path
):
    X, people = library(sized(100_000))
    np.save(tmp_path / "X.npy", X)
    script = "-m", "tests.benchmarks.grouping_problems", tmp_path, method, which
    _, done = timed(f"`{method}` at {which} threshold, 100,000 × 128", lambda: python(*script))
    benchmark.extra_info["seconds"] = ours = float(done.stdout)
    assert bcubed_f(people, np.load(tmp_path / "groups.npy")) > 0.85
    target(ours / time_product(len(X), len(X)), "× the product", at_most=3)
    target(done.peak_mb, " MB", at_most=2000)


@pytest.mark.parametrize(
    ("model", "name", "threshold"), [("mobilefacenet", "cosine", 0.55), ("dlib", "l2", 0.52)]
)
def test_lfw_against_scikit_learn(
    model, name, threshold, real_data, sized, timed, time_peer, target
):
    data, method = np.load(real_data / f"lfw_{model}.npz"), f"{name} | linkage"
    X, people = (data[part][: sized(13_233)] for part in ("embeddings", "labels"))
    X, work = X.astype(np.float32), f"`{method}`, LFW's 13,000 faces × 128"
    ours, groups = timed(work, lambda: hierarchy(X, method).cut(threshold), 3, warmup_rounds=1)
    peer = AgglomerativeClustering(
        None, metric=name, linkage="average", distance_threshold=threshold
    )
    theirs = time_peer(lambda: peer.fit(X))
    target(theirs / ours, "× as fast as `AgglomerativeClustering`", at_least=3)
    gap = abs(bcubed_f(people, groups) - bcubed_f(people, peer.labels_))
    target(gap, " from its BCubed F", at_most=0.002)
