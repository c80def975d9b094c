"""The polynomials against the transformations, and the distance between them."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist

from ilmnn import (
    Affine,
    ImageWarp,
    Rotation,
    Scaling,
    Trajectories,
    Transformation,
    trajectory_distances,
)
from tests.ilmnn import brute


def random_paths(n, terms, features, n_parameters, degree, seed):
    coefficients = np.random.default_rng(seed).normal(size=(n, terms, features))
    coefficients[:, 1:] *= 0.4
    return Trajectories(coefficients, n_parameters, degree)


def test_scaling_spans_the_factor_and_its_inverse(iris):
    X, factors = iris[0], np.array([1, 1.1, 1.5, 2])
    paths = Scaling(factors).trajectories(X)
    np.testing.assert_allclose(paths.at(np.ones(4)), X * factors)
    np.testing.assert_allclose(paths.at(paths.lower), X / factors)


def test_scaling_per_class_follows_each_class_spread():
    X, y = np.array([[9.0], [11], [1], [3]]), ["a", "a", "b", "b"]
    paths = Scaling("per_class").trajectories(X, y)
    np.testing.assert_allclose((paths.at([1]) / X).ravel(), [1.1, 1.1, 1.5, 1.5])


def test_the_taylor_series_of_a_rotation():
    turn = np.radians(20)
    paths = Rotation(20, degree=3, method="taylor").trajectories([[2.0, 3.0]])
    series = np.array([[2, 3], [-3, 2], [-2 / 2, -3 / 2], [3 / 6, -2 / 6]])
    np.testing.assert_allclose(paths.coefficients[0], series * turn ** np.c_[:4], atol=1e-5)


@pytest.mark.parametrize("degree", [1, 2, 3])
def test_the_reported_error_is_the_error_over_the_box(degree):
    X, thetas = np.array([[1.0, 0.0]]), np.linspace(-1, 1, 201)
    exact = np.column_stack([np.cos(thetas), np.sin(thetas)])
    errors = {}
    for method in ("least_squares", "taylor"):
        paths = Rotation(np.degrees(1), degree, method).trajectories(X)
        modelled = np.vstack([paths.at([theta]) for theta in thetas])
        errors[method] = np.linalg.norm(modelled - exact) / np.linalg.norm(exact - X)
        assert paths.error == pytest.approx(errors[method], rel=0.35)
    assert errors["least_squares"] < errors["taylor"]


def test_an_affine_map_is_exact():
    paths = Affine(linear=0.1, shift=2).trajectories([[1.0, 2.0, -3.0, 0.5]])
    matrix, shift = np.array([[1.1, -0.05], [0.02, 1.0]]), [1, -2]
    expected = np.array([[1, 2], [-3, 0.5]]) @ matrix.T + shift
    np.testing.assert_allclose(paths.at([1, -0.5, 0.2, 0, 0.5, -1])[0], expected.ravel())
    assert paths.error < 1e-12


@pytest.mark.parametrize("method", ["least_squares", "taylor"])
@pytest.mark.parametrize("n_parameters", [1, 2, 3, 6])
def test_a_quadratic_function_is_recovered(iris, n_parameters, method):
    def bend(X, theta):
        X *= 1 + theta[0] * theta[-1]
        return X + theta.sum() ** 2 - theta[-1]

    X, theta = iris[0][:5].copy(), np.linspace(-0.9, 0.6, n_parameters)
    paths = Transformation(bend, n_parameters, method=method).trajectories(X)
    np.testing.assert_allclose(paths.at(theta), bend(X.copy(), theta), atol=1e-5)
    assert (iris[0][:5] == X).all()


def test_image_warps_agree_with_scipy():
    image = np.random.default_rng(0).random((14, 11))
    warp = ImageWarp((14, 11), rotation=20, shift=3)
    turned = ndimage.rotate(image, 10, reshape=False, order=1, mode="nearest")
    shifted = ndimage.shift(image, (-1.5, 0.75), order=1, mode="nearest")
    both = warp.warp([image, image], [[0.5, 0, 0], [0, 0.25, -0.5]])
    np.testing.assert_allclose(both, [turned, shifted], atol=1e-6)


def test_an_affine_warp_stretches_each_channel_about_the_centre():
    ramp = np.tile(np.arange(-4.0, 5), (7, 1))
    image = np.dstack([ramp, -ramp])
    warped = ImageWarp(image.shape, stretch=0.25).warp([image], [0, 0, 0, 1, 0, 0])
    np.testing.assert_allclose(warped[0], image / 1.25, atol=1e-6)


def test_least_squares_models_face_warps_where_taylor_fails(few_faces):
    images = few_faces[0][:6]
    errors = [
        ImageWarp(images.shape[1:], method=method).trajectories(images.reshape(6, -1)).error
        for method in ("least_squares", "taylor")
    ]
    assert errors[0] < 0.7 < errors[1]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Scaling(0.9), "1 or more"),
        (lambda: Scaling("per_class").trajectories([[1.0]]), "needs labels"),
        (lambda: Rotation(-1), "angle"),
        (lambda: Rotation(method="spline"), "method"),
        (lambda: ImageWarp((8,)), "shape"),
        (lambda: ImageWarp((8, 8), stretch=0.5), "stretch"),
        (lambda: Transformation(np.add, 30, 3), "lower the degree"),
        (lambda: Trajectories(np.ones((2, 4, 3)), 1, 2), r"shape \(n, 3, d\)"),
        (lambda: trajectory_distances(np.ones((2, 2)), np.ones((2, 2))), "takes Trajectories"),
    ],
)
def test_bad_invariances(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


@pytest.mark.parametrize("features", [2, 9], ids=["crossing", "apart"])
def test_distances_of_degree_1_are_exact(features):
    A, B = (random_paths(7, 4, features, 3, 1, seed) for seed in (0, 1))
    expected = np.sqrt(brute.closest_on_segments(A, B))
    np.testing.assert_allclose(trajectory_distances(A, B), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("n_parameters", "degree", "terms", "levels"), [(1, 3, 4, 201), (2, 2, 6, 21), (3, 2, 10, 9)]
)
def test_dense_sampling_finds_no_closer_points(n_parameters, degree, terms, levels):
    A, B = (random_paths(6, terms, 30, n_parameters, degree, seed) for seed in (0, 1))
    ratio = trajectory_distances(A, B) / np.sqrt(brute.sampled(A, B, levels))
    assert 0.98 < ratio.min() <= ratio.max() < 1.001


def test_distances_survive_an_offset_and_copies_are_at_zero():
    A = random_paths(5, 6, 12, 2, 2, seed=0)
    moved = Trajectories(A.coefficients + 10_000 * np.eye(6, 1), 2, 2)
    np.testing.assert_allclose(trajectory_distances(moved, moved), trajectory_distances(A, A))
    assert not np.diagonal(trajectory_distances(moved, moved)).any()


def test_still_trajectories_give_euclidean_distances_across_tiles():
    X = np.random.default_rng(0).normal(size=(400, 2))
    paths = Rotation(0).trajectories(X)
    found = trajectory_distances(paths[:350], paths[40:])
    np.testing.assert_allclose(found, cdist(X[:350], X[40:]), atol=1e-6)
