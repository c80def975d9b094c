"""Where a method runs, and that it behaves in a worker as it would here."""

import importlib
import os
import re
import threading
import time

import numpy as np
import pytest
from scipy.spatial.distance import cdist, cityblock

import bench
from bench.running import execution
from bench.running.stopwatch import leave_out_imports, stopwatch

COLUMNS = 1


def first_columns(X):
    return X[:, :COLUMNS]


def test_a_modules_present_values_reach_the_worker(few_faces, monkeypatch):
    monkeypatch.setitem(globals(), "COLUMNS", 28 * 23)
    table = bench.run(data=few_faces, rep=[first_columns, "raw"], jobs=2)
    assert table["map"][0] == table["map"][1]


def test_a_kept_worker_follows_the_folder_and_the_environment(few_faces, tmp_path, monkeypatch):
    def telling(X):
        raise bench.UndefinedError(f"{os.getpid()} {os.environ['WORD']} {os.listdir()}")  # noqa: PTH208

    reasons = []
    for word in ("a", "b"):
        (tmp_path / word / word).mkdir(parents=True)
        monkeypatch.chdir(tmp_path / word)
        monkeypatch.setenv("WORD", word)
        table = bench.run(data=few_faces, rep=telling, cache=False, cell_timeout=60)
        reasons.append(table.reason[0].split())
    assert [reason[1:] for reason in reasons] == [["a", "['a']"], ["b", "['b']"]]
    assert reasons[0][0] == reasons[1][0] != str(os.getpid())


class LoadsOnlyHere:
    def __init__(self):
        self.process = os.getpid()

    def __setstate__(self, state):
        assert state["process"] == os.getpid()
        vars(self).update(state)

    def fit(self, X, y):
        return self

    def transform(self, X):
        return X


def test_what_cannot_travel_runs_here(few_faces):
    lock = threading.Lock()

    def locked(X):
        with lock:
            return X

    table = bench.run(data=few_faces, rep=[locked, LoadsOnlyHere(), "raw"], jobs=2)
    assert set(table.status) == {"ok"}
    assert table["map"].nunique() == 1


def test_a_map_may_name_a_plugin_as_its_distance(few_faces):
    @bench.metric
    def mine(queries, gallery):
        print("what a method prints is no reply")
        return cdist(queries, gallery, "cityblock")

    @bench.metric
    class Same:
        default_distance = "mine"

        def fit(self, X, y):
            return self

        def transform(self, X):
            return X

    table = bench.run(data=few_faces, metric=["same", "l1"], jobs=2)
    assert table["map"][0] == table["map"][1]


@pytest.mark.slow
def test_a_timeout_stops_even_native_code_and_only_that_cell(few_faces, outcomes):
    # The match never ends, and never lets another thread of Python run.
    bench.metric("stuck")(lambda queries, gallery: re.match("(a+)+b", "a" * 99))
    bench.metric("quick")(lambda queries, gallery: time.sleep(0.05) or cdist(queries, gallery))
    cells = [("raw", "stuck"), ("raw", "quick")]
    stuck, quick = outcomes(bench.load(few_faces), cells, cell_timeout=2)
    assert (stuck.status, quick.status) == ("failed", "ok")
    assert "timed out after 2 s" in stuck.reason


@pytest.mark.parametrize("seconds", [0, -1, np.nan, np.inf])
def test_a_timeout_must_be_a_time(few_faces, seconds):
    with pytest.raises(bench.InputError, match="--cell-timeout"):
        bench.run(data=few_faces, rep="raw", cell_timeout=seconds)


@pytest.mark.parametrize(
    ("metrics", "options", "here"),
    [
        (["l2", "cosine"], {"jobs": 2}, 2),
        (["l2", "cosine"], {"jobs": 1, "cell_timeout": 60}, 0),
        (["l2", "lda"], {"jobs": 1}, 0),
        (["l2", cityblock], {"jobs": 1}, 1),
        (["l2", cityblock], {"jobs": 2}, 0),
        ([cityblock], {"jobs": 2}, 1),
    ],
)
def test_only_plain_runs_and_own_objects_on_one_core_stay_here(
    few_faces, monkeypatch, metrics, options, here
):
    ran, perform = [], execution.perform
    monkeypatch.setattr(execution, "perform", lambda *given: ran.append(1) or perform(*given))
    assert set(bench.run(data=few_faces, metric=metrics, **options).status) == {"ok"}
    assert len(ran) == here


def test_a_library_class_that_a_plugin_registers_goes_to_a_worker(few_faces, tmp_path, monkeypatch):
    (plugin := tmp_path / "plugin.py").write_text(
        "import bench, sklearn.preprocessing as p\nbench.representation('scaled')(p.MaxAbsScaler)"
    )
    monkeypatch.delattr(execution, "perform")
    assert bench.run(data=few_faces, rep="scaled", plugins=[plugin], jobs=1).status[0] == "ok"


def test_on_one_core_an_own_function_reaches_the_programs_variables(few_faces):
    seen = []
    bench.run(data=few_faces, rep=lambda X: seen.append(len(X)) or X, metric=["l1", "l2"], jobs=1)
    assert sum(seen) >= 72


def test_a_file_that_cannot_be_pickled_with_its_values_is_imported_by_the_worker(
    few_faces, tmp_path, monkeypatch
):
    (tmp_path / "with_a_lock.py").write_text(
        "import os, threading\nLOCK = threading.Lock()\n"
        "def crash(X):\n    with LOCK:\n        os._exit(3)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    crash = importlib.import_module("with_a_lock").crash
    assert "died" in bench.run(data=few_faces, rep=crash, cell_timeout=60).reason[0]


def test_a_worker_does_not_time_the_loading_of_a_library(tmp_path, monkeypatch):
    now = [0.0]
    for clock in "time.perf_counter", "numba.core.event.timer":
        monkeypatch.setattr(clock, lambda: now[0])
    monkeypatch.setattr("time.now", now, raising=False)
    monkeypatch.setattr("builtins.__import__", __import__)  # to have it put back
    (tmp_path / "slow_library.py").write_text("import time\ntime.now[0] += 60")
    monkeypatch.syspath_prepend(tmp_path)
    leave_out_imports()
    with stopwatch() as timing:
        __import__("slow_library")
        now[0] += 2
    assert (now[0], timing.seconds) == (62, 2)
