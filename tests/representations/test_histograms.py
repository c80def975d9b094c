import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage.feature import local_binary_pattern

from bench.representations.lbp import lbp_codes


def test_histograms_match_numpy_cell_by_cell(features, noise):
    X = noise[:, :, :22].astype(np.float64)
    cells = [X[0, r : r + 7, c : c + 11] for r in range(0, 28, 7) for c in (0, 11)]
    expected = [np.histogram(cell, 13, (X.min(), X.max()))[0] for cell in cells]
    assert_array_equal(features("histogram(bins=13, grid=(4, 2))", X)[0], np.ravel(expected))


def test_bins_span_the_training_faces_and_the_outer_ones_take_the_rest(fit):
    chain = fit("histogram(bins=2)", np.uint8([[[10, 20]]]))
    assert chain.transform(np.uint8([[[14, 16]], [[0, 255]], [[30, 40]]])).tolist() == [
        [1, 1],
        [1, 1],
        [0, 2],
    ]


def test_without_training_faces_bins_span_the_pixel_scale_or_the_face(fit):
    X = np.uint8([[[10, 20, 100]]])
    assert fit("histogram(bins=2)", X[:0]).transform(X).tolist() == [[3, 0]]
    chain = fit("l2norm | histogram(bins=2)", X[:0])
    assert chain.transform(X).tolist() == [[2, 1]]
    assert "each face's range" in chain.notes_[0]


def test_default_bins_are_the_root_of_a_cells_pixels(fit):
    X = np.zeros((1, 56, 46), np.uint8)
    assert fit("histogram", X).segments_ == (51,)
    assert fit("histogram(grid=(8, 2))", X).segments_ == (13,) * 16


@pytest.mark.parametrize("name", ["histogram", "lbp"])
def test_a_grid_finer_than_the_image_is_reduced(name, fit, images):
    chain = fit(f"{name}(grid=(99, 2))", images)
    assert len(chain.segments_) == 28 * 2
    assert "reduced to (28, 2)" in chain.notes_[0]


@pytest.mark.parametrize("method", ["default", "ror", "uniform", "nri_uniform"])
@pytest.mark.parametrize(("points", "radius"), [(8, 1), (4, 1.5), (12, 2), (24, 3)])
def test_lbp_codes_are_scikit_images_away_from_the_edges(method, points, radius):
    # A slope gives uniform patterns at every size, and noise gives the others.
    rows, columns = np.mgrid[-15:15, -15:15]
    image = (40 * np.hypot(rows, columns) + np.random.default_rng(1).normal(0, 20, (30, 30))) * 9
    image = image.astype(np.int32)
    expected = local_binary_pattern(image, points, radius, method)
    codes = lbp_codes(image[None], points, radius, method)[0]
    assert_array_equal(codes[3:-3, 3:-3], expected[3:-3, 3:-3])


@pytest.mark.parametrize("level", [0, 0.1, 1 / 3, 201.7, -5.3])
def test_a_flat_float_image_has_one_code_everywhere(level, features):
    counts = features("lbp(method='default', radius=2)", np.full((1, 9, 9), level))
    assert counts[0, 255] == 81


def test_lbp_is_unchanged_by_rescaling_whole_pixels(features, images):
    assert_array_equal(features("l2norm | lbp", images), features("lbp", images))


def test_lbp_radii_are_joined_and_bins_merge_codes(features, images):
    apart = [features(f"lbp(radius={r}, grid=(2, 2))", images) for r in (1, 3)]
    assert_array_equal(features("lbp(radius=(1, 3), grid=(2, 2))", images), np.hstack(apart))
    merged = features("lbp(method='default')", images).reshape(24, 16, 16).sum(axis=2)
    assert_array_equal(features("lbp(method='default', bins=16)", images), merged)
