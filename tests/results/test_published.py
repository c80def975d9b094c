from bench.results.manifest import Published
from bench.results.published import published_summary
from bench.results.table import results_table
from tests.results.made_up import blurred, run_of


def test_the_summary_says_how_closely_figures_are_met():
    cells = {"a": blurred(0.5)}
    score = results_table(run_of(cells))["map"][0]
    figures = [
        Published(source=source, label="", measure="map", value=value, cells=[0], tolerance=allowed)
        for source, value, allowed in (
            ("two digits", round(score, 2), 0.1),
            ("two digits", round(score + 0.02, 2), 0.04),
            ("two digits", round(score + 0.02, 2), 0.01),
            ("two digits", 0.1, None),
            ("four digits", round(score + 0.0011, 4), 0.01),
            ("four digits", round(score, 2), 0.01),  # printed with two zeros at its end
        )
    ]
    assert published_summary(run_of(cells, published=figures)) == (
        "Published figures reproduced, of 5: 1 to the printed digit, 3 only within 0.04, 1 not."
    )
    assert published_summary(run_of(cells, published=figures[3:4])) is None
    assert published_summary(run_of(cells)) is None
