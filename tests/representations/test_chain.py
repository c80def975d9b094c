import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist

from bench.errors import InputError, UndefinedError
from bench.registry import representation

WITHOUT_TRAINING = [
    "raw",
    "l2norm",
    "sqrt",
    "equalize",
    "transpose",
    "tan_triggs",
    "histogram(grid=(2, 3))",
    "lbp(radius=(1, 2))",
    "hog",
    "daisy",
    "gabor",
    "patches",
    "mirror(hog | sqrt)",
    "fuse(lbp, l2norm)",
]
LEARNED = [
    "pca(whiten=True)",
    "kernel_pca",
    "cluster_distances(method='kmeans')",
    "cluster_softmax",
    "fisher(clusters=3)",
    "dense_fisher(clusters=3, dim=4, step=6)",
    "hog | wccn",
]
SPECS = WITHOUT_TRAINING + LEARNED


@pytest.mark.parametrize("spec", SPECS)
def test_a_face_has_the_same_features_in_any_batch_type_or_process(spec, fit, few_faces):
    train, test = few_faces[0][:24], few_faces[0][24:]
    chain = fit(spec, train)
    before = pickle.dumps(chain)
    together = chain.transform(test)
    close = {"rtol": 1e-3, "atol": 1e-3 * np.abs(together).max()}
    assert_allclose(pickle.loads(before).transform(test[5:6]), together[5:6], **close)
    assert_allclose(chain.transform(test.astype(np.float32)), together, **close)
    assert chain.transform(test[:0]).shape == (0, together.shape[1])
    assert sum(chain.segments_ or [together.shape[1]]) == together.shape[1]
    assert pickle.dumps(chain) == before


@pytest.mark.parametrize("spec", SPECS)
def test_flat_images_give_finite_features(spec, fit, images):
    flat = np.float32([0, 77.3])[:, None, None] * np.ones(images.shape[1:], np.float32)
    assert np.isfinite(fit(spec, images).transform(flat)).all()


@pytest.mark.parametrize("shape", [(2, 2), (1, 9), (5, 3)])
@pytest.mark.parametrize("spec", SPECS)
def test_defaults_suit_tiny_images(spec, shape, features):
    tiny = np.random.default_rng(0).integers(0, 256, (8, *shape), np.uint8)
    values = features(spec, tiny)
    assert values.size
    assert np.isfinite(values).all()


@pytest.mark.parametrize("spec", SPECS)
def test_units_change_no_proportion_between_distances(spec, features, images):
    X = images + np.random.default_rng(0).uniform(size=images.shape)
    small, large = (pdist(features(spec, X * factor)) for factor in (0.01, 1000))
    assert_allclose(small / small.mean(), large / large.mean(), atol=0.01)


@pytest.mark.parametrize("spec", WITHOUT_TRAINING)
def test_runs_without_training_faces(spec, fit, images):
    assert pdist(fit(spec, images[:0]).transform(images)).min() > 0


@pytest.mark.parametrize("spec", [*LEARNED, "mirror(pca)"])
def test_learned_steps_are_undefined_without_training_faces(spec, fit, images):
    with pytest.raises(UndefinedError, match="no training faces"):
        fit(spec, images[:0])


def test_image_steps_are_undefined_on_vectors(fit, images):
    with pytest.raises(UndefinedError, match=r"lbp needs images.*--image-size"):
        fit("l2norm | lbp", images[:, 0])
    with pytest.raises(UndefinedError, match="lbp needs images, and pca gives"):
        fit("pca | sqrt | lbp", images)


def test_raw_does_not_copy_vectors(features):
    X = np.ones((5, 3))
    assert features("raw", X) is X


def test_layout_is_followed_through_the_steps(fit, images):
    assert fit("l2norm | transpose | sqrt", images).image_shape_ == (23, 28)
    assert fit("mirror(equalize)", images).image_shape_ == (28, 23)
    grid = fit("l2norm | histogram(bins=5, grid=(2, 1)) | sqrt", images)
    assert (grid.image_shape_, grid.segments_) == (None, (5, 5))
    assert fit("histogram | pca", images).segments_ is None


def test_colour_becomes_pillows_grey(features, images):
    colour = np.stack([images, images[::-1], 255 - images], axis=-1)
    grey = np.array([Image.fromarray(image).convert("L") for image in colour])
    assert_allclose(features("raw", colour), grey.reshape(24, -1).astype(int), atol=1)
    repeated = np.stack([images] * 3, axis=-1)
    for spec in ("lbp", "transpose", "mirror(raw)", "fuse(raw, equalize)"):
        assert_array_equal(features(spec, repeated), features(spec, images))


def test_many_batches_keep_their_order(features):
    X = np.random.default_rng(0).uniform(size=(700, 2000))
    assert_array_equal(features("sqrt", X), np.sqrt(X))


def test_a_plug_in_cannot_wrap_whole_pixels_round(features):
    representation("slope")(lambda X: csr_array(np.diff(X)))
    assert features("slope", np.uint8([[2, 1]])).tolist() == [[-1]]


def test_a_plug_in_that_loses_faces_is_named(features, images):
    representation("first_only")(lambda X: X[:1])
    with pytest.raises(InputError, match="first_only turned 24 faces"):
        features("first_only", images)
