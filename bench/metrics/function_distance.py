"""A user's distance function, whether it takes two matrices or two vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bench.arrays import Array


class FunctionDistance:
    """``f(queries, gallery) -> matrix`` as in scikit-learn, or ``f(u, v) -> float`` as in scipy."""

    def __init__(self, function: Callable[[Array, Array], Any]) -> None:
        self.function = function
        self._takes_matrices: bool | None = None

    def pairwise(self, queries: Array, gallery: Array) -> Array:
        from scipy.spatial.distance import cdist

        queries, gallery = np.array(queries, dtype=np.float64), np.array(gallery, dtype=np.float64)
        if self._takes_matrices is None:
            self._takes_matrices = self._gives_matrix(queries[0])
        if self._takes_matrices:
            return np.asarray(self.function(queries, gallery), dtype=np.float64)
        return cdist(queries, gallery, self.function)

    def _gives_matrix(self, row: Array) -> bool:
        # Two rows against three cannot broadcast: a function of vectors gives no matrix.
        try:
            return np.ndim(self.function(np.tile(row, (2, 1)), np.tile(row, (3, 1)))) == 2
        except Exception as on_matrices:
            try:
                self.function(row, row)
            except Exception:
                raise on_matrices from None
            return False
