"""What the supervised maps share: labels that can be learned from, and the scatter within them."""

import numpy as np

from bench.arrays import Array
from bench.errors import UndefinedError
from bench.representations.clusters import group_means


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
