"""Scatter within people, and the whitening of it, which the supervised maps share."""

import numpy as np

from bench.arrays import Array
from bench.errors import UndefinedError
from bench.representations.clusters import group_means

# The least scatter that a direction is credited with, as a share of its total scatter.
_FLOOR = 1e-3


def person_codes(y: Array, name: str) -> Array:
    """Labels numbered from 0, if they show both what one person and what two people look like."""
    _, person, photos = np.unique(y, return_inverse=True, return_counts=True)
    if len(photos) < 2:
        raise UndefinedError(f"{name} needs training faces of at least two people")
    if photos.max() < 2:
        raise UndefinedError(f"{name} needs a training person with at least two photos")
    return person


def deviations(X: Array, person: Array) -> Array:
    """Each face less its person's mean."""
    return X - group_means(X, person)[person]


def discriminants(between: Array, within: Array, total: Array) -> Array:
    """Rows V with ``V within Vᵀ = I``, by falling ``between`` scatter.

    ``total`` is the diagonal of the total scatter, in principal axes. It gives the floor that
    keeps a singular ``within`` from being inverted, whatever the units.
    """
    scale = 1 / np.sqrt(total)
    values, vectors = np.linalg.eigh(within * scale * scale[:, None])
    floor = _FLOOR * (values.mean() if values.mean() > np.finfo(np.float64).eps else 1)
    whitening = (vectors / np.sqrt(np.maximum(values, floor))).T * scale
    return np.linalg.eigh(whitening @ between @ whitening.T)[1].T[::-1] @ whitening
