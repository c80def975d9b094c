"""Ranking alone, without reading or intervals. As a script, so that its memory can be read."""

import sys
import time
from pathlib import Path

import numpy as np

from bench.metrics.fixed.vectors import Cosine
from bench.metrics.space import Space
from bench.ranking.exact.counting import rank
from bench.ranking.ranking import Search
from bench.tasks.ranked import Ranked
from bench.tasks.retrieval import Retrieval
from tests.benchmarks.processes import THREADS


def search(X, people, queries=None):
    """The first faces, or all, against all."""
    rows, asking = np.arange(len(X)), X if queries is None else X[:queries]
    space = Space(Cosine(), asking, X, rows[:queries], rows)
    return Search(space, people[:queries], people, threads=THREADS)


def ranked(X, people, queries=None):
    return Ranked(queries=np.arange(queries or len(X)), **vars(rank(search(X, people, queries))))


def all_measures(X, people, queries=None):
    """Computes every retrieval measure. Returns the ranks and the mean average precision."""
    found = ranked(X, people, queries)
    scores = Retrieval().scores(found, people)
    return found, scores.values[scores.names.index("map"), np.diff(found.offsets) > 0].mean()


if __name__ == "__main__":
    folder, q, g = Path(sys.argv[1]), *map(int, sys.argv[2:])
    X, people = np.load(folder / "X.npy", mmap_mode="r"), np.load(folder / "people.npy")
    all_measures(X[:99], np.arange(99) // 9, 9)
    start = time.perf_counter()
    found, _ = all_measures(X[:g], people[:g], q)
    print(time.perf_counter() - start)
    np.savez(folder / "ranking.npz", ranks=found.ranks, offsets=found.offsets)
