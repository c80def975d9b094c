from functools import partial

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import bench
from bench.cli.stored import compare
from bench.data.faces import Faces
from bench.errors import InputError, MethodCaution
from bench.protocols.divisions import disjoint, kfold, verification
from bench.results import compare as comparing
from bench.results.run import write_run
from tests.results.made_up import FACES, blurred, run_of

BEFORE = {"a": blurred(0), "b": blurred(0), "c": blurred(2), "d": blurred(0), "e": "x", "f": "x"}
AFTER = {"a": blurred(0), "b": blurred(2), "c": blurred(0), "d": "x", "e": blurred(0), "f": "x"}


def compare_runs(runs, measure=None, tolerance=None):
    return comparing.compare_runs(runs, ["old", "new"], measure, tolerance)[0]


@pytest.mark.parametrize("protocol", [kfold, partial(verification, train=0)])
def test_verdicts(protocol):
    table = compare_runs([run_of(cells, protocol=protocol) for cells in (BEFORE, AFTER)])
    verdicts = ["no clear difference", "worse", "better", "no longer runs", "now runs"]
    assert table["verdict"].tolist() == verdicts
    assert table[table["regression"]]["representation"].tolist() == ["b", "d"]
    worse = table.iloc[1]
    assert worse["difference"] == pytest.approx(worse["score"] - worse["baseline"])
    assert worse["low"] < worse["difference"] < worse["high"]


def test_a_tolerance_catches_a_drop_that_is_not_significant():
    runs = [run_of({"a": blurred(0)}), run_of({"a": blurred(0.05)})]
    drop = -compare_runs(runs)["difference"][0]
    found = [
        compare_runs(runs, tolerance=limit).regression[0] for limit in (None, drop * 2, drop / 2)
    ]
    assert found == [False, False, True]


def test_identical_results_differ_by_exactly_nothing():
    [row] = compare_runs([run_of({"a": blurred(1)}), run_of({"a": 2 * blurred(1)})]).itertuples()
    assert (row.difference, row.low, row.high, row.p_value) == (0, 0, 0, 1)
    # Level in one measure alone, they may yet differ on other people.
    runs = [run_of({"a": blurred(amount)}) for amount in (0, 0.01)]
    [row] = compare_runs(runs, measure="rank10").itertuples()
    assert row.low < row.difference == 0 < row.high


def test_results_are_paired_by_their_specs_and_else_by_name():
    old = run_of({"pca": blurred(0), "lbp": blurred(1), "mine": blurred(2)})
    new = run_of({"lbp": blurred(0), "Texture": blurred(1), "mine": blurred(0)})
    for cell, spec in zip(new.manifest.cells, ("pca", "lbp", "hog"), strict=True):
        cell.representation_spec = spec
    table = compare_runs([old, new])
    assert table["baseline_cell"].tolist() == ["pca × l2", "lbp × l2", "mine × l2"]
    assert table["representation"].tolist() == ["lbp", "Texture", "mine"]
    assert table["difference"].gt(0).tolist() == [False, False, True]


def test_leaving_hard_pairs_blank_is_no_improvement(tmp_path):
    same = np.arange(2000) % 2
    score = np.random.default_rng(0).normal(2.0 * same)
    hard = abs(score - 1) < 0.8
    for name, values in (("old", score), ("new", np.where(hard, np.nan, score))):
        pd.DataFrame({"score": values, "same": same}).to_csv(tmp_path / "s.csv", index=False)
        bench.run(scores=tmp_path / "s.csv", out=tmp_path / name)
    [row] = bench.compare(tmp_path / "old", tmp_path / "new").itertuples()
    assert (row.measure, row.verdict, row.regression) == ("eer_with_failures", "worse", True)


def test_a_result_with_no_partner_is_a_caution(tmp_path):
    for name, cells in (("old", "ab"), ("new", "a")):
        (tmp_path / name).mkdir()
        write_run(run_of(dict.fromkeys(cells, blurred(0))), tmp_path / name)
    with pytest.warns(MethodCaution, match="only 1 of the baseline's 2 results"):
        bench.compare(tmp_path / "old", tmp_path / "new")


def test_runs_without_a_shared_cell_pair_their_best():
    old = run_of({"a": blurred(3), "b": blurred(2)})
    new = run_of({"c": blurred(0)}, spec="the same splits, spelled otherwise")
    (row,) = compare_runs([old, new], measure="rank1").to_dict("records")
    assert (row["pairing"], row["baseline_cell"], row["verdict"]) == ("best", "b × l2", "better")
    alone = compare_runs([run_of({"b": blurred(2)}), new], measure="rank1")
    assert row["p_value"] / alone["p_value"][0] == pytest.approx(2)


@pytest.mark.parametrize(
    ("other", "measure", "message"),
    [
        ({"faces": Faces(FACES.samples, FACES.labels[::-1])}, None, "data differ.*file names"),
        ({"protocol": partial(kfold, random_state=1), "seed": 1}, None, "seed 0 against 1"),
        ({"protocol": disjoint, "spec": "disjoint"}, None, "protocol against disjoint"),
        ({}, "mAP", "Did you mean 'map'"),
        ({}, "eer", "do not both have 'eer'"),
    ],
)
def test_what_cannot_be_compared_is_refused(other, measure, message):
    runs = [run_of({"a": blurred(0)}, **{"protocol": kfold} | changes) for changes in ({}, other)]
    with pytest.raises(InputError, match=message):
        compare_runs(runs, measure=measure)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, blur in (("old", 0), ("[red]new", 2)):
        (tmp_path / name).mkdir()
        write_run(run_of({"[/b]": blurred(blur)}), tmp_path / name)
    app = typer.Typer()
    app.command()(compare)

    def call(*arguments):
        return CliRunner().invoke(app, arguments)

    shown = call("old", "[red]new")
    assert shown.exit_code == 0
    assert all(text in shown.output for text in ("[red]new", "[/b] × l2", "worse"))
    assert "identical" in call("old", "old").output
    failed = call("old", "[red]new", "--fail-on-regression")
    assert (failed.exit_code, "Regression in" in failed.output) == (1, True)
    assert call("[red]new", "old", "--fail-on-regression", "--tolerance", "0").exit_code == 0
    for arguments in (["old"], ["old", "missing"], ["old", "old", "--tolerance", "0.1"]):
        assert isinstance(call(*arguments).exception, InputError)
