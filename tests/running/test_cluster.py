"""A real Dask scheduler and two worker processes on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bench
from bench.running import cluster
from tests.tasks.stored import read_run

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

# The first Dask worker to meet `fatal` dies, as if killed.
PLUGIN = """
import os
from pathlib import Path

import bench
from scipy.spatial.distance import cdist

@bench.metric
def fatal(queries, gallery):
    if {client} not in (os.getpid(), os.getppid()):
        try:
            Path({marker!r}).touch(exist_ok=False)
            os.kill(os.getppid(), 9)
            os._exit(1)
        except FileExistsError:
            pass
    return cdist(queries, gallery, "sqeuclidean")
"""


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    contact = folder / "scheduler.json"

    def start(kind, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--scheduler-file", contact, *options]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", "0")]
    processes += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        deadline = time.monotonic() + 60
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        address = json.loads(contact.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)

        def join():
            processes.append(start("worker", "--nthreads", "1", "--no-nanny"))
            return processes[-1]

        yield address, processes[1:], join
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cell_that_crashes_or_hangs_takes_no_worker_down(scheduler, few_faces, outcomes):
    address, workers, _ = scheduler
    given = np.random.default_rng(0).normal(size=(72, 5))
    faces = replace(bench.load(few_faces), embeddings={"net": given})
    bench.metric("crash")(lambda queries, gallery: os._exit(3))
    bench.metric("hang")(lambda queries, gallery: time.sleep(600))
    cells = [("raw", "crash"), ("raw", "hang"), ("fuse(net, raw)", "l2")]
    crash, hang, fine = outcomes(faces, cells, scheduler=address, cell_timeout=3, cache=False)
    assert "died" in crash.reason
    assert "timed out" in hang.reason
    np.testing.assert_equal(fine.outcome.arrays(), outcomes(faces, cells[2:])[0].outcome.arrays())
    assert [worker.poll() for worker in workers] == [None, None]


def test_a_cluster_equals_this_machine_even_when_a_worker_is_killed(
    scheduler, few_faces, tmp_path, monkeypatch
):
    address, workers, _ = scheduler
    plugin = tmp_path / "plugin.py"
    plugin.write_text(PLUGIN.format(client=os.getpid(), marker=str(tmp_path / "killed")))
    monkeypatch.setattr(cluster, "BLOCK_PAIRS", 200)
    options = {"data": few_faces, "rep": ["raw", "pca"], "plugins": [plugin], "cache": False}
    options["metric"] = ["l1", "chi2", "lda(dim=tune(2, 5))", "fatal", "l2 | query_expansion"]

    remote = bench.run(**options, scheduler=address, out=tmp_path / "remote")
    local = bench.run(**options, jobs=1, out=tmp_path / "local")

    assert sorted(worker.poll() or 0 for worker in workers) == [-9, 0]
    assert remote.status.value_counts().to_dict() == {"ok": 9, "skipped": 1}
    same = [column for column in local if not column.endswith("seconds")]
    pd.testing.assert_frame_equal(remote[same], local[same], check_exact=True)
    for key, arrays in read_run(tmp_path / "remote").arrays.items():
        expected = read_run(tmp_path / "local").arrays[key]
        for name in ("queries", "ranks", "offsets", "neighbours"):
            np.testing.assert_array_equal(arrays[name], expected[name])


def test_a_worker_that_joins_late_is_sent_the_data_and_dask_holds_none(
    scheduler, few_faces, outcomes, monkeypatch
):
    (address, workers, join), pack, replaced = scheduler, cluster.pack, []
    faces, cells = bench.load(few_faces), [("raw", "l1"), ("raw", "l2")]

    def once_every_worker_is_replaced(job):
        if not replaced:
            with distributed.Client(address, set_as_default=False) as client:
                # What Dask holds, its memory manager may drop.
                deadline = time.monotonic() + 30
                while any(client.has_what().values()):
                    assert time.monotonic() < deadline
            for worker in workers:
                worker.kill()
            replaced.append(join())
        return pack(job)

    monkeypatch.setattr(cluster, "pack", once_every_worker_is_replaced)
    remote = outcomes(faces, cells, scheduler=address, cache=False)
    workers[:] = replaced
    for there, here in zip(remote, outcomes(faces, cells, cache=False), strict=True):
        np.testing.assert_equal(there.outcome.arrays(), here.outcome.arrays())


def test_workers_with_other_code_are_refused(scheduler, few_faces, monkeypatch):
    monkeypatch.setattr(cluster, "own_code", lambda: os.getpid())
    with pytest.raises(bench.InputError, match="another version of facebench"):
        bench.run(data=few_faces, rep="raw", scheduler=scheduler[0])


def test_losing_the_last_worker_is_a_clear_error(scheduler, few_faces, monkeypatch):
    (address, workers, _), pack = scheduler, cluster.pack

    def once_none_is_left(job):
        for worker in workers:
            worker.kill()
        monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.5)
        return pack(job)

    monkeypatch.setattr(cluster, "pack", once_none_is_left)
    with pytest.raises(bench.InputError, match="No worker joined"):
        bench.run(data=few_faces, rep="raw", scheduler=address, cache=False)


def test_a_scheduler_that_is_not_there_is_a_clear_error(few_faces, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(bench.InputError, match="No Dask scheduler answers"):
            bench.run(data=few_faces, rep="raw", scheduler=f"127.0.0.1:{ours.getsockname()[1]}")
