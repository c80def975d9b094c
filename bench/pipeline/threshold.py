"""A threshold, with what it was set for: one that suits a pair names strangers in a gallery."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Threshold:
    """A distance at or under ``value`` is a match.

    Attributes:
        promise: What it was calibrated for, in a sentence. Empty if the user set it by hand.
        galleries: Rows of (people, photos of each, threshold): up to that size, that threshold
            names few enough strangers.
    """

    value: float
    promise: str = ""
    galleries: tuple[tuple[float, float, float], ...] = ()

    def covering(self, people: int, photos: int) -> "Threshold | None":
        """The one to name people by in a gallery of so many people and photos in all, if any."""
        if not self.promise or people == photos == 1:
            return self
        fitting = [
            t for most, each, t in self.galleries if people <= most and photos <= most * each
        ]
        return Threshold(max(fitting), self.promise) if fitting else None

    def stored(self) -> dict[str, Any]:
        """Its entries in a saved pipeline."""
        galleries = np.reshape(self.galleries, (-1, 3))
        return {"threshold": self.value, "promise": self.promise, "galleries": galleries}

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Threshold":
        value, promise = float(stored["threshold"]), str(stored["promise"])
        if stored["facebench_pipeline"] > 1:
            return cls(value, promise, tuple(map(tuple, stored["galleries"].tolist())))
        # Format 1 kept its gallery's size only in the sentence.
        sizes = re.findall(r"gallery of ([\d,]*\d)", promise)
        return cls(value, promise, tuple((int(n.replace(",", "")), 1, value) for n in sizes))
