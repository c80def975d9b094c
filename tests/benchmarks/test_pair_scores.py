"""Pair lists and score files against the least that their data could cost."""

import numpy as np
import pandas as pd
import pytest

import bench
from bench.data import pair_lists
from bench.data.score_files import Scores
from bench.results.table import results_table
from bench.running.score_files import run_of

pytestmark = pytest.mark.benchmark(group="Verification")


def scores(count, genuine_share):
    rng = np.random.default_rng(0)
    same = rng.random(count) < genuine_share
    return rng.normal(3 * same), same


def test_a_list_of_pairs(real_data, timed, time_peer, target):
    file, pairs = real_data / "lfw_dlib.npz", real_data / "lfw_pairs" / "pairs.txt"
    options = {"data": bench.load(file), "metric": "l2", "pairs": pairs, "cache": False}

    def run():
        pair_lists._cached.cache_clear()  # so that each round reads the list
        return bench.run(**options)

    ours, _ = timed("LFW's 6,000 pairs", run, rounds=5, warmup_rounds=1)
    target(ours / time_peer(lambda: bench.load(file), 5), "× loading the embeddings", at_most=2)


@pytest.mark.parametrize("percent", [1, 50])
def test_ten_million_scores(percent, sized, timed, time_peer, target):
    values, same = scores(sized(10**7), percent / 100)
    work, given = f"10 million given scores, {percent} % genuine", [("s", Scores(values, same))]
    ours, _ = timed(work, lambda: results_table(run_of(given)), rounds=3, warmup_rounds=1)
    target(ours / time_peer(lambda: np.sort(values), 3), "× `numpy.sort`", at_most=2)


@pytest.mark.benchmark(group="Command")
def test_a_file_of_ten_million_scores(sized, timed, command, target, tmp_path):
    values, same = scores(sized(10**6), 0.01)
    part = pd.DataFrame({"score": values, "same": same * 1})
    (tmp_path / "s.csv").write_text("score,same\n" + 10 * part.to_csv(index=False, header=False))
    arguments = "run", "--scores", tmp_path / "s.csv", "--out", tmp_path / "run"
    _, done = timed("`run` on a file of 10 million scores", lambda: command(*arguments))
    target(done.peak_mb, " MB", at_most=1000)
