"""Separable filters as matrices, so that a batch of images is filtered only where it is sampled."""

import numpy as np

from bench.arrays import Array


def filter_matrix(pixels: int, positions: Array, kernel: Array) -> Array:
    """``matrix @ signal`` is the convolution with an odd ``kernel``, at ``positions`` alone.

    The signal is reflected at its ends.
    """
    reach = len(kernel) // 2
    source = (positions[:, None] - np.arange(-reach, reach + 1)) % (2 * pixels)
    source = np.minimum(source, 2 * pixels - 1 - source)
    matrix = np.zeros((len(positions), pixels), kernel.dtype)
    np.add.at(matrix, (np.arange(len(positions))[:, None], source), kernel)
    return matrix


def gaussian_kernel(sigma: float) -> Array:
    """Cut off at four standard deviations, and summing to one."""
    reach = int(4 * sigma + 0.5)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return (kernel / kernel.sum()).astype(np.float32)


def share_of_side(images: Array, share: float, least: int = 1) -> int:
    """A length in pixels that grows with the image, so that a default suits every resolution."""
    return max(least, round(share * np.sqrt(images.shape[1] * images.shape[2])))
