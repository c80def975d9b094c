import csv
from dataclasses import fields
from functools import partial

import numpy as np
import pandas as pd
import pytest

from bench.data.faces import Faces
from bench.protocols.divisions import kfold, open_set, verification
from bench.results.cautions import cautions
from bench.results.conditions import conditions
from bench.results.manifest import Published
from bench.results.published import published_table
from bench.results.rows import Columns
from bench.results.table import leaderboard, results_table, write_csv
from tests.results.made_up import FACES, blurred, run_of
from tests.tasks.stored import main_score

CELLS = {"broken": "out of memory", "bad": blurred(2), "good": blurred(0), "near": blurred(0.05)}


@pytest.mark.parametrize(
    "protocol", [kfold, partial(verification, train=0), partial(open_set, train=0)]
)
def test_the_leaderboard_marks_what_cannot_be_told_from_the_best(protocol):
    board = leaderboard(results_table(run_of(CELLS, protocol=protocol)))
    assert board["representation"].tolist()[2:] == ["bad", "broken"]
    assert board["best"].tolist() == [True, False, False, False]
    assert board["ties_best"].tolist() == [True, True, False, False]
    assert {"rank1", "rank10", "map", "map11"} <= set(board)


def test_scores_are_means_over_trials_inside_their_intervals():
    run = run_of(CELLS, protocol=kfold, ranks=[3], trial={"tuned": {"pca.dim": 8}})
    row = results_table(run).iloc[2]
    folds = [
        main_score("retrieval", arrays, FACES.person)
        for (c, _), arrays in run.arrays.items()
        if c == 2
    ]
    assert row["map"] == pytest.approx(np.mean(folds))
    assert row["map_low"] < row["map"] < row["map_high"]
    assert row["rank1"] <= row["rank3"] <= row["rank5"]
    assert row[["trials", "queries", "people", "tuned"]].tolist() == [5, 200, 20, "pca.dim=8"]


def test_the_typed_rows_say_what_the_table_says():
    run = run_of(CELLS, protocol=kfold)
    [condition], table = conditions(run), leaderboard(results_table(run))[:3]
    typed = pd.DataFrame(map(vars, condition.rows))
    names = [field.name for field in fields(Columns)]
    pd.testing.assert_frame_equal(typed[names], table[names], check_dtype=False)
    assert typed.score.tolist() == table["map"].tolist()
    assert (condition.pick.protocol, condition.pick.seconds) == ("protocol", 6)


def test_the_order_of_the_faces_changes_no_figure():
    order = np.random.default_rng(0).permutation(len(FACES))
    shuffled = Faces(FACES.samples[order], FACES.labels[order])
    tables = [results_table(run_of({"a": f.samples}, f)) for f in (FACES, shuffled)]
    pd.testing.assert_frame_equal(*tables)


def test_a_run_in_which_nothing_ran_still_has_a_table():
    run = run_of({"broken": "out of memory"})
    assert leaderboard(results_table(run))["reason"].tolist() == ["out of memory"]
    assert cautions(run) == []
    assert published_table(run).empty


def test_csv_keeps_text_as_text(tmp_path):
    names = ["=1+1", "+a", "-a", "@a", " =a", "\t=a", "a\r=b", 'é,"x"']
    table = results_table(run_of(dict.fromkeys(names, FACES.samples))).assign(change=-0.5)
    write_csv(table, tmp_path / "results.csv")
    with (tmp_path / "results.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["representation"] for row in rows] == [f"'{n}" for n in names[:6]] + names[6:]
    assert (rows[0]["selected"], rows[0]["best"], rows[0]["change"]) == ("false", "true", "-0.5")
    assert float(rows[0]["map"]) == table["map"][0]


def test_published_figures_stand_beside_the_measured_ones():
    scores = results_table(run_of(CELLS))["map"]
    figure = partial(Published, source="paper", label="row", measure="map", tolerance=0.01)
    figures = [
        figure(value=scores[1] + 0.01, cells=[1]),
        figure(value=0.1, cells=[0, 1, 2]),
        figure(value=0.5, cells=[2], tolerance=None),
        figure(value=0.5, cells=[0]),
    ]
    table = published_table(run_of(CELLS, published=figures))
    assert table["reproduced"].tolist() == [True, False, None, None]
    assert table["cell"].tolist() == [1, 2, 2, None]
    assert table["picked_on_test"].tolist() == [False, True, False, False]
    assert table["difference"][0] == pytest.approx(-0.01)
    assert "out of memory" in table["remark"][3]
