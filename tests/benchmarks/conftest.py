"""Benchmarks are ratios to a peer timed in the same run; a table of them closes the run."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_limits

THREADS = 2
_PRODUCT_BLOCKS = (512, 1024), (1024, 1024), (1024, 2048), (2048, 4096)
_ROWS = pytest.StashKey[list]()
_ROOT = Path(__file__).parents[2]
_SAMPLE_SECONDS = 0.05


class Finished(NamedTuple):
    seconds: float
    peak_mb: float
    stdout: str


def _resident_bytes(process):
    """Of it and all its descendants. Pages that they share count once for each."""
    with suppress(psutil.Error):
        return sum(p.memory_info().rss for p in (process, *process.children(recursive=True)))
    return 0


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
def run_python(tmp_path):
    """``run_python("-m", "bench", ...)``: wall time, peak memory of all processes, and output."""

    def run(*arguments, **environment):
        limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), THREADS)
        environment = os.environ | {name: str(v) for name, v in (limits | environment).items()}
        command, peak = [sys.executable, *map(str, arguments)], 0
        out, errors = tmp_path / "stdout.txt", tmp_path / "stderr.txt"
        with out.open("w") as stdout, errors.open("w") as stderr:
            start = time.perf_counter()
            process = subprocess.Popen(
                command, stdout=stdout, stderr=stderr, cwd=_ROOT, env=environment
            )
            watched = psutil.Process(process.pid)
            while process.poll() is None:
                peak = max(peak, _resident_bytes(watched))
                time.sleep(_SAMPLE_SECONDS)
            seconds = time.perf_counter() - start
        assert process.returncode == 0, errors.read_text()
        return Finished(seconds, peak / 1e6, out.read_text())

    return run


@pytest.fixture(scope="session")
def weak_features():
    """``weak_features(people)``: 128-d faces whose matches rank deep, which is the costly case."""

    def make(people):
        rng = np.random.default_rng(0)
        X = rng.standard_normal((len(people), 128), np.float32)
        X += 0.4 * rng.standard_normal((people.max() + 1, 128), np.float32)[people]
        return X

    return make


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
