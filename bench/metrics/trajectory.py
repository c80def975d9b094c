"""The smallest distance between two faces' trajectories under a warp or a degradation."""

from dataclasses import dataclass
from math import comb, sqrt
from typing import Annotated, Any, Literal

from pydantic import Field

import ilmnn
from bench.arrays import Array
from bench.errors import UndefinedError
from bench.protocols.parts import Degradation, Strength
from bench.registry import metric

Degrees = Annotated[float, Field(ge=0, le=180)]
Pixels = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Degree = Literal[1, 2, 3]

_WARP_PARAMETERS = 3


def image_invariance(name: str, shape: tuple[int, int] | None, step: Any) -> Any:
    """From the step's arguments. The default shift is 3 pixels at 56×46, and in proportion."""
    if shape is None:
        raise UndefinedError(f"{name} warps images, and the data has none")
    if step.degrade:
        return ilmnn.ImageDegradation(shape[:2], step.degrade, step.strength, step.degree)
    shift = 3 * sqrt(shape[0] * shape[1] / (56 * 46)) if step.shift is None else step.shift
    return ilmnn.ImageWarp(shape[:2], step.rotation, shift, degree=step.degree)


@metric("trajectory")
@dataclass(eq=False)
class TrajectoryDistance:
    """The smallest Euclidean distance between two faces when each may turn and shift a little.

    ``rotation`` is in degrees. ``shift`` is in pixels: by default 3 at 56×46, and in proportion.
    With ``degrade``, the gallery face may instead be degraded in that way, by up to ``strength``.
    """

    rotation: Degrees = 5.0
    shift: Pixels | None = None
    degree: Degree = 2
    degrade: Degradation | None = None
    strength: Strength = 1.0

    def invariance(self, image_shape: tuple[int, int] | None) -> Any:
        return image_invariance("trajectory", image_shape, self)

    def pairwise(self, queries: Array, gallery: Array) -> Array:
        """Each row holds a face's polynomial coefficients, term after term."""
        asking = self._unflatten(queries)
        if self.degrade:  # degraded far enough, any two faces look alike
            asking = ilmnn.Trajectories.from_copies([asking.coefficients[:, 0]])
        return ilmnn.trajectory_distances(asking, self._unflatten(gallery))

    def _unflatten(self, rows: Array) -> "ilmnn.Trajectories":
        parameters, lower = (1, 0) if self.degrade else (_WARP_PARAMETERS, -1)
        terms = comb(parameters + self.degree, self.degree)
        coefficients = rows.reshape(len(rows), terms, rows.shape[1] // terms)
        return ilmnn.Trajectories(coefficients, parameters, self.degree, lower=lower)
