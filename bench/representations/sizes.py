"""Fitting a requested size, or a costly fit, to the data at hand, and saying so."""

import numpy as np

from bench.arrays import Array


def clipped(asked: int | None, default: int, most: int, what: str, notes: list[str]) -> int:
    """The size asked for, else the default, but no more than the data can supply."""
    if asked is not None and asked > most:
        notes.append(f"{what}={asked} was reduced to {most}, the most that this data allows.")
    return min(default if asked is None else asked, most)


def evenly_spaced(count: int, most: int) -> Array:
    """Up to ``most`` of ``count`` positions, spread evenly."""
    kept = min(count, most)
    return np.arange(kept) * count // max(kept, 1)


def at_most(X: Array, most: int, what: str, notes: list[str]) -> Array:
    """The training faces, thinned evenly if there are more than ``most``."""
    if len(X) <= most:
        return X
    notes.append(f"{what} was fitted on {most:,} of the {len(X):,} training faces.")
    return X[evenly_spaced(len(X), most)]
