"""Run folders that a release wrote open whole, with the figures that they stored."""

import io
from pathlib import Path

import pandas as pd
import pytest

import bench
from bench.advice.answer import answer
from bench.advice.datasets import across_datasets
from bench.results.run import read_runs
from bench.results.table import csv_text, joined_table

RUNS = sorted(Path(__file__).parent.glob("format*/runs/*"))
# Advice that today's rules change: the margin follows the error, and blank scores are errors.
NEW_ADVICE = {
    "datasets": ["recommended"],
    "scores": ["ranked_by", "p_value", "gap_low", "gap_high"],
}


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.name)
def test_a_released_run_keeps_every_figure(folder, tmp_path):
    stored = pd.read_csv(folder / "results.csv").drop(columns=NEW_ADVICE.get(folder.name, []))
    derived = pd.read_csv(io.StringIO(csv_text(joined_table(read_runs(folder)))))
    pd.testing.assert_frame_equal(derived[stored.columns], stored, rtol=1e-9)
    bench.write_report(folder, out=tmp_path / "report.html")
    assert stored.metric[0] in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("folder", RUNS, ids=lambda folder: folder.name)
def test_a_released_run_gets_an_answer_that_its_scores_bear_out(folder):
    runs = read_runs(folder)
    found, table = answer(runs), joined_table(runs)
    if found.pick is None:
        assert not found.headline.startswith("Use")
        assert table.recommended.sum() != 1
    else:
        row = joined_table([runs[found.pick[0]]]).iloc[found.pick[1]]
        assert row.representation in found.headline
        assert row.ties_best or row.recommended


def test_blank_scores_that_a_release_only_mentioned_count_as_errors():
    folder = Path(__file__).parent / "format2/runs/scores"
    [run] = read_runs(folder)
    whole, blank = joined_table([run]).itertuples()
    lost = 3 / (run.outcomes(1)[0].pair_totals[0] + 3) / 2
    assert whole.eer_with_failures == pytest.approx(whole.eer)
    assert blank.eer_with_failures == pytest.approx(lost + (1 - lost) * blank.eer)


def test_the_table_across_datasets_is_as_the_release_wrote_it():
    folder = Path(__file__).parent / "format2/runs/datasets"
    derived = pd.read_csv(io.StringIO(csv_text(across_datasets(read_runs(folder)))))
    pd.testing.assert_frame_equal(derived, pd.read_csv(folder / "datasets.csv"), rtol=1e-9)
