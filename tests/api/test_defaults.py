"""What is run when nothing is said, and flags that would change nothing."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import bench

RNG = np.random.default_rng(0)
LABELS = np.arange(30).repeat(4)
UNIT = RNG.normal(size=(30, 16)).repeat(4, axis=0) + 0.7 * RNG.normal(size=(120, 16))
# As a network gives them: the direction tells who it is, and the length does not.
VECTORS = UNIT * RNG.uniform(0.2, 5, (120, 1))
DATA = (VECTORS, LABELS)


def rank1(vectors, queries, gallery, allowed=True):
    distances = cdist(vectors[queries], vectors[gallery], "cosine")
    distances[~((queries[:, None] != gallery) & allowed)] = np.inf
    return np.mean(LABELS[gallery[distances.argmin(axis=1)]] == LABELS[queries])


def test_embeddings_get_cosine_beside_l2_and_everyone_is_tested():
    table = bench.run(data=DATA, jobs=1)
    assert table[["protocol", "metric", "people"]].to_numpy().tolist() == [
        ["leave_one_out", "cosine", 30],
        ["leave_one_out", "l2", 30],
    ]
    assert table.rank1[0] == pytest.approx(rank1(VECTORS, np.arange(120), np.arange(120)))
    assert table.result.answer.headline == "Use raw × cosine."


@pytest.mark.parametrize("asked", [{"task": "verification"}, {"protocol": "verification"}])
def test_everyone_is_tested_for_every_task(asked):
    table = bench.run(data=DATA, metric="cosine", jobs=1, **asked)
    assert (table.task[0], table.people[0]) == ("verification", 30)


@pytest.mark.parametrize(
    ("given", "people"),
    [({"data": DATA, "metric": ["l2", "wccn"]}, 12), ({"data": "orl", "metric": "l2"}, 16)],
    ids=["something learns", "a known dataset"],
)
def test_people_are_set_aside_only_with_a_reason(given, people):
    table = bench.run(**given, jobs=1)
    assert (set(table.protocol), set(table.people)) == ({"disjoint"}, {people})


def test_the_datas_own_split_and_cameras_are_followed():
    camera = np.tile(["a", "a", "b", "b"], 30)
    split = np.tile(["query", "gallery", "gallery", "gallery"], 30)
    # Photos from one camera are almost copies, so the easy match must be left out.
    vectors = 1.5 * np.random.default_rng(1).normal(size=(60, 16)).repeat(2, axis=0) + 0.4 * UNIT
    table = bench.run(data=(vectors, LABELS), split=split, camera=camera, metric="cosine", jobs=1)
    queries, gallery = np.flatnonzero(split == "query"), np.flatnonzero(split == "gallery")
    easy = (LABELS[queries, None] == LABELS[gallery]) & (camera[gallery] == "a")
    assert rank1(vectors, queries, gallery) == 1
    assert table.protocol[0] == "given"
    assert table.rank1[0] == pytest.approx(rank1(vectors, queries, gallery, ~easy))
    assert table.rank1[0] < 0.3


@pytest.mark.parametrize("protocol", ["kfold(folds=3)", "closed_set", "random_disjoint", "video"])
def test_a_task_goes_with_any_protocol(protocol):
    tasks = ["retrieval", "verification", "open_set"]
    table = bench.run(data=DATA, metric="cosine", protocol=protocol, task=tasks, jobs=1)
    assert (table.task.tolist(), set(table.status)) == (tasks, {"ok"})


def test_verification_in_folds_is_the_mean_of_the_folds():
    from sklearn.metrics import roc_auc_score

    from bench.protocols.divisions import kfold

    def auc(rows):
        upper = np.triu_indices(len(rows), 1)
        same = (LABELS[rows, None] == LABELS[rows])[upper]
        return roc_auc_score(same, -cdist(VECTORS[rows], VECTORS[rows])[upper])

    table = bench.run(data=DATA, metric="l2", protocol="kfold", task="verification", jobs=1)
    expected = np.mean([auc(split.query) for split in kfold(bench.load(DATA))])
    assert table.auc[0] == pytest.approx(expected, abs=1e-6)


def test_video_splits_in_time():
    from bench.protocols.divisions import video

    frame = np.tile([3, 2, 1, 0], 30)
    [split] = video(bench.load(DATA, frame=frame))
    assert frame[split.train].max() < frame[split.query].min()


def test_a_name_stands_for_its_spec(bench_command, tmp_path):
    np.savez("e.npz", embeddings=VECTORS, labels=LABELS)
    named = ["--rep", "unit length=l2norm", "--metric", "city=l1", "--metric", "linf"]
    _, out, _ = bench_command("run", "--data", "e.npz", *named, "--jobs", 1, "--out", "run")
    row = pd.read_csv("run/results.csv").iloc[0]
    assert (row.representation, row.metric) == ("unit length", "city")
    assert (row.representation_spec, row.metric_spec) == ("l2norm", "l1")
    assert out.splitlines()[-1].startswith("Use unit length × city.")
    assert bench.fit(run="run").metric == "l1"
    with pytest.warns(bench.SelectionCaution, match="saw some of these people"):
        assert bench.run(run="run", task="verification", jobs=1).metric.tolist() == ["city"]


@pytest.mark.parametrize(
    ("metrics", "message"), [(["a=l1", "a=l2"], "Both"), (["a=l1", "b=l1"], "one name")]
)
def test_a_name_is_of_one_spec(metrics, message):
    with pytest.raises(bench.InputError, match=message):
        bench.run(data=DATA, metric=metrics)


def test_a_run_that_scored_nothing_fails(bench_command):
    np.savez("e.npz", embeddings=VECTORS, labels=LABELS)
    status, _, errors = bench_command("run", "--data", "e.npz", "--metric", "chi2", "--jobs", 1)
    assert status == 2
    assert "Nothing was scored: chi2 needs non-negative" in errors
    with pytest.warns(bench.MethodCaution, match="None was scored"):
        bench.run(data=DATA, metric="chi2", jobs=1)


def test_a_script_hears_of_a_leak_at_its_own_line():
    leaking = (np.vstack([VECTORS[:-1], VECTORS[:1]]), LABELS)
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        table = bench.run(data=leaking, metric="wccn", jobs=1)
    [leak] = (one for one in heard if one.category is bench.LeakCaution)
    assert leak.filename == __file__
    assert leak.message in table.result.cautions
    assert str(leak.message) in table[["metric", "map"]].attrs["cautions"]


@pytest.mark.parametrize(
    ("given", "flag"),
    [({"repeats": 3}, "--repeats"), ({"ranks": [3], "task": "verification"}, "--rank")],
)
def test_a_flag_that_changed_nothing_is_named(given, flag):
    with pytest.warns(bench.MethodCaution, match=f"{flag} changed nothing"):
        bench.run(data=DATA, metric="l2", jobs=1, **given)


@pytest.mark.parametrize(
    ("words", "flag"),
    [
        (["run", "--scores", "s.csv", "--rank", "3"], "--rank"),
        (["run", "--scores", "s.csv", "--task", "open_set"], "--task"),
        (["run", "--scores", "s.csv", "--crop", "9x9"], "--crop"),
        (["run", "--rep", "raw", "--threshold", "1"], "--threshold"),
        (["run", "--run", "r", "--suite", "best"], "--suite"),
        (["calibrate", "--scores", "s.csv", "--metric", "l1"], "--metric"),
        (["search", "a.png", "--data", "orl", "--allow-pickle"], "--allow-pickle"),
        (["search", "a.png", "--pipeline", "p", "--seed", "1"], "--seed"),
    ],
)
def test_a_flag_that_cannot_apply_is_refused(bench_command, words, flag):
    status, _, errors = bench_command(*words)
    assert (status, flag in errors) == (2, True)


@pytest.mark.parametrize(
    ("vectors", "metric"), [(VECTORS, "cosine"), (UNIT + 30 * LABELS[:, None], "l2")]
)
def test_a_command_that_needs_one_distance_takes_the_better_and_says_so(vectors, metric):
    pipeline = bench.fit((vectors, LABELS))
    assert pipeline.metric == metric
    assert f"The distance is {metric}" in pipeline.notes[0]


def test_a_threshold_by_hand_must_name_its_distance():
    with pytest.raises(bench.InputError, match="--metric cosine or l2"):
        bench.fit(DATA, threshold=0.6)


@pytest.mark.parametrize("words", [["calibrate"], ["audit"], ["search", __file__]])
def test_no_command_falls_back_to_other_peoples_faces(bench_command, words):
    status, _, errors = bench_command(*words)
    assert (status, "--data" in errors) == (2, True)
