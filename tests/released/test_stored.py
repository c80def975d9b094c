"""Commands work on the run folders of a release, and its suite files give the same scores."""

import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import bench

FORMAT1 = Path(__file__).parent / "format1"
RUNS = sorted(FORMAT1.glob("runs/*"))
REFERENCE = Path(__file__).parents[2] / "reports" / "reference"
SCORES = r"^(rank\d+|map|map11|map_at_r|r_precision|minp|accuracy|eer|open_auc|\w+_at_[\d.]+)$"
CELL = ["task", "protocol", "representation", "metric", "status", "selected", "tuned"]
# The steps that CHANGELOG.md gives for the defaults that have changed.
UPGRADES = {"failed": ["--protocol", "disjoint"]}


def results(folder):
    return pd.read_csv(folder / "results.csv")


@pytest.mark.parametrize("stored", RUNS, ids=lambda folder: folder.name)
def test_a_stored_command_gives_the_stored_scores(stored, bench_command, tmp_path):
    shutil.copytree(FORMAT1, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("runs"))
    command = json.loads((stored / "run.json").read_text("utf-8"))["command"]
    words = [*shlex.split(command)[3:], *UPGRADES.get(stored.name, ())]
    status, _, errors = bench_command(*words, "--jobs", 1, "--out", "fresh")
    old, new = results(stored), results(tmp_path / "fresh")
    assert status == (old.status == "failed").any(), errors
    columns = [*CELL, *old.filter(regex=SCORES)]
    rare = old.filter(regex="^(tar|threshold)_at").columns  # given now on three or four errors
    new[rare] = new[rare].where(old[rare].notna())
    pd.testing.assert_frame_equal(new[columns], old[columns], atol=1e-6)

    compared = bench.compare(stored, "fresh").dropna(subset="baseline")
    assert len(compared) == (old.status == "ok").sum()
    assert compared.difference.abs().max() < 1e-6


def test_the_stored_runs_measure_several_rates():
    table = results(FORMAT1 / "runs" / "given")
    rates = ["tar_at_0.01", "tar_at_0.001", "tar_at_0.0001", "dir_at_0.1", "dir_at_0.01"]
    # Distinct, so that one rate cannot be read in place of another unnoticed.
    assert table[rates].max().nunique() == len(rates)


def test_an_old_and_a_new_run_share_a_report(bench_command, tmp_path):
    old = FORMAT1 / "runs" / "given"
    bench.run(FORMAT1 / "suites" / "given.toml", metric="linf", out="new", jobs=1)
    assert bench_command("report", old, "new", "--out", "both.html")[0] == 0
    page = (tmp_path / "both.html").read_text("utf-8")
    assert "given(task=" in page
    assert "linf" in page


def test_a_report_is_rebuilt_in_its_folder_which_is_otherwise_unchanged(bench_command, tmp_path):
    stored = FORMAT1 / "runs" / "failed"
    copy = shutil.copytree(stored, tmp_path / "run")
    assert bench_command("report", copy)[0] == 0
    assert "broken on purpose" in (copy / "report.html").read_text("utf-8")
    assert all((copy / file.name).read_bytes() == file.read_bytes() for file in stored.iterdir())


@pytest.mark.parametrize("name", ["every_task", "tuned", "plugin", "failed"])
def test_fit_takes_the_winner_of_a_stored_run(name):
    stored = FORMAT1 / "runs" / name
    table = results(stored).query("task == 'retrieval'")
    winner = table[table.selected & ~table.uses_gallery if name == "tuned" else table.best].iloc[0]
    pipeline = bench.fit(FORMAT1 / "faces.npz", run=stored, plugins=[FORMAT1 / "plugin.py"])
    assert pipeline.representation == winner.representation
    # tune(...) is settled anew, on all the faces.
    assert pipeline.metric.split("(")[0] == winner.metric.split("(")[0]


def test_the_reference_run_opens_with_its_scores():
    compared = bench.compare(REFERENCE, REFERENCE, measure="map")
    assert sorted(compared.baseline) == pytest.approx(sorted(results(REFERENCE)["map"].dropna()))
