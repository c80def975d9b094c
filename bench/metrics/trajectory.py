"""The smallest distance between two faces' trajectories under small rotations and shifts."""

from dataclasses import dataclass
from math import comb, sqrt
from typing import Annotated, Literal

from pydantic import Field

import ilmnn
from bench.arrays import Array
from bench.errors import UndefinedError
from bench.registry import metric

Degrees = Annotated[float, Field(ge=0, le=180)]
Pixels = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Degree = Literal[1, 2, 3]

_WARP_PARAMETERS = 3


def image_warp(
    name: str, shape: tuple[int, int] | None, rotation: float, shift: float | None, degree: int
) -> "ilmnn.ImageWarp":
    """The default shift is 3 pixels at 56×46, and in proportion at other sizes."""
    if shape is None:
        raise UndefinedError(f"{name} warps images, and the data has none")
    if shift is None:
        shift = 3 * sqrt(shape[0] * shape[1] / (56 * 46))
    return ilmnn.ImageWarp(shape[:2], rotation, shift, degree=degree)


@metric("trajectory")
@dataclass(eq=False)
class TrajectoryDistance:
    """The smallest Euclidean distance between two faces when each may turn and shift a little.

    ``rotation`` is in degrees. ``shift`` is in pixels: by default 3 at 56×46, and in proportion.
    """

    rotation: Degrees = 5.0
    shift: Pixels | None = None
    degree: Degree = 2

    def invariance(self, image_shape: tuple[int, int] | None) -> "ilmnn.ImageWarp":
        return image_warp("trajectory", image_shape, self.rotation, self.shift, self.degree)

    def pairwise(self, queries: Array, gallery: Array) -> Array:
        """Each row holds a face's polynomial coefficients, term after term."""
        return ilmnn.trajectory_distances(self._unflatten(queries), self._unflatten(gallery))

    def _unflatten(self, rows: Array) -> "ilmnn.Trajectories":
        terms = comb(_WARP_PARAMETERS + self.degree, self.degree)
        coefficients = rows.reshape(len(rows), terms, rows.shape[1] // terms)
        return ilmnn.Trajectories(coefficients, _WARP_PARAMETERS, self.degree)
