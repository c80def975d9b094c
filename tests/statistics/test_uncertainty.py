import numpy as np
import pytest
from scipy.stats import binomtest, ttest_rel

from bench.statistics.estimates import ALPHA, estimate
from bench.statistics.paired import Rivals, against_best, difference, holm
from bench.statistics.query_scores import QueryScores
from tests.statistics.simulation import (
    WORLDS,
    World,
    coverage,
    declared_worse,
    false_alarms,
    power,
    simulate,
)


def estimated(trials, person, splits=None):
    person = np.asarray(person)
    faces, weights = np.arange(len(person)), np.ones(len(person))
    scores = [QueryScores(("map",), faces, np.array([v], float), weights) for v in trials]
    return estimate(scores, splits or range(len(trials)), person)


def interval(scores):
    return np.ravel(scores.intervals())


@pytest.mark.parametrize(
    ("title", "measures", "draws"),
    [
        ("16 people, all alike in spread", ["map", "rank1"], 200),
        ("20 people, unequal photo counts", ["map", "rank1"], 200),
        ("`holdout`, the same 3 classes × 50", ["rank1"], 40),
        ("`open_set`, 20 people", ["open_auc", "dir_at_0.1"], 200),
        ("`verification`, 20 people", ["eer", "tar_at_0.01"], 100),
        pytest.param("`random_disjoint`, 40 people", ["map"], 200, marks=pytest.mark.slow),
    ],
)
def test_intervals_cover_and_false_alarms_are_rare(title, measures, draws):
    found = simulate(WORLDS[title], draws)
    covered = coverage(found)
    for measure in measures:
        assert covered[measure][1] >= 0.9
        assert false_alarms(found, measure) <= 0.08


def test_intervals_are_not_needlessly_wide():
    found = [one for (one,) in simulate(World(), 150, methods=1)]
    at = found[0].names.index("map")
    widths = [np.ptp(np.array(one.intervals())[:, at]) for one in found]
    assert np.mean(widths) < 1.4 * 2 * 1.96 * np.std([one.values[at] for one in found])


def test_a_real_difference_is_found():
    assert power(World(), 40, blur=0.5)[1] > 0.7


def test_a_method_as_good_as_any_is_rarely_left_out_of_the_best_set():
    """Of equal methods any one is the truly best, and the promise is made to that one."""
    worse = declared_worse(simulate(World(people=16), 150, methods=6), "map")
    assert worse.mean() <= ALPHA


def test_a_perfect_score_is_not_certain():
    few, many = (
        interval(estimated([np.ones(n * 10)], np.arange(n * 10) // 10)) for n in (16, 1600)
    )
    assert few[1] == many[1] == 1
    assert 0.85 < few[0] < 0.95 < 0.998 < many[0] < 1


def test_one_photo_each_gives_wilsons_interval():
    expected = binomtest(700, 1000).proportion_ci(method="wilson")
    found = interval(estimated([np.arange(1000) < 700], np.arange(1000)))
    assert found == pytest.approx(expected, abs=2e-4)


def test_copies_of_photos_or_of_trials_add_no_certainty():
    values, person = np.random.default_rng(0).integers(2, size=20), np.arange(20)
    once = interval(estimated([values], person))
    assert interval(estimated([values] * 7, person)) == pytest.approx(once)
    copied = interval(estimated([np.repeat(values, 50)], np.repeat(person, 50)))
    assert copied == pytest.approx(once, abs=0.005)


def test_seeds_that_disagree_widen_the_interval():
    trials, person = [np.full(400, level) for level in (0.3, 0.5, 0.7)], np.arange(400)
    assert np.ptp(interval(estimated(trials, person, splits=[0, 0, 0]))) > 0.35


def test_few_classes_are_resampled_by_face():
    assert estimated([np.ones(40)], np.arange(40) % 4).resampled == "faces"
    assert estimated([np.ones(40)], np.arange(40) % 5).resampled == "people"


def test_the_paired_test_is_students_on_the_peoples_means():
    a, b = np.random.default_rng(0).random((2, 20, 30))
    person = np.arange(600) // 30
    found = difference(estimated([a.ravel()], person), estimated([b.ravel()], person), "map")
    expected = ttest_rel(a.mean(axis=1), b.mean(axis=1))
    assert found.p_value == pytest.approx(expected.pvalue)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval())


def test_cells_that_are_equal_or_nearly_so_tie():
    values, person = np.random.default_rng(0).random(50), np.arange(50)
    cells = [estimated([values * scale], person) for scale in (0.2, 1, 1, 1 - 1e-9)]
    assert against_best(Rivals.of(cells, "map"), 1) == pytest.approx([0, 1, 1, 1], abs=1e-6)
    assert against_best(Rivals.of(cells[:1], "map"), 0).tolist() == [1]


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])
