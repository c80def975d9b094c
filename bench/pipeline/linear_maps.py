"""The plain arrays behind a fitted map, found by feeding it inputs: no method need declare them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from bench.arrays import Array

# The most numbers that a matrix may hold, and that are fed to a map at once.
_MATRIX_VALUES = 2**25
_BATCH_VALUES = 2**22
_SMALL_MATRIX_SIDE = 1024
_TOLERANCE = 1e-5

Map = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class LinearMap:
    """``X @ matrix + offset``; or, with ``axes``, ``X * scale + X @ matrix @ axes + offset``.

    The second form keeps the length of long features, for which a square matrix is too large.
    """

    offset: Array
    matrix: Array
    scale: Array | None = None
    axes: Array | None = None

    def transform(self, X: Array) -> Array:
        if self.axes is None:
            return X @ self.matrix + self.offset
        return X * self.scale + X @ self.matrix @ self.axes + self.offset


def linear_map_of(function: Map, examples: Array) -> LinearMap | None:
    """Arrays that map ``examples`` and other inputs as ``function`` does, if there are any."""
    examples = examples.astype(np.float64)
    size, unit = examples.shape[1], float(np.abs(examples).max()) or 1.0
    offset = function(np.zeros((1, size)))[0].astype(np.float64)

    def linear(X: Array) -> Array:
        return (function(X * unit) - offset) / unit

    rng = np.random.default_rng(0)
    trials = np.vstack([examples, unit * rng.random((4, size))])
    expected = function(trials)
    # A quick test of linearity, before any matrix is built.
    if not alike(2 * function(trials / 2) - offset, expected):
        return None
    maps = _candidates(linear, offset, size, rng)
    return next((found for found in maps if alike(found.transform(trials), expected)), None)


def _candidates(
    linear: Map, offset: Array, size: int, rng: np.random.Generator
) -> Iterator[LinearMap]:
    """The smallest first."""
    if size == len(offset) > _SMALL_MATRIX_SIDE:
        none = np.zeros((size, 0))
        yield LinearMap(offset, none, linear(np.ones((1, size)))[0], none.T)
        yield _nearly_identity(linear, offset, rng)
    if size * len(offset) <= _MATRIX_VALUES:
        yield LinearMap(offset, _matrix(linear, size))


def alike(found: Array, expected: Array) -> bool:
    """Whether rows agree to within rounding, as judged by how far apart the expected ones lie."""
    if found.shape != expected.shape:
        return False
    spread = np.linalg.norm(expected - expected.mean(axis=0, dtype=np.float64))
    return bool(np.linalg.norm(found - expected.astype(np.float64)) <= _TOLERANCE * spread)


def _matrix(linear: Map, size: int) -> Array:
    step = max(1, _BATCH_VALUES // size)
    return np.vstack([linear(np.eye(min(step, size - s), size, s)) for s in range(0, size, step)])


def _nearly_identity(linear: Map, offset: Array, rng: np.random.Generator) -> LinearMap:
    """For a map that changes only a few directions, as WCCN does: random inputs reveal which."""
    size, count = len(offset), 64
    while True:
        probes = rng.random((count, size))
        _, strengths, axes = np.linalg.svd(linear(probes) - probes, full_matrices=False)
        axes = axes[strengths > 1e-10 * np.sqrt(size)]
        if len(axes) < count or 2 * count > min(size, _MATRIX_VALUES // size):
            break
        count *= 2
    return LinearMap(offset, axes.T @ ((linear(axes) - axes) @ axes.T), np.ones(size), axes)
