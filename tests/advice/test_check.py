import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import bench


@pytest.fixture(scope="module")
def door(embeddings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("door")
    bench.calibrate(embeddings([2] * 300), metric="cosine", out=folder, jobs=1)
    return folder


def check(*given, **options):
    return bench.check(*given, jobs=1, **options)


def test_the_rates_equal_brute_force(embeddings, door):
    vectors, labels = embeddings([2] * 200, seed=1)
    found = check(door, (vectors + 0.5, labels))
    matches = pdist(vectors + 0.5, "cosine") <= bench.load_pipeline(door).threshold
    same = (labels[:, None] == labels)[np.triu_indices(400, 1)]
    assert found.rates["fmr"].estimate == pytest.approx(matches[~same].mean(), rel=0.01)
    assert found.rates["fnmr"].estimate == pytest.approx(1 - matches[same].mean())
    assert found.holds is False


@pytest.mark.parametrize(
    ("people", "options", "shift", "status", "answer"),
    [
        (900, {}, 0, 0, "The threshold holds"),
        (20, {}, 0, 0, "too small to tell: .* takes 98 people or more, not 20"),
        (20, {}, 100, 1, "too many false matches."),
        (200, {"noise": 2}, 0, 1, "too many misses."),
    ],
)
def test_the_command(bench_command, embeddings, door, people, options, shift, status, answer):
    vectors, labels = embeddings([2] * people, seed=2, **options)
    np.savez("new.npz", embeddings=vectors + shift, labels=labels)
    found, printed, _ = bench_command("check", door, "--embeddings", "new.npz", "--jobs", 1)
    assert found == status
    assert pd.Series(printed.splitlines()[-1]).str.contains(answer).all()
    assert "at calibration" in printed


def test_the_misses_to_let_pass_can_be_stated(embeddings, door):
    assert check(door, embeddings([2] * 200, seed=2, noise=2), fnmr=1).holds is not False


def test_a_failure_of_millions_of_pairs_is_measured_on_fewer(embeddings, door, monkeypatch):
    vectors, labels = embeddings([2] * 300, seed=1)
    whole = check(door, (vectors + 1.3, labels)).rates["fmr"]
    monkeypatch.setattr("bench.advice.checking.MAX_CLOSE_PAIRS", 5000)
    part = check(door, (vectors + 1.3, labels)).rates["fmr"]
    assert part.low < whole.low < whole.high < part.high


def test_a_threshold_for_a_gallery_is_checked_in_one(embeddings, tmp_path):
    bench.calibrate(embeddings([2] * 300), metric="l2", gallery_size=200, fpir=0.1, out=tmp_path)
    vectors, labels = embeddings([2] * 100, seed=1)
    assert check(tmp_path, (vectors, labels)).holds is None
    found = check(tmp_path, (vectors * 0.7, labels))
    assert (found.holds, [*found.rates]) == (False, ["fpir", "fnmr"])


@pytest.mark.filterwarnings("ignore::bench.Caution")
def test_scores(tmp_path, door):
    same = np.arange(20000) % 2
    for name, shift in (("old", 0), ("up", 1), ("down", -3)):
        score = np.random.default_rng(abs(shift)).normal(5 * same + shift)
        pd.DataFrame({"similarity": score, "same": same}).to_csv(tmp_path / name, index=False)
    threshold = bench.calibrate(scores=tmp_path / "old", out=tmp_path / "c").threshold
    found = {name: check(tmp_path / "c", scores=tmp_path / name) for name in ("old", "up", "down")}
    assert [one.holds for one in found.values()] == [True, False, False]
    up = pd.read_csv(tmp_path / "up").similarity[same == 0]
    assert found["up"].rates["fmr"].estimate == pytest.approx(np.mean(up >= threshold))
    pd.DataFrame({"distance": -score, "same": same}).to_csv(tmp_path / "d", index=False)
    with pytest.raises(bench.InputError, match="runs the other way"):
        check(tmp_path / "c", scores=tmp_path / "d")
    with pytest.raises(bench.InputError, match="--data or --embeddings"):
        check(door, scores=tmp_path / "old")


def test_what_cannot_be_checked_is_refused(embeddings, door, tmp_path):
    for folder, data, message in [
        (tmp_path, embeddings([2] * 9), "no calibration.json"),
        (door, embeddings([5]), "single person"),
        (door, embeddings([2] * 9, size=8), "shape"),
    ]:
        with pytest.raises(bench.InputError, match=message):
            check(folder, data)


@pytest.mark.filterwarnings("ignore::bench.Caution")
def test_on_lfw_new_people_pass_and_a_shifted_model_does_not(lfw, tmp_path):
    part = np.unique(lfw["labels"], return_inverse=True)[1] % 12
    first, *others = [(lfw["embeddings"][part == n], lfw["labels"][part == n]) for n in range(12)]
    bench.calibrate(first, metric="l2", out=tmp_path, jobs=1)
    assert False not in [check(tmp_path, other).holds for other in others]
    for scale in (0.85, 1.2):
        assert check(tmp_path, (others[0][0] * scale, others[0][1])).holds is False
