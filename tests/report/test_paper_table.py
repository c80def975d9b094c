"""The table of a paper, and the names of exported files."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import normalize
from typer.testing import CliRunner

import bench
from bench.cli.app import app
from bench.report.boards import boards_of
from bench.report.exhibits.catalogue import exhibits_of
from bench.report.exhibits.exhibit import Choices
from bench.results.run import write_run
from bench.running.plan import Plan
from bench.suites.files import built_in_suites, read_suite
from bench.tasks.task import task_named

ODD = r"=$x_1$ 5% & \input{a} ~^#[*] 王"
PEOPLE = np.repeat(np.arange(400), 2)
NAMES = [f"p{person}_{row}.jpg" for row, person in enumerate(PEOPLE)]
_rng = np.random.default_rng(0)
_clean, _noise = _rng.normal(size=(400, 8))[PEOPLE], _rng.normal(size=(2, 800, 8))
# "close" is "good" with a little more noise, so the two cannot be told apart; "poor" can.
MODELS = {
    "poor": _clean + 1.2 * _noise[1],
    "good": _clean + 0.6 * _noise[0],
    "close": _clean + 0.6 * _noise[0] + 0.1 * _noise[1],
}


def listed(path, impostors):
    """Folds of 40 people; each has one genuine pair and so many impostors."""
    lines = []
    for person in range(400):
        others = (person // 40 * 40 + (person + step) % 40 for step in range(impostors + 1))
        lines += [f"{NAMES[2 * person]},{NAMES[2 * o + 1]},{int(o == person)}\n" for o in others]
    path.write_text("".join(lines))
    return path


def run(folder, models, pairs, rows=slice(None), **more):
    data = bench.load((_clean[rows], PEOPLE.astype(str)[rows]), names=np.array(NAMES)[rows])
    models = {name: vectors[rows] for name, vectors in models.items()}
    given = {"data": data, "embeddings": models, "pairs": pairs, "metric": "cosine"}
    return bench.run(**given, **more, out=folder, jobs=1).set_index(["benchmark", "representation"])


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    here = tmp_path_factory.mktemp("paper")
    even, long = listed(here / "even.csv", 1), listed(here / "long.csv", 8)
    first = run(here / "first", MODELS, {"LFW": even})
    second = run(here / "second", {name: MODELS[name] for name in ("close", "poor")}, {ODD: long})
    return here, pd.concat([first, second]).sort_index()


def files_of(*arguments, **options):
    return {file.suffix[1:]: file for file in bench.export(*arguments, **options)["file"]}


def test_models_are_rows_and_benchmarks_are_columns_in_per_cent(runs, tmp_path, compiled):
    here, results = runs
    measures = ["--measure", "accuracy", "--measure", f"{ODD}=TAR@FAR=1e-3"]
    words = ["export", here / "first", here / "second", "paper-table", *measures, "--out", tmp_path]
    done = CliRunner().invoke(app, [*map(str, words)])
    assert done.exit_code == 0, done.output
    [csv], [md], [tex] = (tmp_path.glob(f"lfw-*-paper-table-*.{e}") for e in ("csv", "md", "tex"))
    table, own = pd.read_csv(csv, index_col="model"), results.loc["LFW"]
    assert table.index.tolist() == [*MODELS]
    assert table["LFW accuracy"].to_dict() == pytest.approx((100 * own.accuracy).to_dict())
    assert table["LFW accuracy_ties_best"].to_dict() == own.ties_best.to_dict()
    assert own.ties_best.to_dict() == {"poor": False, "good": True, "close": True}
    rare = table[f"'{ODD} tar_at_0.001"].dropna().to_dict()
    assert rare == pytest.approx((100 * results.loc[ODD]["tar_at_0.001"]).to_dict())

    best, second, worst = (f"{v:.2f}" for v in table["LFW accuracy"].sort_values(ascending=False))
    text = md.read_text(encoding="utf-8")
    assert all(cell in text for cell in (f"| **{best}** |", f"| {second}† |", f"| {worst} |"))
    assert "TAR@1e-3 rests on 3 false accepts" in text
    text = tex.read_text(encoding="utf-8")
    assert text.count(r"\begin{tabular}") == 1
    assert all(cell in text for cell in (rf"\textbf{{{best}}}", rf"{second}\rlap{{$^\dagger$}}"))
    assert "cannot be told from it" in text
    compiled("Text.", text, r"\begin{table}", text, r"\end{table}", options="twocolumn")


def test_no_latex_says_recommended(runs, tmp_path):
    files = bench.export(runs[0] / "first", "all", format="tex", out=tmp_path)["file"]
    assert "lfw-leaderboard.tex" in [file.name for file in files]
    assert not any("recommended" in file.read_text(encoding="utf-8") for file in files)


def test_runs_on_one_benchmark_share_a_column_and_are_paired_by_person(runs, tmp_path):
    here, results = runs
    # Another order of rows, and labels that sort differently, number the people differently.
    pairs = {"LFW": here / "even.csv"}
    run(tmp_path / "a", {"good": MODELS["good"]}, pairs)
    run(tmp_path / "b", {n: MODELS[n] for n in ("close", "poor")}, pairs, slice(None, None, -1))
    table = pd.read_csv(files_of(tmp_path / "a", tmp_path / "b", "paper-table")["csv"], index_col=0)
    assert table.shape == (3, 5)
    assert table["LFW accuracy_ties_best"].to_dict() == results.loc["LFW"].ties_best.to_dict()


def test_one_name_for_other_pairs_or_other_results_is_told_apart(runs, tmp_path):
    here, _ = runs
    run(tmp_path / "a", {"good": MODELS["good"]}, {"LFW": here / "long.csv"})
    run(tmp_path / "b", {"good": MODELS["poor"]}, {"LFW": here / "even.csv"})
    folders = [here / "first", tmp_path / "a", tmp_path / "b"]
    table = pd.read_csv(files_of(folders, "paper-table", measure="auc", out=tmp_path)["csv"])
    assert len(table.filter(regex="auc$").columns) == 2
    assert table.model.str.startswith("good (Run").sum() == 3


def test_a_run_that_skipped_hard_faces_shares_the_column_and_does_not_win_by_it(runs, tmp_path):
    good, pairs = MODELS["good"], {"LFW": runs[0] / "even.csv"}
    alike = np.sum(normalize(good[::2]) * normalize(good[1::2]), axis=1)
    easy = np.delete(np.arange(800), 2 * np.argsort(alike)[:15])
    run(tmp_path / "a", {"whole": good}, pairs)
    run(tmp_path / "b", {"skips": good}, pairs, easy, skip_missing=True)
    files = files_of(tmp_path / "a", tmp_path / "b", "paper-table")
    table = pd.read_csv(files["csv"], index_col="model")
    assert table["LFW accuracy"].idxmax() == "skips"
    assert table["LFW accuracy_best"].to_dict() == {"whole": True, "skips": False}
    assert "failed on up to 3.7 %" in files["md"].read_text(encoding="utf-8")


def test_a_model_that_lost_a_whole_person_is_set_against_another_run(runs, tmp_path):
    blind = np.where(PEOPLE[:, None] == 399, 0, MODELS["close"])
    run(tmp_path, {"blind": blind, "good": MODELS["good"]}, {"LFW": runs[0] / "even.csv"})
    files = files_of(tmp_path, runs[0] / "first", "paper-table", measure="TAR@FAR=1%")
    table = pd.read_csv(files["csv"], index_col="model")["LFW tar_at_0.01_ties_best"]
    assert table[["blind", "poor"]].tolist() == [True, False]


def test_giving_up_on_hard_pairs_is_not_bold(tmp_path):
    rng = np.random.default_rng(0)
    same = np.arange(4000) % 2
    scores = rng.normal(2 * same)
    hard = np.where((same == 1) & (scores < 1.5), np.nan, scores)
    for name, values in {"answers": scores, "quits": hard}.items():
        pd.DataFrame({"score": values, "same": same}).to_csv(tmp_path / f"{name}.csv", index=False)
    bench.run(scores=[tmp_path / "answers.csv", tmp_path / "quits.csv"], out=tmp_path / "run")
    files = files_of(tmp_path / "run", "paper-table")
    table = pd.read_csv(files["csv"], index_col="model")
    assert table.iloc[:, 0].idxmin() == "quits"
    assert table.iloc[:, 3].to_dict() == {"answers": True, "quits": False}
    assert "count them as errors" in files["md"].read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "measure", "problem"),
    [
        (["paper-table"], "CFP=auc", "no benchmark is called 'cfp': LFW"),
        (["paper-table"], "lfw=tar_at_0.001", "LFW has no tar_at_0.001: it has accuracy"),
        (["paper-table"], "TAR@FAR=1e-4", "It takes 30,000 impostor pairs"),
        (["leaderboard"], "LFW=auc", "BENCHMARK=NAME changes nothing in leaderboard"),
        (["runs/typo", "paper-table"], (), "typo is not a run folder"),
        (["paper-table", "runs/late"], (), "run folders first"),
    ],
)
def test_a_bad_request_says_what_there_is(runs, words, measure, problem):
    with pytest.raises(bench.InputError, match=problem):
        bench.export(runs[0] / "first", runs[0] / "second", *words, measure=measure)


def test_many_long_names_and_benchmarks_still_make_one_table_that_fits(builder, tmp_path, compiled):
    toy = builder()
    for protocol in range(6):
        for number in range(45):
            name = f"lbp(grid=(4, 4), radius={number})" if number else ODD + "W" * 80
            toy.cell(name, "l2", 0.5 + number / 20, protocol=f"disjoint(train={protocol})")
    write_run(toy.run(), tmp_path)
    [row] = bench.export(tmp_path, "paper-table", format="tex").itertuples()
    assert row.limited_to == "the best 40 of 45 pipelines"
    text = row.file.read_text(encoding="utf-8")
    assert (text.count(r"\begin{tabular}"), text.count(r"\begin{table*}")) == (1, 1)
    compiled("Text.", text, options="twocolumn")


def made_up_run(builder, name):
    """Every cell of a suite, with made-up answers."""
    suite, published = read_suite(name)
    plan, toy = Plan(suite), builder(people=6, photos=3)
    answers = {
        task: toy.outcome(task, 1.0) for task in ("retrieval", "classification", "clustering")
    }
    tasks = {task_named(task).role: task for task in answers}
    for cell in plan.cells:
        task = tasks.get(cell.metric.steps[-1].component.role, "retrieval")
        toy.cell(*cell.names, protocol=str(cell.protocol), task=task, arrays=answers[task])
    return toy.run(
        title=suite.title, experiments=plan.experiments, published=plan.published(published)
    )


@pytest.mark.slow
# One that gathers the models at hand has no fixed cells.
@pytest.mark.parametrize("suite", [s for s in built_in_suites() if not read_suite(s)[0].gathers])
def test_no_two_figures_of_a_suite_have_one_name(builder, suite):
    exhibits = [*exhibits_of(boards_of([made_up_run(builder, suite)]), Choices())]
    assert [name for name, n in Counter(one.name for one in exhibits).items() if n > 1] == []
    assert not any(re.search(r"experiment-\d|representations-\d", one.name) for one in exhibits)
    if suite == "paper":
        views = " ".join(one.view for one in exhibits)
        assert all(f"published-table-{number}" in views for number in range(1, 6))


def test_a_table_of_a_paper_is_found_by_its_number(builder, tmp_path):
    toy = builder()
    for title in ("Whitening (Table 1, Table 4)", "Sizes (Table 14)"):
        toy.experiment(title, {toy.cell(f"{title[0]}(n={n})", "l2"): {"pca.n": n} for n in (2, 4)})
    write_run(toy.run(title="A paper on distances"), tmp_path)
    files = bench.export(tmp_path, "Table 4", format="csv")["file"]
    assert [file.name for file in files] == [
        "toy-whitening-table-1-table-4-w-n-2-4-map-against-n.csv",
        "toy-whitening-table-1-table-4-map-scores.csv",
    ]
