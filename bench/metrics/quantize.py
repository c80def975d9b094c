"""Storing each feature in fewer bits."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from bench.arrays import Array
from bench.errors import UndefinedError
from bench.registry import Estimator, metric
from bench.spec import Step

# Two float32 numbers.
_RANGE_BYTES = 8


@metric("quantize", role="map", learned=False)
class Quantize(Estimator):
    """Rounds each feature to ``bits`` bits. 16 is half precision, 8 and 4 cut the feature's range
    on the training faces into equal steps, and 1 says whether it is above their mean.

    With no training faces, 8 and 4 use each face's own range, and 1 keeps the sign. One bit
    gives −1 or 1, so that ``l1``, ``l2`` and ``cosine`` all rank by the Hamming distance.
    """

    bits: Literal[16, 8, 4, 1] = 8

    def _fit(self, X: Array, y: Array) -> None:
        self.range_ = (X.min(axis=0), X.max(axis=0)) if len(X) else None
        self.mean_ = X.mean(axis=0, dtype=np.float64) if len(X) else 0.0
        if not len(X) and self.bits != 16:
            used = "each feature's sign" if self.bits == 1 else "each face's own range"
            self.notes_ = [f"With no training faces, quantize used {used}."]

    def transform(self, X: Array) -> Array:
        if self.bits == 1:
            return np.where(np.greater(X, self.mean_), np.float32(1), np.float32(-1))
        if self.bits == 16:
            if np.abs(X).max(initial=0) > np.finfo(np.float16).max:
                raise UndefinedError("16 bits hold features up to 65,504: put l2norm before them")
            return X.astype(np.float16).astype(np.float32)
        ends = self.range_ or (X.min(axis=1, keepdims=True), X.max(axis=1, keepdims=True))
        (low, high), last = (end.astype(np.float64) for end in ends), 2**self.bits - 1
        step = (high - low) / last
        levels = X - low
        levels /= np.where(step > 0, step, 1)
        np.clip(np.rint(levels, out=levels), 0, last, out=levels)
        levels *= step
        levels += low
        return levels.astype(np.result_type(X.dtype, np.float32), copy=False)


def quantized_bytes(steps: Sequence[Step], features: int, training_faces: int) -> float | None:
    """What one face takes to store, if the last of these steps is ``quantize``."""
    if not steps or steps[-1].component.factory is not Quantize:
        return None
    bits = Quantize(**steps[-1].arguments).bits
    own_range = bits in (8, 4) and not training_faces
    return -(-features * bits // 8) + _RANGE_BYTES * own_range
