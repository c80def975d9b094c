"""Grouping alone, without reading or measures. As a script, so that its memory can be read."""

import sys
import time
from pathlib import Path

import numpy as np

from bench.metrics.fixed.vectors import L2, Cosine
from bench.metrics.space import Space
from bench.ranking.grouping.groupers import AverageLinkage, Dbscan
from tests.benchmarks.processes import THREADS

# The thresholds suit `library`.
METHODS = {
    "cosine | linkage": (Cosine, AverageLinkage, 0.65),
    "l2 | linkage": (L2, AverageLinkage, 1.14),
    "cosine | dbscan": (Cosine, Dbscan, 0.5),
}


def library(faces):
    """Unit vectors and their people: a few have thousands of photos, and most have one or two."""
    rng, shares = np.random.default_rng(0), 1 / np.arange(5, faces // 2)
    people = rng.choice(len(shares), faces, p=shares / shares.sum())
    X = rng.standard_normal((len(shares), 128), np.float32)[people]
    X += rng.uniform(0.5, 1.3, (faces, 1)) * rng.standard_normal(X.shape, np.float32)
    return X / np.linalg.norm(X, axis=1, keepdims=True), people


def hierarchy(X, method, up_to=None):
    """The groups at every threshold, as choosing one needs, or only ``up_to`` one."""
    (distance, grouper, _), rows = METHODS[method], np.arange(len(X))
    return grouper().hierarchy(Space(distance(), X, X, rows, rows, THREADS), up_to)


if __name__ == "__main__":
    folder, method = Path(sys.argv[1]), sys.argv[2]
    X = np.load(folder / "X.npy")
    threshold = METHODS[method][2]
    hierarchy(X[:3000], method)
    start = time.perf_counter()
    groups = hierarchy(X, method, threshold if sys.argv[3] == "one" else None).cut(threshold)
    print(time.perf_counter() - start)
    np.save(folder / "groups.npy", groups)
