"""Fisherfaces (Belhumeur, Hespanha and Kriegman 1997), and their local form (Sugiyama 2007)."""

import numpy as np
from pydantic import PositiveInt

from bench.arrays import Array
from bench.contract import SubsampleNote
from bench.metrics.learned.scatter import deviations, person_codes
from bench.registry import metric
from bench.representations.pca import Projection, leading_axes, project
from bench.representations.sizes import clipped, evenly_spaced

# The least scatter that a direction is credited with, as a share of its total scatter.
_FLOOR = 1e-3
# Pairs are formed within one person at a time, so only one person's photos need a bound.
_MAX_PHOTOS = 2000


def _discriminants(between: Array, within: Array, total: Array) -> Array:
    """Rows V with ``V within Vᵀ = I``, by falling ``between`` scatter.

    ``total`` is the diagonal of the total scatter, in principal axes. It gives the floor that
    keeps a singular ``within`` from being inverted, whatever the units.
    """
    scale = 1 / np.sqrt(total)
    values, vectors = np.linalg.eigh(within * scale * scale[:, None])
    floor = _FLOOR * (values.mean() if values.mean() > np.finfo(np.float64).eps else 1)
    whitening = (vectors / np.sqrt(np.maximum(values, floor))).T * scale
    return np.linalg.eigh(whitening @ between @ whitening.T)[1].T[::-1] @ whitening


@metric("lda")
class Lda(Projection):
    """PCA to ``pca`` dimensions, then the ``dim`` directions that best separate people.

    The scatter within people is white in the output. ``dim`` defaults to the most that there
    are: one fewer than the training people.
    """

    pca: PositiveInt | None = None
    dim: PositiveInt | None = None

    def _fit(self, X: Array, y: Array) -> None:
        person = person_codes(y, "lda")
        self.mean_, axes, variances = leading_axes(X, self.pca, "lda", self.notes_, "pca")
        most = min(len(axes), int(person.max()))
        dim = clipped(self.dim, most, most, "lda: dim", self.notes_)
        reduced = project(X, self.mean_, axes)
        within = deviations(reduced, person)
        between = reduced - within - reduced.mean(axis=0)
        scatters = between.T @ between / len(X), within.T @ within / len(X)
        self.components_ = _discriminants(*scatters, variances)[:dim] @ axes


def _local_scatter(photos: Array, k: int) -> Array:
    """½ Σ A_ij (x_i - x_j)(x_i - x_j)ᵀ over one person, with A_ij = exp(-d_ij² / σ_i σ_j)."""
    from scipy.spatial.distance import cdist

    squared = cdist(photos, photos, "sqeuclidean")
    reach = np.sqrt(np.sort(squared, axis=1)[:, min(k, len(photos) - 1)])
    scale = np.outer(reach, reach)
    affinity = np.exp(-np.divide(squared, scale, np.full_like(scale, np.inf), where=scale > 0))
    return photos.T @ (np.diag(affinity.sum(axis=1)) - affinity) @ photos


@metric("lfda")
class Lfda(Projection):
    """Local Fisher discriminant analysis in ``dim`` principal axes.

    A pair of one person's photos counts by its distance, relative to each photo's ``k``-th
    neighbour (the farthest, for a person with fewer). The local within scatter is white in the
    output, whose coordinates come in order of how well they separate people.
    """

    dim: PositiveInt | None = None
    k: PositiveInt = 7

    def _fit(self, X: Array, y: Array) -> None:
        person = person_codes(y, "lfda")
        self.mean_, axes, variances = leading_axes(X, self.dim, "lfda", self.notes_)
        rows = [np.flatnonzero(person == one) for one in range(person.max() + 1)]
        reduced = project(X, self.mean_, axes)
        people = [reduced[own[evenly_spaced(len(own), _MAX_PHOTOS)]] for own in rows]
        n = sum(map(len, people))
        if n < len(X):
            self.notes_.append(SubsampleNote.of("lfda", n, len(X)))
        # Start as if all pairs were of different people, then correct each person's own pairs.
        between = np.atleast_2d(np.cov(np.vstack(people).T)) * (n - 1)
        within = np.zeros_like(between)
        for photos in (p - p.mean(axis=0) for p in people if len(p) > 1):
            local = _local_scatter(photos, self.k)
            within += local / len(photos)
            between += local * (1 / n - 1 / len(photos)) - photos.T @ photos * len(photos) / n
        self.components_ = _discriminants(between / n, within / n, variances) @ axes
