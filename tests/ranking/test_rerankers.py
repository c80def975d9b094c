import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from bench.errors import UndefinedError
from bench.metrics.fixed.vectors import L1, L2
from bench.metrics.space import Space
from bench.ranking.exact import farthest
from bench.ranking.rerank import k_reciprocal
from bench.ranking.rerank.averaging import QueryExpansion, Smoothing
from bench.ranking.rerank.k_reciprocal import KReciprocal
from bench.registry import lookup

RERANKERS = [QueryExpansion(), Smoothing(), KReciprocal(expansion=3)]
every_reranker = pytest.mark.parametrize("reranker", RERANKERS, ids=lambda r: type(r).__name__)
# Rows of the queries: the gallery itself, some of its faces, or faces outside it.
GALLERY = np.arange(40)
every_layout = pytest.mark.parametrize(
    "rows", [GALLERY, GALLERY[5:20:2], np.arange(40, 50)], ids=["same", "inside", "outside"]
)


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    return rng.normal(size=(8, 4))[np.arange(50) % 8] + rng.normal(0, 0.6, (50, 4))


class Plugin:
    pairwise = staticmethod(cdist)


def space_of(X, rows=None, gallery_rows=GALLERY, distance=L2):
    gallery = X[gallery_rows]
    if rows is None or rows is gallery_rows:
        return Space(distance(), gallery, gallery, gallery_rows, gallery_rows)
    return Space(distance(), X[rows], gallery, rows, gallery_rows)


def distances(space):
    return space.distance.pairwise(space.queries, space.gallery)


def near(X, face, k, among=GALLERY):
    others = [other for other in among if other != face]
    return sorted(others, key=lambda other: np.linalg.norm(X[face] - X[other]))[:k]


def mutual(X, face, k):
    return {g for g in near(X, face, k) if face in near(X, g, k, {*GALLERY, face})}


@every_layout
def test_query_expansion_matches_brute_force(rows, X):
    expected = [X[[face, *near(X, face, 3)]].mean(axis=0) for face in rows]
    ours = distances(QueryExpansion(3).rerank(space_of(X, rows)))
    assert_allclose(ours, cdist(expected, X[GALLERY]), rtol=1e-6)


@every_layout
def test_smoothing_matches_brute_force(rows, X):
    moved = np.array([X[[face, *mutual(X, face, 4)]].mean(axis=0) for face in range(50)])
    ours = distances(Smoothing(4, rounds=1).rerank(space_of(X, rows)))
    assert_allclose(ours, cdist(moved[rows], moved[GALLERY]), atol=1e-6)


@every_layout
@pytest.mark.parametrize("distance", [L2, Plugin])
def test_k_reciprocal_matches_brute_force(rows, distance, X, monkeypatch):
    monkeypatch.setattr(k_reciprocal, "_BLOCK_VALUES", 300)
    monkeypatch.setattr(farthest, "_MOST_ROWS", 7)
    original = cdist(X, X[GALLERY])
    original /= original.max(axis=1, keepdims=True)
    codes = np.zeros((50, 40))
    circles = [mutual(X, face, 4) | {face} for face in GALLERY]
    for face in range(50):
        close = mutual(X, face, 8) | ({face} & set(GALLERY))
        joining = [circles[g] for g in close if len(circles[g] & close) > 2 / 3 * len(circles[g])]
        members = list(close.union(*joining))
        weights = np.exp(-original[face, members])
        codes[face, members] = weights / weights.sum()
    codes = np.array([codes[[face, *near(X, face, 2)]].sum(axis=0) for face in range(50)])
    codes /= codes.sum(axis=1, keepdims=True)
    a, b = codes[rows, None], codes[GALLERY]
    jaccard = 1 - np.minimum(a, b).sum(axis=2) / np.maximum(a, b).sum(axis=2)
    ours = distances(KReciprocal(8, 2, 0.25).rerank(space_of(X, rows, distance=distance)))
    assert_allclose(ours, 0.75 * jaccard + 0.25 * original[rows], atol=1e-6)


@pytest.mark.parametrize("name", ["l1", "l2", "linf", "cosine", "chi2"])
def test_the_farthest_face_is_found_among_near_ties(name):
    rng, distance = np.random.default_rng(0), lookup("metric", name).build({}, 0)
    X = rng.random((3, 70))[rng.integers(0, 3, 1100)] + rng.random((1100, 70)) * 1e-7
    expected = distance.pairwise(X[:50], X).max(axis=1)
    assert farthest.farthest(distance, X[:50], X, 2).tolist() == expected.tolist()


@every_reranker
@pytest.mark.parametrize("seed", range(3))
def test_file_order_changes_nothing_even_among_ties(reranker, seed):
    rng = np.random.default_rng(seed)
    X, order = rng.integers(0, 4, (40, 4), np.uint8), rng.permutation(40)
    plain, shuffled = (distances(reranker.rerank(space_of(x, distance=L1))) for x in (X, X[order]))
    assert_allclose(shuffled, plain[np.ix_(order, order)], atol=1e-5)


@every_reranker
def test_a_query_does_not_depend_on_other_queries(reranker, X):
    together = distances(reranker.rerank(space_of(X, np.arange(40, 50))))
    assert_allclose(distances(reranker.rerank(space_of(X, np.array([43])))), together[3:4])


@every_reranker
def test_tiny_galleries_equal_faces_and_strangers_give_finite_distances(reranker, X):
    X[45] += 1000
    spaces = [space_of(X, gallery_rows=np.arange(size)) for size in (1, 2, 3)]
    for space in (*spaces, space_of(X * 0), space_of(X, np.array([45]))):
        assert np.isfinite(distances(reranker.rerank(space))).all()


@every_reranker
def test_nothing_can_follow_k_reciprocal(reranker, X):
    with pytest.raises(UndefinedError, match="must come last"):
        reranker.rerank(KReciprocal().rerank(space_of(X)))


@every_reranker
def test_memory_stays_far_below_a_full_matrix(reranker):
    space = space_of(np.random.default_rng(0).normal(size=(2000, 3)), None, np.arange(2000))
    reranker.rerank(space_of(space.gallery))  # imports and compiling are not measured
    tracemalloc.start()
    reranker.rerank(space)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 2000 * 8 / 4
