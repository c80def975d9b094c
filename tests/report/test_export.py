"""Tables and figures as files, and the leaderboard in a notebook."""

import io
import pickle
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import bench
from bench.cli.app import app
from bench.report.boards import boards_of
from bench.report.exhibits.side_by_side import side_by_side_table
from bench.report.export.latex import to_latex
from bench.report.export.text import text_of, to_csv
from bench.report.notebook import with_verdict
from bench.report.tables import Table, number_column, text_column
from bench.results.run import write_run
from bench.results.table import leaderboard, results_table

RELEASED = Path(__file__).parents[1] / "released/format1/runs"
ODD = r"=$x_1$ <b> | 5% & \input{a} ~^#[*] --"


@pytest.fixture
def stored(tmp_path):
    def store(run):
        (tmp_path / "run").mkdir()
        write_run(run, tmp_path / "run")
        return tmp_path / "run"

    return store


def test_it_lists_what_a_run_offers_and_writes_nothing(crossed, stored):
    folder = stored(crossed.run())
    offered = bench.export(folder).drop_duplicates("view").set_index("view")["formats"]
    assert offered["cmc"] == offered["heat-map"] == "csv md tex pdf svg png"
    assert "published" not in offered
    assert not (folder / "exports").exists()
    assert "precision-recall" in CliRunner().invoke(app, ["export", str(folder)]).output


def test_tables_hold_the_results_in_full(crossed, stored, tmp_path):
    run = crossed.run(comparison="best_set")
    arguments = ["leaderboard", "heat-map", "cmc", "--format", "csv", "--out", str(tmp_path / "x")]
    printed = CliRunner().invoke(app, ["export", str(stored(run)), *arguments]).output.split()
    names = ["toy-leaderboard.csv", "toy-heat-map-map.csv", "toy-cmc.csv"]
    assert [Path(line).name for line in printed] == names
    board, heat, cmc = map(pd.read_csv, printed)
    results = results_table(run)
    columns = ["cell", "metric", "map", "map_low", "rank1", "gap_high", "recommended"]
    pd.testing.assert_frame_equal(board[columns], leaderboard(results)[columns])
    assert heat[["l2", "lda"]].to_numpy().ravel() == pytest.approx(results["map"], nan_ok=True)
    first = cmc[cmc["Rank k"] == 1].set_index("series")["Share of queries"]
    assert first["raw × l2"] == pytest.approx(results["rank1"][0])


def test_measures_and_pipelines_can_be_chosen(crossed, stored):
    run = crossed.run()
    folder, results = stored(run), results_table(run)
    (file,) = bench.export(folder, "leaderboard", format="Markdown", measure="mINP", top=2)["file"]
    header, _, first, _, blank, _ = file.read_text(encoding="utf-8").splitlines()
    assert (header, blank) == ("| # | Representation × metric | mINP | Gap to the best |", "")
    assert f"| {results['minp'][1]:.3f} ({results['minp_low'][1]:.3f}–" in first
    (file,) = bench.export(folder, "cmc", format="csv", cell=[0, 3])["file"]
    assert set(pd.read_csv(file)["series"]) == {"raw × l2", "lbp × lda"}


def test_figures_come_in_three_formats_and_users_text_stays_text(builder, stored):
    toy = builder()
    toy.cell(ODD, "l2")
    folder = stored(toy.run())
    pdf, svg, png, table = bench.export(folder, "cmc", format=["pdf", "svg", "png", "csv"])["file"]
    assert pdf.read_bytes().startswith(b"%PDF")
    assert b"/Type3" not in pdf.read_bytes()
    assert f"{ODD} × l2" in "".join(ElementTree.parse(svg).getroot().itertext())
    assert np.asarray(Image.open(png).convert("L")).min() == 0
    assert pd.read_csv(table)["series"][0] == f"'{ODD} × l2"
    # The same results give the same file, so writing it again is no conflict.
    assert bench.export(folder, "cmc")["file"][0] == pdf


@pytest.mark.parametrize(
    ("views", "options", "message"),
    [
        (["roc"], {}, "no view 'roc' here. Choose from: leaderboard, heat-map"),
        (["cmc"], {"format": "docx"}, "--format must be one of"),
        (["cmc", "directions"], {"format": "csv", "cell": 1}, "directions comes as pdf, svg, png"),
        (["cmc"], {"measure": "eer"}, "--measure must be one of map"),
        (["cmc"], {"cell": 6}, "--cell must be from 0 to 5"),
        (["cmc"], {"measure": "rank1"}, "--measure changes nothing in cmc"),
        (["heat-map", "cost"], {"top": 2}, "--top changes nothing in heat-map or cost"),
        ([], {"format": "tex"}, "Name the views to write"),
        (["cmc"], {"top": 0}, "--top must be"),
        (["cmc"], {"out": "cmc.pdf"}, "--out names a folder"),
    ],
)
def test_a_bad_request_writes_nothing(crossed, stored, views, options, message):
    folder = stored(crossed.run())
    with pytest.raises(bench.InputError, match=message):
        bench.export(folder, *views, **options)
    assert not (folder / "exports").exists()


def test_no_export_is_cut_without_a_word(builder, stored):
    toy = builder(people=30, photos=2)
    spectrum = np.linspace(3, 1, 200)
    toy.cell("raw", "lda", 0.1, arrays={"spectrum": spectrum})
    for dim in range(29):
        toy.cell(f"pca(dim={dim})", "l2")
    folder = stored(toy.run())
    files = bench.export(folder, "leaderboard", "spectrum", "cmc", format=["csv", "svg"])
    table, chart, curves, _, stretches, _ = files.itertuples()
    assert (len(pd.read_csv(table.file)), table.limited_to) == (30, "")
    assert chart.limited_to.startswith("25 of the 30 pipelines")
    assert "25 of 30 pipelines" in chart.file.read_text(encoding="utf-8")
    assert curves.limited_to.startswith("5 of the 30 pipelines")
    assert pd.read_csv(stretches.file).iloc[:, 2].tolist() == pytest.approx(spectrum / 3)
    printed = CliRunner().invoke(app, ["export", str(folder), "cmc", "--format", "csv"]).output
    assert "shows 5 of the 30 pipelines; --top and --cell choose others" in printed
    long = Table("", [text_column("Name", "name", ["x " * 300])], ["y " * 300 + "end"])
    assert "end Entries are cut at 500 characters." in text_of(to_latex(long))


def test_a_group_table_has_every_group(tmp_path):
    rows = np.arange(60 * 40)
    scores = {"score": np.random.default_rng(0).normal(size=len(rows)) + 2 * (rows % 2)}
    pairs = pd.DataFrame(scores | {"same": rows % 2, "group": [f"site{n // 40}" for n in rows]})
    pairs.to_csv(tmp_path / "system.csv", index=False)
    bench.run(scores=tmp_path / "system.csv", out=tmp_path / "run")
    files = bench.export(tmp_path / "run", "groups", format=["csv", "md", "tex", "svg"])
    *tables, _ = (set(re.findall(r"site\d+", f.read_text("utf-8"))) for f in files["file"])
    assert tables == [set(pairs["group"])] * 3
    assert files["limited_to"].tolist() == ["", "", "", "the largest 50 of 60 groups"]
    assert "largest 50 of 60 groups" in " ".join(
        " ".join(ElementTree.parse(files["file"][3]).getroot().itertext()).split()
    )


def test_an_edited_file_is_replaced_only_on_request(crossed, stored):
    folder = stored(crossed.run())
    (file,) = bench.export(folder, "leaderboard", format="tex")["file"]
    file.write_text("my edits")
    with pytest.raises(bench.InputError, match="--overwrite"):
        bench.export(folder, "leaderboard", format="tex")
    assert file.read_text() == "my edits"
    bench.export(folder, "leaderboard", format="tex", overwrite=True)
    assert "toprule" in file.read_text(encoding="utf-8")


def test_pipelines_go_by_name_and_are_paired_by_spec(builder):
    named, plain = builder(name="named"), builder(name="plain")
    named.cell("pixels", "plain", 3.0, representation_spec="raw", metric_spec="l2")
    named.cell("lbp", "plain", 0.5, representation_spec="lbp(radius=2)", metric_spec="l2")
    plain.cell("raw", "l2")
    plain.cell("lbp", "l2")
    boards = boards_of([named.run(), plain.run()])
    assert boards[0].baseline["pipeline"] == "pixels × plain"
    table = pd.read_csv(io.StringIO(text_of(to_csv(side_by_side_table(boards, "map", None)))))
    assert table["representation_spec"][table["mean"].notna()].tolist() == ["raw"]


@pytest.mark.slow
def test_every_view_of_every_task_is_written_and_compiles(tmp_path, compiled):
    files = bench.export(RELEASED / "every_task", "all", format="tex", out=tmp_path)
    assert {"roc", "det", "confusion", "thresholds"} <= {*files["view"]}
    assert files["file"].is_unique
    compiled(*(file.read_text(encoding="utf-8") for file in files["file"]))
    drawn = bench.export(RELEASED / "every_task", "det", "confusion", format="svg", out=tmp_path)
    labels = "".join(
        text for f in drawn["file"] for text in ElementTree.parse(f).getroot().itertext()
    )
    assert "20%" in labels
    assert "Taken for" in labels


@pytest.mark.parametrize("options", ["12pt,a4paper", "twocolumn"])
def test_latex_fits_the_page_whatever_the_table(compiled, options):
    long = " | ".join(["lbp(grid=(4, 4), radius=tune(1, 2, 3))"] * 9)
    names = [ODD, long, "W" * 300, "m_" * 90, "José Ðorđe 王小明 Иван 😀\x07", *map(str, range(70))]
    rows = [{"x": 0.5, "x_low": 0.25, "x_high": 0.75}] * len(names)
    columns = [number_column(f"{ODD} {n}", "x", rows) for n in range(9)]
    table = Table("", [text_column("Name", "name", names), *columns], [ODD, "W" * 200])
    text = text_of(to_latex(table))
    assert text.count("0.500 (0.250--0.750)") == 9 * len(names)
    assert r"\textbackslash{}input\{a\}" in text.replace(r"\allowbreak{}", "")
    compiled(text, options=options)


def test_a_result_is_a_plain_frame_that_shows_its_verdict(builder):
    toy = builder()
    toy.cell("<b>", "l2", 0.3)
    toy.cell("raw", "l2", 2.0)
    run = toy.run(comparison="best_set")
    table = with_verdict(leaderboard(results_table(run)), [run])
    assert type(table) is pd.DataFrame
    assert "<strong>Use &lt;b&gt; × l2.</strong>" in table._repr_html_()
    assert f"{table['map'][1]:.3f} ({table['map_low'][1]:.3f}–" in table._repr_html_()
    assert "Use " not in table.head()._repr_html_()
    pd.testing.assert_frame_equal(pd.read_pickle(io.BytesIO(pickle.dumps(table))), table)
    table["mine"] = 1
    assert "<th>mine</th>" in table._repr_html_()


def test_the_frontier_holds_each_approximation_and_its_exact_search(builder, stored, written):
    toy = builder()
    exact = toy.cell("raw", "l2", 0.3, trial={"feature_size": 128})
    toy.cell("raw", "quantize(bits=1) | l2", 1.5, exact=exact, trial={"bytes_per_face": 16})
    toy.cell("raw", "cosine")
    scores = results_table(toy.run())["map"]
    by_size, _, table = bench.export(stored(toy.run()), "frontier", format="csv")["file"]
    rows = pd.read_csv(table)
    assert rows["bytes_per_face"].tolist() == [512, 16]
    assert rows["loss"].tolist() == pytest.approx([0, scores[0] - scores[1]])
    assert 0 < rows["loss_low"][1] < rows["loss"][1] < rows["loss_high"][1]
    drawn = written(toy.run()).runs[0]["boards"][0]["sections"]["frontier"][0]["exhibits"][0]
    points = [y for series in drawn["figure"]["series"] for y in series["y"]]
    assert points == pytest.approx(pd.read_csv(by_size).iloc[:, 2].tolist(), abs=1e-6)


def test_datasets_are_set_side_by_side_by_mean_rank(builder, tmp_path):
    for name, noises in {"easy": (0.9, 0.2, 3), "hard": (0.9, 0.5, 0.7)}.items():
        toy = builder(name=name)
        for metric, noise in zip(("l1", "l2", "cosine"), noises, strict=True):
            toy.cell("raw", metric, noise)
        (tmp_path / name).mkdir()
        write_run(toy.run(comparison="best_set"), tmp_path / name)
    folders = [tmp_path / "easy", tmp_path / "hard"]
    (file,) = bench.export(folders, "side-by-side", out=tmp_path)["file"]
    rows = pd.read_csv(file)
    assert rows["metric"].tolist() == ["l2", "l1", "cosine"]
    assert (rows["easy rank"].tolist(), rows["hard rank"].tolist()) == ([1, 2, 3], [1, 3, 2])
    assert rows["good_on_all"].fillna("").tolist() == ["yes", "", ""]
