"""Average linkage against SciPy's, and under constraints against brute force."""

from itertools import combinations

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import DBSCAN

from bench.errors import InputError
from bench.metrics.fixed.vectors import L1, L2, Correlation, Cosine
from bench.metrics.space import Space
from bench.ranking.grouping import averages, linkage
from bench.ranking.grouping.density import reach
from bench.ranking.grouping.linkage import merges
from bench.ranking.grouping.tree import by_first_face

DISTANCES = {"cosine": Cosine, "euclidean": L2, "cityblock": L1, "correlation": Correlation}


def space_of(features, name="cosine", threads=1):
    rows = np.arange(len(features))
    return Space(DISTANCES[name](), features, features, rows, rows, threads)


def as_scipy(tree):
    return np.column_stack([tree.left, tree.right, tree.height, tree.size])


def library(faces, seed=0, width=12):
    rng = np.random.default_rng(seed)
    people = np.minimum(rng.geometric(8 / faces, faces), faces)
    return rng.normal(size=(faces + 1, width))[people] + 0.5 * rng.normal(size=(faces, width))


@pytest.fixture(params=["table", "search"])
def rounding(request, monkeypatch):
    """Small data also takes the way of large data, which works in float32."""
    if request.param == "table":
        return 1e-10
    monkeypatch.setattr(averages, "FEW", 8)
    monkeypatch.setattr(averages, "_LARGE", 4)
    monkeypatch.setattr(averages, "_TILE", 16)
    monkeypatch.setattr(linkage, "FEW", 8)
    monkeypatch.setattr(linkage, "BATCH", 16)
    return 1e-4


@pytest.mark.parametrize("name", DISTANCES)
def test_the_tree_is_scipys(name, rounding):
    features = library(300)
    found, expected = merges(space_of(features, name)), hierarchy.average(pdist(features, name))
    np.testing.assert_allclose(as_scipy(found), expected, rtol=rounding)
    threshold = np.mean(expected[200:202, 2])
    groups = by_first_face(hierarchy.fcluster(expected, threshold, "distance"))
    np.testing.assert_array_equal(found.cut(threshold), groups)
    lower = merges(space_of(features, name), up_to=threshold)
    np.testing.assert_allclose(as_scipy(lower), expected[:201], rtol=rounding)


@pytest.mark.parametrize("width", [1, 3, 128])
@pytest.mark.parametrize("outlier", [1, 8])
def test_l2s_bounds_lose_no_merge_with_one_much_photographed_person(width, outlier, rounding):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(150, width))[np.maximum(rng.integers(-100, 150, 300), 0)]
    features += rng.uniform(0.3, 1.3, (300, 1)) * rng.normal(size=features.shape)
    features[0] *= outlier
    found = merges(space_of(features, "euclidean", threads=2))
    expected = hierarchy.average(pdist(features))[:, 2]
    # The product rounds squares, which shows in the distance of faces that nearly coincide.
    np.testing.assert_allclose(found.height**2, expected**2, rtol=rounding, atol=rounding / 10)


def test_an_offset_and_a_scale_change_nothing(rounding):
    features = library(200)
    moved = as_scipy(merges(space_of((features + 10_000) * 1e40, "euclidean"))) / [1, 1, 1e40, 1]
    np.testing.assert_allclose(moved, hierarchy.average(pdist(features)), rtol=rounding)


@pytest.mark.parametrize("name", ["cosine", "euclidean"])
def test_ties_and_copies_do_not_follow_the_order_or_the_threads(name, rounding):
    rng = np.random.default_rng(0)
    features, order = rng.integers(0, 3, (200, 4)), rng.permutation(200)
    tree, other = (
        merges(space_of(features, name)),
        merges(space_of(features[order], name, threads=2)),
    )
    assert len(tree.height) == 199
    for threshold in (0, *tree.height[-60::10]):
        expected = by_first_face(tree.cut(threshold)[order])
        np.testing.assert_array_equal(other.cut(threshold), expected)


def by_brute_force(distances, groups, apart):
    heights = []
    while True:
        allowed = [
            (distances[np.ix_(a, b)].mean(), a, b)
            for a, b in combinations(groups, 2)
            if all(len({*a, *b} & {*rows}) < 2 for rows in apart)
        ]
        if not allowed:
            return heights, groups
        height, a, b = min(allowed)
        heights, groups = [*heights, height], [g for g in groups if g not in (a, b)] + [a + b]


@pytest.mark.parametrize("name", ["cosine", "euclidean", "cityblock"])
def test_constraints_hold_as_by_brute_force(name, rounding):
    features = library(30, seed=1)
    features[[20, 24]] = features[[21, 25]]
    apart = [[0, 5, 7, 9, 11, 13, 15, 17, 19, 23], [3, 4], [1, 8], [20, 21]]
    tree = merges(space_of(features, name), apart=apart, together=[[0, 1], [2, 1], [5, 6]])
    start = [[0, 1, 2], [5, 6], *([row] for row in (3, 4, *range(7, 30)))]
    heights, groups = by_brute_force(cdist(features, features, name), start, apart)
    np.testing.assert_allclose(tree.height, [-np.inf] * 3 + heights, atol=10 * rounding)
    assert sorted(np.bincount(tree.cut(np.inf))) == sorted(map(len, groups))
    assert all(len(set(tree.cut(np.inf)[rows])) == len(rows) for rows in apart)


def test_constraints_that_contradict_each_other_are_refused():
    with pytest.raises(InputError, match="both one person and two"):
        merges(space_of(library(20)), apart=[[0, 2]], together=[[0, 1], [1, 2]])


@pytest.mark.parametrize("faces", [0, 1, 2])
def test_very_few_faces(faces):
    assert merges(space_of(np.eye(2)[:faces])).cut(0.5).tolist() == list(range(faces))


@pytest.mark.parametrize("min_faces", [1, 2, 3, 6])
@pytest.mark.parametrize("name", ["cosine", "euclidean", "cityblock"])
def test_dbscan_is_scikit_learns_with_each_border_face_at_its_nearest_core(
    name, min_faces, rounding
):
    features = library(200)
    distances, space = cdist(features, features, name), space_of(features, name)
    whole = reach(space, min_faces)
    for threshold in np.quantile(pdist(features, name), [0.002, 0.01, 0.03, 0.3]):
        peer = DBSCAN(threshold, min_samples=min_faces, metric="precomputed").fit(distances)
        cores, expected = peer.core_sample_indices_, 200 + np.arange(200)
        if len(cores):
            nearest = cores[distances[:, cores].argmin(axis=1)]
            expected = np.where(peer.labels_ < 0, expected, peer.labels_[nearest])
        for found in whole, reach(space, min_faces, up_to=threshold):
            np.testing.assert_array_equal(found.cut(threshold), by_first_face(expected))


def test_dbscan_leaves_fewer_faces_than_a_core_needs_alone():
    assert reach(space_of(np.eye(3)), 5).cut(2.0).tolist() == [0, 1, 2]
