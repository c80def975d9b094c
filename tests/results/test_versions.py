"""Runs on two versions of an embedding file."""

import numpy as np
import pytest

import bench

RNG = np.random.default_rng(0)
PERSON = np.repeat(np.arange(60), 4)
VECTORS = RNG.normal(size=(60, 16))[PERSON] + 0.6 * RNG.normal(size=(240, 16))
BLURRED = VECTORS + 0.5 * RNG.normal(size=VECTORS.shape)
NAMES = np.array([f"p{person}/{row}.jpg" for row, person in enumerate(PERSON)])
EVERY, SHUFFLED = np.arange(240), RNG.permutation(240)

pytestmark = pytest.mark.filterwarnings("ignore::bench.Caution")


@pytest.fixture
def run(tmp_path):
    def make(name, vectors=VECTORS, rows=EVERY, names=NAMES, labels=PERSON, **options):
        named = {} if names is None else {"names": names[rows]}
        np.savez(tmp_path / f"{name}.npz", embeddings=vectors[rows], labels=labels[rows], **named)
        options = {"metric": "cosine", "jobs": 1} | options
        bench.run(embeddings=tmp_path / f"{name}.npz", out=tmp_path / name, **options)
        return tmp_path / name

    return make


@pytest.mark.parametrize("task", ["retrieval", "verification"])
def test_the_order_of_the_rows_and_the_spelling_of_labels_change_nothing(run, task):
    old, new = run("v1", task=task), run("v2", BLURRED, task=task)
    shuffled = run("v3", BLURRED, SHUFFLED, labels=1000 - PERSON, task=task)
    ordered, mixed = bench.compare(old, new, shuffled).itertuples()
    assert (ordered.pairing, mixed.verdict) == ("same", "worse")
    assert (mixed.low, mixed.high) == pytest.approx((ordered.low, ordered.high), abs=1e-3)
    [same] = bench.compare(new, shuffled).itertuples()
    assert (same.difference, same.low, same.high) == pytest.approx((0, 0, 0), abs=0.01)


def test_two_runs_give_the_difference_that_one_run_of_both_files_gives(run, tmp_path):
    [row] = bench.compare(run("v1"), run("v2", BLURRED, SHUFFLED)).itertuples()
    both = bench.run(embeddings=[tmp_path / "v1.npz", tmp_path / "v2.npz"], metric="cosine", jobs=1)
    behind = both.iloc[1]
    assert (row.baseline, row.score) == pytest.approx(tuple(both["map"]))
    assert -row.low == pytest.approx(behind.gap_high)


@pytest.mark.parametrize("how", ["left out", "zeros", "zeros, and no names"])
def test_giving_up_on_the_hardest_faces_is_no_improvement(run, how):
    centres = VECTORS.reshape(60, 4, -1).mean(axis=1)[PERSON]
    easy = np.argsort(np.linalg.norm(VECTORS - centres, axis=1)).argsort() < 210
    names = None if how.endswith("names") else NAMES
    kept = SHUFFLED[easy[SHUFFLED]] if how == "left out" else EVERY
    old, new = run("v1", names=names), run("v2", VECTORS * easy[:, None], kept, names)
    with pytest.warns(bench.DataCaution, match="210 faces were matched .* failed on 30"):
        [row] = bench.compare(old, new).itertuples()
    alone = bench.run(data=(VECTORS[easy], PERSON[easy]), metric="cosine", jobs=1)["map"][0]
    assert alone > row.baseline
    assert (row.measure, row.verdict) == ("map_with_failures", "worse")
    assert row.score == pytest.approx(alone * 210 / 240)
    if how != "left out":
        assert bench.compare(new, old).verdict[0] == "better"


def test_two_faces_that_are_missing_are_no_clear_difference(run):
    assert not bench.compare(run("v1"), run("v2", rows=SHUFFLED[2:])).regression[0]


def test_further_easy_faces_do_not_hide_a_worse_model(run):
    vectors = np.where(PERSON[:, None] < 20, BLURRED, VECTORS[PERSON * 4] + 0.01 * BLURRED)
    [row] = bench.compare(run("v1", rows=EVERY[:80]), run("v2", vectors)).itertuples()
    assert row.verdict == "worse"


def test_a_list_of_pairs_that_skips_missing_faces_is_the_same_list(run, tmp_path):
    pairs = [(row, row + step) for row in range(0, 236, 4) for step in (1, 2, 4, 5)]
    lines = [f"{NAMES[a]},{NAMES[b]},{int(PERSON[a] == PERSON[b])}" for a, b in pairs]
    (tmp_path / "pairs.csv").write_text("\n".join(["first,second,same", *lines]))
    old = run("v1", pairs=tmp_path / "pairs.csv")
    new = run("v2", rows=SHUFFLED[24:], pairs=tmp_path / "pairs.csv", skip_missing=True)
    [row] = bench.compare(old, new).itertuples()
    assert (row.measure, row.verdict) == ("accuracy_with_failures", "worse")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"names": np.char.add("x", EVERY.astype(str))}, "they share 0 of the first one's 240"),
        ({"names": None, "rows": SHUFFLED}, "a column of file names"),
        ({"labels": np.roll(PERSON, 1)}, "disagree on who"),
        ({"protocol": "kfold", "vectors": BLURRED}, "same --protocol"),
    ],
)
def test_other_faces_are_refused(run, other, message):
    with pytest.raises(bench.InputError, match=message):
        bench.compare(run("v1"), run("v2", **other))
