"""A library's page in a browser: from ticks to groups that heed them."""

import numpy as np
import pandas as pd

import bench
from tests.report.browsing import downloaded


def test_ticks_become_answers_and_doubtful_groups_come_first(shown, tmp_path):
    rng, out = np.random.default_rng(0), tmp_path / "library"
    vectors = rng.normal(size=(30, 32)).repeat(4, 0) + 0.8 * rng.normal(size=(120, 32))
    first = bench.cluster(vectors, out=out)
    page = shown(out / "clusters.html")
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    in_doubt = ["in doubt" in text for text in page.locator("#groups .case").all_text_contents()]
    assert in_doubt[0]
    assert in_doubt == sorted(in_doubt, reverse=True)

    page.locator("#questions input").first.focus()
    page.keyboard.type("1232")
    downloaded(page, "Save questions.csv").save_as(tmp_path / "questions.csv")
    page.evaluate("localStorage.clear()")
    second = bench.cluster(vectors, answers=tmp_path / "questions.csv", out=out)
    assert [*second.answers["same"]] == [1, 0, "?", 0]
    groups, asked = second.clusters["cluster"].to_numpy(), first.questions.iloc[[0, 1, 3]]
    assert list(groups[asked["row"]] == groups[asked["other_row"]]) == [True, False, False]
    assert pd.merge(second.questions, second.answers, on=["row", "other_row"]).empty
