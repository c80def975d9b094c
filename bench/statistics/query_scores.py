"""One trial's measures, query by query: the form that every task's scores share."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from bench.arrays import Array


@dataclass(frozen=True, eq=False)
class FalseAlarms:
    """The impostor side of measures that are read at a threshold.

    Attributes:
        shares: ``(q,)`` the part of all impostor attempts in which each query is involved.
        rates: ``(m, q)`` the share of them that is accepted, for each measure.
        own_gain: ``(m,)`` the measure's change per change in the genuine attempts' rate.
        gain: ``(m,)`` its change per change in the false-alarm rate, which moves the threshold.
    """

    shares: Array
    rates: Array
    own_gain: Array
    gain: Array


@dataclass(frozen=True, eq=False)
class QueryScores:
    """``m`` measures of ``q`` queries.

    Attributes:
        faces: ``(q,)`` the queries' rows in the data.
        values: ``(m, q)``; a measure that the data is too small for is NaN throughout.
        weights: ``(q,)`` how much each query counts; 0 without a true match.
        rivals: ``(q,)`` the wrong person closest to each query, or -1 if that is not known.
            None when other people have no bearing on a query's values.
        exact: Measures that are not quite the weighted mean of their values.
        thresholds: Distances at which measures were read, by column name.
        sway: ``(m, q)`` in place of ``values`` where people are resampled, if a person's faces
            change other people's values.
        limits: For some measures, two values beyond which no interval need reach.
        stands_for: What a query is. One that is no face weighs as much as it has pairs.
    """

    names: tuple[str, ...]
    faces: Array
    values: Array
    weights: Array
    rivals: Array | None = None
    false_alarms: FalseAlarms | None = None
    exact: dict[str, float] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)
    stands_for: Literal["face", "person", "block"] = "face"
    sway: Array | None = None
    limits: dict[str, Array] = field(default_factory=dict)

    def means(self) -> Array:
        means = (self.values * self.weights).sum(axis=1) / self.weights.sum()
        for name, value in self.exact.items():
            means[self.names.index(name)] = value
        return means

    def among(self, chosen: Array) -> "QueryScores":
        """The scores of the ``chosen`` queries (a mask), at the thresholds set on all of them."""
        weights = np.where(chosen, self.weights, 0)
        return replace(self, weights=weights, exact={}, sway=None, limits={})
