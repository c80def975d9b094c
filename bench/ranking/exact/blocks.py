"""Work in blocks of queries: cutting them to a memory budget, and their distances."""

from typing import TypeGuard

import numpy as np

from bench.arrays import Array
from bench.errors import InputError
from bench.metrics.fixed.base import FixedDistance
from bench.metrics.space import Distance


def cut(costs: Array, budget: int, threads: int) -> list[slice]:
    """Even blocks of about ``budget`` at most, as many for each thread; never below one query."""
    if not len(costs):
        return []
    spent = np.cumsum(costs, dtype=np.float64)
    n_blocks = min(len(costs), threads * int(np.ceil(spent[-1] / max(1, budget) / threads)))
    stops = np.searchsorted(spent, np.linspace(0, spent[-1], n_blocks + 1), side="right")
    edges = np.unique(stops).tolist()
    return list(map(slice, edges[:-1], edges[1:]))


def is_built_in(distance: Distance) -> TypeGuard[FixedDistance]:
    """Whether the kernels may stand in for ``pairwise``: not if a subclass has replaced it."""
    return getattr(distance.pairwise, "__func__", None) is FixedDistance.pairwise


def finished(distance: Distance, values: Array) -> Array:
    """Distances from the kernels' values, which for a built-in distance are reduced ones."""
    return distance.finish(values) if is_built_in(distance) else values


def checked_distances(distance: Distance, queries: Array, gallery: Array, step: int) -> Array:
    """A new float64 matrix from any ``pairwise``, which gets ``step`` gallery rows at a time."""
    distances = np.empty((len(queries), len(gallery)))
    for start in range(0, len(gallery), step):
        target = distances[:, start : start + step]
        values = np.asarray(distance.pairwise(queries, gallery[start : start + step]))
        if values.shape != target.shape or values.dtype.kind not in "biuf":
            raise InputError(
                f"The distance returned {values.dtype} of shape {values.shape}: it must return one "
                f"real number for each query and gallery row, here of shape {target.shape}."
            )
        if np.isnan(values).any():
            raise InputError("The distance returned NaN: it must give every pair a number.")
        target[:] = values
    return distances
