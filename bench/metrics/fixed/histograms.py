"""Distances between histograms, or any other non-negative features."""

import numpy as np

from bench.arrays import Array
from bench.errors import InputError
from bench.metrics.fixed.base import FixedDistance, over_sizes
from bench.metrics.fixed.reduction import Reduction
from bench.registry import metric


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
        from bench.metrics.fixed.kernels.normalising import unit_mass

        return unit_mass(super().embed(rows))

    def _embed_in_numpy(self, rows: Array) -> Array:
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
        from bench.metrics.fixed.kernels.normalising import cumulative_shares

        return cumulative_shares(super().embed(rows), self._lengths(rows))

    def _embed_in_numpy(self, rows: Array) -> Array:
        parts = np.split(rows, np.cumsum(self._lengths(rows))[:-1], axis=1)
        masses = (np.where(p.any(axis=1, keepdims=True), p, 1).cumsum(axis=1) for p in parts)
        return np.hstack([mass / mass[:, -1:] for mass in masses])

    def _lengths(self, rows: Array) -> Array:
        lengths = np.array(self.segments or rows.shape[1:], dtype=np.int64)
        if lengths.min() < 1 or lengths.sum() != rows.shape[1]:
            raise InputError(
                f"emd got {rows.shape[1]} features, which histograms of lengths {self.segments} "
                "do not make up: correct the representation's segments_."
            )
        return lengths
