"""How sweeps become heat maps, curves and grids."""

import itertools

import pytest

from bench.report.boards import boards_of
from bench.report.exhibits.exhibit import Choices
from bench.report.exhibits.experiments import experiments
from bench.report.exhibits.heat_map import heat_maps
from bench.report.names import folded, protocol_names


def grids(toy):
    return [grid(one.table) for one in heat_maps(boards_of([toy.run()])[0], Choices())]


def grid(table):
    """The labels of a heat map, and the cell that each square opens."""
    names, *columns = table.columns
    squares = [list(row) for row in zip(*(column.cells for column in columns), strict=True)]
    return {"rows": names.texts, "columns": [c.label for c in columns], "squares": squares}


def figures(report):
    """Those of the first experiment, by the main measure."""
    exhibits = report.runs[0]["sections"]["experiments"][0]["exhibits"]
    return [e["figure"] for e in exhibits if e["when"]["measure"] == "map" and "figure" in e]


@pytest.mark.parametrize(
    ("specs", "label"),
    [
        (["raw"], "raw"),
        (["lda(pca=8, dim=4)", "lda(pca=16, dim=4)", "lda(pca=32, dim=4)"], "lda(pca=8…32, dim=4)"),
        (["lbp(grid=(1, 1)) | pca", "lbp(grid=(4, 4)) | pca"], "lbp(grid=(1, 1)…(4, 4)) | pca"),
        (["f(a='x, y=1)')", "f(a='z')"], "f(a='x, y=1)'…'z')"),
    ],
)
def test_a_sweep_folds_into_one_label(specs, label):
    assert folded([{"metric": spec} for spec in specs], "metric") == label


def test_a_small_heat_map_has_a_square_for_each_cell(crossed):
    assert grids(crossed)[0] == {
        "rows": ["raw", "lbp", "pca"],
        "columns": ["l2", "lda"],
        "squares": [[0, 1], [2, 3], [4, 5]],
    }


def test_unrelated_pipelines_get_blocks_of_their_own(builder):
    toy = builder()
    for pair in [("raw", "l1"), ("raw", "l2"), ("lbp", "chi2"), ("pca", "l2"), ("hog", "chi2")]:
        toy.cell(*pair)
    assert [grid["squares"] for grid in grids(toy)] == [[[0, 1], [None, 3]], [[2], [4]]]


def test_a_long_sweep_is_one_square_and_one_curve(builder, written):
    toy = builder(people=6, photos=3)
    dims = range(40, 0, -1)
    toy.experiment("Size", {toy.cell(f"pca(dim={d})", "l2"): {"pca.dim": d} for d in dims})
    (heat,) = heat_maps(board := boards_of([toy.run()])[0], Choices())
    assert grid(heat.table)["rows"] == ["pca(dim=40…1)"]
    assert grid(heat.table)["squares"] == [[board.rows[0]["cell"]]]
    assert heat.table.columns[1].intervals == ("best of 40",)
    (curve,) = figures(written(toy.run()))
    (line,) = curve["series"]
    assert list(zip(line["x"], line["cells"], strict=True)) == [(d, 40 - d) for d in range(1, 41)]


def test_two_swept_arguments_make_a_grid(builder):
    toy = builder(people=6, photos=3)
    sweep = {
        toy.cell("raw", f"lda(pca={pca}, dim={dim})"): {"lda.pca": pca, "lda.dim": dim}
        for pca, dim in itertools.product(range(10, 16), range(1, 6))
    }
    toy.experiment("PCA-LDA", sweep)
    squares, _ = next(experiments(boards_of([toy.run()]), Choices()))["exhibits"]
    assert (squares.figure.x.title, squares.figure.y.title) == ("lda.pca", "lda.dim")
    assert toy.cells[grid(squares.table)["squares"][1][4]].metric == "lda(pca=14, dim=2)"


def test_an_experiment_that_sweeps_nothing_is_a_map_or_a_list(builder):
    toy = builder(people=6, photos=3)
    pairs = itertools.product(["raw", "lbp"], ["l1", "l2"])
    toy.experiment("Crossed", *({toy.cell(*pair): {}} for pair in pairs))
    toy.experiment("Listed", *({toy.cell("pca", metric): {}} for metric in ("l1", "l2")))
    panels = experiments(boards_of([toy.run()]), Choices())
    (crossed,), (listed,) = (panel["exhibits"] for panel in panels if "exhibits" in panel)
    assert grid(crossed.table)["squares"] == [[0, 1], [2, 3]]
    assert (listed.figure, listed.table.columns[0].cells) == (None, [4, 5])


def test_a_swept_protocol_is_a_curve_with_no_peak(builder, written):
    toy = builder()
    sweep = {
        toy.cell("raw", "l2", protocol=f"disjoint(misalign={limits})"): {
            "disjoint.misalign": list(limits)
        }
        for limits in [(0, 0), (5, 3), (10, 6)]
    }
    toy.experiment("Robustness", sweep)
    report = written(toy.run())
    assert report.words.index("Experiments") < report.words.index("Heat map")
    run = report.runs[0]
    assert figures(report)[0]["x"]["labels"] == ["(0, 0)", "(5, 3)", "(10, 6)"]
    assert not any("table" in one for one in run["sections"]["experiments"][0]["exhibits"])
    assert [board["label"] for board in run["boards"]][1:] == [
        "misalign=(5, 3)",
        "misalign=(10, 6)",
    ]
    assert report.results["first_board"] == 2


@pytest.mark.parametrize(
    ("protocols", "titles", "labels"),
    [
        (["video(order='time')", "video"], ["Late", "Mixed"], ["Late", "Mixed"]),
        (
            ["video(train=1, people=3)", "video(train=2, people=3)"],
            ["", "B"],
            ["train=1", "train=2"],
        ),
        (["kfold(task='a')", "kfold(task='b')"], ["", ""], ["a", "b"]),
        (["video(order='time')", "video"], ["A", "A"], ["video(order='time')", "video"]),
        (
            ["kfold(folds=2)", "disjoint(train=3)"],
            ["", ""],
            ["kfold(folds=2)", "disjoint(train=3)"],
        ),
    ],
)
def test_protocols_get_short_names_that_differ(builder, protocols, titles, labels):
    toy = builder(people=4, photos=2)
    for protocol, title in zip(protocols, titles, strict=True):
        toy.experiment(title, {toy.cell("raw", "l2", protocol=protocol): {}})
    assert list(protocol_names(toy.run().manifest).values()) == labels
