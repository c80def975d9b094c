import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import fftconvolve
from skimage.feature import daisy, hog
from skimage.filters import gabor_kernel


@pytest.mark.parametrize(("cell", "block", "bins"), [(4, 2, 9), (5, 3, 8), (7, 1, 6)])
def test_hog_matches_scikit_image(cell, block, bins, features, noise, images):
    X = np.concatenate([noise, images[:3]]).astype(np.float64)
    expected = [hog(image, bins, (cell, cell), (block, block)) for image in X]
    spec = f"hog(cell={cell}, block={block}, orientations={bins})"
    assert_allclose(features(spec, X), expected, atol=1e-5)


@pytest.mark.parametrize("normalization", ["l1", "l2", "daisy"])
@pytest.mark.parametrize(
    "settings",
    [
        {"step": 3, "radius": 4, "rings": 2, "histograms": 6, "orientations": 8},
        {"step": 5, "radius": 9, "rings": 3, "histograms": 8, "orientations": 5},
    ],
)
def test_daisy_matches_scikit_image(settings, normalization, features, images):
    settings = {**settings, "normalization": normalization}
    spec = f"daisy({', '.join(f'{name}={value!r}' for name, value in settings.items())})"
    expected = [daisy(image, **settings).ravel() for image in images[:3]]
    assert_allclose(features(spec, images[:3]), expected, atol=1e-5)


def test_gabor_matches_scikit_images_kernels(features, images):
    ours = features("gabor(scales=2, orientations=3, wavelength=4, step=3)", images[:1])
    padded = np.pad(images[0].astype(float), 30, mode="symmetric")
    expected = [
        np.abs(fftconvolve(padded, gabor_kernel(1 / length, angle, n_stds=6), "same"))
        for length in (4, 4 * np.sqrt(2))
        for angle in np.pi * np.arange(3) / 3
    ]
    assert_allclose(ours[0], np.array(expected)[:, 30:-30:3, 30:-30:3].ravel(), atol=0.02)
