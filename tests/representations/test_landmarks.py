import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import map_coordinates
from skimage.transform import estimate_transform, warp

from bench.errors import InputError, UndefinedError

TEMPLATE = ((6.0, 8.0), (16.0, 8.0), (11.0, 20.0))


@pytest.fixture
def points():
    return TEMPLATE + np.random.default_rng(0).normal(0, 2, (3, 3, 2))


def test_the_template_gives_thirteen_patches_of_49_pixels(fit, images):
    chain = fit("patches", images)
    patches = chain.transform(images).reshape(24, 13, 49)
    assert_allclose(patches.mean(axis=2), 0, atol=1e-6)
    assert_allclose(np.linalg.norm(patches, axis=2), 1, rtol=1e-5)
    assert "fixed template" in chain.notes_[0]


def test_patches_are_interpolated_at_the_landmarks(features, noise, points):
    points[1, 2] = (-0.4, 26.5)
    x, y = (points[1, 2] + [(0, -1), (-1, 0), (0, 0), (1, 0), (0, 1)]).T
    expected = map_coordinates(noise[1], [y, x], order=1, mode="nearest")
    expected -= expected.mean()
    ours = features("patches(radius=1)", noise, points)[1, 10:]
    assert_allclose(ours, expected / np.linalg.norm(expected), atol=1e-5)


@pytest.mark.parametrize("given", [False, True])
def test_align_matches_scikit_images_similarity(given, features, noise, points):
    spec = f"align(template={TEMPLATE}, size=(30, 20))" if given else "align"
    target, size = (np.array(TEMPLATE), (30, 20)) if given else (points.mean(axis=0), (28, 23))
    for image, own, ours in zip(noise, points, features(spec, noise, points), strict=True):
        similarity = estimate_transform("similarity", own, target)
        expected = warp(image.astype(float), similarity.inverse, output_shape=size, mode="edge")
        assert_allclose(ours, expected.ravel(), atol=0.01)


def test_later_steps_get_the_moved_landmarks(fit, images):
    upright = np.pad(images[0], ((0, 0), (0, 5)))
    turned = np.array([(y, 27 - x) for x, y in TEMPLATE])
    X, points = np.stack([upright, np.rot90(upright)]), np.stack([TEMPLATE, turned])
    chain = fit(f"align(template={TEMPLATE}) | patches", X[:0], landmarks=points[:0])
    assert_allclose(*chain.transform(X, points), atol=1e-5)


def test_align_keeps_colour_for_later_steps(features, noise, points):
    colour = np.stack([noise] * 3, axis=-1)
    assert_allclose(features("align", colour, points), features("align", noise, points), atol=1e-3)


def test_align_says_what_it_lacks(fit, noise, points):
    with pytest.raises(UndefinedError, match="landmarks"):
        fit("align", noise)
    with pytest.raises(UndefinedError, match="training faces or a template"):
        fit("align", noise[:0], landmarks=points[:0])
    with pytest.raises(InputError, match="2 points and the data has 3"):
        fit("align(template=((0, 0), (5, 5)))", noise, landmarks=points)


@pytest.mark.parametrize("name", ["align", "patches"])
def test_faces_must_bring_landmarks_if_the_training_faces_did(name, fit, noise, points):
    with pytest.raises(InputError, match="these faces have none"):
        fit(name, noise, landmarks=points).transform(noise)
