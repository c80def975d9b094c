"""Users' code that would leak, rank backwards or break is failed, with the remedy."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import bench
from bench.representations.alone import check_alone

rng = np.random.default_rng(0)
LABELS = np.arange(80) // 4
VECTORS = rng.normal(size=(20, 24))[LABELS] + 0.7 * rng.normal(size=(80, 24)) + 1
WEIGHTS = rng.normal(size=(24, 24))
DEPENDS = "depends on the other faces in its batch"


def result(protocol="disjoint", data=(VECTORS, LABELS), **cell):
    cell = {"rep": "raw", "metric": "l2"} | cell
    return bench.run(data=data, protocol=protocol, **cell, jobs=1, cache=False).iloc[0]


def standardised(X):
    return (X - X.mean(0)) / X.std(0)


BY_BATCH = {
    "standardised": standardised,
    "centred": lambda X: X - X.mean(0),
    "by the maximum": lambda X: X / X.max(),
    "norm without an axis": lambda X: X / np.linalg.norm(X),
    "ranks": lambda X: rankdata(X, axis=0),
    "running sum": lambda X: X.cumsum(0),
    "by their number": lambda X: X / len(X),
    "scaler fitted inside": lambda X: StandardScaler().fit_transform(X),
    "pca fitted inside": lambda X: PCA(8).fit_transform(X),
    "with noise": lambda X: np.random.default_rng().normal(X - X.mean(0), 0.1),
}


@pytest.mark.parametrize("protocol", ["disjoint", "leave_one_out"])
@pytest.mark.parametrize("name", BY_BATCH)
def test_a_representation_that_depends_on_its_batch_fails(name, protocol):
    row = result(protocol, rep=BY_BATCH[name])
    assert row.status == "failed"
    assert DEPENDS in row.reason
    assert "StandardScaler()" in row.reason


def test_every_kind_of_step_is_held_to_it(few_faces):
    bench.representation("centred", images=True, fixed=True)(lambda X: X - X.mean(0))

    @bench.metric(role="classifier")
    class Transductive(KNeighborsClassifier):
        def __init__(self):
            super().__init__(1)

        def predict(self, X):
            return super().predict(X - X.mean(0))

    @bench.metric(learned=True)
    class Cohort:
        def fit(self, X, y):
            return self

        def pairwise(self, queries, gallery):
            distances = cdist(queries, gallery)
            return distances / distances.mean(axis=0)

    rows = [
        result(rep=FunctionTransformer(standardised)),
        result(metric=FunctionTransformer(standardised)),
        result(rep="mirror(centred | hog)", data=few_faces),
        result(metric=lambda queries, gallery: cdist(queries, gallery, "seuclidean")),
        result(metric=lambda q, g: cdist(q - g.mean(0), g - g.mean(0), "cosine")),
        result(metric="cohort"),
        result("closed_set(repeats=1)", metric="transductive"),
    ]
    assert [DEPENDS in row.reason for row in rows] == [True] * len(rows)


def rounded_by_batch_size(X):
    """As a GPU is: three digits, and rounded in another way for each size of batch."""
    return X @ WEIGHTS * (1 + 0.004 * np.random.default_rng(len(X)).normal(size=X.shape))


def seeded_mask(X):
    random = np.random.default_rng(0)
    start, stop = random.integers(12, size=(2, len(X), 1)) + np.array([0, 12])[:, None, None]
    return np.where((np.arange(24) >= start) & (np.arange(24) < stop), 0, X)


SOUND = {
    "float32 product": lambda X: X.astype(np.float32) @ WEIGHTS.astype(np.float32),
    "half precision": rounded_by_batch_size,
    "its signs": lambda X: np.sign(rounded_by_batch_size(X) - X @ WEIGHTS * 0.999),
    "each face standardised": lambda X: standardised(X.T).T,
    "seeded mask": seeded_mask,
    "fresh noise": lambda X: X + np.random.default_rng().normal(size=X.shape),
    "constant": np.ones_like,
    "scaler": StandardScaler(),
}


@pytest.mark.parametrize("name", SOUND)
def test_rounding_and_random_numbers_raise_no_alarm(name):
    assert (row := result(rep=SOUND[name])).status == "ok", row.reason


def test_rounding_raises_no_alarm_among_near_copies():
    X = VECTORS[0] + 1e-6 * VECTORS
    check_alone("net", lambda rows: rounded_by_batch_size(X[rows]), rounded_by_batch_size(X))


@pytest.mark.parametrize("protocol", ["disjoint", "leave_one_out"])
@pytest.mark.parametrize(
    "similarity",
    [cosine_similarity, rbf_kernel, np.dot, lambda q, g: q @ g.T, lambda q, g: -cdist(q, g)],
)
def test_a_similarity_fails_and_its_negative_scores(similarity, protocol):
    row = result(protocol, metric=similarity)
    assert row.status == "failed"
    assert "is a similarity" in row.reason
    assert result(protocol, metric=lambda a, b: -similarity(a, b)).rank1 > 0.5


@pytest.mark.parametrize(
    "distance",
    [
        lambda q, g: np.where(cdist(q, g) > 0, cdist(q, g), np.inf),
        lambda q, g: np.ones((len(q), len(g))),
        lambda q, g: np.random.default_rng(1).random((len(q), len(g))),
    ],
    ids=["no copies", "constant", "random"],
)
def test_an_odd_distance_is_no_similarity(distance):
    assert (row := result(metric=distance)).status == "ok", row.reason


def of_vectors(u, v):
    gaps = u - v
    return np.sqr(gaps @ gaps)


def of_matrices(queries, gallery):
    gaps = queries[:, None, :] - gallery
    return np.sqr((gaps**2).sum(axis=2))


def of_rows(X):
    X = np.abs(X)
    return np.sqr(X)


@pytest.mark.parametrize(
    ("place", "function"), [("metric", of_vectors), ("metric", of_matrices), ("rep", of_rows)]
)
def test_a_typo_is_reported_with_its_line(place, function):
    reason, line = result(**{place: function}).reason, function.__code__.co_firstlineno + 2
    assert reason.startswith("AttributeError: module 'numpy' has no attribute 'sqr'")
    assert f"(test_faulty_code.py, line {line}: return np.sqr(" in reason


def test_a_plugins_line_comes_back_from_a_worker(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import bench\n@bench.metric\ndef mine(u, v):\n    return abs(u - v).sum() * scael\n"
    )
    assert result(metric="mine", plugins=[tmp_path / "mine.py"]).reason == (
        "NameError: name 'scael' is not defined (mine.py, line 4: return abs(u - v).sum() * scael)"
    )


def test_a_distance_that_gives_no_number_is_told_so():
    assert "one number for two vectors" in result(metric=lambda u, v: np.ravel(u)).reason
