import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import binomtest

import bench
from bench.advice.groups import group_sentences
from bench.data.score_files import Scores
from bench.results.groups import group_rates
from bench.results.scores import per_group
from bench.running.score_files import run_of
from tests.data.score_reading import score_run
from tests.statistics.pair_simulation import Crowd
from tests.tasks.stored import read_run

PERSON = np.repeat(np.arange(40), 5)
X = np.random.default_rng(0).normal(size=(40, 5))[PERSON]
X += np.random.default_rng(1).normal(size=X.shape) * 0.6
# The first ten people only train.
OF_PEOPLE = np.where(PERSON < 10, "absent", np.array(["east", "west"])[PERSON % 2])
OF_PHOTOS = np.where(PERSON < 10, "absent", np.array(["day", "night"])[np.arange(200) % 2])


def stored(tmp_path, group, protocol):
    bench.run(data=(X, PERSON), group=group, metric="l2", protocol=protocol, out=tmp_path, jobs=1)
    return read_run(tmp_path)


@pytest.mark.parametrize("group", [OF_PEOPLE, OF_PHOTOS], ids=["of people", "of photos"])
def test_verification_by_group_agrees_with_brute_force(tmp_path, group):
    run = stored(tmp_path, group, "verification(train=10)")
    absent, *rows = group_rates(run).itertuples()
    assert (absent.group, absent.note, np.isnan(absent.fmr)) == ("absent", "no test faces", True)
    assert per_group(run, 0).loc[0, ["group", "queries"]].tolist() == ["absent", 0]
    crossed = [("day", "day"), ("day", "night"), ("night", "night")]
    expected = [("east", ""), ("west", "")] if group is OF_PEOPLE else crossed
    assert [(row.group, row.other_group) for row in rows] == expected
    same, tested = PERSON[:, None] == PERSON, PERSON >= 10
    accepted = cdist(X, X) <= absent.threshold + 1e-9
    assert 0.008 < accepted[~same & tested & tested[:, None]].mean() <= 0.01
    for row in rows:
        own = group == row.group
        pairs = own[:, None] & (group == (row.other_group or row.group)) & ~np.eye(200, dtype=bool)
        assert row.fmr == pytest.approx(accepted[pairs & ~same].mean())
        assert row.fnmr == pytest.approx(1 - accepted[pairs & same].mean())
        assert row.fmr_low < row.fmr < row.fmr_high
    assert rows[0].fnmr_ratio == max(r.fnmr for r in rows) / min(r.fnmr for r in rows)


def test_the_threshold_can_be_fixed(tmp_path):
    for threshold in (1.5, 2.5):
        options = {"metric": "l2", "protocol": "verification(train=24)", "threshold": threshold}
        bench.run(data=(X, PERSON), group=OF_PEOPLE, out=tmp_path, jobs=1, **options)
        east = pd.read_csv(tmp_path / "groups.csv").set_index("group").loc["east"]
        own = (OF_PEOPLE == "east") & (PERSON >= 24)
        accepted = cdist(X[own], X[own]) <= threshold
        assert east.threshold == threshold
        assert east.fmr == pytest.approx(accepted[PERSON[own, None] != PERSON[own]].mean())


def test_open_set_by_group_agrees_with_brute_force(tmp_path):
    run = stored(tmp_path, OF_PEOPLE, "open_set(train=10)")
    [outcome] = run.outcomes(0)
    probes, gallery = outcome.queries, np.setdiff1d(np.arange(50, 200), outcome.queries)
    distances = cdist(X[probes], X[gallery])
    enrolled = np.isin(PERSON[probes], PERSON[gallery])
    named = PERSON[gallery][distances.argmin(axis=1)] == PERSON[probes]
    for row in group_rates(run)[1:].itertuples():
        own, accepted = OF_PEOPLE[probes] == row.group, distances.min(axis=1) < row.threshold - 1e-6
        assert row.fpir == pytest.approx(accepted[own & ~enrolled].mean())
        assert row.fnir == pytest.approx(1 - (accepted & named)[own & enrolled].mean())


def test_a_pair_list_leaves_out_pairs_across_groups(tmp_path):
    first = np.tile(np.arange(50, 190), 3)
    second = first + np.repeat([1, 5, 10], 140)
    same = PERSON[first] == PERSON[second]
    np.savetxt(tmp_path / "list.csv", np.column_stack([first, second, same]), "%d", ",")
    run = stored(tmp_path, OF_PEOPLE, f"pairs(file={str(tmp_path / 'list.csv')!r})")
    for row in group_rates(run)[1:].itertuples():
        own = (OF_PEOPLE[first] == row.group) & (OF_PEOPLE[second] == row.group)
        accepted = np.linalg.norm(X[first] - X[second], axis=1) <= row.threshold + 1e-9
        assert row.impostors == np.sum(own & ~same)
        assert row.fmr == pytest.approx(accepted[own & ~same].mean())
        assert row.fnmr == pytest.approx(1 - accepted[own & same].mean())


def test_independent_pairs_get_the_exact_binomial_interval():
    [scores] = Crowd(spread=0).draw(np.random.default_rng(0))
    for row in group_rates(run_of([("a", scores)], threshold=2)).itertuples():
        own = scores.values[~scores.same & (scores.groups[1] == int(row.group))]
        exact = binomtest(int(np.sum(own >= 2)), len(own)).proportion_ci()
        assert (row.threshold, row.fmr_low, row.fmr_high) == pytest.approx((2, *exact))


def test_one_persons_errors_are_not_a_difference_between_groups():
    first = np.tile(np.arange(20), 100)
    same = np.arange(2000) < 1000
    sides = np.array([first, np.where(same, first, (first + 2) % 20)])
    values, groups = 1.0 * (same & (first > 0)), (np.array(["a", "b"]), first % 2)
    named, unnamed = (
        group_rates(run_of([("a", Scores(values, same, [], False, people, groups))], 0.5))
        for people in ((np.arange(20).astype(str), sides), None)
    )
    assert named.fnmr.tolist() == unnamed.fnmr.tolist() == [0.1, 0]
    assert unnamed.fnmr_differs.all()
    assert not named.fnmr_differs.any()


def said_of(**misses):
    """The sentences for groups with these (misses, genuine pairs), and no false match."""
    group = np.repeat(np.arange(len(misses)), [pairs for _, pairs in misses.values()])
    found = np.concatenate([np.arange(pairs) >= missed for missed, pairs in misses.values()])
    values, same = np.append(found, 0.0 * found), np.repeat([True, False], len(group))
    scores = Scores(values, same, [], False, None, (np.array([*misses]), np.tile(group, 2)))
    return group_sentences(group_rates(run_of([("a", scores)], 0.5)))


def test_the_sentence_names_every_group_that_is_worse_and_no_other():
    assert said_of(a=(50, 500), b=(50, 500), c=(1, 500), d=(2, 500)) == [
        "Misses (FNMR) are more common for a (0.100) and b (0.100) than for 2 other groups "
        "(0.0020 to 0.0040): more than chance explains."
    ]
    # b is below the rest until a is set aside; e is the highest, on one error.
    [hidden] = said_of(a=(200, 500), b=(40, 500), c=(5, 500), d=(5, 500), e=(1, 2))
    assert "for a (0.400) and b (0.080) than for 3 other groups (0.010 to 0.500)" in hidden
    [better] = said_of(**dict.fromkeys("abcdefgh", (50, 500)), i=(5, 500))
    assert "less common for i (0.010) than for 8 other groups (0.100)" in better


def test_two_errors_name_no_group_and_give_no_ratio():
    assert said_of(a=(2, 500), b=(0, 500)) == [
        "Misses (FNMR) run from 0 to 0.0040, which chance can explain."
    ]


def test_all_the_comparisons_of_a_run_share_the_allowed_error(tmp_path):
    spread = np.linalg.norm(X - X.reshape(40, 5, 5).mean(axis=1)[PERSON], axis=1)
    group = np.where(spread > np.median(spread), "far", "near")
    alone = group_rates(stored(tmp_path, group, "verification")).fnmr_p_value
    both = group_rates(stored(tmp_path, group, ["verification", "open_set"])).fnmr_p_value
    assert 2 * alone[0] <= both[0] < 3 * alone[0] < 1


@pytest.mark.slow
@pytest.mark.parametrize("crowd", [Crowd(), Crowd(spread=0)], ids=["people", "pairs"])
def test_equal_groups_are_seldom_told_apart_and_unequal_ones_are(crowd):
    declared, *covered, false_winner = crowd.rates(100)
    assert max(declared, false_winner) <= 0.06
    assert min(covered) >= 0.92
    assert crowd.rates(10, worse=1)[0] >= 0.9


def test_rfw_gives_its_authors_table(real_data):
    table = group_rates(score_run({"a": real_data / "scores/rfw.csv"}, threshold=0.3658))
    assert (table.fmr * 3000).round().tolist() == [254, 91, 51, 190]
    assert (table.fnmr * 3000).round().tolist() == [197, 349, 238, 192]
    assert table.fmr_differs.all()
