"""What a reader met in the browser: wrong words and numbers, and controls that got in the way."""

import re

import numpy as np
import pandas as pd
import pytest

import bench
from bench.report import boards
from bench.report.boards import boards_of
from bench.report.exhibits import catalogue
from bench.report.exhibits.exhibit import Exhibit
from bench.report.shapes import Axis, Chart, Series
from bench.report.tables import Column, Table, number_column, rate, text_column
from bench.results.manifest import SplitRecord
from bench.results.run import read_runs
from bench.results.table import results_table
from tests.data.score_reading import score_run
from tests.report.browsing import downloaded, go, pipelines, plotted, ready
from tests.report.test_export import RELEASED

pytestmark = pytest.mark.slow

UNBROKEN = "W" * 70
STRENGTHS = (0, 0.25, 0.5, 1)


@pytest.fixture(scope="module")
def models(builder):
    """Two models of different sizes, with a gap in the heat map, and a clustering."""
    toy = builder(people=40, labels=[UNBROKEN], shape=(128,), name=UNBROKEN)
    toy.data.embeddings = ["big", "small"]
    for name, size in {"big": 128, "small": 64}.items():
        for metric, noise in {"l2": 0.6, "wccn": 0.6, "linf": 1.6}.items():
            toy.cell(name, metric, noise, trial={"feature_size": size if metric == "l2" else 9})
    toy.cell("big | l2norm", "wccn", 0.7)
    for dim in range(1, 31):
        toy.cell(f"big | pca(dim={dim})", "wccn", 1)
    toy.cell("big", f"{UNBROKEN}(a={UNBROKEN})", status="failed", reason=UNBROKEN)
    toy.cell("big", "kmeans", task="clustering")
    run = toy.run(comparison="best_set", title=UNBROKEN, command=f"bench {UNBROKEN}")
    split = SplitRecord(fingerprint="", train=200, train_people=40, searched=199)
    run.manifest.protocols[0].splits = [split]
    return run


@pytest.fixture(scope="module")
def page_file(models, written_once):
    return written_once(models)


@pytest.fixture
def page(shown, page_file):
    return go(shown(page_file))


def rows(page, selector):
    return page.locator(f"{selector} tbody tr").evaluate_all(
        "rows => rows.map((row) => [...row.cells].map((cell) => cell.innerText.trim()))"
    )


def test_the_verdict_gives_each_models_size_and_names_what_is_worse(page):
    said = page.locator("#verdict").inner_text()
    assert "128 numbers each from big, 64 numbers each from small." in said
    assert "Clearly worse than l2: linf." in said


def test_a_clustering_is_not_described_as_retrieval(page):
    assert "(mAP;" in page.locator(".across").inner_text()
    said = go(page, "board=1").locator("#verdict").inner_text()
    assert "200 faces, is sorted into clusters" in said
    assert not re.search("Divided by|mAP", said)


def test_a_learned_metric_is_not_said_to_learn_nothing(page):
    said = go(page, "cell=1").locator("dialog").inner_text()
    assert "big × wccn" in said
    assert not re.search("fixed distance|learns nothing", said)


def test_blank_squares_have_a_key(page):
    blank = page.locator("#heat-map .map", has=page.locator("td.blank")).first
    assert "not run" in blank.locator(".key").all_inner_texts()


def test_no_row_that_is_behind_has_a_gap_of_nothing(builder, opened, monkeypatch):
    gaps = {
        "0": (True, 0, 0),
        "0–0.020": (True, 0, 0.02),
        "0.0002–0.020": (False, 0.00024, 0.02),
        "over 0–0.007": (False, 1e-9, 0.007),
        "over 0–0.0001": (False, 0, 0.00002),
    }
    toy, ordered = builder(), boards.leaderboard
    for number in range(len(gaps)):
        toy.cell(f"pca(dim={number})", "l2", 0.5)
    fields = pd.DataFrame(gaps.values(), columns=["ties_best", "gap_low", "gap_high"]).to_dict(
        "list"
    )
    monkeypatch.setattr(boards, "leaderboard", lambda table: ordered(table).assign(**fields))
    page = opened(toy.run(comparison="best_set"))
    assert page.locator("td[data-label='Gap to the best']").all_inner_texts() == [*gaps]


def test_a_rare_rate_is_one_in_so_many_and_its_file_keeps_the_number(opened, tmp_path):
    same, group = np.arange(12_000) % 6000 < 60, np.repeat(["north", "south"], 6000)
    score = np.where(same, 2.0, 0.0) + np.random.default_rng(0).random(12_000) / 2
    score[[100, *range(7000, 7099)]] = 1.5
    file = tmp_path / "scores.csv"
    pd.DataFrame({"score": score, "same": same, "group": group}).to_csv(file, index=False)
    page = opened(score_run({"system": file}, threshold=1))
    rates = page.locator("#groups td[data-label='False matches (FMR)'] .score")
    assert rates.all_inner_texts() == ["1 in 5,900", "0.0167"]
    assert not re.search(r"\de-\d", page.locator("#groups").inner_text())
    saved = pd.read_csv(downloaded(page, "Save Error rates by group as CSV").path())
    assert saved["fmr"].tolist() == pytest.approx([1 / 5940, 99 / 5940])


@pytest.fixture
def exhibited(builder, opened, monkeypatch):
    """A page whose section "effects" shows this table or chart."""

    def show(table, figure=None):
        exhibit = Exhibit("toy", "effects", "", table, figure)
        monkeypatch.setattr(catalogue, "OF_BOARD", [lambda board, choices: [exhibit]])
        (toy := builder()).cell("raw", "l2")
        return opened(toy.run())

    return show


def test_rare_rates_with_their_intervals_fit_a_phone(exhibited):
    found = [{"fmr": 1.2e-4, "fmr_low": 1.6e-6, "fmr_high": 4.2e-4}]
    columns = [number_column(pose, "fmr", found, rate) for pose in ("frontal", "profile")]
    page = go(exhibited(Table("Poses", [text_column("", "", ["frontal"]), *columns])), width=360)
    assert page.locator("#effects .scroll").evaluate("b => b.scrollWidth - b.clientWidth") == 0


def test_an_axis_of_shares_is_in_per_cent_as_its_points_are(exhibited):
    axes = Axis("Dropped", percent=True), Axis("Queries a second", "log")
    chart = Chart("Shares", *axes, [Series("", [0, 0.4], [2000, 90_000])])
    plotted(plot := exhibited(None, chart).locator("#effects .plot"))
    assert "20%" in plot.locator(".xtick").all_text_contents()
    assert "10k" in plot.locator(".ytick").all_text_contents()


def test_a_section_link_moves_the_focus(page):
    page.get_by_role("link", name="Leaderboard").press("Enter")
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.closest('section').id") == "leaderboard"


def test_only_a_click_outside_closes_a_pipeline(page):
    page.locator("#leaderboard td.pipeline button").first.dblclick(position={"x": 2, "y": 5})
    assert page.locator("dialog").is_visible()
    words = page.locator("dialog .costs dt").first
    words.dblclick()
    words.hover()
    page.mouse.down()
    page.mouse.move(5, 400)
    page.mouse.up()
    assert page.locator("dialog").is_visible()
    page.mouse.click(5, 400)
    assert not page.locator("dialog").is_visible()


def test_a_reload_keeps_the_rows_shown_and_the_place(page):
    page.get_by_role("link", name="Heat map").click()
    page.locator("#leaderboard").get_by_role("button", name="Show more").click()
    places = "[scrollY, document.querySelector('#leaderboard .scroll').scrollTop]"
    before = page.evaluate(places)
    page.reload()
    assert len(pipelines(ready(page))) == 38
    assert page.evaluate(places) == pytest.approx(before, abs=2)
    assert min(before) > 300


def test_the_filter_takes_whole_words_where_there_are_any(page):
    for typed, found in {
        "l2": {"big × l2", "small × l2"},
        "l2n": {"big | l2norm × wccn"},
        "dim=1": {"big | pca(dim=1) × wccn"},
    }.items():
        page.get_by_label("Filter").fill(typed)
        assert set(pipelines(page)) == found


@pytest.mark.parametrize("address", ["board=0", "board=1", "cell=0", "cell=37"])
def test_long_names_do_not_stick_out_on_a_phone(page, address):
    go(page, address, width=360)
    page.locator("details").evaluate_all("all => all.forEach((one) => (one.open = true))")
    boxes = page.locator("html, dialog[open], .table .scroll")
    assert set(boxes.evaluate_all("all => all.map((b) => b.scrollWidth - b.clientWidth)")) == {0}


def test_a_heat_map_as_wide_as_the_default_suites_fits_a_phone(builder, opened):
    toy = builder(people=4)
    for representation, metric in np.ndindex(6, 11):
        toy.cell(f"r{representation}", f"m{metric}")
    page = go(opened(toy.run()), width=360)
    boxes = page.locator("html, #heat-map .scroll")
    assert boxes.evaluate_all("all => all.map((b) => b.scrollWidth - b.clientWidth)") == [0, 0]


def test_a_long_table_is_searched_and_shows_whole_names_with_faces(exhibited):
    names = [f"{UNBROKEN}/photo_{n}.jpg" for n in range(300)]
    faces = [n % 60 for n in range(300)]
    table = Table("Photos", [Column("Photo", {"name": names}, names, "file", faces=faces)])
    page = go(exhibited(table), width=360)
    while (more := page.locator("#effects").get_by_role("button", name="Show more")).is_visible():
        more.click()
    assert page.locator("#effects td img").count() == 300
    page.get_by_label("Find").fill("photo_59")
    assert rows(page, "#effects") == [[names[59]]]
    assert page.locator("#effects .scroll").evaluate("b => b.scrollWidth - b.clientWidth") == 0


def test_accuracy_and_its_standard_error_have_the_same_decimals(opened):
    [run] = read_runs(RELEASED.parents[1] / "format2/runs/pairs")
    page, best = opened(run), boards_of([run])[0].recommended
    accuracy, error = (f"{best[name]:.4f}" for name in ("accuracy", "accuracy_se"))
    assert re.match(f"{accuracy} .*± {error} ", page.locator(".merit").first.inner_text(), re.S)
    shown = " ".join(rows(page, "#leaderboard")[best["place"]]).split()
    assert {accuracy, error} <= set(shown)


def test_side_by_side_ranks_by_the_measure_shown_and_keeps_its_names(builder, opened):
    toy = builder(people=30)
    protocols = [f"disjoint(train={n}, {'x' * 20}=1)" for n in range(14)]
    for protocol in protocols:
        for name in ("raw", "lbp", "pca"):
            toy.cell(name, "l2", 0.8, protocol=protocol)
    table = results_table(run := toy.run(comparison="best_set"))
    ranks = table.groupby("protocol")["rank1"].rank(method="min", ascending=False)
    assert (ranks != table["rank"]).any()
    expected = ranks[table["representation"] == "raw"].astype(int).tolist()

    page = go(opened(run), "side-by-side-measure=rank1")
    raw = page.locator("#side-by-side tr", has_text="raw × l2")
    assert [int(m.strip("★ #")) for m in raw.locator(".mark").all_inner_texts()] == expected
    saved = pd.read_csv(downloaded(page, "Save Side by side as CSV").path(), index_col=0)
    assert saved.filter(regex=" rank$").loc["raw"].tolist() == expected
    box = page.locator("#side-by-side .scroll")
    assert box.evaluate("box => (box.scrollLeft = 9999, box.scrollLeft)") > 0
    assert raw.locator("td").first.bounding_box()["x"] == pytest.approx(box.bounding_box()["x"])


def test_each_kind_of_damage_has_a_winner_and_its_drop(builder, opened):
    toy = builder(people=30)
    for kind in ("blur", "mask"):
        for strength in STRENGTHS:
            protocol = f"disjoint(degrade='{kind}', strength={strength})"
            toy.cell("raw", "l2", 0.3 + strength, protocol=protocol)
            toy.cell("raw", f"for {kind}", 0.5 + 0.3 * strength, protocol=protocol)
    scores = results_table(run := toy.run(comparison="best_set"))["map"]
    page = opened(run)
    assert [[cell.split("\n")[0] for cell in row[:5]] for row in rows(page, "#side-by-side")] == [
        [
            f"degrade='{kind}', strength=0…1",
            f"raw × for {kind}",
            *(f"{scores[cell]:.3f}" for cell in (mild, worst)),
            f"{scores[mild] - scores[worst]:+.3f}",
        ]
        for kind, mild, worst in (("blur", 1, 7), ("mask", 9, 15))
    ]
    assert page.locator("#side-by-side .scroll").evaluate("b => b.scrollWidth - b.clientWidth") == 0
    assert page.locator("nav a:visible").all_inner_texts()[:2] == ["Verdict", "Side by side"]


def test_damage_that_nothing_survives_has_no_winner_of_its_own(builder, opened):
    toy = builder(people=30)
    for strength, noise in zip(STRENGTHS, (0.3, 0.5, 0.7, 1000), strict=True):
        for metric in ("l1", "l2"):
            toy.cell(
                "raw", metric, noise, protocol=f"disjoint(degrade='mask', strength={strength})"
            )
    page = opened(toy.run(comparison="best_set"))
    [row] = rows(page, "[aria-label='The winner for each kind of damage']")
    assert (row[0], row[-1]) == ("strength=0…0.5", "With more, no better than chance")


@pytest.fixture(scope="module")
def vectors():
    random, person = np.random.default_rng(0), np.repeat(np.arange(150), 4)
    faces = 1 + random.normal(size=(150, 15))[person] + random.normal(0, 0.4, (600, 15))
    return faces * random.uniform(0.2, 5, (600, 1)), person


def test_the_calibration_has_values_to_read(vectors, shown, tmp_path):
    found = bench.calibrate(vectors, metric="cosine", fmr=0.0005, out=tmp_path, jobs=1)
    page, table = shown(tmp_path / "calibration.html"), found.by_threshold()
    assert "at most 1 in 2,000," in page.locator(".advice").inner_text()
    misses = page.locator("figure", has_text="Misses (FNMR)").locator("circle title")
    values = [re.findall(r"[\d.]+", text)[:2] for text in misses.all_text_contents()]
    np.testing.assert_allclose(np.array(values, float), table[["threshold", "fnmr"]], atol=6e-4)
    threshold, seen, _, missed = page.locator("tr.tied td").all_inner_texts()
    assert (float(threshold), missed[:5]) == (found.threshold, f"{found.fnmr:.3f}")
    assert 1 / int(seen.removeprefix("1 in ").replace(",", "")) == pytest.approx(found.fmr, 0.05)
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_each_index_is_built_again_from_the_pages_words(vectors, shown, tmp_path):
    faiss = pytest.importorskip("faiss")
    indexes = ["hnsw(m=4, ef_search=2)", "ivf(nprobe=1)", "pq(m=4)", "ivf_pq(m=8, nprobe=3)"]
    metrics = ["cosine", *(f"cosine | {one}" for one in indexes), "l2 | ivf(nprobe=4)"]
    results = bench.run(data=vectors, metric=metrics, out=tmp_path, jobs=1).set_index("metric")
    page, (faces, person) = shown(tmp_path / "report.html"), vectors
    recipes = rows(page, "[aria-label='Each index in faiss']")
    assert len(recipes) == 5
    for pipeline, dimension, factory, metric, parameters, preparation, training in recipes:
        lengths = {"scaled to unit length": np.linalg.norm(faces, axis=1), "as they are": 1}
        prepared = np.zeros((600, int(dimension)), np.float32)
        prepared[:, :15] = (faces.T / lengths[preparation]).T
        index = faiss.index_factory(int(dimension), factory, getattr(faiss, metric))
        faiss.ParameterSpace().set_index_parameters(index, parameters)
        order = np.random.default_rng(1).permutation(600)
        index.train(prepared[order[: int(training)]])
        index.add(prepared[order])
        found = order[index.search(prepared, 12)[1]]
        nearest = [next(row for row in own if row != query) for query, own in enumerate(found)]
        result = results.loc[pipeline.partition("×")[2].strip()]
        size = len(faiss.serialize_index(index)) / 600
        assert size == pytest.approx(result["bytes_per_face"], 0.01)
        assert result["rank1_low"] < np.mean(person[nearest] == person) < result["rank1_high"]

    for plot in page.locator("#frontier .plot").all():
        labels = [text for trace in plotted(plot) for text in trace.get("text") or () if text]
        assert len(labels) > 1
        assert set(labels) <= {"exact", "hnsw(4, 2)", "ivf(1)", "pq(4)", "ivf_pq(8, 3)"}
    page.get_by_label("Cost", exact=True).select_option("Bytes per face")
    drawn = {x for trace in plotted(page.locator("#cost .plot")) for x in trace["x"]}
    assert sorted(drawn) == pytest.approx(sorted(set(results["bytes_per_face"])), 1e-5)
