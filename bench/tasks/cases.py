"""Cases: the attempts that a trial judged, in the one form from which errors are explained."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from bench.arrays import Array

# Of a trial with more, every so many genuine pairs are kept, and the nearest false matches.
MOST_GENUINE, MOST_FALSE = 500_000, 100_000
_EACH = ("photos", "people", "genuine", "wrong", "distance", "threshold", "split")


@dataclass(frozen=True, eq=False, kw_only=True)
class Cases:
    """The ``genuine`` attempts, whose person is there to be found, and the wrong ones of the rest.

    Attributes:
        error: The name of the share of genuine attempts that is wrong.
        photos: ``(2, n)`` rows of the faces: a pair, or a query and its first answer; -1 for none.
        people: ``(2, n)`` their people, or -1.
        paired: Both photos are on trial, and not only the first.
        distance, threshold: For each case, in the source's own units; NaN where there is none.
        split: For each case, which of the protocol's splits it is from.
        totals: How many misses, false matches and impostor attempts there were, kept or not.
        own: For scores, whose ``photos`` are rows of this: ``names`` and columns, as a run's faces.
        independent: Nobody is named, and ``people`` are random blocks of cases.
    """

    error: str
    photos: Array
    people: Array
    genuine: Array
    wrong: Array
    distance: Array
    threshold: Array
    split: Array
    totals: Array
    paired: bool = False
    own: dict[str, Array] = field(default_factory=dict)
    independent: bool = False

    @classmethod
    def of(
        cls, error: str, photos: Array, person: Array, totals: Array | None = None, **each: Array
    ) -> Self:
        """From ``genuine``, ``wrong`` and any of the other fields, for attempts of both kinds."""
        genuine, wrong, unknown = each["genuine"], each["wrong"], np.array(np.nan)
        if totals is None:
            totals = np.sum([genuine & wrong, ~genuine & wrong, ~genuine], axis=1)
        each = {"distance": unknown, "threshold": unknown, "split": np.array(0, np.int32)} | each
        at = np.flatnonzero(genuine | wrong)
        kept: dict[str, Any] = {
            name: values.take(at, axis=-1) if values.ndim else np.full(len(at), values)
            for name, values in (each | {"photos": photos}).items()
        }
        if "people" not in kept:
            kept["people"] = np.where(kept["photos"] < 0, -1, person[kept["photos"]])
        return cls(error=error, totals=totals, paired=error == "fnmr", **kept)

    @classmethod
    def joined(cls, trials: Sequence[Self]) -> Self:
        """One trial of each split, in their order."""
        trials = [replace(trial, split=trial.split + n) for n, trial in enumerate(trials)]
        each: dict[str, Any] = {n: np.hstack([getattr(t, n) for t in trials]) for n in _EACH}
        return replace(trials[0], **each, totals=np.sum([t.totals for t in trials], axis=0))

    def among(self, chosen: Array) -> Self:
        """By a mask, or by positions."""
        at = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return replace(self, **{name: getattr(self, name).take(at, axis=-1) for name in _EACH})

    @property
    def judged(self) -> Array:
        """The photos whose quality is on trial: ``(2, n)`` or ``(1, n)``."""
        return self.photos[: 1 + self.paired]


def nearest(distance: Array) -> Array:
    """The positions of the false matches that are kept."""
    return np.sort(np.argsort(distance, kind="stable")[:MOST_FALSE])
