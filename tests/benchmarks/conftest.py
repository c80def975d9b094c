"""Benchmarks are ratios to a peer timed in the same run; a table of them closes the run."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

THREADS = 2
_PRODUCT_BLOCKS = (512, 1024), (1024, 1024), (1024, 2048), (2048, 4096)
_ROWS = pytest.StashKey[list]()
_ROOT = Path(__file__).parents[2]

# Linux starts a child's peak memory at its parent's, so the command is run from a small process.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:]).returncode
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(f"\\n{time.perf_counter() - start} {peak * (1 if sys.platform == 'darwin' else 1024)}")
sys.exit(status)
"""


class Finished(NamedTuple):
    seconds: float
    peak_mb: float
    stdout: str


@pytest.fixture
def threads():
    """The number of threads that both sides may use. BLAS and OpenMP are held to it."""
    with threadpool_limits(THREADS):
        yield THREADS


@pytest.fixture
def time_ours(benchmark):
    """``time_ours(f)``: the best time of ``f()`` in seconds, recorded by pytest-benchmark."""

    def measure(function, rounds=5, warmup_rounds=1):
        benchmark.pedantic(function, rounds=rounds, warmup_rounds=warmup_rounds)
        return benchmark.stats.stats.min

    return measure


@pytest.fixture
def time_peer():
    """``time_peer(f)``: the best time of ``f()`` in seconds."""

    def measure(function, rounds=5):
        times = []
        for _ in range(rounds):
            start = time.perf_counter()
            function()
            times.append(time.perf_counter() - start)
        return min(times)

    return measure


@pytest.fixture
def time_product(threads, time_peer):
    """``time_product(queries, gallery)``: the float32 matrix product, in its fastest blocks."""

    def multiply(queries, gallery, buffer):
        height, width = buffer.shape
        for i in range(0, len(queries), height):
            for j in range(0, len(gallery), width):
                a, b = queries[i : i + height], gallery[j : j + width]
                np.matmul(a, b.T, out=buffer[: len(a), : len(b)])

    def measure(queries, gallery, rounds=5):
        queries, gallery = np.array(queries, np.float32), np.array(gallery, np.float32)
        buffers = [np.ones(shape, np.float32) for shape in _PRODUCT_BLOCKS]
        sample = queries[:4096], gallery[:16384]
        fastest = min(buffers, key=lambda buffer: time_peer(lambda: multiply(*sample, buffer), 3))
        return time_peer(lambda: multiply(queries, gallery, fastest), rounds)

    return measure


@pytest.fixture
def run_python():
    """``run_python("-m", "bench", ...)``: wall time, output, and the largest process's peak RSS."""

    def run(*arguments):
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(THREADS))
        command = [sys.executable, "-c", _LAUNCHER, sys.executable, *map(str, arguments)]
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=_ROOT, env=os.environ | limits
        )
        assert done.returncode == 0, done.stderr
        stdout, _, figures = done.stdout.rstrip().rpartition("\n")
        seconds, peak = map(float, figures.split())
        return Finished(seconds, peak / 1e6, stdout)

    return run


@pytest.fixture
def target(request):
    """``target(what, value, at_most=3)``: a row of the closing table. A miss fails the test."""
    rows = []

    def record(what, value, *, at_most=None, at_least=None, unit="×", detail=""):
        met = (at_most is None or value <= at_most) and (at_least is None or value >= at_least)
        bounds = {"≤": at_most, "≥": at_least}
        goal = ", ".join(f"{s} {bound:g}{unit}" for s, bound in bounds.items() if bound is not None)
        verdict = ("met" if met else "MISSED") if goal else ""
        rows.append((what, f"{value:.4g}{unit}", goal, verdict, detail))

    yield record
    request.config.stash.setdefault(_ROWS, []).extend(rows)
    assert not [row for row in rows if row[3] == "MISSED"]


def pytest_terminal_summary(terminalreporter, config):
    if _ROWS in config.stash:
        terminalreporter.section("targets")
        header = [("Work", "Measured", "Target", "Verdict", "Detail"), ("---",) * 5]
        for row in header + config.stash[_ROWS]:
            terminalreporter.write_line(f"| {' | '.join(row)} |")
