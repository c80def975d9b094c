"""A benchmark times some work with `timed`, and a peer, and gives `target` their ratio."""

import time
import timeit

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_limits

from tests.benchmarks import processes
from tests.benchmarks.processes import THREADS
from tests.benchmarks.table import in_words, is_met

_PRODUCT_BLOCKS = (512, 1024), (1024, 1024), (1024, 2048), (2048, 4096)
_MOST_MINUTES, _MOST_MB = 12, 6000
_start, _peaks, _unmeasured = time.perf_counter(), [0], []


def pytest_addoption(parser):
    parser.addoption("--trial", action="store_true", help="check on small data that each one runs")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    yield
    if "benchmark" in item.funcargs and not item.config.option.trial:
        targets = item.funcargs["benchmark"].extra_info["targets"]
        if missed := [in_words(target) for target in targets if not is_met(target)]:
            item.user_properties.append(("missed", True))
            pytest.fail(f"Missed: {'; '.join(missed)}", pytrace=False)


def pytest_runtest_logreport(report):
    if not report.passed and ("missed", True) not in report.user_properties:
        reason = report.longrepr[2].removeprefix("Skipped: ") if report.skipped else "**it broke**"
        _unmeasured.append(f"`{report.nodeid.partition('::')[2]}`: {reason.partition(':')[0]}")


@pytest.hookimpl(optionalhook=True)
def pytest_benchmark_update_json(output_json):
    minutes = (time.perf_counter() - _start) / 60
    output_json["whole"] = {
        "threads": THREADS,
        "unmeasured": _unmeasured,
        "targets": [
            {"value": minutes, "unit": " minutes", "at_most": _MOST_MINUTES},
            {"value": max(_peaks), "unit": " MB", "at_most": _MOST_MB},
        ],
    }


@pytest.fixture(autouse=True)
def _two_threads():
    with threadpool_limits(THREADS):
        yield


@pytest.fixture(scope="session")
def sized(pytestconfig):
    """``sized(n)``: a number of faces or rounds, of which a trial takes a twentieth."""
    return lambda count: max(1, count // 20) if pytestconfig.option.trial else count


@pytest.fixture
def timed(benchmark, sized):
    """``timed(work, f)``: the best time of ``f()`` in seconds, and its result. Once in a test."""

    def measure(work, function, rounds=1, warmup_rounds=0):
        benchmark.extra_info.update(work=work, targets=[])
        result = benchmark.pedantic(function, rounds=sized(rounds), warmup_rounds=warmup_rounds)
        return benchmark.stats["min"], result

    return measure


@pytest.fixture
def target(benchmark):
    """``target(1.4, "× the product", at_most=3)``. A miss fails the test once it has ended."""

    def note(value, unit, **bounds):
        benchmark.extra_info["targets"].append({"value": float(value), "unit": unit, **bounds})

    return note


@pytest.fixture(scope="session")
def time_peer(sized):
    """``time_peer(f)``: the best time of ``f()`` in seconds."""
    return lambda f, rounds=1: min(timeit.repeat(f, number=1, repeat=sized(rounds)))


@pytest.fixture(scope="session")
def time_product(time_peer):
    """``time_product(q, g, d)``: a float32 matrix product of that shape, in its fastest blocks."""
    known = {}

    def multiply(queries, gallery, buffer):
        height, width = buffer.shape
        for i in range(0, len(queries), height):
            for j in range(0, len(gallery), width):
                a, b = queries[i : i + height], gallery[j : j + width]
                np.matmul(a, b.T, out=buffer[: len(a), : len(b)])

    def measure(q, g, d=128, rounds=1):
        if (q, g, d) not in known:
            rows = [np.random.default_rng(n).random((n, d), np.float32) for n in (q, g)]
            buffers = [np.ones(shape, np.float32) for shape in _PRODUCT_BLOCKS]
            sample = rows[0][:4096], rows[1][:16384]
            fastest = min(buffers, key=lambda out: time_peer(lambda: multiply(*sample, out), 3))
            known[q, g, d] = time_peer(lambda: multiply(*rows, fastest), rounds)
        return known[q, g, d]

    return measure


@pytest.fixture(scope="session")
def python():
    """``python("-c", ...)``: the output of a new process, and the peak memory of its family."""

    def run(*arguments, **environment):
        done = processes.python(*arguments, **environment)
        _peaks.append(done.peak_mb + psutil.Process().memory_info().rss / 1e6)
        return done

    return run


@pytest.fixture(scope="session")
def command(python, weak_features, tmp_path_factory):
    """``command("run", ...)``: the command line on two cores, with its loops already compiled."""

    def run(*arguments, **environment):
        return python("-m", "bench", *arguments, "--jobs", THREADS, **environment)

    folder, people = tmp_path_factory.mktemp("warming"), np.arange(90) // 9
    np.save(folder / "X.npy", weak_features(people))
    np.save(folder / "people.npy", people)
    data = "--data", folder / "X.npy", "--labels", folder / "people.npy"
    run("run", *data, "--metric", "cosine", "--no-cache", "--out", folder / "run")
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
