"""A threshold, with what it was set for: one that suits a pair names strangers in a gallery."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

# The share of strangers that a search may name, unless the user set another.
DEFAULT_FPIR = 0.01


@dataclass(frozen=True)
class Threshold:
    """A distance at or under ``value`` is a match.

    Attributes:
        promise: What it was calibrated for, in a sentence. Empty if the user set it by hand.
        galleries: Rows of (people, photos of each, threshold): up to that size, that threshold
            names at most the share ``fpir`` of strangers, with this ``confidence``.
    """

    value: float
    promise: str = ""
    galleries: tuple[tuple[float, float, float], ...] = ()
    fpir: float = math.nan
    confidence: float = math.nan

    def set_for(self, fmr: float | None, fpir: float | None, size: int, each: int) -> "Threshold":
        """With the galleries that its targets cover, ``fpir`` being for one of this size."""
        rows = [(size, each, self.value)] if fpir else []
        fpir = fpir or max(DEFAULT_FPIR, fmr or 0)
        if fmr:  # a search is at worst as many separate chances as there are photos
            rows.append((int(fpir / fmr + 1e-9), 1, self.value))
        return replace(self, galleries=tuple(rows), fpir=fpir)

    def covering(self, people: int, photos: int) -> "Threshold | None":
        """The one to name people by in a gallery of so many people and photos in all, if any."""
        if not self.promise:
            return self
        promise = (
            f"a false alarm rate of at most {self.fpir:g} in a gallery of this size, "
            f"at {self.confidence * 100:g} % confidence"
        )
        fitting = (t for size, each, t in self.galleries if max(people, photos / each) <= size)
        return next((Threshold(value, promise) for value in fitting), None)

    def stored(self) -> dict[str, Any]:
        """Its entries in a saved pipeline."""
        galleries = np.reshape(self.galleries, (-1, 3))
        rates = {"galleries": galleries, "fpir": self.fpir, "confidence": self.confidence}
        return {"threshold": self.value, "promise": self.promise, **rates}

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Threshold":
        value, promise = float(stored["threshold"]), str(stored["promise"])
        if stored["facebench_pipeline"] > 1:
            rows = tuple(map(tuple, stored["galleries"].tolist()))
            return cls(value, promise, rows, float(stored["fpir"]), float(stored["confidence"]))

        def after(words: str) -> float:
            """Format 1 kept its targets only in the sentence."""
            found = re.search(rf"{words} (\d[\d,.e-]*)", promise)
            return float(found[1].replace(",", "")) if found else 0

        rates = after("match rate of at most"), after("alarm rate of at most")
        limit = cls(value, promise, confidence=after(", at") / 100)
        return limit.set_for(*rates, int(after("gallery of")), 1)
