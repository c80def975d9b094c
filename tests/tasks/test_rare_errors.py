"""True accept rates down to one in a million, and lists that are too long to keep whole."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_curve
from typer.testing import CliRunner

import bench
from bench.cli.app import app
from bench.comparisons import listed
from bench.data.score_files import Scores
from bench.registry import lookup
from bench.results.table import results_table
from bench.running.score_files import run_of
from bench.tasks import pairs
from tests.statistics import rare_errors
from tests.statistics.pair_simulation import Crowd
from tests.statistics.real_people import lfw
from tests.tasks.stored import read_run

RATES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)


def check_rates(row, same, scores):
    far, tar, _ = roc_curve(same, scores, drop_intermediate=False)
    for rate in RATES:
        allowed, name = int(round(rate * np.sum(~same), 6)), f"tar_at_{rate}"
        if allowed < 3:
            assert np.isnan([row[name], row[f"false_accepts_at_{rate}"]]).all()
        else:
            assert row[name] == pytest.approx(tar[far <= rate * (1 + 1e-9)].max(), abs=1e-12)
            assert row[f"false_accepts_at_{rate}"] == allowed
            assert row[f"{name}_low"] < row[name] < row[f"{name}_high"]


@pytest.mark.parametrize("impostors", [2999, 3_000_000])
def test_scores_have_every_rate_that_allows_three_false_accepts(impostors):
    same = np.arange(impostors + 2000) < 2000
    scores = np.random.default_rng(0).normal(4.0 * same)
    check_rates(results_table(run_of([("s", Scores(scores.copy(), same))])).iloc[0], same, scores)


def test_all_pairs_have_them_too():
    rng, person = np.random.default_rng(0), np.arange(800) // 4
    X = rng.normal(size=(200, 16))[person] + 0.5 * rng.normal(size=(800, 16))
    first, second = np.triu_indices(len(X), 1)
    row = bench.run(data=(X, person), metric="l2", task="verification", jobs=1).iloc[0]
    assert row["false_accepts_at_1e-05"] == 3
    check_rates(row, person[first] == person[second], -np.linalg.norm(X[first] - X[second], axis=1))


def test_lfw_prints_its_rate_at_a_thousandth(real_data, tmp_path):
    files = "--data", real_data / "lfw_dlib.npz", "--pairs", real_data / "lfw_pairs/pairs.txt"
    words = "run", *files, "--metric", "l2", "--out", tmp_path
    said = " ".join(CliRunner().invoke(app, [*map(str, words)]).output.split())
    outcome = read_run(tmp_path).outcomes(0)[0]
    check_rates(pd.read_csv(tmp_path / "results.csv").iloc[0], outcome.same, -outcome.distance)
    assert "TAR (95% interval) False accepts raw × l2" in said
    assert "TAR at 0.1 % FAR 3 0.946 (0." in said
    [table] = bench.export(tmp_path, "tar", format="md")["file"]
    assert "TAR at 0.1 % FAR (3 false accepts)" in table.read_text(encoding="utf-8")


@pytest.mark.slow
def test_intervals_on_three_false_accepts_cover():
    """The ROC's slope alone covers about 80 % of the time here."""
    assert rare_errors.simulated(Crowd(pairs=3000, spread=0, gap=5), 100).min() >= 0.9


@pytest.mark.slow
def test_they_cover_on_real_people(real_data):
    person, features = lfw(real_data)
    cut = [X[:, :16] for X in features.values()]
    assert rare_errors.real(person, cut, 2000, 100).min() >= 0.9


@pytest.mark.parametrize("name", ["l1", "cosine", "correlation"])
def test_a_long_list_has_the_distances_of_a_short_one(name, monkeypatch):
    rng, distance = np.random.default_rng(0), lookup("metric", name).build({}, 0)
    X, sides = rng.normal(size=(700, 300)).astype(np.float32), rng.integers(700, size=(2, 5000))
    X[0] = 0
    expected = listed.pair_distances(distance, X, sides)
    monkeypatch.setattr(listed, "_LONG_LIST", 0)
    assert listed.pair_distances(distance, X, sides, 2) == pytest.approx(expected, rel=1e-11)


def test_a_long_list_keeps_every_score_and_error_but_not_every_pair(tmp_path, monkeypatch):
    rng, person = np.random.default_rng(0), np.arange(400) // 2
    X = rng.normal(size=(200, 8))[person] + 0.4 * rng.normal(size=(400, 8))
    sides = np.array(np.meshgrid(np.arange(0, 400, 2), np.arange(1, 400, 2))).reshape(2, -1)
    same = person[sides[0]] == person[sides[1]]
    np.savetxt(tmp_path / "list.csv", np.column_stack([*sides, same]), "%d", ",")
    given = {"data": (X, person), "pairs": tmp_path / "list.csv", "metric": "l2", "cache": False}
    with monkeypatch.context() as patched:
        patched.setattr(pairs, "_NEAR_PAIRS", 10**6)  # all pairs are sorted
        whole = bench.run(**given, out=tmp_path / "whole").filter(regex="^(acc|eer|auc|tar)")
    monkeypatch.setattr(pairs, "_MOST_KEPT", 1000)
    thinned = bench.run(**given, out=tmp_path / "thinned")
    pd.testing.assert_frame_equal(thinned[whole.columns], whole)
    check_rates(thinned.iloc[0], same, -np.linalg.norm(X[sides[0]] - X[sides[1]], axis=1))
    [every], [kept] = (read_run(tmp_path / name).outcomes(0) for name in ("whole", "thinned"))
    assert len(kept.same) < len(every.same) / 40
    wrong = (one.sides[:, (one.distance <= one.limit) != one.same] for one in (every, kept))
    assert np.array_equal(*wrong)
