"""A user's distance: of two matrices or two vectors, and checked to be a distance."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.contract import Distance
from bench.errors import InputError
from bench.representations.alone import check_alone
from bench.representations.sizes import evenly_spaced

_TRIED_FACES = 12


class FunctionDistance:
    """``f(queries, gallery) -> matrix`` as in scikit-learn, or ``f(u, v) -> float`` as in scipy."""

    def __init__(self, function: Callable[[Array, Array], Any]) -> None:
        self.function = function
        self._takes_matrices: bool | None = None

    def pairwise(self, queries: Array, gallery: Array) -> Array:
        from scipy.spatial.distance import cdist

        queries, gallery = np.array(queries, dtype=np.float64), np.array(gallery, dtype=np.float64)
        if self._takes_matrices is None:
            self._takes_matrices = self._gives_matrix(gallery)
        if self._takes_matrices:
            return np.asarray(self.function(queries, gallery), dtype=np.float64)
        return cdist(queries, gallery, self.function)

    def _gives_matrix(self, rows: Array) -> bool:
        # Rows in unlike numbers neither broadcast nor multiply, so only a matrix function passes.
        rows, errors = rows[np.arange(6 if rows.shape[1] == 3 else 5) % len(rows)], []
        for a, b, axes in ((rows[:2], rows[2:], 2), (rows[0], rows[1], 0)):
            try:
                found = self.function(a.copy(), b.copy())
            except Exception as error:
                errors.append(error)
                continue
            if np.ndim(np.squeeze(found)) == axes:
                return axes == 2
        if errors:  # the call that got further was of the kind that the function is written for
            raise max(errors, key=_progress)
        raise InputError(
            f"The distance gave an array of shape {np.shape(found)} for two vectors. It must give "
            "one number for two vectors, or a (queries, gallery) matrix for two matrices."
        )


def _progress(error: Exception) -> list[int]:
    """The instruction that each call had reached, from the outermost inwards."""
    trace, reached = error.__traceback__, []
    while trace:
        reached.append(trace.tb_lasti)
        trace = trace.tb_next
    return reached


def check_distance(name: str, distance: Distance, rows: Array) -> None:
    """Refuse a similarity, and a distance that depends on its batch. No label is used."""
    if len(rows) < 2:
        return
    rows = np.array(rows[evenly_spaced(len(rows), _TRIED_FACES)])

    def between(a: Array, b: Array) -> Array:
        return np.asarray(distance.pairwise(a.copy(), b.copy()))

    def apart(found: Array) -> float:
        """The share of pairs of faces that are nearer to each other than to themselves."""
        own, found = found.diagonal().astype(float), found.astype(float)
        excess = own[:, None] + own - found - found.T
        return np.sum(excess > 0) / max(1, np.sum(np.abs(excess) > 0))

    with warnings.catch_warnings(action="ignore"):
        whole = between(rows, rows)
        if whole.shape != (len(rows),) * 2 or whole.dtype.kind not in "biuf":
            return  # ranking names that fault
        # Near copies too, since a distance may set identical rows aside as infinitely far.
        near = (0.95 * rows + 0.05 * np.roll(rows, 1, axis=0)).astype(rows.dtype)
        if apart(whole) > 0.9 and apart(between(near, rows)) > 0.1:
            raise InputError(
                f"{name} is a similarity: it gives a face and itself a higher value than two "
                "different faces. A distance is smaller for closer faces, so return the negative."
            )
    check_alone(name, lambda some: between(rows[some], rows), whole)
    check_alone(name, lambda some: between(rows, rows[some]).T, whole.T)
