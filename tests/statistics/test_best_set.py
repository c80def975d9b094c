from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import dunnett, ttest_rel

from bench.statistics.paired import Rivals, best_set
from tests.statistics import best_set_on_lfw
from tests.statistics.best_set_simulation import LEADS, rates


def rivals_of(scores):
    people = scores.shape[1]
    centred = scores - scores.mean(axis=1, keepdims=True)
    influence = centred / np.sqrt(people * (people - 1))
    return Rivals(scores.mean(axis=1), influence, np.zeros(len(scores)), people - 1, 1e-9)


def test_two_methods_give_students_paired_test():
    scores = np.random.default_rng(0).random((2, 25)) * 0.2 + [[0.1], [0]]
    found, expected = best_set(rivals_of(scores)), ttest_rel(*scores)
    assert found.p_values[1] == pytest.approx(expected.pvalue / 2)
    assert (found.gap_low[1], found.gap_high[1]) == pytest.approx(expected.confidence_interval())
    assert found.holds.tolist() == [True, False]
    assert (found.gap_low[0], found.gap_high[0]) == (0, 0)


@pytest.mark.parametrize("people", [150, 2000])
def test_independent_methods_give_dunnetts_test(people):
    scores = np.random.default_rng(0).normal(size=(8, people))
    # Exactly uncorrelated, so that pairing changes nothing.
    scores = np.linalg.qr(scores.T - scores.mean(axis=1))[0].T * np.sqrt(people)
    scores[1] += 3 / np.sqrt(people)
    expected = dunnett(*scores[1:], control=scores[0], alternative="greater").pvalue.min()
    assert best_set(rivals_of(scores)).p_values[0] == pytest.approx(expected, abs=0.015)


def test_copies_of_a_rival_cost_nothing():
    scores = np.random.default_rng(0).normal(size=(2, 40)) + np.array([[0], [0.5]])
    alone = best_set(rivals_of(scores)).p_values[0]
    assert best_set(rivals_of(scores[[0] + [1] * 30])).p_values[0] < alone + 0.01


def test_a_cell_is_outside_the_set_exactly_when_its_gap_excludes_nothing_lost():
    scores = np.random.default_rng(0).normal(size=(60, 20)) * 0.1 + np.linspace(0, 0.3, 60)[:, None]
    found = best_set(rivals_of(scores))
    assert 1 < found.holds.sum() < 59
    assert ((found.gap_low == 0) == found.holds).all()
    behind = scores.mean(axis=1).max() - scores.mean(axis=1)
    assert ((found.gap_low <= behind) & (behind <= found.gap_high)).all()


def test_seeds_that_disagree_keep_a_cell_in_the_set():
    rivals = rivals_of(np.random.default_rng(0).normal(size=(3, 30)) * 0.01 + [[0], [0.1], [0]])
    unsure = replace(rivals, seed_variance=np.array([0.01, 0, 0]))
    assert best_set(unsure).holds.tolist() == [True, True, False]


@pytest.mark.slow
@pytest.mark.parametrize(("methods", "people", "draws"), [(5, 8, 1000), (40, 30, 100)])
def test_the_set_holds_the_best_and_the_margin_is_kept(methods, people, draws):
    assert rates(people, LEADS["all equal"](methods), draws)[0] >= 0.94
    assert rates(people, LEADS["just past the margin"](methods), draws // 2)[1] <= 0.06


@pytest.mark.parametrize(
    "protocol", best_set_on_lfw.PROTOCOLS.values(), ids=best_set_on_lfw.PROTOCOLS
)
def test_the_promises_hold_on_real_people(real_data, protocol):
    held, passed, gaps, scores = best_set_on_lfw.rates(real_data, protocol, people=30, draws=40)
    assert min(held, gaps, scores) >= 0.93
    assert passed <= 0.05
