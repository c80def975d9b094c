"""What the fixed distances share: each is one of four reductions, applied to transformed rows."""

import numpy as np

from bench.arrays import Array
from bench.errors import InputError, UndefinedError
from bench.metrics.fixed.reduction import Reduction
from bench.representations.sizes import row_blocks

# Squares and sums of such numbers stay well inside float64's range.
_SMALLEST, _LARGEST = 1e-100, 1e100
_BATCH_VALUES = 2**17


class FixedDistance:
    """``finish(reduction(embed(a), embed(b)))``, in float64.

    The reduction is rounded to 42 bits (12 digits), so that distances which are equal in exact
    arithmetic come out equal, whatever the order of the sum.
    """

    reduction: Reduction
    non_negative = False
    # Whether ``embed`` brings every feature into [-1, 1].
    normalises = False

    def embed(self, rows: Array) -> Array:
        """Contiguous float64 rows, each made from its own input row alone. May be the input."""
        return np.require(rows, np.float64, ["C", "A", "W", "E"])

    def embedded(self, rows: Array) -> Array:
        """What ``embed`` gives, to rounding, without loading numba."""
        return self._embed_in_numpy(FixedDistance.embed(self, rows))

    def _embed_in_numpy(self, rows: Array) -> Array:
        """What ``embed`` gives for float64 rows, to rounding, without loading numba."""
        return self.embed(rows)

    def finish(self, reduced: Array) -> Array:
        """Distances from reduced values, in the same order."""
        return reduced

    def check(self, queries: Array, gallery: Array) -> float:
        """Refuse features that have no distance; return a bound on the size of embedded ones."""
        if queries.ndim != 2 or queries.shape[1:] != gallery.shape[1:] or not queries.shape[1]:
            raise InputError(
                f"Queries of shape {queries.shape} and a gallery of shape {gallery.shape} "
                "cannot be compared: both must be rows with the same number of features."
            )
        extremes = [0.0]
        for rows in (queries,) if queries is gallery else (queries, gallery):
            for some in row_blocks(len(rows), rows.shape[1], _BATCH_VALUES):
                batch = np.asarray(rows[some])
                extremes += float(batch.min()), float(batch.max())
        largest = float(np.abs(extremes).max())
        if not np.isfinite(largest):
            raise InputError("The features hold NaN or infinity: remove or replace those values.")
        if largest and not _SMALLEST <= largest <= _LARGEST:
            remedy = f"rescale the features so that it lies between {_SMALLEST:g} and {_LARGEST:g}"
            raise InputError(f"The largest feature is {largest:g}: {remedy}.")
        if self.non_negative and min(extremes) < 0:
            raise UndefinedError("this distance compares masses, and some features are negative")
        return 1.0 if self.normalises else largest

    def pairwise(self, queries: Array, gallery: Array) -> Array:
        """The ``(len(queries), len(gallery))`` distances."""
        from bench.metrics.fixed.kernels.pair_values import reduce_all

        queries, gallery = np.asarray(queries), np.asarray(gallery)
        self.check(queries, gallery)
        embedded = self.embed(queries)
        distances = np.empty((len(queries), len(gallery)))
        for rows in row_blocks(len(gallery), gallery.shape[1], _BATCH_VALUES):
            reduced = reduce_all(int(self.reduction), embedded, self.embed(gallery[rows]))
            distances[:, rows] = self.finish(reduced)
        return distances

    def paired(self, a: Array, b: Array) -> Array:
        """The distance from each row of ``a`` to the same row of ``b``.

        In NumPy, since loading the compiled loops takes longer than a list of pairs does.
        """
        a, b = np.asarray(a), np.asarray(b)
        self.check(a, b)
        if len(a) != len(b):
            raise InputError(f"{len(a)} rows cannot be paired with {len(b)}.")
        reduced = np.empty(len(a))
        for rows in row_blocks(len(a), a.shape[1], _BATCH_VALUES):
            sides = (self.embedded(x[rows]) for x in (a, b))
            reduced[rows] = self.reduction.of_rows(*sides)
        return self.finish(reduced)


def over_sizes(rows: Array, sizes: Array) -> Array:
    """Each row over its size, with a last feature that is 1 where the size is 0."""
    return np.column_stack([rows / np.where(sizes, sizes, 1)[:, None], sizes == 0])


def batch_rows(n_features: int) -> int:
    """How many rows fit a core's cache."""
    return max(1, _BATCH_VALUES // n_features)
