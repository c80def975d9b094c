"""The page in headless Chromium. The ``opened`` fixture also checks for errors and requests."""

import csv
import io
import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import bench
from bench.results.manifest import Published, Weights
from bench.results.published import published_summary
from bench.results.run import write_run
from bench.results.table import results_table, write_csv
from tests.report.browsing import HEAT, go, pipelines, plotted, saved

pytestmark = pytest.mark.slow

SCRIPT = "<script>alert(1)</script>"
# Presses every table's buttons. Chromium refuses so many downloads at once, so they are caught.
SAVE_EVERY_TABLE = """async () => {
  const files = [];
  let blob;
  URL.createObjectURL = (made) => ((blob = made), "blob:");
  for (const button of document.querySelectorAll("main .save button:not([aria-label$=SVG])")) {
    const name = await new Promise((done) => {
      HTMLAnchorElement.prototype.click = function () { done(this.download); };
      button.click();
    });
    files.push([name, [...new Uint8Array(await blob.arrayBuffer())]]);
  }
  return files;
}"""


def test_figures_equal_results_csv(crossed, crossed_page, tmp_path):
    run = crossed.run()
    write_csv(results_table(run), tmp_path / "results.csv")
    stored = list(csv.DictReader((tmp_path / "results.csv").read_text("utf-8").splitlines()))
    page = go(crossed_page)
    page.get_by_label("All measures").check()
    exported = {
        (row["representation"], row["metric"]): row
        for row in csv.DictReader(io.StringIO(saved(page, "Save Leaderboard as CSV")))
    }
    for row in stored[:4]:
        line = page.locator("#leaderboard tr", has_text="{representation} × {metric}".format(**row))
        for column, name in enumerate(["map", "rank1", "rank5", "rank10", "map11"]):
            columns = [name, f"{name}_low", f"{name}_high"]
            figures = [f"{float(row[c]):.3f}" for c in columns]
            assert line.locator(".measure").nth(column).inner_text() == "{}\n{}–{}".format(*figures)
            own = exported[row["representation"], row["metric"]]
            assert [f"{float(own[c]):.3f}" for c in columns] == figures
    for label, name in {"Rank-1": "rank1", "mINP": "minp"}.items():
        page.locator("#heat-map").get_by_label("Measure").select_option(label=label)
        expected = [f"{float(row[name]):.3f}" for row in stored[:4]] + ["skipped", "failed"]
        assert page.locator(".heat td button").all_inner_texts() == expected
    assert "1 skipped pca needs training faces" in page.locator(".unscored").inner_text()
    assert "1 failed LinAlgError: singular" in page.locator(".unscored").inner_text()


def test_sorting_filtering_and_picking_curves(crossed, crossed_page):
    page = go(crossed_page)
    board = page.locator("#leaderboard")
    assert pipelines(page)[:4] == ["raw × lda", "lbp × l2", "lbp × lda", "raw × l2"]
    board.get_by_role("button", name="mAP").click()
    board.get_by_role("button", name="mAP").click()
    assert pipelines(page)[:2] == ["raw × l2", "lbp × lda"]
    assert pipelines(page)[4:] == ["pca × l2", "pca × lda"]
    board.get_by_label("Filter").fill("LDA raw")
    assert pipelines(page) == ["raw × lda"]
    board.get_by_label("Filter").fill("")
    board.get_by_label("Only those that tie the best").check()
    assert sorted(pipelines(page)) == ["lbp × l2", "raw × lda"]

    cmc = page.locator("#curves .plot").first
    assert len(plotted(cmc)) == 4
    page.get_by_role("button", name="Remove lbp × l2").click()
    page.get_by_role("button", name="Remove raw × lda").click()
    rank1 = results_table(crossed.run())["rank1"]
    assert [trace["y"][0] for trace in plotted(cmc)] == pytest.approx(rank1[[3, 0]], abs=1e-4)


def test_a_cell_opens_from_the_keyboard_and_marks_right_and_wrong(crossed_page):
    page = go(crossed_page)
    page.locator("#heat-map").get_by_label("Measure").focus()
    for key in ("Tab", "ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    dialog = page.get_by_role("dialog", name="lbp × lda")
    assert "Fitted on 30 of the 60 training faces." in dialog.inner_text()
    assert dialog.locator(".steps li").all_inner_texts() == ["lbp Texture."]
    strip = dialog.locator(".strip").first
    query, *found = strip.locator(".name").all_inner_texts()
    assert len(found) == 10
    assert strip.locator(".sign").all_inner_texts() == ["✗✓"[name == query] for name in found]
    assert strip.locator("img").last.evaluate("face => face.decode().then(() => face.width > 0)")
    dialog.get_by_role("button", name="raw × lda").click()
    assert page.get_by_role("dialog", name="raw × lda").locator("figure.card img").count() == 4
    page.keyboard.press("Escape")
    assert page.locator("dialog").is_hidden()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert "LinAlgError: singular" in page.locator("dialog").inner_text()


def test_a_named_pipeline_has_its_spec_within_reach(builder, opened):
    toy = builder()
    toy.cell("texture", "l2", 0.5, representation_spec="lbp(radius=2) | sqrt")
    toy.cell("raw", "l2", 2.0)
    page = opened(toy.run(methods={"lbp": "Texture.", "texture": "No step of it."}))
    assert "radius" not in page.locator("main").inner_text()
    assert "lbp(radius=2) | sqrt" in page.locator(".heat tbody th").first.get_attribute("title")
    page.get_by_label("Filter").fill("sqrt")
    assert pipelines(page) == ["texture × l2"]
    page.locator("#leaderboard td.pipeline button").click()
    steps = page.locator("dialog .steps li").all_inner_texts()
    assert steps == ["texture = lbp(radius=2) | sqrt", "lbp Texture."]
    seen = page.locator("main").inner_text() + page.locator("dialog").inner_text()
    assert re.findall(r"(?i)(?<!-)\b(?:cell|board)s?\b", seen) == []


def test_users_text_stays_text(builder, opened):
    toy = builder(people=3, labels=[SCRIPT, "<b>bold</b>", "<img src=x>"], shape=(8,), name=SCRIPT)
    toy.faces["group"] = np.array([SCRIPT, "<i>"])[toy.rows % 2]
    odd = "=1+1 <b>a_b</b> | 5% & $x\\y"
    toy.cell(odd, "l2", 2.0, trial={"notes": [SCRIPT], "tuned": {"a.b": SCRIPT}})
    toy.cell("raw", "l2", status="failed", reason=SCRIPT)
    toy.cell("raw", "kmeans", task="clustering")
    page = opened(toy.run(title=SCRIPT, command=SCRIPT))
    assert page.locator("h1").inner_text() == SCRIPT
    page.locator("#leaderboard td.pipeline button").first.click()
    assert SCRIPT in page.locator("dialog .nameplate strong").all_inner_texts()
    assert page.locator("dialog td").all_inner_texts().count(SCRIPT) == 1
    page.keyboard.press("Escape")

    table = csv.DictReader(io.StringIO(saved(page, "Save Leaderboard as CSV")))
    assert next(table)["representation"] == f"'{odd}"
    assert r"=1+1 \<b\>a\_b\</b\> \| 5% \& \$x\\y ×" in saved(page, "Save Leaderboard as Markdown")
    assert (
        r"=1+1 \textless{}b\textgreater{}a\_b\textless{}/b\textgreater{} \textbar{} "
        r"5\% \& \$x\textbackslash{}y $\times$ l2"
    ) in saved(page, "Save Leaderboard as LaTeX")
    for figure in (f"mAP {HEAT}", "Precision and recall down each ranking"):
        drawing = ElementTree.fromstring(saved(page, f"Save {figure} as SVG"))
        assert odd in "".join(drawing.itertext())
    confusion = page.locator("#experiments .plot").first
    plotted(confusion)
    assert "<b>bold</b>" in confusion.locator(".ytick").all_text_contents()
    assert page.locator("main script, main b, main i, main img").count() == 0


@pytest.fixture(scope="module")
def every_figure(builder):
    toy = builder()
    dims = {toy.cell(f"pca(dim={d})", "l2", 8 / d): {"pca.dim": d} for d in (4, 8, 16)}
    toy.experiment("Size", dims)
    grid = itertools.product(range(5, 10), range(1, 6))
    toy.experiment(
        "Grid",
        {toy.cell("raw", f"lda(pca={p}, dim={d})"): {"lda.pca": p, "lda.dim": d} for p, d in grid},
    )
    toy.experiment("Clusters", {toy.cell("raw", "kmeans", task="clustering"): {}})
    toy.cell("raw", "l2", task="open_set", protocol="open_set")
    weights = [{"group_weights": np.array([1.0, 2, 3])}] * 2
    toy.cell("patches", "ilmnn", task="classification", protocol="video", arrays=weights)
    peak = results_table(toy.run())["map"][list(dims)].max()
    figure = {"source": "Table 1", "measure": "map", "cells": list(dims), "tolerance": 0.01}
    return toy.run(
        published=[
            Published(label="near", value=peak, **figure),
            Published(label="far", value=peak - 0.1, **figure),
        ],
        published_weights=Weights(source="Table 3", values=[1, 1, 1], deviations=[0] * 3),
    )


@pytest.fixture(scope="module")
def suite_file(every_figure, written_once):
    return written_once(every_figure)


@pytest.fixture
def suite_page(shown, suite_file):
    return shown(suite_file)


def test_the_save_buttons_give_the_files_of_the_command(every_figure, suite_page, tmp_path):
    (tmp_path / "run").mkdir()
    write_run(every_figure, tmp_path / "run")
    files = bench.export(tmp_path / "run", "all", format=["csv", "md", "tex"])
    page = go(suite_page)
    names = set()
    for board in range(4):
        page.get_by_label("Showing").select_option(index=board)
        for name, content in page.evaluate(SAVE_EVERY_TABLE):
            assert bytes(content) == (tmp_path / "run/exports" / name).read_bytes(), name
            names.add(name)
    views = {one.view for one in files.itertuples() if one.file.name in names}
    assert views >= {"leaderboard", "heat-map", "cost", "published", "size"}


def test_the_suites_own_figures(every_figure, suite_page):
    page = go(suite_page)
    assert published_summary(every_figure) in page.locator("#verdict").inner_text()
    assert re.findall(r"\d [a-z ]+(?=:)", page.locator("#published .note").inner_text()) == [
        "1 not reproduced",
        "1 reproduced",
    ]
    row = page.locator("#published tbody tr").first.inner_text()
    assert all(words in row for words in ("far", "best on test", "+0.1000", "not reproduced"))

    sweep, before, after = map(plotted, page.locator("#experiments .plot").all())
    table = results_table(every_figure)
    assert sweep[-1]["y"] == pytest.approx(table["map"][:3], abs=6e-4)
    grid = page.locator("#experiments .heat td button").all_text_contents()
    peak = table["map"][3:28].idxmax()
    expected = [f"{table['map'][cell]:.3f}" + "★" * (cell == peak) for cell in range(3, 28)]
    assert np.reshape(grid, (5, 5)).T.ravel().tolist() == expected
    assert np.trace(before[0]["z"]) < np.trace(after[0]["z"]) == round(60 * table["accuracy"][28])
    measured, published = plotted(page.locator("#weights .plot"))
    assert (measured["y"], published["y"]) == ([0.5, 1, 1.5], [1, 1, 1])

    for label, curve in {"open_set": "Open-set identification", "video": "refused"}.items():
        page.get_by_label("Showing").select_option(label=label)
        assert f"Divided by {label}." in page.locator("#verdict").inner_text()
        assert curve in page.locator("#curves").inner_text()
        assert len(plotted(page.locator("#curves .plot").first)) == 1
    page.locator("#leaderboard td.pipeline button").click()
    confusion = np.array(plotted(page.locator("dialog .plot").first)[0]["z"])
    right = every_figure.arrays[30, 0]["predicted"] == every_figure.faces["person"]
    assert (confusion.sum(), np.trace(confusion)) == (60, right.sum())


def test_nothing_sticks_out_on_a_phone_and_print_draws_every_chart(suite_page):
    page = go(suite_page, "board=0", width=360)
    page.locator("#leaderboard td.pipeline button").first.click()
    assert page.locator("dialog").evaluate("dialog => dialog.scrollWidth") == 360
    page.keyboard.press("Escape")
    assert page.locator(".plot:empty").count() > 0
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("main .plot:empty").count() == 0
    assert len(pipelines(page)) == 28
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    overflows = "nodes => nodes.map((node) => node.scrollWidth - node.clientWidth)"
    assert set(page.locator("main .scroll").evaluate_all(overflows)) == {0}


SPLIT_FIGURES = r"""() => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const split = [];
  while (texts.nextNode()) {
    const text = texts.currentNode;
    if (text.parentElement.closest("script, code, svg")) continue;
    for (const figure of text.data.matchAll(/\d\.\d{3}/g)) {
      const range = new Range();
      range.setStart(text, figure.index);
      range.setEnd(text, figure.index + figure[0].length);
      if (range.getClientRects().length > 1) split.push(figure[0]);
    }
  }
  return split;
}"""


@pytest.mark.parametrize("width", [360, 1280])
def test_no_figure_breaks_across_lines_in_a_wide_font(suite_page, width):
    page = go(suite_page, width=width)
    # Spacing widens whichever font is installed.
    page.evaluate("document.body.style.letterSpacing = '1.5px'")
    page.locator("#leaderboard td.pipeline button").first.click()
    split = page.evaluate(SPLIT_FIGURES)
    page.evaluate("document.body.style.letterSpacing = ''")
    assert split == []


def test_runs_stand_side_by_side(crossed, builder, opened):
    other = builder(people=8, name="other")
    other.cell("raw", "l2", 0.7)
    runs = crossed.run(), other.run()
    page = opened(*runs)
    both = page.locator("#side-by-side tr", has_text="raw × l2").locator(".score")
    assert both.all_inner_texts() == [f"{results_table(run)['map'][0]:.3f}" for run in runs]
    ranks = [results_table(run)["rank"][0] for run in runs]
    first = page.locator("#side-by-side tbody tr").first
    assert [mark.strip("★● #") for mark in first.locator(".mark").all_inner_texts()] == ["4", "1"]
    assert float(first.locator(".number").last.inner_text()) == np.mean(ranks)
    page.get_by_label("Showing").select_option(label="other")
    assert pipelines(page) == ["raw × l2"]


def test_a_thousand_cells_stay_small_and_usable(builder, opened, tmp_path):
    toy = builder(people=10, photos=4, shape=(56, 46))
    pictures = {"directions": toy.random.normal(size=(6, 56, 46))}
    for k in range(10):
        cells = (toy.cell(f"pca(dim={d})", f"lmnn(k={k})", arrays=pictures) for d in range(100))
        toy.experiment(f"k = {k}", {cell: {"pca.dim": d} for d, cell in enumerate(cells)})
    page = opened(toy.run())
    assert (tmp_path / "report.html").stat().st_size < 10**7
    # The scores alone must not use up the room.
    assert int(re.search(r"examples for (\d+)", page.locator("#provenance").inner_text())[1]) > 150
    assert page.locator(".heat td button").count() == 10
    assert "best of 100" in page.locator(".heat td button").first.inner_text()
    page.get_by_label("Only the best of each sweep").check()
    assert len(pipelines(page)) == 10
    page.get_by_label("Only the best of each sweep").uncheck()
    assert "15 of 1,000 rows" in page.locator("#leaderboard").inner_text()
    page.get_by_label("Filter").fill("dim=77) k=3")
    assert pipelines(page) == ["pca(dim=77) × lmnn(k=3)"]
    assert len(saved(page, "Save Leaderboard as CSV").splitlines()) == 2


def luminance(colour):
    channels = np.array(re.findall(r"[\d.]+", colour)[:3], float)
    channels /= 255 if colour.startswith("rgb") else 1
    linear = np.where(channels < 0.04045, channels / 12.92, ((channels + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


def test_the_heat_map_reads_without_colour(builder, opened):
    toy = builder(people=8)
    for step, noise in enumerate(np.linspace(0.3, 1.5, 60)):
        toy.cell(f"pca(dim={step // 6})", f"lda(dim={step % 6})", noise)
    squares = opened(toy.run()).locator(".heat td.ok")
    looks = squares.evaluate_all(
        "all => all.map((td) => "
        "[parseFloat(td.innerText), getComputedStyle(td).backgroundColor, td.style.color])"
    )
    ground, text = np.array([[*map(luminance, colours)] for _, *colours in sorted(looks)]).T
    assert len(ground) == 60
    assert (np.diff(ground) <= 0).all()
    contrast = (np.maximum(ground, text) + 0.05) / (np.minimum(ground, text) + 0.05)
    assert contrast.min() >= 4.5
