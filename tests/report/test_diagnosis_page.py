"""Why it fails, as a reader meets it in a browser."""

from dataclasses import replace

import numpy as np
import pytest

from bench.data.load import from_arrays
from tests.diagnosis.test_factors import BLUR, PERSON, X, examined
from tests.report.browsing import go

pytestmark = pytest.mark.slow

NAMES = np.array([f"<b>a folder with a long name/{p}/{n:04}.jpg" for n, p in enumerate(PERSON)])
LIGHT = np.where(BLUR > 0.7, "night", "day")


@pytest.fixture(scope="module")
def found():
    columns = {"blur": BLUR, "light": LIGHT}
    faces = replace(from_arrays(X, PERSON), names=NAMES, attributes=columns, grouped_by=("light",))
    return examined(faces, task="verification", threshold=0.3)[1]


@pytest.fixture(scope="module")
def report(found, written_once):
    return written_once(found.run)


@pytest.mark.parametrize("width", [1280, 360])
def test_each_question_is_answered_within_the_page(shown, report, found, width):
    page = go(shown(report), width=width)
    for section, said in {
        "groups": "by both photos of a pair",
        "factors": f"{found.factors.factor[0]} matters most",
        "discard": f"Whom {found.discarding[1].cutoff} drops",
        "enrolment": "Enrol ",
        "errors": f"of {len(found.errors):,} rows",
    }.items():
        assert said in page.locator(f"#{section}").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_least_of_the_errors_is_found_by_its_whole_name(shown, report, found):
    page, last = go(shown(report)), found.errors.iloc[-1]
    page.locator("#errors").get_by_label("Find").fill(f"{last['name']} {last.other_name}")
    row = page.locator("#errors tbody tr", has_text=last["name"]).filter(has_text=last.other_name)
    assert last.kind in row.inner_text()
