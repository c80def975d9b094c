from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score

from bench.data.faces import Faces
from bench.data.load import load
from bench.protocols.divisions import disjoint, leave_one_out
from bench.tasks.classification import rejection_precision
from tests.statistics.simulation import World, sorted_ranking
from tests.tasks.stored import main_score, query_scores


def means(task, arrays, person, ranks=()):
    scores = query_scores(task, arrays, person, ranks)
    return dict(zip(scores.names, scores.means(), strict=True))


def stored(*matches):
    return {
        "queries": np.arange(len(matches)),
        "ranks": np.concatenate(matches).astype(np.int32),
        "offsets": np.cumsum([0, *map(len, matches)]),
        "neighbours": np.full((len(matches), 1), -1),
    }


def by_definition(ranks):
    total = len(ranks)
    points = [(Fraction(i, total), i / rank, rank) for i, rank in enumerate(ranks, 1)]
    return {
        **{f"rank{k}": ranks[0] <= k for k in (1, 3, 5, 10)},
        "map": sum(precision for _, precision, _ in points) / total,
        "map11": np.mean(
            [max(p for recall, p, _ in points if recall >= Fraction(t, 10)) for t in range(11)]
        ),
        "map_at_r": sum(p for _, p, rank in points if rank <= total) / total,
        "r_precision": sum(rank <= total for rank in ranks) / total,
        "minp": total / ranks[-1],
    }


@pytest.mark.parametrize("block", [7, 2**16])
def test_retrieval_measures_follow_their_definitions(block, monkeypatch):
    monkeypatch.setattr("bench.tasks.retrieval._BLOCK", block)
    rng = np.random.default_rng(0)
    counts = [0, 1, 10, 10, 20, 30, 0, 0, *rng.integers(1, 25, 40), 0]
    matches = [np.sort(rng.permutation(40)[:count]) + 1 for count in counts]
    expected = [by_definition(ranks.tolist()) for ranks in matches if len(ranks)]
    found = means("retrieval", stored(*matches), np.arange(len(matches)), [3])
    assert found == pytest.approx({m: np.mean([e[m] for e in expected]) for m in expected[0]})


def test_the_whole_gallery_counts_and_the_divisor_is_r():
    assert main_score("retrieval", stored([1, 1000]), np.arange(1)) == (1 + 2 / 1000) / 2


def test_recall_of_exactly_three_tenths_reaches_that_level():
    found = means("retrieval", stored([1, 2, 3, *range(94, 101)]), np.arange(1))
    assert found["map11"] == pytest.approx((4 * 1 + 7 * 0.1) / 11)


def test_map_agrees_with_scikit_learn():
    faces = World(photos=None).draw(np.random.default_rng(1))
    distances, person = cdist(faces.samples, faces.samples), faces.person
    expected = [
        average_precision_score(np.delete(person == person[q], q), -np.delete(distances[q], q))
        for q in range(len(faces))
    ]
    arrays = sorted_ranking(faces.samples, person, leave_one_out(faces)[0])
    assert main_score("retrieval", arrays, person) == pytest.approx(np.mean(expected))


def test_a_gallery_smaller_than_k_has_rank_k_of_one():
    faces = Faces(np.random.default_rng(0).normal(size=(6, 2)), np.array(list("aabbcc")))
    arrays = sorted_ranking(faces.samples, faces.person, leave_one_out(faces)[0])
    assert means("retrieval", arrays, faces.person)["rank10"] == 1


def test_the_reference_scores_of_the_papers_faces(real_data):
    faces = load(real_data / "face.mat")
    pixels = faces.samples.reshape(len(faces), -1).astype(float)
    found = means(
        "retrieval", sorted_ranking(pixels, faces.person, disjoint(faces)[0]), faces.person
    )
    assert [round(found[name], 4) for name in ("rank1", "rank10", "map", "map11")] == pytest.approx(
        [0.635, 0.945, 0.2787, 0.3129]
    )


@pytest.mark.parametrize("clusters", [2, 4, 6])
def test_clustering_accuracy_is_that_of_the_best_pairing(clusters):
    rng = np.random.default_rng(clusters)
    person, cluster = rng.integers(4, size=60), rng.integers(clusters, size=60)
    best = max(np.mean(np.array(owner)[cluster] == person) for owner in permutations(range(6)))
    arrays = {"queries": np.arange(60), "clusters": cluster * 3 - 1}
    assert main_score("clustering", arrays, person + 10) == pytest.approx(best)


def test_classification_accuracy():
    arrays = {"queries": np.array([1, 2, 3]), "predicted": np.array([5, 5, 7])}
    assert main_score("classification", arrays, np.array([9, 5, 6, 7])) == pytest.approx(2 / 3)


def test_rejection_answers_the_surest_first_and_equals_together():
    right, confidence = np.array([True, False, True, False]), np.array([2, 1, 3, 2])
    precision = rejection_precision(right, confidence, np.array([0.25, 0.5, 0.75, 1]))
    assert precision == pytest.approx([1, 2 / 3, 2 / 3, 0.5])
