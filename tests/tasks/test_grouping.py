"""Grouping the test faces: its measures, its choice of threshold, and its verdict."""

from itertools import combinations

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import bench
from bench.report.boards import boards_of
from bench.report.exhibits.curves import curves
from bench.report.exhibits.exhibit import Choices
from bench.statistics.estimates import estimate
from bench.statistics.partitions import Partition


def by_brute_force(person, group):
    same, together = person[:, None] == person, group[:, None] == group
    right = (same & together).sum(axis=1)
    pairs = [(same[pair], together[pair]) for pair in combinations(range(len(person)), 2)]
    hits = sum(a and b for a, b in pairs)
    found = {}
    for name, precision, recall in [
        ("bcubed", np.mean(right / together.sum(axis=1)), np.mean(right / same.sum(axis=1))),
        ("pairwise", hits / sum(b for _, b in pairs), hits / sum(a for a, _ in pairs)),
    ]:
        found[f"{name}_f"] = 2 * precision * recall / (precision + recall)
        found |= {f"{name}_precision": precision, f"{name}_recall": recall}
    for name, own, other in [("split_people", person, group), ("mixed_groups", group, person)]:
        several = [one for one in set(own) if np.sum(own == one) > 1]
        found[name] = np.mean([len(set(other[own == one])) > 1 for one in several])
    return found


@pytest.mark.parametrize("seed", range(3))
def test_the_measures_and_each_persons_sway_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    person = rng.geometric(0.15, 60) * 3
    group = np.where(rng.random(60) < 0.7, person // 3, rng.integers(0, 30, 60))
    scores, expected = Partition(person, group).scores(np.arange(60)), by_brute_force(person, group)
    assert dict(zip(scores.names, scores.means(), strict=True)) == pytest.approx(expected)
    found, whole = estimate([scores], [0], person), np.array([*expected.values()])
    others = (by_brute_force(person[person != p], group[person != p]) for p in found.units)
    falls = np.array([whole - [*one.values()] for one in others]).T * (1 - found.weights)
    centred = falls - falls.sum(axis=1, keepdims=True) * found.weights
    np.testing.assert_allclose(found.influence * np.sqrt(1 - found.weights), centred, atol=1e-12)


@pytest.fixture(scope="module")
def library():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(60), rng.integers(1, 7, 60))
    return rng.normal(size=(60, 16))[person] + 0.5 * rng.normal(size=(len(person), 16)), person


def run(data, **inputs):
    return bench.run(data=data, cache=False, jobs=1, **inputs)


def test_a_stated_threshold_groups_everyone_as_scipy_does(library):
    vectors, person = library
    row = (table := run(library, metric="cosine | linkage(threshold=0.35)")).iloc[0]
    groups = hierarchy.fcluster(hierarchy.average(pdist(vectors, "cosine")), 0.35, "distance")
    expected = by_brute_force(person, groups)
    assert row[[*expected]].to_dict() == pytest.approx(expected)
    assert (row.protocol, row.queries, row.bcubed_f_threshold) == (
        "leave_one_out",
        len(person),
        0.35,
    )
    assert row.bcubed_f_low < row.bcubed_f < row.bcubed_f_high
    assert row.chance == pytest.approx(2 * 60 / (60 + len(person)))
    split = sum(len(set(groups[person == p])) > 1 for p in range(60))
    said = " ".join(table.result.answer.reasons)
    assert f"{split} of the {np.sum(np.bincount(person) > 1)} people" in said
    assert f"leaving every face alone scores {row.chance:.3f}" in said


@pytest.mark.parametrize(
    "metric",
    ["cosine | linkage", "wccn | cosine | dbscan", "l1 | linkage(threshold=tune(1, 11, 30))"],
)
def test_the_threshold_is_chosen_without_the_test_faces(library, metric):
    vectors, person = library
    spoilt = np.where(person[:, None] < 40, vectors, vectors + 5 * np.roll(vectors, 7, axis=0))
    first, second = (
        run((own, person), metric=metric, protocol="disjoint(train=40)").iloc[0]
        for own in (vectors, spoilt)
    )
    assert first.bcubed_f_threshold == second.bcubed_f_threshold
    assert first.tuned.endswith(f"threshold={first.bcubed_f_threshold:g}")
    assert first.bcubed_f > 0.85 > second.bcubed_f
    assert first.queries == np.sum(person >= 40)


def test_with_nobody_to_choose_a_threshold_on_it_says_what_to_do(library):
    table = run(library, metric=["linkage", "l2"], protocol="leave_one_out")
    assert "state one" in table.set_index("metric").reason["linkage"]


def test_the_library_suite_charges_a_model_for_the_faces_that_it_failed(library, tmp_path):
    vectors, person = library
    blanked = np.where(np.arange(len(person))[:, None] % 5, vectors, 0)
    models = {"whole": (vectors, person), "blanked": (blanked, person)}
    for name, (own, labels) in models.items():
        np.savez(tmp_path / f"{name}.npz", embeddings=own, labels=labels)
    files = {name: tmp_path / f"{name}.npz" for name in models}
    table = bench.run(embeddings=files, suite="library", cache=False, jobs=1)
    assert len(table) == 8
    assert table.attrs["answer"].startswith("Use whole × ")
    kept = np.where(table.representation == "whole", 1, blanked.any(axis=1).mean())
    np.testing.assert_allclose(table.bcubed_f_with_failures, table.bcubed_f * kept)
    [board] = boards_of(table.result.runs)
    [drawn] = (exhibit.figure.series for exhibit in curves(board, Choices()))
    best = board.scored[0]
    assert len(drawn) == 8
    read_off = np.interp(best["bcubed_f_threshold"], drawn[0].x, drawn[0].y)
    assert read_off == pytest.approx(best["bcubed_f"], abs=0.02)


def test_on_vectors_the_library_suite_looks_for_no_network(library, monkeypatch):
    monkeypatch.delattr("bench.api.planning.gathered")
    table = run(library, suite="library")
    assert [*table.representation] == ["raw"] * 4


def test_a_clusterer_that_is_told_the_number_of_people_is_never_the_advice(library):
    told = ["kmeans", "agglomerative"]
    assert "--suite library" in run(library, metric=told).attrs["answer"]
    beside = run(library, metric=[*told, "cosine | linkage"]).attrs["answer"]
    assert beside.startswith("raw × cosine | linkage does better than leaving every face alone")
