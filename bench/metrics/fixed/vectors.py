"""Distances between any feature vectors."""

import numpy as np

from bench.arrays import Array
from bench.metrics.fixed.base import FixedDistance, over_sizes
from bench.metrics.fixed.reduction import Reduction
from bench.registry import metric


@metric("l1")
class L1(FixedDistance):
    """Manhattan distance: the sum of absolute differences."""

    reduction = Reduction.ABSOLUTE


@metric("l2")
class L2(FixedDistance):
    """Euclidean distance."""

    reduction = Reduction.SQUARES

    def finish(self, reduced: Array) -> Array:
        return np.sqrt(reduced)


@metric("linf")
class LInf(FixedDistance):
    """Chessboard distance: the largest absolute difference."""

    reduction = Reduction.LARGEST


@metric("cosine")
class Cosine(FixedDistance):
    """One minus the cosine of the angle. A zero vector is at 0 from another, at 1 from the rest.

    Computed as half the squared distance between unit vectors, which does not cancel.
    """

    reduction = Reduction.SQUARES
    normalises = True

    def embed(self, rows: Array) -> Array:
        from bench.metrics.fixed.kernels.normalising import unit_length

        return unit_length(super().embed(rows))

    def _embed_in_numpy(self, rows: Array) -> Array:
        rows = over_sizes(rows, np.abs(rows).max(axis=1))
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def finish(self, reduced: Array) -> Array:
        return reduced / 2


@metric("correlation")
class Correlation(Cosine):
    """One minus Pearson's correlation. A flat vector is at 0 from another, at 1 from the rest."""

    def embed(self, rows: Array) -> Array:
        return super().embed(_centred(FixedDistance.embed(self, rows)))

    def _embed_in_numpy(self, rows: Array) -> Array:
        return super()._embed_in_numpy(_centred(rows))


def _centred(rows: Array) -> Array:
    """Multiples of the rows less their means: exact for integers, and zero for a flat row."""
    shifted = rows - rows[:, :1]
    sums = shifted.sum(axis=1, keepdims=True)
    shifted *= rows.shape[1]
    shifted -= sums
    return shifted
