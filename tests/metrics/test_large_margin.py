"""The suite's lmnn, ilmnn, lmnn_chi2 and trajectory, against the library that they wrap."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

import bench
import ilmnn
from bench.errors import InputError, UndefinedError
from bench.metrics.large_margin import Ilmnn, Lmnn, LmnnChi2
from bench.metrics.trajectory import TrajectoryDistance


@pytest.fixture(scope="module")
def pixels(few_faces):
    images, labels = few_faces
    return images.reshape(len(images), -1).astype(float), labels


def test_lmnn_is_the_library_after_pca(pixels):
    X, y = pixels
    points = PCA(12, svd_solver="full").fit_transform(X)
    expected = ilmnn.LMNN(2, regularizer="logdet", tol=1e-5).fit_transform(points, y)
    mapped = Lmnn(dim=12, k=2, tol=1e-5).fit(X, y).transform(X)
    np.testing.assert_allclose(pdist(mapped), pdist(expected), rtol=0.02)


def test_ilmnn_without_movement_is_lmnn(pixels, few_faces):
    X, y = pixels
    still = Ilmnn(dim=12, rotation=0, shift=0)
    paths = still.invariance(few_faces[0].shape[1:]).trajectories(X)
    expected = pdist(Lmnn(dim=12).fit(X, y).transform(X))
    np.testing.assert_allclose(pdist(still.fit(X, y, paths).transform(X)), expected)


@pytest.mark.parametrize("metric", [Lmnn(regularizer="diagonal", groups=4), LmnnChi2(groups=4)])
def test_groups_are_equal_runs_of_features(pixels, metric):
    metric.fit(*pixels)
    assert metric.weights_.tolist() == np.repeat(metric.group_weights_, 161).tolist()


def test_what_cannot_be_learned_is_named(pixels):
    with pytest.raises(InputError, match="needs regularizer='diagonal'"):
        Lmnn(groups=2)
    with pytest.raises(UndefinedError, match="644 features into 5 equal groups"):
        Lmnn(regularizer="diagonal", groups=5).fit(*pixels)
    with pytest.raises(UndefinedError, match="the data has none"):
        Ilmnn().fit(*pixels)
    with pytest.raises(UndefinedError, match="scales at most"):
        Ilmnn(scaling=1.1).fit(*pixels)


def test_stopping_early_is_noted(pixels):
    assert "lmnn had not converged after 2 iterations." in Lmnn(max_iter=2).fit(*pixels).notes_


def test_only_a_dim_that_was_asked_for_is_noted_when_clipped(pixels):
    X, y = pixels[0][:, :10], pixels[1]
    assert not Lmnn().fit(X, y).notes_
    assert "dim" in Lmnn(dim=20).fit(X, y).notes_[0]


def test_the_default_shift_follows_the_image_size():
    shifts = [TrajectoryDistance().invariance(shape).shift for shape in ((56, 46), (112, 92))]
    assert shifts == [3, 6]


def test_trajectories_without_movement_rank_as_l2(few_faces_file):
    metrics = ["lmnn", "lmnn | trajectory(rotation=0, shift=0)"]
    table = bench.run(data=few_faces_file, rep="l2norm", metric=metrics, jobs=1)
    assert table["map"].iloc[0] == pytest.approx(table["map"].iloc[1])


def test_trajectories_forgive_misalignment(few_faces_file):
    protocol, metrics = "leave_one_out(misalign=(5, 1.5))", ["l2", "trajectory"]
    table = bench.run(data=few_faces_file, rep="raw", metric=metrics, protocol=protocol, jobs=1)
    scores = table.set_index("metric")["map"]
    assert scores["trajectory"] > scores["l2"] + 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rep", "metric"), [("kernel_pca", ["lmnn", "ilmnn"]), ("lbp(grid=(2, 2))", ["lmnn_chi2"])]
)
def test_the_kernel_and_chi2_variants_find_unseen_people(few_faces_file, rep, metric):
    table = bench.run(data=few_faces_file, rep=rep, metric=metric, jobs=1)
    assert (table.rank1 > 0.7).all()


def test_the_self_tuned_weight_leaves_good_embeddings_whole():
    rng = np.random.default_rng(0)
    y = np.arange(90) // 3
    X = rng.normal(size=(30, 60))[y] + rng.normal(size=(90, 60))
    fitted = Lmnn(weight="auto").fit(X, y)
    assert "nothing worth learning" in fitted.notes_[0]
    assert np.ptp(pdist(fitted.transform(X)) / pdist(X)) < 1e-9
    with pytest.raises(InputError, match="needs regularizer='logdet'"):
        Lmnn(weight="auto", regularizer="l2")


@pytest.mark.parametrize(
    ("given", "cell"),
    [
        ("data", {"metric": "{}"}),
        ("data", {"rep": "l2norm | {}", "metric": "l2"}),
        ("embeddings", {"rep": "net | l2norm", "metric": "{}"}),
        ("embeddings", {"rep": "net | {}", "metric": "l2"}),
        ("network", {"rep": "net", "metric": "{}"}),
    ],
)
def test_on_embeddings_the_default_weight_is_self_tuned(given, cell):
    rng = np.random.default_rng(0)
    y = np.arange(120) // 3
    X = rng.normal(size=(40, 36))[y] + rng.normal(size=(120, 36))
    inputs = {"data": (X if given == "data" else X.reshape(-1, 6, 6), y)}
    if given == "embeddings":
        inputs["embeddings"] = {"net": X}
    if given == "network":
        bench.representation("net", pretrained=True)(lambda X: X)
    metrics = ["lmnn", "lmnn(weight='auto')", "lmnn(weight=1)"]
    cells = {key: sorted({text.format(m) for m in metrics}) for key, text in cell.items()}
    table = bench.run(**inputs, **cells, protocol="disjoint", jobs=1)
    bare, tuned, fixed = table.sort_values("cell")["map"]
    assert bare == tuned > fixed


def test_on_pixels_the_default_weight_is_1(few_faces):
    table = bench.run(data=few_faces, rep="pca", metric=["lmnn", "lmnn(weight=1)"], jobs=1)
    assert table["map"].nunique() == 1
    assert not table.notes.any()


@pytest.mark.slow
def test_bare_lmnn_costs_a_networks_embeddings_nothing(real_data):
    with np.load(real_data / "lfw_dlib_degraded.npz") as file:
        data = file["clean"][:1200], file["labels"][:1200]
    table = bench.run(data=data, metric=["l2", "lmnn", "lmnn(weight=1)"], protocol="disjoint")
    plain, bare, fixed = table.sort_values("cell")["map"]
    assert bare >= plain - 0.002 > fixed
