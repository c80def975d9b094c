"""Run folders that a release wrote open whole, with the figures that they stored."""

import io
from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.results.run import read_runs
from bench.results.table import csv_text, joined_table

RUNS = sorted(Path(__file__).parent.glob("format*/runs/*"))


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.name)
def test_a_released_run_keeps_every_figure(folder, tmp_path):
    stored = pd.read_csv(folder / "results.csv")
    derived = pd.read_csv(io.StringIO(csv_text(joined_table(read_runs(folder)))))
    pd.testing.assert_frame_equal(derived[stored.columns], stored, rtol=1e-9)
    bench.write_report(folder, out=tmp_path / "report.html")
    assert stored.metric[0] in (tmp_path / "report.html").read_text(encoding="utf-8")
