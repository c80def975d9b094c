"""One answer for a run with several conditions."""

from dataclasses import replace

import numpy as np

from bench.advice.answer import answer, verdict_of
from bench.advice.datasets import across_datasets
from bench.report.notebook import with_verdict
from bench.results.table import joined_table
from tests.results.made_up import FACES, blurred, run_of

SHARP, POOR, NOISE = FACES.samples, blurred(1), blurred(1000)


def datasets(*each):
    return [run_of(cells, replace(FACES, name=f"set {n}")) for n, cells in enumerate(each)]


def protocols(*each):
    """One run with a protocol for each."""
    first, *others = (run_of(cells, spec=f"p{n}") for n, cells in enumerate(each))
    manifest = first.manifest
    for run in others:
        first.arrays.update({(len(manifest.cells) + c, t): v for (c, t), v in run.arrays.items()})
        manifest.cells += run.manifest.cells
        manifest.protocols += run.manifest.protocols
    return first


def test_the_pipeline_that_wins_everywhere_is_the_answer():
    found = answer(datasets({"a": POOR, "b": SHARP}, {"a": blurred(2), "b": POOR}))
    assert (found.headline, found.pick) == ("Use b × l2.", (0, 1))
    assert "At its weakest, under protocol on set 1" in found.reasons[1]


def test_conditions_that_disagree_say_so_and_pick_nothing():
    runs = datasets({"a": POOR, "b": SHARP}, {"a": SHARP, "b": POOR})
    found = answer(runs)
    assert found.headline.startswith("The 2 conditions disagree")
    assert found.pick is None
    page = with_verdict(joined_table(runs), runs)._repr_html_()
    assert page.index(found.headline) < page.index("Use b × l2.")


def test_a_pipeline_that_ran_in_only_some_conditions_is_never_the_answer():
    run = protocols({"some": SHARP, "all": POOR}, {"all": POOR, "other": blurred(2)})
    found = answer([run])
    assert found.pick is None
    assert "some × l2 is the choice in 1 and ran in 1" in found.reasons[0]
    assert verdict_of(run, 0).headline == "In this condition alone, the choice is some × l2."


def test_one_that_is_behind_nowhere_beats_one_that_wins_more_often():
    near = SHARP + np.random.default_rng(2).normal(0, 0.01, SHARP.shape)
    close = {"a": SHARP, "b": SHARP}
    found = answer(datasets(close, close, {"a": POOR, "b": near}))
    assert found.headline == "Use b × l2."
    assert found.reasons[0] == "It is the choice in 1 of the 3 conditions, and behind in none."


def test_a_condition_at_chance_has_no_vote_but_is_mentioned():
    found = answer(datasets({"a": POOR, "b": SHARP}, {"a": NOISE, "b": NOISE[::-1]}))
    assert found.headline == "Use b × l2."
    assert found.reasons[-1] == "In 1 of the 2, nothing can be told from chance."


def test_datasets_with_their_own_protocols_and_pipelines_share_a_table():
    first = run_of({"a": POOR, "b": SHARP}, replace(FACES, name="x"), spec="given")
    second = run_of({"c": NOISE, "b": SHARP, "a": POOR}, replace(FACES, name="y"), spec="disjoint")
    table = across_datasets([first, second])
    assert table.representation.tolist() == ["b", "a", "c"]
    assert table.protocol.tolist() == ["given / disjoint", "given / disjoint", "disjoint"]
    np.testing.assert_array_equal(table.mean_rank, [1, 2, np.nan])
    assert table.good_on_all.tolist() == [True, False, False]
