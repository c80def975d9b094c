"""What factors, discard curves, enrolment and the list of errors add to a whole run."""

from timeit import timeit

import numpy as np
import pytest

from tests.benchmarks.processes import THREADS


@pytest.mark.benchmark(group="Command")
@pytest.mark.parametrize("task", ["pairs", "retrieval", "verification"])
def test_diagnosis_on_lfw(task, real_data, command, python, timed, benchmark, target, tmp_path):
    asked = ("--pairs", real_data / "lfw_pairs/pairs.txt") if task == "pairs" else ("--task", task)
    data = "--data", real_data / "lfw_mobilefacenet.npz", "--metric", "cosine"
    run, ours, plain = ("run", *data, *asked, "--no-cache", "--out"), tmp_path / "a", tmp_path / "b"
    undiagnosed = "-m", "tests.benchmarks.undiagnosed", *run, plain, "--jobs", THREADS
    both, seconds = (lambda: command(*run, ours), lambda: python(*undiagnosed)), []

    def in_turn():
        """So that a change in the machine's load meets both."""
        seconds.append([timeit(one, number=1) for one in both])

    timed(f"`run` on LFW, {task}, with why it fails", in_turn, rounds=3)
    with_it, without = np.min(seconds, axis=0).tolist()
    benchmark.extra_info["seconds"] = with_it
    tables = {f"{name}.csv" for name in ("errors", "factors", "discard", "enrolment")}
    assert {path.name for path in ours.iterdir() if not (plain / path.name).exists()} == tables
    with np.load(plain / "cells.npz") as stored:
        assert not [name for name in stored if "cases." in name or "enrolment." in name]
    target(with_it / without, "× the run without", at_most=1.25)
