from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from bench.errors import UndefinedError
from bench.metrics.fixed.vectors import L1, L2, Correlation, Cosine
from bench.metrics.space import Space
from bench.ranking.exact.counting import rank
from bench.ranking.indexes.kinds import Hnsw, Ivf, IvfPq, Pq
from bench.ranking.ranking import Search
from bench.ranking.shortlists import ranking_from

faiss = pytest.importorskip("faiss")

RNG = np.random.default_rng(0)
PEOPLE, CAMERAS = RNG.integers(0, 60, 400), RNG.integers(0, 2, 400)
FACES = RNG.normal(size=(60, 7))[PEOPLE] + RNG.normal(0, 0.7, (400, 7))
INDEXES = [Hnsw(m=4, ef_search=2), Ivf(nprobe=1), Pq(m=2), IvfPq(m=2, nprobe=2)]
every_index = pytest.mark.parametrize("index", INDEXES, ids=lambda index: type(index).__name__)


def search_of(X=FACES, people=PEOPLE, distance=L2, **settings):
    rows = 3 * np.arange(len(X))
    return Search(Space(distance(), X, X, rows, rows), people, people, **settings)


def runs(ranking):
    return [run.tolist() for run in np.split(ranking.ranks, ranking.offsets[1:-1])]


@pytest.mark.parametrize("distance", [L2, Cosine, Correlation])
@pytest.mark.parametrize("index", [Hnsw(ef_search=400, depth=15), Ivf(nlist=4, nprobe=4, depth=3)])
@pytest.mark.parametrize("cameras", [None, CAMERAS], ids=["no cameras", "cameras"])
def test_an_index_that_looks_everywhere_gives_the_top_of_the_exact_ranking(
    distance, index, cameras
):
    search = search_of(distance=distance, query_cameras=cameras, gallery_cameras=cameras)
    found, exact = index.rank(replace(search, memory_mb=0.1)), rank(search)
    assert found.depth == index.depth
    np.testing.assert_equal(found.ranks, np.where(exact.ranks <= index.depth, exact.ranks, 0))
    np.testing.assert_equal(found.offsets, exact.offsets)
    np.testing.assert_equal(found.neighbours, exact.neighbours)
    np.testing.assert_allclose(found.distances, exact.distances, rtol=1e-3)


def test_padding_is_a_miss_and_not_the_last_face():
    def ask(queries, count):
        return np.full((len(queries), count), -1), np.zeros((len(queries), count))

    found = ranking_from(ask, search_of(FACES[:3], np.zeros(3, int)), 10)
    assert runs(found) == [[0, 0]] * 3
    assert (found.neighbours == -1).all()
    assert np.isinf(found.distances).all()


def test_a_cluster_with_too_few_faces_gives_misses():
    X, people = np.array([[0.0], [1], [3], [100], [101]]), np.array([0, 1, 0, 1, 0])
    found = Ivf(nlist=2, nprobe=1).rank(search_of(X, people))
    assert runs(found) == [[2, 0], [0], [2, 0], [0], [0, 0]]
    assert found.neighbours[0].tolist() == [3, 6, *[-1] * 8]


@every_index
def test_equal_faces_flatter_no_score(index):
    found = index.rank(search_of(np.ones((300, 4)), np.arange(300) // 5))
    assert not found.ranks.any()


@every_index
def test_the_order_of_faces_and_the_threads_change_nothing(index):
    order = RNG.permutation(400)
    plain = runs(index.rank(search_of()))
    assert runs(index.rank(search_of(FACES[order], PEOPLE[order], threads=2))) == [
        plain[face] for face in order
    ]
    exact = [[place * (place <= 10) for place in run] for run in runs(rank(search_of()))]
    assert plain != exact


def test_product_quantisation_ranks_by_the_distance_to_each_decoded_face(tmp_path):
    found = Pq(m=2).rank(search_of(folder=tmp_path))
    file = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    decoded = faiss.read_index(str(file)).reconstruct_n(0, 400)
    squares = ((np.c_[FACES, np.zeros(400)][:, None] - decoded) ** 2).sum(axis=2)
    # The face's own code is left out, so the nearest that counts is the first or the second.
    two = np.sqrt(np.sort(squares, axis=1)[:, :2])
    assert np.isclose(found.distances[:, :1], two, rtol=1e-3).any(axis=1).all()
    assert found.bytes_per_face == file.stat().st_size / 400 == pytest.approx(2 + 20.48, abs=0.5)


@pytest.mark.parametrize("index", [Pq(m=4), IvfPq(m=4)])
@pytest.mark.parametrize("faces", [8, 64])
def test_a_small_gallery_gets_a_centroid_for_each_face(index, faces):
    search = search_of(FACES[:faces], PEOPLE[:faces])
    np.testing.assert_equal(index.rank(search).neighbours, rank(search).neighbours)


def test_a_sweep_builds_once_and_a_damaged_file_is_built_again(tmp_path, monkeypatch):
    built, factory = [], faiss.index_factory
    monkeypatch.setattr(faiss, "index_factory", lambda *a: built.append(a) or factory(*a))
    search = search_of(folder=tmp_path)
    with ThreadPoolExecutor(3) as pool:
        sweep = list(pool.map(lambda nprobe: Ivf(nprobe=nprobe).rank(search), [1, 2, 20]))
    assert len(built) == len({found.build_seconds for found in sweep}) == 1
    hits = [np.count_nonzero(found.ranks) for found in sweep]
    assert hits[0] < hits[1] < hits[2]

    file = max(tmp_path.iterdir(), key=lambda path: path.stat().st_size)
    file.write_bytes(file.read_bytes()[:-100] + bytes(100))
    assert runs(Ivf(nprobe=2).rank(search)) == runs(sweep[1])
    assert len(built) == 2
    moved = FACES.copy()
    moved[5, 0] += 1e-3
    Ivf().rank(search_of(moved, folder=tmp_path))
    Ivf(nlist=5).rank(search)
    Ivf(random_state=1).rank(search)
    assert len(built) == 5


def test_a_face_of_zeros_is_as_far_as_in_exact_search():
    search = search_of(np.r_[FACES[:9], np.zeros((2, 7))], PEOPLE[:11], Cosine)
    found = Ivf(nlist=1).rank(search)
    np.testing.assert_allclose(found.distances, rank(search).distances, atol=1e-6)


@pytest.mark.parametrize(
    ("index", "search", "message"),
    [
        (Hnsw(), search_of(distance=L1), "l2, cosine or correlation"),
        (Hnsw(), search_of(FACES * 1e30), "float32"),
        (Ivf(nlist=401), search_of(), "400 faces"),
        (Pq(m=8), search_of(), "7 features"),
        (IvfPq(m=1), search_of(FACES[:7], PEOPLE[:7]), "8 gallery faces"),
    ],
)
def test_what_an_index_cannot_do_is_named(index, search, message):
    with pytest.raises(UndefinedError, match=message):
        index.rank(search)
