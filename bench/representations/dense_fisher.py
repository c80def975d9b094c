"""Fisher vectors over dense local descriptors (Simonyan, Parkhi, Vedaldi and Zisserman 2013)."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from bench.arrays import Array
from bench.registry import Estimator, representation
from bench.representations.daisy import Daisy
from bench.representations.filters import share_of_side
from bench.representations.fisher import fit_mixture
from bench.representations.pca import leading_axes
from bench.representations.pixels import l2norm
from bench.representations.sizes import at_most, check_memory, clipped

_MAX_FACES = 200
_MAX_DESCRIPTORS = 12_000
_TOLERANCE = 0.02
_VARIANCE_FLOOR = 0.01
_BLOCK_VALUES = 2**23
_GOLDEN = (np.sqrt(5) - 1) / 2


class _DenseDaisy(Daisy):
    _most_features = 2**24  # they are pooled, a few faces at a time


@representation("dense_fisher", images=True)
class DenseFisher(Estimator):
    """The Fisher vector of a face's dense DAISY descriptors, under ``clusters`` Gaussians.

    Each descriptor gets a square root, PCA to ``dim``, and its position as two more values, so
    there are ``2 × clusters × (dim + 2)`` features. ``step`` and ``radius`` are DAISY's.
    Without ``widths``, only the half that concerns the Gaussians' means is kept.
    """

    clusters: Annotated[int, Field(ge=1, le=1024)] = 32
    dim: PositiveInt = 30
    step: PositiveInt | None = None
    radius: PositiveInt | None = None
    widths: bool = True

    def _fit(self, X: Array, y: Array) -> None:
        step, radius = self.step or share_of_side(X, 0.04), self.radius or share_of_side(X, 0.08)
        self.daisy_ = _DenseDaisy(step, radius).fit(X)
        self.notes_ = list(self.daisy_.notes_)
        faces = at_most(X, _MAX_FACES, "dense_fisher", self.notes_)
        points = len(self.daisy_.rows_) * len(self.daisy_.columns_)
        self.block_ = int(np.clip(_BLOCK_VALUES // (points * max(self.clusters, 128)), 1, 32))
        check_memory("dense_fisher", 12 * points * self.clusters, "give a larger step")
        # Golden-ratio steps cover the image evenly, where a fixed stride could hit one column only.
        each = min(points, _MAX_DESCRIPTORS // len(faces))
        chosen = (np.arange(len(faces) * each) * _GOLDEN % 1 * points).astype(np.intp)
        chosen = chosen.reshape(len(faces), each)
        sample = np.concatenate(
            [
                np.sqrt(self.daisy_.descriptors(face[None])[0, own])
                for face, own in zip(faces, chosen, strict=True)
            ]
        )
        mean, axes, variances = leading_axes(sample, self.dim, "dense_fisher", self.notes_)
        self.mean_, self.axes_ = mean.astype(np.float32), axes.astype(np.float32)
        grid = np.meshgrid(self.daisy_.rows_, self.daisy_.columns_, indexing="ij")
        positions = (np.stack(grid, axis=-1).reshape(-1, 2) / X.shape[1:] - 0.5) * np.sqrt(12)
        # Position starts with as much say in the clusters as appearance.
        self.positions_ = (positions * np.sqrt(variances.sum() / 2)).astype(np.float32)
        sample = np.hstack([(sample - mean) @ axes.T, self.positions_[chosen.ravel()]])
        what = "dense_fisher: clusters"
        count = clipped(self.clusters, self.clusters, len(sample), what, self.notes_)
        self.mixture_ = fit_mixture(
            sample, count, "clusters", _VARIANCE_FLOOR, "dense_fisher", self.notes_, _TOLERANCE
        )

    def transform(self, X: Array) -> Array:
        starts = range(0, len(X), self.block_)
        return np.concatenate([self._encode(X[i : i + self.block_]) for i in starts])

    def _encode(self, X: Array) -> Array:
        reduced = (np.sqrt(self.daisy_.descriptors(X)) - self.mean_) @ self.axes_.T
        positions = np.broadcast_to(self.positions_, (len(X), *self.positions_.shape))
        vectors = self.mixture_.encode(np.concatenate([reduced, positions], axis=2))
        return vectors if self.widths else l2norm(vectors[:, : vectors.shape[1] // 2])
