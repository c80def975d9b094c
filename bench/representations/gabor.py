"""Magnitudes of a bank of Gabor filters."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from bench.arrays import Array
from bench.registry import Estimator, representation
from bench.representations.filters import filter_matrix, gaussian_kernel, share_of_side
from bench.representations.sizes import check_features, check_work, clipped

# The envelope's width, in wavelengths, that gives a bandwidth of one octave.
_WIDTH = 3 / np.pi * np.sqrt(np.log(2) / 2)


def _wave_matrix(pixels: int, step: int, sigma: float, frequency: float) -> Array:
    envelope = gaussian_kernel(sigma)
    wave = np.exp(2j * np.pi * frequency * (np.arange(len(envelope)) - len(envelope) // 2))
    positions = np.arange((pixels - 1) % step // 2, pixels, step)
    return filter_matrix(pixels, positions, (envelope * wave).astype(np.complex64))


@representation("gabor", images=True, fixed=True)
class Gabor(Estimator):
    """Gabor magnitudes at several ``scales`` and ``orientations``, every ``step`` pixels.

    The shortest ``wavelength`` is in pixels, and each next is √2 times as long. Its default, and
    that of ``step``, grows with the image.
    """

    scales: Annotated[int, Field(ge=1, le=12)] = 4
    orientations: Annotated[int, Field(ge=1, le=32)] = 8
    wavelength: Annotated[float, Field(ge=2, le=256)] | None = None
    step: PositiveInt | None = None

    def _fit(self, X: Array, y: Array) -> None:
        height, width = X.shape[1:]
        default = share_of_side(X, 0.1)
        step = clipped(self.step, default, max(height, width), "gabor: step", self.notes_)
        shortest = self.wavelength or share_of_side(X, 0.08, 3)
        lengths = shortest * np.sqrt(2) ** np.arange(self.scales)
        rows, columns = -(-height // step), -(-width // step)
        size = self.scales * self.orientations * rows * columns
        check_features("gabor", size, "give a larger step")
        taps = int(8 * _WIDTH * lengths.sum()) * self.orientations * (rows + columns)
        check_work("gabor", taps, 1e8, "give fewer scales or a shorter wavelength")
        self.filters_ = []
        for length in lengths:
            for angle in np.pi * np.arange(self.orientations) / self.orientations:
                down = _wave_matrix(height, step, _WIDTH * length, np.sin(angle) / length)
                across = _wave_matrix(width, step, _WIDTH * length, np.cos(angle) / length)
                self.filters_.append((down, across))

    def transform(self, X: Array) -> Array:
        n, height, width = X.shape
        lines = X.astype(np.float32).reshape(-1, width)
        magnitudes = []
        for down, across in self.filters_:
            # Real pixels times complex weights, as one real product.
            weights = np.ascontiguousarray(across.T).view(np.float32)
            filtered = (lines @ weights).view(np.complex64).reshape(n, height, -1)
            magnitudes.append(np.abs(down @ filtered).reshape(n, -1))
        return np.hstack(magnitudes)
