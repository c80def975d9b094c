from functools import partial

import pytest
import typer
from typer.testing import CliRunner

from bench.cli.compare import compare
from bench.data.faces import Faces
from bench.errors import InputError
from bench.protocols.disjoint import disjoint, kfold, verification
from bench.results.compare import compare_runs, regressions
from bench.results.run import write_run
from tests.results.made_up import FACES, blurred, run_of

BEFORE = {"a": blurred(0), "b": blurred(0), "c": blurred(2), "d": blurred(0), "e": "x", "f": "x"}
AFTER = {"a": blurred(0), "b": blurred(2), "c": blurred(0), "d": "x", "e": blurred(0), "f": "x"}


@pytest.mark.parametrize("protocol", [kfold, partial(verification, train=0)])
def test_verdicts(protocol):
    table = compare_runs([run_of(cells, protocol=protocol) for cells in (BEFORE, AFTER)])
    verdicts = ["no clear difference", "worse", "better", "no longer runs", "now runs"]
    assert table["verdict"].tolist() == verdicts
    assert regressions(table)["representation"].tolist() == ["b", "d"]
    worse = table.iloc[1]
    assert worse["difference"] == pytest.approx(worse["score"] - worse["baseline"])
    assert worse["low"] < worse["difference"] < worse["high"]


def test_a_tolerance_catches_a_drop_that_is_not_significant():
    table = compare_runs([run_of({"a": blurred(0)}), run_of({"a": blurred(0.05)})])
    drop = -table["difference"][0]
    assert [len(regressions(table, limit)) for limit in (None, drop * 2, drop / 2)] == [0, 0, 1]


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
        ({"faces": Faces(FACES.samples + 1, FACES.labels)}, None, "data differ.*other values"),
        ({"faces": Faces(FACES.samples[:, :3], FACES.labels)}, None, r"\(16,\) against \(3,\)"),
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
    failed = call("old", "[red]new", "--fail-on-regression")
    assert (failed.exit_code, "Regression in" in failed.output) == (1, True)
    assert call("[red]new", "old", "--fail-on-regression", "--tolerance", "0").exit_code == 0
    for arguments in (["old"], ["old", "missing"], ["old", "old", "--tolerance", "0.1"]):
        assert isinstance(call(*arguments).exception, InputError)
