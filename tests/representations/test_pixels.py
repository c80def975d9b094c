import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from skimage.exposure import equalize_hist
from skimage.filters import difference_of_gaussians
from sklearn.preprocessing import normalize


def test_l2norm_and_sqrt(features):
    X = np.uint8([[255, 255], [0, 0], [3, 4]])
    assert_allclose(features("l2norm", X), normalize(X), rtol=1e-6)
    assert features("sqrt", np.array([[-4.0, 9.0]])).tolist() == [[-2, 3]]


def test_transpose_reads_column_by_column(features, images):
    assert_array_equal(features("transpose", images)[0], images[0].ravel(order="F"))


def test_equalize_matches_scikit_image(features, images):
    assert_allclose(features("equalize", images), [equalize_hist(i).ravel() for i in images], 1e-6)


@pytest.mark.parametrize("dtype", [np.uint16, np.int64, np.float32, np.float64])
def test_equalize_ranks_pixels_of_any_type(features, images, dtype):
    X = (images * 17.3).astype(dtype)
    expected = rankdata(X.reshape(len(X), -1), "max", axis=1) / X[0].size
    assert_allclose(features("equalize", X), expected, 1e-6)


def test_tan_triggs_follows_its_definition(features, noise):
    for image, values in zip(noise, features("tan_triggs", noise), strict=True):
        x = difference_of_gaussians(image.astype(float) ** 0.2, 1, 2, mode="reflect")
        x /= np.mean(np.abs(x) ** 0.1) ** 10
        x /= np.mean(np.minimum(np.abs(x), 10) ** 0.1) ** 10
        assert_allclose(values, 10 * np.tanh(x.ravel() / 10), atol=1e-3)


def test_tan_triggs_leaves_a_flat_image_flat(features):
    assert not features("tan_triggs", np.full((1, 9, 9), 0.3)).any()
