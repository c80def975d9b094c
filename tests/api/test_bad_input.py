"""Keywords of the wrong kind, and a run whose data is not where it was."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import bench

LABELS = np.arange(30).repeat(4)
RNG = np.random.default_rng(0)
VECTORS = RNG.normal(size=(30, 16)).repeat(4, axis=0) + 0.5 * RNG.normal(size=(120, 16))
DATA = (VECTORS, LABELS)


@pytest.mark.parametrize(
    ("call", "given", "message"),
    [
        (bench.fit, {"threshold": "0.6"}, "--threshold must be a finite number"),
        (bench.fit, {"seed": None}, "--seed must be a whole number"),
        (bench.run, {"ranks": [2.5]}, "--rank must be a whole number"),
        (bench.run, {"margin": "small"}, "--margin must be a finite number"),
        (bench.calibrate, {"fmr": "1%"}, "--fmr must be a finite number"),
        (bench.audit, {"jobs": 0}, "--jobs must be at least 1"),
    ],
)
def test_a_number_must_be_one(call, given, message):
    with pytest.raises(bench.InputError, match=message):
        call(data=DATA, **given)


@pytest.mark.parametrize("call", [bench.run, bench.calibrate])
@pytest.mark.parametrize("given", [{"jobs": -1}, {"seed": 1}])
def test_scores_take_no_flag_unchecked(call, given):
    with pytest.raises(bench.InputError, match=f"--{next(iter(given))}"):
        call(scores="s.csv", **given)


def test_one_value_stands_for_a_list_of_it():
    assert "rank3" in bench.run(data=DATA, metric="l2", ranks=3, jobs=1)


def test_an_empty_list_of_methods_is_the_default():
    found, default = bench.fit(DATA, rep=[], metric=[]), bench.fit(DATA)
    assert (found.representation, found.notes) == ("raw", default.notes)
    assert "The distance is" in found.notes[0]


@pytest.mark.parametrize("name", ["data", "embeddings", "scores"])
def test_an_empty_list_of_files_is_not_the_bundled_faces(name):
    with pytest.raises(bench.InputError, match="Name the faces"):
        bench.run(**{name: []})


def test_out_may_start_at_home(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    bench.audit(DATA, metric="l2", out="~/audit", jobs=1)
    assert (tmp_path / "home" / "audit" / "audit.html").exists()
    assert not Path(tmp_path, "~").exists()


def test_another_file_of_the_same_name_is_not_a_runs_data(monkeypatch, tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        np.savez("e.npz", embeddings=VECTORS, labels=[f"{name}{n}" for n in LABELS])
    run = tmp_path / "run"
    bench.run(data="e.npz", metric="l2", out=run, jobs=1)
    monkeypatch.chdir(tmp_path / "first")
    assert bench.fit(run=run).faces.labels[0] == "second0"
    shutil.rmtree(tmp_path / "second")
    with pytest.raises(bench.InputError, match=r"no longer at .*second.e\.npz: give it"):
        bench.fit(run=run)


def test_the_command_line_keeps_the_switches_that_a_run_read_with(bench_command, few_faces):
    colour = few_faces[0][..., None] // np.array([1, 2, 3], np.uint8)
    np.savez("colour.npz", images=colour, labels=few_faces[1])
    Image.fromarray(colour[0]).save("query.png")
    bench_command(
        "run", "--data", "colour.npz", "--grey", "--rep", "raw", "--jobs", 1, "--out", "r"
    )
    status, _, errors = bench_command("search", "query.png", "--run", "r")
    assert (status, "28x23 grey images" in errors) == (0, True)
