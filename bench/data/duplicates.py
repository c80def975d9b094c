"""Faces that appear more than once."""

import numpy as np
import xxhash

from bench.arrays import Array
from bench.data.faces import Faces

_PROBES = 8


def duplicate_groups(faces: Faces) -> list[Array]:
    """The rows of each set of identical samples, ordered by their first row."""
    groups: dict[bytes, list[int]] = {}
    for row in _suspects(faces.samples):
        # Adding zero turns -0.0 into 0.0, which is the same value in other bytes.
        content = (faces.samples[row] + 0).tobytes()
        groups.setdefault(xxhash.xxh3_128_digest(content), []).append(row)
    return [np.array(rows) for rows in groups.values() if len(rows) > 1]


def _suspects(samples: Array) -> list[int]:
    """Rows that agree with another in a few places. Only these need hashing in full."""
    places = np.linspace(0, samples[0].size - 1, _PROBES + 2).astype(int)[1:-1]
    key = np.zeros(len(samples))
    for index in zip(*np.unravel_index(places, samples.shape[1:]), strict=True):
        key = key * np.pi + samples[:, *index]
    _, group, counts = np.unique(key, return_inverse=True, return_counts=True)
    return np.flatnonzero(counts[group] > 1).tolist()
