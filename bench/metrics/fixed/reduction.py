"""The four ways in which a fixed distance makes one number of two rows."""

from enum import IntEnum

import numpy as np

from bench.arrays import Array

TINY = float(np.finfo(np.float64).tiny)
# Veltkamp's splitting by this factor keeps the leading 42 of 53 bits.
SPLITTER = 2.0**11 + 1


class Reduction(IntEnum):
    SQUARES = 0  # Σ (a − b)²
    ABSOLUTE = 1  # Σ |a − b|
    LARGEST = 2  # max |a − b|
    CHI2 = 3  # Σ (a − b)² / (a + b)

    def of_rows(self, a: Array, b: Array) -> Array:
        """Row against row, rounded as the compiled loops round."""
        terms = np.square(a - b) if self in (self.SQUARES, self.CHI2) else np.abs(a - b)
        if self == self.CHI2:
            terms /= np.maximum(a + b, TINY)
        values = terms.max(axis=1) if self == self.LARGEST else terms.sum(axis=1)
        split = values * SPLITTER
        return split - (split - values)
