import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.io import loadmat
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance
from skimage.exposure import equalize_hist
from sklearn.metrics.pairwise import additive_chi2_kernel

from bench.errors import InputError, UndefinedError
from bench.metrics.space import Space
from bench.ranking.exact.counting import rank
from bench.ranking.ranking import Search
from bench.registry import lookup


def earth_movers(a, b):
    return wasserstein_distance(np.arange(len(a)), np.arange(len(b)), a, b)


PEERS = {
    "l1": lambda a, b: cdist(a, b, "cityblock"),
    "l2": lambda a, b: cdist(a, b, "euclidean"),
    "linf": lambda a, b: cdist(a, b, "chebyshev"),
    "cosine": lambda a, b: cdist(a, b, "cosine"),
    "correlation": lambda a, b: cdist(a, b, "correlation"),
    "chi2": lambda a, b: -additive_chi2_kernel(a, b),
    "intersection": lambda a, b: cdist(
        a, b, lambda x, y: 1 - np.minimum(x / x.sum(), y / y.sum()).sum()
    ),
    "emd": lambda a, b: cdist(a, b, earth_movers),
}
ON_MASSES = ["chi2", "intersection", "emd"]


def build(name):
    return lookup("metric", name).build({}, seed=0)


def distance(name, a, b):
    return build(name).pairwise(np.array([a]), np.array([b])).item()


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, ">f8"])
def test_agrees_with_its_peer(name, dtype):
    rng = np.random.default_rng(0)
    for d in (3, 16, 17, 300):
        lowest = 1 if name in ON_MASSES or dtype == np.uint8 else -255
        a, b = (np.asfortranarray(rng.uniform(lowest, 255, (n, d)).astype(dtype)) for n in (4, 6))
        result = build(name).pairwise(a, b)
        assert result.dtype == np.float64
        expected = PEERS[name](a.astype(float), b.astype(float))
        np.testing.assert_allclose(result, expected, rtol=1e-12, atol=1e-14)


def test_a_gallery_longer_than_a_batch():
    gallery = np.random.default_rng(0).random((700, 400))
    gallery.flags.writeable = False
    result = build("l2").pairwise(gallery[:3], gallery)
    np.testing.assert_allclose(result, cdist(gallery[:3], gallery), rtol=1e-12)


@pytest.mark.parametrize("name", PEERS)
def test_duplicates_are_at_zero_and_the_input_is_untouched(name):
    X = np.random.default_rng(1).random((20, 45)) + 10_000
    before = X.copy()
    result = build(name).pairwise(X, X[::-1])[:, ::-1]
    assert np.array_equal(result == 0, np.eye(20, dtype=bool))
    assert np.array_equal(result, result.T)
    assert np.array_equal(X, before)


@pytest.mark.parametrize(
    ("name", "a", "b", "expected"),
    [
        ("l1", np.uint8([1]), np.uint8([2]), 1),
        ("chi2", np.uint8([200]), np.uint8([120]), 20),
        ("chi2", [0, 3], [0, 1], 1),
        ("chi2", [0, 0], [0, 0], 0),
        ("cosine", [0, 0, 0], [1, 2, 4], 1),
        ("cosine", [0, 0, 0], [0, 0, 0], 0),
        ("cosine", [1, 2, 4], [3, 6, 12], 0),
        ("correlation", [0.1, 0.1, 0.1], [1, 2, 4], 1),
        ("correlation", [0.1, 0.1, 0.1], [7, 7, 7], 0),
        ("correlation", [1, 2, 4], [8, 11, 17], 0),
        ("intersection", [0, 0], [1, 2], 1),
        ("intersection", [0, 0], [0, 0], 0),
        ("emd", [0, 0], [1, 0], 0.5),
        ("emd", [0, 0], [0, 0], 0),
    ],
)
def test_documented_values(name, a, b, expected):
    assert distance(name, a, b) == expected


def test_emd_moves_mass_between_bins_but_not_between_cells():
    assert distance("emd", [0.2, 0.8], [0.8, 0.2]) == pytest.approx(0.6)
    emd = build("emd")
    emd.segments = (2, 3)
    a, b = np.array([[0.2, 0.8, 5, 0, 0]]), np.array([[8, 2, 0, 0, 1]])
    assert emd.pairwise(a, b).item() == pytest.approx(0.6 + 2)
    emd.segments = (2, 4)
    with pytest.raises(InputError, match="5 features"):
        emd.pairwise(a, b)


@pytest.mark.parametrize("name", ON_MASSES)
def test_masses_cannot_be_negative(name):
    assert lookup("metric", name).non_negative
    with pytest.raises(UndefinedError, match="negative"):
        distance(name, [1, 2], [3, -1])


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([1, 2], [1, np.nan], "NaN"),
        ([-np.inf, 2], [1, 2], "infinity"),
        ([1e200, 2], [1, 2], "rescale"),
        ([1e-200, 0], [0, 0], "rescale"),
        ([1, 2], [1, 2, 3], "same number of features"),
        ([], [], "same number of features"),
    ],
)
def test_features_without_a_distance_are_refused(a, b, message):
    with pytest.raises(InputError, match=message):
        distance("l2", a, b)


def test_the_registered_modules_do_not_import_numba():
    code = "import sys, bench.metrics.fixed.vectors"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'numba' not in sys.modules"], check=True)


@pytest.mark.slow
def test_ranks_are_exact_on_a_cpu_without_wide_vectors(request):
    kept = request.config.cache.mkdir("generic_cpu")  # compiling is most of this test's time
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(kept)}
    test = "tests/ranking/test_counting.py::test_ranks_equal_a_sort"
    command = [sys.executable, "-m", "pytest", "-q", test, "-k", "long or ties"]
    subprocess.run(command, check=True, cwd=request.config.rootpath, env=os.environ | generic)


@pytest.mark.parametrize(
    ("name", "rank1", "rank10"),
    [
        ("l1", 0.81, 0.97),
        ("l2", 0.76, 0.97),
        ("linf", 0.26, 0.69),
        ("cosine", 0.76, 0.97),
        ("intersection", 0.81, 0.97),
        ("chi2", 0.74, 0.98),
        ("emd", 0.16, 0.65),
        ("correlation", 0.75, 0.97),
    ],
)
def test_published_ranks_of_equalised_faces(real_data, name, rank1, rank10):
    data = loadmat(real_data / "face.mat")
    X, people = np.array([equalize_hist(x) for x in data["X"].T[320:]]), data["l"][0, 320:]
    ranking = rank(Search(Space(build(name), X, X, np.arange(200), np.arange(200)), people, people))
    first = ranking.ranks[ranking.offsets[:-1]]
    assert [np.mean(first == 1), np.mean(first <= 10)] == pytest.approx([rank1, rank10], abs=0.021)


@pytest.mark.parametrize(
    "name", ["l1", "l2", "linf", "cosine", "correlation", "chi2", "intersection", "emd"]
)
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float64])
def test_paired_rows_get_the_distances_of_the_compiled_loops(name, dtype, monkeypatch):
    monkeypatch.setattr("bench.metrics.fixed.base._BATCH_VALUES", 200)
    a, b = (np.random.default_rng(0).random((2, 30, 37)) ** 3 * 255).astype(dtype)
    a[:2], b[1:3], a[3], a[4, :20] = 0, 0, 7, 0
    distance = lookup("metric", name).build({}, 0)
    distance.segments = (20, 17)
    expected = distance.pairwise(a, b).diagonal()
    np.testing.assert_allclose(distance.paired(a, b), expected, rtol=1e-12)
    assert not distance.paired(a, np.asfortranarray(a)).any()
    assert distance.paired(a[:0], b[:0]).shape == (0,)
