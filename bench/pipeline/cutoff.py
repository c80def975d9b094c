"""A cut-off on one signal of quality, beyond which a face is too poor to judge."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bench.arrays import Array

# Reports use cut-offs too, and do not load the methods.
if TYPE_CHECKING:
    from bench.representations.chain import Chain

LENGTH = "embedding_length"
Side = Literal["low", "high"]


@dataclass(frozen=True)
class Cutoff:
    """A face is too poor if its ``signal`` is beyond ``value``, on the ``side`` that is poor.

    ``signal`` is ``LENGTH``, or one of the measures of ``bench.detection.measures``.
    """

    signal: str
    side: Side
    value: float

    def __str__(self) -> str:
        return f"{self.signal} {'under' if self.side == 'low' else 'over'} {self.value:.4g}"

    def too_poor(self, measures: Mapping[str, Any]) -> Array:
        """For one face, or an array of each measure. A face that lacks the signal is too poor."""
        values = np.asarray(measures.get(self.signal, np.nan), float)
        return ~(values >= self.value if self.side == "low" else values <= self.value)

    def stored(self) -> dict[str, Any]:
        """Its entries in a saved pipeline."""
        return {"cutoff_signal": self.signal, "cutoff_side": self.side, "cutoff": self.value}

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Cutoff | None":
        if "cutoff" not in stored:
            return None
        side: Side = "low" if str(stored["cutoff_side"]) == "low" else "high"
        return cls(str(stored["cutoff_signal"]), side, float(stored["cutoff"]))


def lengths_of(*vectors: Array, rows: Array | None = None) -> dict[str, Array]:
    """As a measure, of these side by side. A row's length does not depend on the other rows."""
    rows = np.arange(len(vectors[0])) if rows is None else rows
    parts = np.array_split(rows, len(rows) // 4096 + 1)
    blocks = (np.hstack([one[part] for one in vectors], dtype=np.float64) for part in parts)
    return {LENGTH: np.sqrt(np.concatenate([np.square(block).sum(axis=1) for block in blocks]))}


def embedding_lengths(chain: "Chain", samples: Array, landmarks: Array | None) -> dict[str, Array]:
    """Of the given vectors, or of what the first network makes of images, before any later step."""
    from bench.representations.chain import is_pretrained
    from bench.spec import Spec

    if samples.ndim == 2:
        return lengths_of(samples)
    for position, step in enumerate(chain.spec.steps):
        if is_pretrained(Spec((step,))):
            return lengths_of(chain.part(0, position + 1).transform(samples, landmarks))
    return {}
