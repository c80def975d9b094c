"""Worker processes on this machine: same scores, shared features, crashes and resuming."""

import functools
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import bench
from bench.running.cache import Cache, cache_folder

pytestmark = pytest.mark.slow

PLUGIN = """
import os
import time
from pathlib import Path

import bench
import threadpoolctl
from scipy.spatial.distance import cdist

HERE = Path({folder!r})

@bench.representation
class Counted:
    def fit(self, X, y):
        with (HERE / "fits").open("a") as log:
            print(max(pool["num_threads"] for pool in threadpoolctl.threadpool_info()), file=log)
        return self

    def transform(self, X):
        return X

@bench.metric
def crash(queries, gallery):
    os._exit(3)

@bench.metric
def held(queries, gallery):
    (HERE / "started").touch()
    while not (HERE / "release").exists():
        time.sleep(0.05)
    return cdist(queries, gallery)
"""


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN.format(folder=str(tmp_path)))
    return tmp_path / "plugin.py"


def test_workers_give_the_same_scores_and_share_features(few_faces, plugin, tmp_path):
    cells = {"rep": ["counted", "fisher"], "metric": ["l1", "cosine", "lda", "lmnn"]}
    spread = bench.run(data=few_faces, **cells, plugins=[plugin], jobs=2, cache=False)
    assert (tmp_path / "fits").read_text().split() == ["1"]
    alone = bench.run(data=few_faces, **cells, plugins=[plugin], jobs=1, cache=False)
    columns = ["representation", "metric", "status", "map", "map_low", "rank1"]
    assert set(spread.status) == {"ok"}
    pd.testing.assert_frame_equal(spread[columns], alone[columns], check_exact=True)


def test_a_run_from_the_cache_loads_no_library_that_computes(few_faces_file):
    call = f"bench.run(data={str(few_faces_file)!r}, rep='pca', metric='lda')"
    bench.run(data=few_faces_file, rep="pca", metric="lda")
    code = f"import sys, bench; {call}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pandas", "numba", "sklearn", "joblib"}.intersection(loaded) == {"pandas"}


def test_a_plain_run_on_pairs_needs_no_worker_and_no_library_that_compiles_or_learns(tmp_path):
    names = [f"p{n // 2}/{n}.jpg" for n in range(80)]
    vectors = np.random.default_rng(0).normal(size=(80, 8))
    np.savez(tmp_path / "faces.npz", embeddings=vectors, labels=np.arange(80) // 2, names=names)
    rows = [f"{names[n]},{names[n + 1]},{1 - n % 2}" for n in range(79)]
    (tmp_path / "pairs.csv").write_text("\n".join(["first,second,same", *rows]))
    code = (
        "import sys, bench; from bench.running import execution; del execution.WorkerPool;"
        "bench.run(data='faces.npz', pairs='pairs.csv', out='run', jobs=2); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=tmp_path).split()
    assert {"pandas", "numba", "sklearn", "joblib"}.intersection(loaded) == {"pandas"}


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_crashing_cell_fails_alone_also_as_the_last_job_left(few_faces, plugin, jobs):
    cells = {"data": few_faces, "metric": ["l1", "crash", "l2"], "plugins": [plugin]}
    for _ in range(3 - jobs):  # the second time, only the crash is not in the cache
        table = bench.run(**cells, jobs=jobs).sort_values("cell")
        assert table.status.tolist() == ["ok", "failed", "ok"]
        assert "died (exit status 3)" in table.reason.iloc[1]


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize(("stop", "status"), [("SIGINT", 130), ("SIGTERM", -15), ("SIGKILL", -9)])
def test_the_same_command_resumes(few_faces_file, plugin, tmp_path, bench_command, stop, status):
    arguments = ["run", "--data", few_faces_file, "--plugin", plugin, "--out", tmp_path / "run"]
    arguments += ["--metric", "l1", "--metric", "held"]
    command = [sys.executable, "-m", "bench", *arguments, "--jobs", "1"]
    # Tests that a shell runs in the background would pass on its order to ignore Ctrl-C.
    listen = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    (temporary := tmp_path / "temporary").mkdir()
    options = {"preexec_fn": listen, "env": os.environ | {"TMPDIR": str(temporary)}}
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
    try:
        deadline = time.monotonic() + 120
        while not ((tmp_path / "started").exists() and Cache(cache_folder()).usage()["cells"][0]):
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert list(temporary.glob("*/*/faces"))
        process.send_signal(getattr(signal, stop))
        # Ends only once the workers, which share the pipe, have ended too.
        _, errors = process.communicate(timeout=60)
    finally:
        (tmp_path / "release").touch()
    assert process.returncode == status
    assert "Traceback" not in errors
    assert stop == "SIGKILL" or not any(temporary.iterdir())
    assert not (tmp_path / "run" / "run.json").exists()

    status, _, errors = bench_command(*arguments, "--jobs", "1")
    assert status == 0
    assert "1 from the cache" in errors
