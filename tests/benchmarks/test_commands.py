"""Whole commands, from starting Python to the written page."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.metrics.features import Features
from bench.pipeline import gallery_files
from bench.pipeline.gallery import Gallery

pytestmark = pytest.mark.benchmark(group="Command")

RANKING = "run", "--rep", "raw", "--protocol", "leave_one_out"


@pytest.fixture
def afresh(command, tmp_path):
    """``afresh(*arguments)``: a function that runs this command without the cache."""
    return lambda *arguments: lambda: command(*arguments, "--no-cache", "--out", tmp_path / "out")


@pytest.fixture
def stored(weak_features, tmp_path):
    """The flags that read a mapped file of faces, with labels in a CSV file."""

    def store(person, **columns):
        np.save(tmp_path / "X.npy", weak_features(person))
        pd.DataFrame({"person": person, **columns}).to_csv(tmp_path / "labels.csv", index=False)
        return "--data", tmp_path / "X.npy", "--labels", tmp_path / "labels.csv"

    return store


def results(folder):
    return pd.read_csv(folder / "out" / "results.csv")


def test_help(timed, python, target):
    arguments = "-X", "importtime", "-m", "bench", "--help"
    _, done = timed("`--help`", lambda: python(*arguments), rounds=3)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    heavy = imported & {"numba", "sklearn", "pandas", "cvxpy"}
    target(len(heavy), " imports of numba, scikit-learn, pandas or cvxpy", at_most=0)


def test_lfw_pairs(real_data, afresh, timed, python, time_peer, target, tmp_path):
    files = "--data", real_data / "lfw_dlib.npz", "--pairs", real_data / "lfw_pairs" / "pairs.txt"
    ours, _ = timed("`run` on LFW's 6,000 pairs", afresh("run", *files, "--metric", "l2"), 5)
    assert results(tmp_path).accuracy.tolist() == [pytest.approx(0.988, abs=0.001)]
    importing = time_peer(lambda: python("-c", "import numpy, pandas"), 5)
    target(ours / importing, "× importing NumPy and pandas", at_most=3)


@pytest.mark.parametrize("name", ["audit", "calibrate"])
def test_advice_on_lfw(name, real_data, afresh, timed, time_peer, target):
    data = "--data", real_data / "lfw_dlib.npz", "--metric", "l2"
    ours, _ = timed(f"`{name}` on LFW's 13,233 embeddings", afresh(name, *data), rounds=3)
    target(ours / time_peer(afresh(*RANKING, *data), 3), "× a ranking run", at_most=1.5)


def test_an_audit_of_many_faces(sized, stored, afresh, timed, time_peer, target):
    data = *stored(np.arange(sized(40_000)) // 10), "--metric", "cosine"
    ours, _ = timed("`audit`, 40,000 × 128", afresh("audit", *data))
    target(ours / time_peer(afresh(*RANKING, *data)), "× a ranking run", at_most=1.5)


@pytest.mark.parametrize("photos", [10, 300])
def test_sixty_thousand_faces(photos, sized, stored, afresh, timed, time_product, target, tmp_path):
    faces = sized(60_000)
    run = afresh(*RANKING, *stored(np.arange(faces) // photos), "--metric", "cosine")
    ours, done = timed(f"`run`, 60,000 × 128, all against all, {photos} photos a person", run)
    assert results(tmp_path).status.tolist() == ["ok"]
    target(ours / time_product(faces, faces), "× the product", at_most=4)
    target(done.peak_mb, " MB", at_most=1000)


def test_a_million_faces(sized, stored, afresh, timed, time_product, target, tmp_path):
    q, g = sized(10_000), sized(1_000_000)
    people = np.r_[np.arange(q), np.arange(g) % (g // 10)]
    data = stored(people, split=["query"] * q + ["gallery"] * g)
    run = afresh("run", *data, "--protocol", "given", "--metric", "cosine")
    ours, done = timed("`run`, 10,000 queries × 1,000,000 × 128", run)
    assert results(tmp_path).status.tolist() == ["ok"]
    target(ours / time_product(q, g), "× the product", at_most=3)
    target(done.peak_mb, " MB", at_most=1500)


def test_the_faces_suite(pytestconfig, command, timed, time_peer, target, tmp_path):
    def run():
        if pytestconfig.option.trial:
            return command(*suite, "--rep", "raw", "--metric", "l2")
        return command(*suite, NUMBA_CACHE_DIR=tmp_path / "numba")

    suite = "run", "--suite", "faces", "--out", tmp_path / "out"
    first, done = timed("`--suite faces` on ORL, first run ever, with compiling", run)
    target(first, " s", at_most=90)
    target(done.peak_mb, " MB", at_most=2000)
    target(100 * time_peer(run) / first, " % of that time from the cache", at_most=10)


@pytest.mark.slow
def test_the_faces_suite_on_lfw(real_data, command, timed, target, tmp_path):
    # The widest features of each kind. The whole suite takes a quarter of an hour of one core.
    widest = "--rep", "raw", "--rep", "lbp(grid=(4, 4))", "--rep", "fisher"
    files = "--data", real_data / "lfw_grey.npz", "--out", tmp_path / "out"
    work = "`--suite faces` on LFW, three representations"
    _, done = timed(work, lambda: command("run", "--suite", "faces", *files, *widest))
    # Masses cannot be negative, so these are the only pipelines that have no definition.
    assert set(results(tmp_path).query("status != 'ok'").metric) <= {"chi2", "emd"}
    target(done.peak_mb, " MB", at_most=4000)


def test_a_search_of_a_large_gallery(real_data, sized, command, timed, time_peer, target, tmp_path):
    model = Path(os.environ.get("FACEBENCH_MODELS", "")) / "mobilefacenet.onnx"
    if not model.is_file():
        pytest.skip("FACEBENCH_MODELS has no mobilefacenet.onnx")
    photos, rep = real_data / "lfw_photos", f"arcface(file={str(model)!r})"
    few = bench.enrol(photos, rep=rep, metric="cosine", threshold=0.6, out=tmp_path / "few")
    photo = photos / few.names[0]

    def search(size):
        """Among the real faces and made-up ones, each with a name and a picture of its own."""
        rows, real = np.arange(size) % len(few.labels), np.arange(size) < len(few.labels)
        made_up = np.random.default_rng(0).standard_normal((size, 128), np.float32)
        values = np.where(real[:, None], few.features.values[rows], made_up)
        labels = np.where(
            real, few.labels[rows], np.char.add("person ", np.arange(size).astype(str))
        )
        parts = Features(values), labels, few.names[rows], len({*labels}), few.pictures[rows]
        (folder := tmp_path / str(size)).mkdir()
        gallery_files.write(Gallery(few.pipeline, *parts, few.saved), folder)
        return lambda: command("search", photo, "--gallery", folder, "--out", tmp_path / "m.csv")

    work = "`search`, one photo against 100,000 enrolled faces"
    ours, _ = timed(work, search(sized(100_000)), rounds=3, warmup_rounds=1)
    assert pd.read_csv(tmp_path / "m.csv").person[0] == few.labels[0]
    target(ours / time_peer(search(100), 3), "× against 100", at_most=2)
