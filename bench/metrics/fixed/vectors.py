"""Distances between any feature vectors, and between non-negative ones such as histograms."""

from itertools import groupby

import numpy as np

from bench.arrays import Array
from bench.errors import InputError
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


@metric("chi2", non_negative=True)
class Chi2(FixedDistance):
    """χ² distance: the sum of (a − b)² / (a + b). A bin that is empty in both adds nothing."""

    reduction = Reduction.CHI2
    non_negative = True


@metric("intersection", non_negative=True)
class Intersection(FixedDistance):
    """One minus the mass that two vectors share, each scaled to unit mass. An empty vector is at 0
    from another, at 1 from the rest.

    Computed as half the L1 distance between the scaled vectors, which is the same.
    """

    reduction = Reduction.ABSOLUTE
    non_negative = True
    normalises = True

    def embed(self, rows: Array) -> Array:
        rows = super().embed(rows)
        return over_sizes(rows, rows.sum(axis=1))

    def finish(self, reduced: Array) -> Array:
        return reduced / 2


@metric("emd", non_negative=True)
class EarthMovers(FixedDistance):
    """Earth mover's distance along the bins, summed over a grid's histograms. Each is scaled to
    unit mass, and an empty one counts as uniform.

    Neighbouring bins are 1 apart. Without ``segments``, the whole vector is one histogram.
    """

    reduction = Reduction.ABSOLUTE
    non_negative = True
    normalises = True
    segments: tuple[int, ...] | None = None

    def embed(self, rows: Array) -> Array:
        rows, lengths = super().embed(rows), self.segments or rows.shape[1:]
        if min(lengths) < 1 or sum(lengths) != rows.shape[1]:
            raise InputError(
                f"emd got {rows.shape[1]} features, which histograms of lengths {self.segments} "
                "do not make up: correct the representation's segments_."
            )
        shares, start = np.empty_like(rows), 0
        for length, alike in groupby(lengths):
            some = np.s_[:, start : (start := start + length * len(list(alike)))]
            mass = rows[some].reshape(-1, length).cumsum(axis=1)
            mass[mass[:, -1] == 0] = np.arange(1, length + 1)
            shares[some] = (mass / mass[:, -1:]).reshape(shares[some].shape)
        return shares
