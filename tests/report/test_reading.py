"""What a reader does with the page, on one page that all these tests share."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

from bench.report.boards import boards_of
from bench.results.run import read_runs
from bench.results.table import results_table
from tests.data.score_reading import score_run
from tests.report.browsing import HEAT, downloaded, go, pipelines, plotted, ready, saved
from tests.report.test_export import ODD, RELEASED

pytestmark = pytest.mark.slow

LONG = f"{ODD} 王 " + " | ".join(["hog(cell=8, bins=9)"] * 8)
RANDOM = np.random.default_rng(0)
SAME, GROUP = np.arange(6000) % 2 == 0, np.repeat(["north", "south"], 3000)
SCORE = RANDOM.normal(size=6000) + 2.5 * SAME + 0.8 * (~SAME & (GROUP == "south"))


@pytest.fixture(scope="module")
def toy(builder):
    toy = builder(people=100, photos=4, shape=(8,))
    toy.faces["group"] = np.array(["north", "south", "training only"])[toy.person % 3]
    tested = toy.rows[toy.person % 3 < 2]
    for representation, metric in itertools.product(
        ["raw", "lbp(grid=(4, 4))", "pca", "daisy", "gabor", LONG], ["l2", "chi2", "l1", "linf"]
    ):
        ranking = toy.ranking(toy.random.uniform(0.5, 0.7), tested, tested)
        toy.cell(representation, metric, arrays=ranking, trial={"fit_seconds": toy.random.random()})
    # A sweep whose later cell is better by less than the three decimals shown.
    better = toy.ranking(1.0, tested, tested)
    worse = better | {"ranks": np.append(better["ranks"][:-1], better["ranks"][-1] + 1)}
    sweep = [toy.cell(f"zca(dim={d})", "l2", arrays=a) for d, a in enumerate([worse, better])]
    toy.experiment("Size", {cell: {"zca.dim": cell} for cell in sweep})
    notes = {"notes": ["Fitted on 30 of the 60 training faces."], "subsampled": True}
    for representation in ("raw", "pca", "daisy"):
        toy.cell(representation, "l2", protocol="other", trial=notes)
    toy.cell("raw", "emd", protocol="other", status="skipped", reason="try `sqrt` first")
    return toy.run(
        comparison="best_set", methods={"gabor": "Pixels, as ``load`` or `fit` gave them."}
    )


@pytest.fixture(scope="module")
def runs(toy, tmp_path_factory):
    file = tmp_path_factory.mktemp("scores") / "system.csv"
    pd.DataFrame({"score": SCORE, "same": SAME, "group": GROUP}).to_csv(file, index=False)
    (released,) = read_runs(RELEASED / "every_task")
    released.faces["group"] = np.array(["north", "south"])[released.faces["person"] % 2]
    return [toy, score_run({"system": file}, threshold=1.5), released]


@pytest.fixture(scope="module")
def shared(runs, written_once):
    return written_once(*runs)


@pytest.fixture
def page(shown, shared):
    return go(shown(shared))


def show(page, runs, task):
    go(page, f"board={[board.task.name for board in boards_of(runs)].index(task)}")


def state(page):
    """What the controls say, and what the page shows."""
    return page.evaluate("""() => {
      const [one, text] = [(s) => document.querySelector(s), (s) => one(s).textContent];
      return {
        board: [one(".bar select").selectedIndex, one("article:not([hidden])").dataset.board],
        measure: [one("#heat-map select").value, one(".heat").ariaLabel],
        filter: [one("[type=search]").value, one("#leaderboard tbody").rows.length],
        cell: one("dialog").open && text("#cell-title"),
      };
    }""")


def test_a_link_a_reload_and_back_restore_board_measure_filter_and_cell(page):
    states = [state(page)]
    for act in (
        lambda: page.get_by_label("Showing").select_option(index=1),
        lambda: page.locator("#heat-map").get_by_label("Measure").select_option(label="Rank-1"),
        lambda: page.get_by_label("Filter").press_sequentially("pca"),
        lambda: page.locator("#leaderboard td.pipeline button").click(),
    ):
        act()
        states.append(state(page))
    assert states[-1] == {
        "board": [1, "1"],
        "measure": ["rank1", "Rank-1 of every representation with every metric"],
        "filter": ["pca", 1],
        "cell": "pca × l2",
    }
    page.reload()
    assert state(ready(page)) == states[-1]
    for earlier in states[-2::-1]:
        page.go_back()
        assert state(page) == earlier
    for later in states[1:]:
        page.go_forward()
        assert state(page) == later
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Curves").click()
    assert page.url.endswith("#board=1&measure=rank1&filter=pca&at=curves")


def test_an_address_that_names_nothing_gives_the_first_page(page):
    first = state(page)
    go(page, "board=99&measure=constructor&cell=length&sort=-x&curves-0=map.x&cost=1")
    assert state(page) == first


def test_a_board_shows_only_its_own_cautions(page):
    assert "only a sample" not in page.locator("#verdict").inner_text()
    assert "sweep's peak" in page.locator("#verdict").inner_text()
    go(page, "board=1")
    assert "only a sample" in page.locator("#verdict").inner_text()
    assert "sweep's peak" not in page.locator("#verdict").inner_text()


def test_all_measures_keeps_the_sort(page):
    unsorted = pipelines(page)
    page.locator("#leaderboard").get_by_role("button", name="Fit (s)").click()
    by_fit = pipelines(page)
    page.get_by_label("All measures").check()
    assert pipelines(page) == by_fit != unsorted
    assert page.locator("#leaderboard [aria-sort=ascending]").inner_text() == "Fit (s)"


def test_picked_curves_outlast_a_change_of_board(page):
    picked = page.locator(".picks li > span:nth-child(2)").all_text_contents
    go(page, "curves-0=0.1")
    page.get_by_label("Pipeline to add").evaluate(
        "list => list.selectedIndex = [...list].findIndex((o) => o.text.endsWith('pca × l2'))"
    )
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_label("Showing").select_option(index=1)
    assert sorted(map(str.strip, picked())) == ["pca × l2", "raw × l2"]
    page.get_by_label("Showing").select_option(index=0)
    assert list(map(str.strip, picked())) == ["raw × l2", "raw × chi2", "pca × l2"]


def test_the_filter_finds_what_people_type(page):
    for typed in ("lbp chi2", "LBP χ²", "chi-squared, lbp", "lbp x Chi2", "grid = (4,4)×chi^2"):
        page.get_by_label("Filter").fill(typed)
        assert pipelines(page) == ["lbp(grid=(4, 4)) × chi2"], typed
    page.get_by_label("Filter").fill("gabor/L∞")
    assert pipelines(page) == ["gabor × linf"]
    page.get_by_label("Filter").fill("sift")
    assert "0 of 26 rows" in page.locator("#leaderboard").inner_text()


def test_the_roc_and_det_are_straight_lines_through_true_rates(page, runs):
    show(page, runs, "scores")
    (roc,), (det,) = map(plotted, page.locator("#curves .plot").all())
    assert "shape" not in roc["line"]
    impostors = np.sort(SCORE[~SAME])[::-1]
    rates = np.geomspace(0.005, 0.9, 60)
    true = [np.mean(SCORE[SAME] > impostors[int(rate * 3000)]) for rate in rates]
    drawn = np.interp(np.log(rates), np.log(roc["x"]), roc["y"])
    assert drawn == pytest.approx(true, abs=0.012)
    # Two normal distributions give a line of slope -1 on these axes.
    assert np.polyfit(det["x"], det["y"], 1)[0] == pytest.approx(-1, abs=0.15)


def test_a_sweeps_peak_is_picked_from_exact_scores(page, toy):
    worse, better = results_table(toy)["map"][[24, 25]]
    assert worse < better
    assert round(worse, 3) == round(better, 3)
    assert page.locator("#experiments td.pipeline button").first.inner_text() == "zca(dim=1) × l2"


def test_the_cost_legend_names_the_measure_that_it_is_about(page):
    page.locator("#cost").get_by_label("Measure").select_option(label="Rank-1")
    assert page.locator("#cost .legend li > :last-child").all_inner_texts() == [
        "Nothing cheaper matches its Rank-1; # is the rank by mAP",
        "Behind the best by mAP",
        "Cannot be told from the best by mAP",
    ]


def test_groups_get_both_error_rates_and_no_eer(page, runs):
    show(page, runs, "scores")
    for group in ("north", "south"):
        accepted, same = SCORE[group == GROUP] >= 1.5, SAME[group == GROUP]
        shown = page.locator("#groups tr", has_text=group).locator(".score").all_inner_texts()
        assert shown == [f"{accepted[~same].mean():.4f}", f"{1 - accepted[same].mean():.4f}"]
    assert "more common for south (" in page.locator("#verdict").inner_text()
    show(page, runs, "verification")
    assert "north" in page.locator("#groups").inner_text()
    assert "EER" not in page.locator("#groups").inner_text()


def test_what_cannot_be_shown_is_said(page):
    assert "no test faces to match: training only." in page.locator("#groups").inner_text()
    go(page, "cell=0.0")
    assert "What it learned\n\nThere is nothing to draw" in page.locator("dialog").inner_text()


def test_thresholds_are_shown_and_explained(page, runs):
    show(page, runs, "scores")
    threshold = f"{results_table(runs[1])['eer_threshold'][0]:.5g}"
    assert f"Threshold for EER {threshold}" in page.locator("#verdict").inner_text()
    assert threshold in page.locator("#thresholds td").all_inner_texts()
    assert "similarity at or over the threshold" in page.locator("#thresholds").inner_text()


def test_hover_text_names_each_number(page, runs):
    show(page, runs, "scores")
    (roc,) = plotted(page.locator("#curves .plot").first)
    _, *numbers = roc["hovertext"][5].split("<br>")
    assert re.fullmatch(r"False .*: [\d.]+ % True .*: [\d.]+ Threshold: [\d.]+", " ".join(numbers))


def test_the_glossary_has_the_abbreviations(page):
    terms = re.findall(r"\w+", " ".join(page.locator("#glossary dt").all_inner_texts()))
    assert {"TAR", "FAR", "DIR", "EER", "FMR", "FNMR", "FPIR", "FNIR"} <= set(terms)


def test_backticks_are_set_as_code(page):
    go(page, "board=1&cell=0.16")
    assert page.locator("dialog .steps code").count() == 2
    assert page.locator(".unscored code").all_text_contents() == ["sqrt"]
    assert "`" not in page.locator("main").text_content() + page.locator("dialog").text_content()


def test_a_long_table_keeps_its_headings_in_view(page):
    page.locator("#leaderboard").get_by_role("button", name="Show more").click()
    page.locator("#leaderboard tbody tr").nth(17).evaluate("row => row.scrollIntoView()")
    parts = (".bar", "#leaderboard .scroll", "#leaderboard thead")
    page.locator("#leaderboard").evaluate("section => section.scrollIntoView()")
    bar, box, head = (page.locator(part).bounding_box() for part in parts)
    assert page.locator(parts[1]).evaluate("box => box.scrollTop") > 300
    assert bar["y"] + bar["height"] <= head["y"] == pytest.approx(box["y"], abs=2)


def test_files_are_named_after_their_run_and_view(page):
    go(page, "board=1&measure=rank1")
    buttons = ("Save Leaderboard as CSV", f"Save Rank-1 {HEAT} as CSV")
    names = [downloaded(page, button).suggested_filename for button in buttons]
    assert names == ["toy-other-leaderboard.csv", "toy-other-heat-map-rank1.csv"]


def test_filtered_and_sorted_rows_are_saved_and_fit(page, compiled):
    go(page, "all=1")
    whole = saved(page, "Save Leaderboard as LaTeX")
    page.get_by_label("Filter").fill("chi2")
    page.locator("#leaderboard").get_by_role("button", name="Fit (s)").click()
    rows = pd.read_csv(downloaded(page, "Save Leaderboard as CSV").path())
    assert (set(rows["metric"]), len(rows)) == ({"chi2"}, 6)
    assert rows["fit_seconds"].is_monotonic_increasing
    part = saved(page, "Save Leaderboard as LaTeX")
    assert set(part.splitlines()) < set(whole.splitlines())
    compiled(whole, part, saved(page, f"Save mAP {HEAT} as LaTeX"))
