import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

from bench.errors import UndefinedError
from bench.representations.pca import principal_axes


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
@pytest.mark.parametrize("offset", [0, 10_000])
def test_axes_match_scikit_learn_whichever_side_is_longer(shape, offset):
    X = np.random.default_rng(0).normal(size=shape) + offset
    _, components, variances = principal_axes(X)
    peer = PCA(min(shape[0] - 1, shape[1]), svd_solver="full").fit(X)
    assert_allclose(variances, peer.explained_variance_)
    assert_allclose(components, peer.components_, atol=1e-8)


def test_null_axes_are_dropped():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 3)) @ rng.normal(size=(3, 10))
    assert len(principal_axes(X)[2]) == 3
    assert len(principal_axes(X.astype(np.float32))[2]) == 3


def test_whitened_coordinates_have_unit_covariance(features, images):
    assert_allclose(np.cov(features("pca(dim=5, whiten=True)", images).T), np.eye(5), atol=1e-9)


@pytest.mark.parametrize("name", ["pca", "kernel_pca"])
def test_a_dimension_beyond_the_data_is_reduced(name, fit, images):
    chain = fit(f"{name}(dim=500)", images)
    assert chain.transform(images).shape == (24, 23)
    assert chain.notes_ == [f"{name}: dim=500 was reduced to 23, the most that this data allows."]


@pytest.mark.parametrize("name", ["pca", "kernel_pca", "fisher"])
def test_identical_faces_have_no_axes(name, fit):
    with pytest.raises(UndefinedError, match="differ"):
        fit(name, np.full((7, 3), 0.1))


def test_very_wide_and_long_data_is_subsampled_and_says_so(fit, monkeypatch):
    monkeypatch.setattr("bench.representations.pca._MAX_SIDE", 20)
    chain = fit("pca", np.random.default_rng(0).normal(size=(600, 30)))
    assert "20 of the 600 training faces" in chain.notes_[0]


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_kernel_pca_keeps_the_kernels_distances(kernel, features):
    X = np.random.default_rng(0).normal(5, 3, (15, 6))
    unit = (X - X.mean(axis=0)) / np.sqrt(squareform(pdist(X, "sqeuclidean")).mean())
    K = {
        "rbf": np.exp(-2 * squareform(pdist(unit, "sqeuclidean"))),
        "poly": (2 * unit @ unit.T + 1) ** 2,
    }[kernel]
    ours = features(f"kernel_pca(dim=14, kernel='{kernel}', gamma=2)", X)
    expected = np.diag(K)[:, None] + np.diag(K) - 2 * K
    assert_allclose(squareform(pdist(ours, "sqeuclidean")), expected, atol=1e-9)
