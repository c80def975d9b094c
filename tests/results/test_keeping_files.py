"""A run never loses a user's file, and never reads files that do not belong together."""

import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import bench
from tests.tasks.stored import read_run

RELEASED = Path(__file__).parents[1] / "released" / "format1" / "runs"


@pytest.fixture
def run(few_faces):
    def into(out, **options):
        return bench.run(**{"data": few_faces, "rep": "raw", "jobs": 1} | options, out=out)

    return into


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("overwrite", [False, True])
def test_the_input_is_never_replaced(run, few_faces_file, tmp_path, overwrite):
    data = few_faces_file.rename(tmp_path / "faces.npz")
    before = contents(tmp_path)
    with pytest.raises(bench.InputError, match="its own input"):
        run(tmp_path, data=data, overwrite=overwrite)
    assert contents(tmp_path) == before


def test_the_run_that_names_the_winner_is_an_input_too(run, few_faces_file, tmp_path):
    run(out := tmp_path / "out", data=few_faces_file)
    before = contents(out)
    with pytest.raises(bench.InputError, match="its own input"):
        bench.run(run=out, out=out, overwrite=True)
    assert contents(out) == before


@pytest.mark.parametrize("name", ["faces.npz", "results.csv", "run.json", "report.html"])
def test_a_users_file_is_refused_or_kept(run, tmp_path, name):
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(bench.InputError, match="not from a run"):
        run(tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: b"mine"}
    run(tmp_path)
    assert [path.read_bytes() for path in tmp_path.glob("earlier/*/*")] == [b"mine"]


@pytest.mark.parametrize("released", [False, True])
def test_overwrite_deletes_only_what_is_as_the_run_wrote_it(run, tmp_path, released):
    out = tmp_path / "out"
    shutil.copytree(RELEASED / "plugin", out) if released else run(out, rep=["raw", "l2norm"])
    (out / "results.csv").write_text("my notes")
    (out / "notes.txt").write_text("more")
    run(out, overwrite=True)
    assert [path.read_text() for path in out.glob("earlier/*/*")] == ["my notes"]
    assert (out / "notes.txt").exists()
    assert not (out / "effects.csv").exists()
    shutil.rmtree(out / "earlier")
    run(out, overwrite=True)
    assert not (out / "earlier").exists()


@pytest.mark.parametrize("renames", [1, 5, 7])
def test_a_run_stopped_among_its_renames_can_be_run_again(run, tmp_path, monkeypatch, renames):
    run(tmp_path)
    before, replace, count = contents(tmp_path), Path.replace, itertools.count(1)

    def stopped(source, target):
        replace(source, target)
        if tmp_path in source.parents and next(count) == renames:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stopped)
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path, rep="l2norm", overwrite=True)
    assert contents(tmp_path) == before
    run(tmp_path, rep="l2norm", overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} == before.keys()


def test_a_file_held_open_costs_neither_run(run, tmp_path, monkeypatch):
    run(tmp_path)
    before, replace = contents(tmp_path), Path.replace

    def locked(source, target):
        if source == tmp_path / "results.csv":
            raise PermissionError(13, "Permission denied", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(bench.InputError, match=r"results\.csv.*close it"):
        run(tmp_path, rep="l2norm", overwrite=True)
    assert {k: v for k, v in contents(tmp_path).items() if "unplaced" not in k} == before
    [aside] = tmp_path.glob("unplaced/*")
    assert read_run(aside).manifest.cells[0].representation == "l2norm"


@pytest.mark.parametrize("name", ["cells.npz", "faces.npz", "run.json"])
def test_files_of_two_runs_are_refused(run, few_faces, tmp_path, name, bench_command):
    run(tmp_path / "a")
    run(tmp_path / "b", data=(few_faces[0], np.roll(few_faces[1], 3)))
    shutil.copy(tmp_path / "b" / name, tmp_path / "a")
    status, _, errors = bench_command("report", "a")
    assert (status, errors.count("\n")) == (2, 1)
    assert "mixed with another run" in errors


@pytest.mark.parametrize("change", ["cells", "labels", "array"])
def test_a_mixed_format_1_run_is_refused(tmp_path, change):
    folder = Path(shutil.copytree(RELEASED / "plugin", tmp_path / "run"))
    file = folder / ("faces.npz" if change == "labels" else "cells.npz")
    arrays = dict(np.load(file))
    if change == "cells":
        arrays = {f"{1 - int(key[0])}{key[1:]}": array for key, array in arrays.items()}
    elif change == "labels":
        arrays["person"] = arrays["person"][:-6]
    else:
        del arrays["0/0/ranks"]
    np.savez(file, **arrays)
    with pytest.raises(bench.InputError, match="damaged or mixed"):
        read_run(folder)


@pytest.mark.parametrize(
    "damage",
    [
        lambda m: m["cells"][0].update(protocol="other"),
        lambda m: m["cells"][0].update(task="other"),
        lambda m: m["cells"][0].update(status="skipped"),
        lambda m: m["cells"][0]["trials"][0].update(split=5),
        lambda m: m["experiments"][0]["series"][0]["points"][0].update(cell=9),
        lambda m: m.update(format_version="2"),
        lambda m: m.pop("files"),
    ],
)
def test_a_damaged_manifest_gets_the_one_message(run, tmp_path, damage):
    run(tmp_path)
    manifest = json.loads((tmp_path / "run.json").read_bytes())
    damage(manifest)
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(bench.InputError, match="damaged or mixed"):
        read_run(tmp_path)
