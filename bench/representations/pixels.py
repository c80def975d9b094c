"""Steps that learn nothing and only rescale or rearrange a face's values.

``tan_triggs`` is the lighting normalisation of Tan and Triggs (2010).
"""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from bench.arrays import Array
from bench.registry import Estimator, representation

Sigma = Annotated[float, Field(ge=0, le=100)]


def as_floats(X: Array) -> Array:
    """The narrowest floating type that holds the values exactly."""
    return X.astype(np.result_type(X.dtype, np.float32), copy=False)


def spread_of(X: Array) -> float:
    """The rows' root mean squared distance from their centre: to divide by, so never zero."""
    return float(np.sqrt(np.var(X, axis=0, dtype=np.float64).sum())) or 1.0


@representation("l2norm", keeps_layout=True, fixed=True)
def l2norm(X: Array) -> Array:
    """Each face scaled to unit Euclidean length. An all-zero face stays zero."""
    X = as_floats(X)
    lengths = np.sqrt(np.einsum("ij,ij->i", X, X, dtype=np.float64))
    return X / np.where(lengths > 0, lengths, 1).astype(X.dtype)[:, None]


@representation("sqrt", keeps_layout=True, fixed=True)
def signed_sqrt(X: Array) -> Array:
    """The square root of each value, keeping its sign. On histograms, `l2` becomes Hellinger."""
    X = as_floats(X)
    return np.copysign(np.sqrt(np.abs(X)), X)


@representation("columns")
def columns(X: Array, start: NonNegativeInt = 0, stop: PositiveInt | None = None) -> Array:
    """The features from ``start`` to before ``stop``: one model's, of several side by side."""
    return X[:, start:stop]


def _at_or_below(pixels: Array) -> Array:
    """For each pixel, how many of its row are no brighter."""
    n, size = pixels.shape
    if pixels.dtype == np.uint8:
        slots = pixels + 256 * np.arange(n)[:, None]
        counts = np.bincount(slots.ravel(), minlength=256 * n).reshape(n, 256)
        return counts.cumsum(axis=1).astype(np.float32).ravel()[slots]
    from bench.representations.kernels import count_at_or_below

    pixels, ranks = np.array(as_floats(pixels), order="C"), np.empty((n, size), np.float32)
    count_at_or_below(pixels, np.argsort(pixels, axis=1), ranks)
    return ranks


@representation("equalize", images=True, keeps_layout=True, fixed=True)
def equalize(X: Array) -> Array:
    """Histogram equalisation: each pixel becomes the share of its image that is no brighter."""
    size = X.shape[1] * X.shape[2]
    return (_at_or_below(X.reshape(len(X), size)) / np.float32(size)).reshape(X.shape)


@representation("transpose", images=True, colour=True, learned=False)
class Transpose(Estimator):
    """Rows and columns swapped, so that the pixels are read column by column, as MATLAB does."""

    def transform(self, X: Array) -> Array:
        return X.swapaxes(1, 2)

    def move_landmarks(self, landmarks: Array) -> Array:
        return landmarks[..., ::-1]


def _over_power_mean(X: Array, sizes: Array, alpha: float) -> Array:
    level = np.mean(sizes**alpha, axis=(1, 2), keepdims=True, dtype=np.float64) ** (1 / alpha)
    return (X / np.where(level > 0, level, 1)).astype(np.float32)


@representation("tan_triggs", images=True, keeps_layout=True, fixed=True)
def tan_triggs(
    X: Array,
    gamma: Annotated[float, Field(gt=0, le=1)] = 0.2,
    inner: Sigma = 1.0,
    outer: Sigma = 2.0,
    alpha: Annotated[float, Field(ge=0.05, le=2)] = 0.1,
    tau: PositiveFloat = 10.0,
) -> Array:
    """Removes lighting: gamma correction, a difference of Gaussians, then contrast equalisation.

    ``inner`` and ``outer`` are the Gaussians' widths in pixels. The result lies within ``±tau``.
    """
    from scipy.ndimage import gaussian_filter

    X = X.astype(np.float32)
    X = np.copysign(np.abs(X) ** gamma, X)
    X -= X.min(axis=(1, 2), keepdims=True)  # a flat image must give zeros, not amplified rounding
    X = gaussian_filter(X, (0, inner, inner)) - gaussian_filter(X, (0, outer, outer))
    X = _over_power_mean(X, np.abs(X), alpha)
    X = _over_power_mean(X, np.minimum(np.abs(X), tau), alpha)
    return tau * np.tanh(X / tau)
