"""What a metric is handed: feature rows, and a way to follow them along an invariance."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import comb
from typing import TYPE_CHECKING, Any

from bench.arrays import Array
from bench.contract import Distance, Invariant, has
from bench.representations.sizes import check_memory

if TYPE_CHECKING:
    from ilmnn import Trajectories

# (invariance, theta, positions) -> those faces' features once their images are warped by theta.
Warped = Callable[[Any, Array, Array | slice], Array]


@dataclass(frozen=True, eq=False)
class Features:
    """Feature rows. Metrics never see the images behind ``warped``."""

    values: Array
    segments: tuple[int, ...] | None = None  # the lengths of a row's histograms, if it has any
    image_shape: tuple[int, int] | None = None  # of the images behind the rows, if there are any
    warped: Warped | None = None
    distance: Distance | None = None  # the metric's, if it was fitted for these rows
    pretrained: bool = False  # whether a network made the rows from the images

    def __len__(self) -> int:
        return len(self.values)

    def take(self, positions: Array) -> "Features":
        warped = self.warped
        taken = warped and (lambda warp, theta, some: warped(warp, theta, positions[some]))
        return replace(self, values=self.values[positions], warped=taken)

    def mapped(self, transform: Callable[[Array], Array], keeps_layout: bool) -> "Features":
        warped, values = self.warped, transform(self.values)
        segments = self.segments if keeps_layout and values.shape == self.values.shape else None
        mapped = warped and (lambda warp, theta, some: transform(warped(warp, theta, some)))
        return replace(self, values=values, segments=segments, warped=mapped)

    def trajectories(self, step: Any) -> "Trajectories | None":
        """Each row's polynomial under the invariance that ``step`` declares, if it has one."""
        invariance = step.invariance(self.image_shape) if has(step, Invariant) else None
        warped = self.warped
        if invariance is None or warped is None:
            return None
        terms = comb(invariance.n_parameters + invariance.degree, invariance.degree)
        size = 8 * terms * self.values.size
        check_memory("Following each face's warps", size, "give fewer features or a lower degree")
        return invariance.fit_trajectories(lambda theta: warped(invariance, theta, slice(None)))
