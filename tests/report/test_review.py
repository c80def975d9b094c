"""The review page in a browser: every case is reached, and the ticks come back as they were."""

import csv
import shlex

import numpy as np
import pytest

import bench
from bench.data.tables.table_files import read_table
from bench.report import review
from bench.report.review import Case, Face, Saving, Section, review_page
from bench.results.run import read_runs
from tests.report.browsing import downloaded

ODD = ['=1+1, "a"', "</script><b>Zoë", "two\nlines", "007"]
SUMMARY = {"data": "toy", "representation": "raw", "metric": "l2", "credit": "", "notes": []}


def page_text(pairs=1000):
    def question(row):
        line = {"row": row, "name": ODD[row % 4]}
        choices = {"Same": line | {"same": 1}, "Different": line | {"same": 0}}
        given = "Same" if row == 3 else None
        return Case(f"Pair {row}: {ODD[row % 4]}", [Face(row % 7), Face(7)], choices, given, line)

    sections = [
        Section("pairs", "Pairs", "Is it one person?", list(map(question, range(pairs)))),
        Section("groups", "Groups", "", [Case("All", [Face(row) for row in range(60)])]),
    ]
    saving = Saving("questions.csv", ["row", "name", "same"], "facebench --answers questions.csv")
    picture = np.full((8, 8), 128, np.uint8)
    return review_page("Toy", ["Look."], SUMMARY, sections, lambda r: (ODD[r % 4], picture), saving)


@pytest.fixture
def page(shown, tmp_path):
    (tmp_path / "review.html").write_text(page_text(), encoding="utf-8")
    page = shown(tmp_path / "review.html")
    yield page
    page.evaluate("localStorage.clear()")


def test_ticks_by_keyboard_survive_a_reload_and_are_saved_as_they_were(page):
    page.locator("#pairs input").first.focus()
    page.keyboard.type("121")
    page.keyboard.type("0")
    page.get_by_label("Cases").select_option("961 to 1,000")
    page.locator("#pairs .case").last.get_by_label("Different").check()
    page.reload()
    assert page.get_by_role("status").text_content() == "4 of 1,000 ticked"
    assert page.locator("#pairs .case").last.get_by_label("Different").is_checked()

    download = downloaded(page, "Save questions.csv")
    assert download.suggested_filename == "questions.csv"
    with download.path().open(encoding="utf-8", newline="") as file:
        lines = list(csv.DictReader(file))
    assert [line["same"] for line in lines] == ["1", "0", "1", *[""] * 996, "0"]
    assert lines[0]["name"] == f"'{ODD[0]}"
    download.save_as(path := download.path().with_suffix(".csv"))
    assert read_table(path)[0][1].texts.tolist() == ODD * 250


def test_the_keys_lead_on_to_the_next_page_and_a_group_shows_all_its_faces(page):
    page.locator("#pairs .case").last.focus()
    page.keyboard.type("12")
    assert page.locator("#pairs .case > p").first.text_content() == f"Pair 48: {ODD[0]}"
    assert page.locator("#pairs .case").first.get_by_label("Different").is_checked()
    page.get_by_role("button", name="Show all 60 faces").click()
    assert page.locator("#groups img").count() == 60
    assert page.locator("#groups input").count() == 0
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_each_picture_is_stored_once_and_their_number_is_limited(monkeypatch):
    assert page_text(100).count("data:image/jpeg") == 60
    monkeypatch.setattr(review, "MOST_PICTURES", 20)
    assert page_text(100).count("data:image/jpeg") == 20
    assert "Only the first 20 faces have pictures" in page_text(100)


def test_ticks_on_an_audit_reach_a_run_and_the_next_audit(shown, tmp_path, bench_command):
    random, person = np.random.default_rng(0), np.repeat(np.arange(30), 6)
    vectors = random.normal(size=(30, 64))[person] + random.normal(0, 0.3, (180, 64))
    labels = np.array([f"p{n}" for n in person], "U20")
    labels[[0, 60]], labels[12:14], labels[14] = ["p20", "p21"], '=Zoë, "Z"', "third"
    np.savez("my photos.npz", images=random.integers(256, size=(180, 9, 8), dtype="u1"), y=labels)
    np.save("net.npy", vectors)
    data = {"data": "my photos.npz", "embeddings": "net.npy", "metric": "l2", "jobs": 1}

    def review(folder, **more):
        bench.audit(**data, **more, out=folder)
        return shown(tmp_path / folder / "audit.html")

    def case(section, words):
        return page.locator(f"#{section} .case").filter(has_text=words)

    page = review("first")
    assert "The score is how much nearer" in page.locator("#suspects").text_content()
    case("suspects", "Filed as p20, looks like p0").get_by_label("Leave this photo out").check()
    case("suspects", "Filed as p21, looks like p10").get_by_label("Fine").check()
    for merge in page.locator("#aliases").get_by_label("Merge these people").all():
        merge.check()
    downloaded(page, "Save decisions.csv").save_as("decisions.csv")

    command = shlex.split(page.locator(".command").text_content())
    assert command[:3] == ["python", "-m", "bench"]
    assert bench_command(*command[3:], "--metric", "l2", "--jobs", "1", "--out", "run")[0] == 0
    [run] = read_runs(tmp_path / "run")
    labels[12:15] = "p2"
    assert run.faces["people"][run.faces["person"]].tolist() == labels[1:].tolist()

    page = review("second", leave_out="decisions.csv")
    assert page.locator("#aliases .case").count() == 0
    assert case("suspects", "Filed as p21").get_by_label("Fine").is_checked()
    case("suspects", "Filed as p21").get_by_label("Leave this photo out").check()
    downloaded(page, "Save decisions.csv").save_as("decisions.csv")
    faces = bench.load("my photos.npz", leave_out="decisions.csv")
    assert faces.labels.tolist() == np.delete(labels, [0, 60]).tolist()

    bench.audit((vectors, labels), metric="l2", out="third")
    assert "audit PHOTOS --embeddings FILE" in (tmp_path / "third/audit.html").read_text("utf-8")
