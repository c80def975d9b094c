import dataclasses
import threading
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bench.errors import InputError
from bench.metrics.fixed.vectors import L1, L2
from bench.metrics.space import Space
from bench.ranking.exact.counting import rank
from bench.ranking.ranking import Search
from bench.registry import lookup

NAMES = ["l1", "l2", "linf", "cosine", "correlation", "chi2", "intersection", "emd"]


class Function:
    def __init__(self, pairwise):
        self.pairwise = pairwise


def build(name):
    return lookup("metric", name).build({}, seed=0)


def all_against_all(distance, X):
    return Space(distance, X, X, np.arange(len(X)), np.arange(len(X)))


def rank_all(distance, X, people, **settings):
    return rank(Search(all_against_all(distance, X), people, people, **settings))


def rank_lists(ranking):
    return [run.tolist() for run in np.split(ranking.ranks, ranking.offsets[1:-1])]


def assert_equals_sorting(space, query_people, gallery_people, distances=None, **settings):
    """Compare all that ``rank`` returns with a sort of each query's float64 distances."""
    ranking = rank(Search(space, query_people, gallery_people, **settings))
    if distances is None:
        distances = space.distance.pairwise(space.queries, space.gallery)
    k = settings.get("neighbours", 10)
    assert len(ranking.offsets) == len(distances) + 1
    for i, ranks in enumerate(rank_lists(ranking)):
        same = gallery_people == query_people[i]
        kept = space.gallery_rows != space.query_rows[i]
        if "query_cameras" in settings:
            kept &= ~(same & (settings["gallery_cameras"] == settings["query_cameras"][i]))
        row, same = distances[i, kept], same[kept]
        order = np.lexsort((same, row))
        assert ranks == (np.flatnonzero(same[order]) + 1).tolist()
        assert ranking.tied[i] == bool(set(row[same].tolist()) & set(row[~same].tolist()))
        padding = max(0, k - len(row))
        nearest = space.gallery_rows[kept][order[:k]]
        assert ranking.neighbours[i].tolist() == [*nearest, *[-1] * padding]
        expected = [*row[order[:k]], *[np.inf] * padding]
        assert np.allclose(ranking.distances[i], expected, rtol=1e-12, atol=0)


def uneven_people(rng, n):
    """One person with a third of the photos, down to many with one."""
    return np.minimum(rng.zipf(1.4, n), 10**6)


FEATURES = {
    "poor": lambda rng, y: rng.random((len(y), 37)),
    "good": lambda rng, y: rng.random((101, 20))[y % 101] + rng.random((len(y), 20)) / 9,
    "one feature": lambda rng, y: rng.random((len(y), 1), np.float32),
    "long": lambda rng, y: rng.integers(0, 256, (len(y), 515), np.uint8),
    "coarse": lambda rng, y: rng.integers(0, 3, (len(y), 5)),
    "sparse": lambda rng, y: rng.random((len(y), 9)) ** 20 * (rng.random((len(y), 9)) < 0.3),
    "offset": lambda rng, y: rng.random((len(y), 16)) + 10_000,
    "tiny": lambda rng, y: rng.random((len(y), 16), np.float32) * np.float32(1e-20),
    "huge": lambda rng, y: rng.random((len(y), 16), np.float32) * np.float32(1e20),
    "any size": lambda rng, y: rng.random((len(y), 6)) * 10.0 ** rng.integers(-40, 40, (len(y), 1)),
    "near ties": lambda rng, y: (
        rng.random((4, 130))[rng.integers(0, 4, len(y))] + rng.random((len(y), 130)) * 1e-6
    ),
    "duplicates": lambda rng, y: rng.random((12, 33))[rng.integers(0, 12, len(y))],
    "black": lambda rng, y: np.zeros((len(y), 3)),
}


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("name", NAMES)
def test_ranks_equal_a_sort(name, features):
    rng = np.random.default_rng(0)
    people = uneven_people(rng, 330)
    X = FEATURES[features](rng, people)
    q, g = np.arange(70), np.arange(40, 330)
    space = Space(build(name), X[q], X[g], q, g)
    assert_equals_sorting(space, people[q], people[g])
    assert_equals_sorting(space, people[q], people[g], memory_mb=0.3, neighbours=1)


@pytest.mark.parametrize(("name", "peer"), [("l1", "cityblock"), ("l2", "euclidean")])
def test_a_gallery_of_several_slabs_against_scipy(name, peer):
    rng = np.random.default_rng(1)
    people = uneven_people(rng, 9000)
    X = rng.normal(size=(9000, 24)).astype(np.float32)
    q = np.arange(0, 9000, 150)
    space = Space(build(name), X[q], X, q, np.arange(9000))
    assert_equals_sorting(space, people[q], people, cdist(X[q], X, peer), threads=2)


@pytest.mark.parametrize("distance", [L2(), Function(cdist)])
@pytest.mark.parametrize(
    "settings",
    [{}, {"threads": 3}, {"memory_mb": 1e-4}, {"neighbours": 0}, {"neighbours": 200}],
)
def test_cameras_under_any_settings(distance, settings):
    rng = np.random.default_rng(2)
    X, people, cameras = rng.integers(0, 4, (50, 3)), uneven_people(rng, 50), rng.integers(0, 3, 50)
    both = {"query_cameras": cameras, "gallery_cameras": cameras}
    assert_equals_sorting(all_against_all(distance, X), people, people, **both, **settings)


@pytest.mark.parametrize("name", NAMES)
def test_the_order_of_faces_and_the_split_of_queries_change_nothing(name):
    rng = np.random.default_rng(3)
    X, people = rng.integers(0, 4, (90, 6)) / 7, np.arange(90) // 6
    whole = rank_lists(rank_all(build(name), X, people))
    order = rng.permutation(90)
    assert rank_lists(rank_all(build(name), X[order], people[order])) == [whole[i] for i in order]
    for block in np.array_split(order, 4):
        space = Space(build(name), X[block], X, block, np.arange(90))
        assert rank_lists(rank(Search(space, people[block], people))) == [whole[i] for i in block]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("factor", [1e-20, 0.01, 1000, 1e20])
def test_true_ties_survive_a_change_of_units(name, factor):
    X, people = np.random.default_rng(4).integers(0, 4, (90, 6)), np.arange(90) // 6
    plain, scaled = (rank_all(build(name), rows, people) for rows in (X, X * factor))
    assert plain.tied.mean() > 0.3
    assert rank_lists(scaled) == rank_lists(plain)


@pytest.mark.parametrize("name", ["l1", "l2", "linf", "correlation"])
def test_an_offset_changes_nothing(name):
    X, people = np.random.default_rng(5).integers(0, 4, (90, 6)), np.arange(90) // 6
    plain, moved = (rank_all(build(name), np.float32(rows), people) for rows in (X, X + 10_000))
    assert rank_lists(moved) == rank_lists(plain)


def test_equal_distances_put_every_wrong_face_first():
    ranking = rank_all(L2(), np.ones((12, 5)), np.arange(12) // 3)
    assert rank_lists(ranking) == [[10, 11]] * 12
    assert ranking.tied.all()
    assert ranking.neighbours[0].tolist() == [*range(3, 12), 1]


def test_a_query_without_a_match_keeps_its_neighbours():
    ranking = rank_all(L1(), np.array([[0], [1], [5]]), np.array([16777216, 16777216, 16777217]))
    assert rank_lists(ranking) == [[1], [1], []]
    assert ranking.neighbours[2].tolist() == [1, 0, *[-1] * 8]
    assert ranking.distances[2].tolist() == [4, 5, *[np.inf] * 8]


@pytest.mark.parametrize(("q", "g"), [(0, 3), (3, 0), (1, 1)])
def test_nothing_to_rank(q, g):
    space = Space(L2(), np.ones((q, 2)), np.ones((g, 2)), np.arange(q), np.arange(g))
    ranking = rank(Search(space, np.zeros(q, int), np.zeros(g, int)))
    assert ranking.offsets.tolist() == [0] * (q + 1)
    assert ranking.neighbours.tolist() == [[-1] * 10] * q


@pytest.mark.parametrize("distance", [build("cosine"), Function(cdist)])
def test_a_mapped_gallery_is_ranked_within_the_memory_setting(distance, tmp_path):
    rng = np.random.default_rng(6)
    np.save(tmp_path / "gallery.npy", rng.random((20_000, 128), np.float32))
    gallery, people = np.load(tmp_path / "gallery.npy", mmap_mode="r"), np.arange(20_000) % 100
    space = Space(distance, gallery[:40], gallery, np.arange(40), np.arange(20_000))
    expected = rank(Search(space, people[:40], people))
    tracemalloc.start()
    ranking = rank(Search(space, people[:40], people, memory_mb=4, threads=2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 2**20 < gallery.nbytes / 2
    np.testing.assert_equal(dataclasses.asdict(ranking), dataclasses.asdict(expected))


def test_any_distance_sees_each_pair_once_on_no_more_threads_than_asked():
    pairs, workers = [], set()

    def pairwise(queries, gallery):
        pairs.extend((a, b) for a in queries[:, 0] for b in gallery[:, 0])
        workers.add(threading.get_ident())
        return cdist(queries, gallery)

    rank_all(Function(pairwise), np.c_[:40], np.arange(40) // 4, memory_mb=0.02, threads=2)
    assert len(pairs) == len(set(pairs)) == 1600
    assert len(workers) <= 2


def test_a_subclass_that_replaces_pairwise_is_obeyed():
    class Farthest(L2):
        def pairwise(self, queries, gallery):
            return np.where(queries == 0, np.inf, -super().pairwise(queries, gallery))

    people = np.arange(9) // 3
    assert_equals_sorting(all_against_all(Farthest(), np.c_[:9]), people, people)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (np.full((4, 4), np.nan), "NaN"),
        (np.ones(4), r"shape \(4,\)"),
        (1.0, r"shape \(\)"),
        (np.ones((4, 4), complex), "complex"),
        (None, "one real number"),
    ],
)
def test_a_bad_result_is_refused(result, message):
    with pytest.raises(InputError, match=message):
        rank_all(Function(lambda a, b: result), np.eye(4), np.arange(4) // 2)


def test_memory_must_be_positive():
    with pytest.raises(InputError, match="positive"):
        rank_all(L2(), np.eye(4), np.arange(4), memory_mb=0)


def test_nan_features_are_refused():
    with pytest.raises(InputError, match="NaN"):
        rank_all(L2(), np.array([[0], [1], [np.nan]]), np.zeros(3, int))
