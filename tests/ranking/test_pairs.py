import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_curve

from bench.errors import InputError
from bench.metrics.fixed.vectors import L1, L2
from bench.metrics.space import Space
from bench.ranking.exact import pairs
from bench.ranking.exact.pairs import pair_counts
from bench.ranking.ranking import Search
from bench.registry import lookup


class Function:
    def __init__(self, pairwise):
        self.pairwise = pairwise


def faces(n, coarse, seed=0):
    rng = np.random.default_rng(seed)
    people = rng.integers(0, n // 5, n) * 7
    X = rng.normal(size=(people.max() + 1, 6))[people] + rng.normal(size=(n, 6))
    return (np.rint(X) if coarse else X), people, rng.integers(0, 3, n)


def all_against_all(distance, X):
    return Space(distance, X, X, np.arange(len(X)), np.arange(len(X)))


def assert_counts(counts, distances, is_pair, query_people, gallery_people):
    i, j = np.nonzero(is_pair)
    values, same = distances[i, j], query_people[i] == gallery_people[j]
    np.testing.assert_allclose(counts.genuine, np.sort(values[same]), rtol=1e-12)
    genuine = np.sort(values[same])
    middle = counts.genuine[len(genuine) // 2]
    sums = counts.sum_by_query(lambda found: [found <= middle, found])
    owners = [i, j] if distances.shape[0] == distances.shape[1] else [i]
    for found, weights in zip(sums, [values <= genuine[len(genuine) // 2], values], strict=True):
        expected = sum(np.bincount(side[same], weights[same], len(distances)) for side in owners)
        np.testing.assert_allclose(found, expected)
    assert counts.impostors == (~same).sum()

    far, tar, scores = roc_curve(same, -values, drop_intermediate=False)
    at = np.searchsorted(-scores, genuine)
    np.testing.assert_allclose(counts.impostors_within / counts.impostors, far[at])
    np.testing.assert_allclose(counts.impostors_below / counts.impostors, far[at - 1])
    accepted = np.searchsorted(counts.genuine, counts.genuine, "right")
    np.testing.assert_allclose(accepted / len(genuine), tar[at])

    assert counts.grid[[0, -1]].tolist() == counts.genuine[[0, -1]].tolist()
    grid = genuine[np.searchsorted(counts.genuine, counts.grid)]
    assert counts.people.tolist() == sorted(set(query_people))
    for row, person in enumerate(counts.people):
        theirs = values[~same & ((query_people[i] == person) | (gallery_people[j] == person))]
        assert counts.person_impostors[row] == len(theirs)
        assert counts.person_within[row].tolist() == (theirs[:, None] <= grid).sum(axis=0).tolist()


@pytest.mark.parametrize("coarse", [False, True])
@pytest.mark.parametrize("settings", [{}, {"memory_mb": 0.05, "threads": 3}])
def test_each_unordered_pair_counts_once(coarse, settings):
    X, people, _ = faces(120, coarse)
    counts = pair_counts(Search(all_against_all(L1(), X), people, people, **settings))
    upper = np.triu(np.ones((120, 120), bool), 1)
    assert_counts(counts, cdist(X, X, "cityblock"), upper, people, people)


@pytest.mark.parametrize("settings", [{}, {"memory_mb": 0.02}])
def test_queries_against_an_overlapping_gallery_with_cameras(settings):
    X, people, cameras = faces(150, coarse=True)
    q, g = np.arange(0, 45)[::-1], np.arange(30, 150)
    counts = pair_counts(
        Search(
            Space(L2(), X[q], X[g], q, g),
            people[q],
            people[g],
            query_cameras=cameras[q],
            gallery_cameras=cameras[g],
            **settings,
        )
    )
    left_out = (people[q, None] == people[g]) & (cameras[q, None] == cameras[g])
    assert_counts(counts, cdist(X[q], X[g]), ~left_out, people[q], people[g])


@pytest.mark.parametrize("name", ["l1", "l2", "linf", "cosine", "chi2"])
@pytest.mark.parametrize("shape", ["square", "cameras", "duplicates", "misleading sample"])
def test_many_pairs_are_exact_where_rates_are_read(name, shape, monkeypatch):
    rng = np.random.default_rng(1)
    people, cameras = rng.integers(0, 25, 700), rng.integers(0, 3, 700)
    X = rng.random((25, 9))[people] / 2 + rng.random((700, 9))
    q, g, settings = np.arange(700), np.arange(700), {"threads": 2, "memory_mb": 8}
    if shape == "duplicates":
        X[:200] = X[rng.integers(0, 3, 200)]
    if shape == "misleading sample":
        X[::32] *= 3
    space = all_against_all(lookup("metric", name).build({}, 0), X)
    if shape == "cameras":
        q, g = q[:300], g[200:]
        space = Space(space.distance, X[q], X[g], q, g)
        settings = {"query_cameras": cameras[q], "gallery_cameras": cameras[g]}
    search = Search(space, people[q], people[g], **settings)
    exact = pair_counts(search)
    monkeypatch.setattr(pairs, "_FEW_PAIRS", 0)
    counts = pair_counts(search)

    for field in ("genuine", "grid", "impostors", "person_within", "person_impostors"):
        np.testing.assert_equal(getattr(counts, field), getattr(exact, field))
    far, frr = exact.impostors_within / exact.impostors, np.linspace(1, 0, len(exact.genuine) + 1)
    read = np.isin(exact.genuine, exact.grid) | (exact.impostors_below <= 0.01 * exact.impostors)
    read[np.maximum(far, frr[1:]).argmin()] = True
    for field in ("impostors_below", "impostors_within"):
        found, expected = getattr(counts, field), getattr(exact, field)
        np.testing.assert_equal(found[read], expected[read])
        assert np.all(np.diff(found) >= 0)
        assert 0 < np.abs(found - expected).mean() / exact.impostors < 5e-4


def test_many_pairs_with_few_distances_are_exact_everywhere(monkeypatch):
    monkeypatch.setattr(pairs, "_FEW_PAIRS", 0)
    X, people = np.random.default_rng(2).integers(0, 200, (300, 3)), np.arange(300) // 30
    counts = pair_counts(Search(all_against_all(L1(), X), people, people))
    upper = np.triu(np.ones((300, 300), bool), 1)
    assert_counts(counts, cdist(X, X, "cityblock"), upper, people, people)


def test_negative_and_infinite_distances():
    table = np.array([[-np.inf, 1, np.inf, -2], [np.inf, -2, -np.inf, np.inf]])
    distance = Function(lambda a, b: table[np.ix_(a[:, 0], b[:, 0])])
    space = Space(distance, np.c_[:2], np.c_[:4], np.arange(2), np.arange(2, 6))
    counts = pair_counts(Search(space, np.array([0, 1]), np.array([0, 1, 0, 2])))
    assert counts.genuine.tolist() == [-np.inf, -2, np.inf]
    assert counts.impostors_below.tolist() == [0, 1, 3]
    assert counts.impostors_within.tolist() == [1, 2, 5]


def test_equal_faces_are_all_accepted_together():
    people = np.arange(12) // 3
    counts = pair_counts(Search(all_against_all(L2(), np.ones((12, 4))), people, people))
    assert counts.impostors_below.tolist() == [0] * 12
    assert counts.impostors_within.tolist() == [54] * 12


def test_no_genuine_pair():
    counts = pair_counts(Search(all_against_all(L2(), np.eye(5)), np.arange(5), np.arange(5)))
    assert (len(counts.genuine), len(counts.grid), counts.impostors) == (0, 0, 10)
    assert counts.person_impostors.tolist() == [4] * 5


def test_nan_is_refused_from_any_thread():
    distance = Function(lambda a, b: np.full((len(a), len(b)), np.nan))
    people = np.arange(100)
    with pytest.raises(InputError, match="NaN"):
        pair_counts(
            Search(all_against_all(distance, np.eye(100)), people, people, memory_mb=0.1, threads=2)
        )


def test_memory_does_not_grow_with_the_pairs():
    X = np.random.default_rng(0).normal(size=(2000, 4))
    people = np.arange(2000) % 500
    pair_counts(Search(all_against_all(L2(), X[:9]), people[:9] // 3, people[:9] // 3))
    tracemalloc.start()
    counts = pair_counts(Search(all_against_all(L2(), X), people, people, memory_mb=2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts.impostors + len(counts.genuine) == 2000 * 1999 // 2
    assert peak < 4e6
