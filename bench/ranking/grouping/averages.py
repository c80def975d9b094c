"""The average distance between groups of faces: from their faces, their means, or a table."""

from typing import TYPE_CHECKING

import numpy as np

from bench.arrays import Array
from bench.contract import Distance
from bench.metrics.fixed.vectors import L2, Cosine
from bench.ranking.exact.blocks import checked_distances, is_built_in
from bench.representations.sizes import row_blocks
from bench.threads import in_parts

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# So many faces are compared in float64, and so many groups get a table of all with all.
FEW = 2048
BATCH = 256  # groups that are searched for at once
_BLOCK_VALUES = 2**24
# Of the squared distances between means, which are scaled to lie within 2 of each other.
_ROUNDING = 1e-5
Barred = tuple[Array, Array]  # rows and columns of the pairs that must stay apart


class FromFaces:
    """For any distance: every face of one group is compared with every face of the other."""

    members: "csr_array"  # groups × faces
    dtype: type = np.float64

    def __init__(self, distance: Distance, features: Array) -> None:
        self.distance, self.features = distance, features

    def floors(self, threads: int) -> Array:
        """For each face, a distance within which it has no other."""
        return np.full(len(self.features), -np.inf)

    def regroup(self, into: Array, gone: Array, share: Array, kept: Array) -> None:
        """Take note that ``gone`` joined ``into``, of which it is this share, and who is left."""

    def nearest(self, rows: Array, barred: Barred) -> tuple[Array, Array]:
        """Each of these groups' nearest other group, and its distance."""
        return _least(self.between(rows, np.arange(self.members.shape[0])), barred)

    def between(self, rows: Array, columns: Array) -> Array:
        left, right = self.members[rows], self.members[columns]
        others, by_face = self._prepared(right.indices), left[:, left.indices].tocsc()
        sums = np.zeros((len(rows), len(columns)), self.dtype)
        for some in row_blocks(left.nnz, right.nnz, _BLOCK_VALUES):
            groups = slice(by_face.indices[some.start], by_face.indices[some][-1] + 1)
            block = by_face[groups, some] @ self._pairs(left.indices[some], others)
            sums[groups] += np.add.reduceat(block, right.indptr[:-1], axis=1)
        sums /= np.diff(left.indptr)[:, None].astype(self.dtype)
        sums /= np.diff(right.indptr).astype(self.dtype)
        return sums

    def unfinished(self, faces: Array) -> Array:
        """Before any merge: from these faces to all, in the order of their distances."""
        return self._pairs(faces, self.features)

    def finished(self, values: Array) -> Array:
        return values

    def _prepared(self, faces: Array) -> Array:
        return self.features[faces]

    def _pairs(self, faces: Array, others: Array) -> Array:
        return checked_distances(self.distance, self.features[faces], others, 4096)


class FromMeans(FromFaces):
    """For cosine, which is half a squared distance. The mean of those between two groups is that
    of their means plus the spread of each, so one matrix product in float32 gives them all."""

    dtype = np.float32

    def __init__(self, distance: Cosine | L2, features: Array) -> None:
        self.finish = distance.finish
        distance.check(features, features)
        blocks = list(row_blocks(len(features), features.shape[1], 2**20))
        # Centred, so that the product does not cancel, and scaled, so that it cannot overflow.
        centre = sum(distance.embed(features[s]).sum(axis=0) for s in blocks) / len(features)
        radii = (np.square(distance.embed(features[s]) - centre).sum(axis=1).max() for s in blocks)
        self.unit = float(max(radii)) or 1.0
        # A row is the mean, the mean squared length of the faces, and 1.
        self.means = np.ones((len(features), np.size(centre) + 2), np.float32)
        for some in blocks:
            rows = (distance.embed(features[some]) - centre) / np.sqrt(self.unit)
            self.means[some, :-2], self.means[some, -2] = rows, np.square(rows).sum(axis=1)

    def floors(self, threads: int) -> Array:
        def onwards(some: slice) -> tuple[slice, Array, Array]:
            block = _squares(self.means[some], self.means[some.start :])
            np.fill_diagonal(block, np.inf)
            return some, block.min(axis=1), block.min(axis=0)

        least = np.full(len(self.means), np.inf, np.float32)
        for some, of_rows, of_columns in in_parts(onwards, len(least), BATCH, threads):
            least[some] = np.minimum(least[some], of_rows)
            least[some.start :] = np.minimum(least[some.start :], of_columns)
        return self.finished(least)

    def regroup(self, into: Array, gone: Array, share: Array, kept: Array) -> None:
        self.means[into] += share[:, None] * (self.means[gone] - self.means[into])
        self.means = self.means[kept]

    def nearest(self, rows: Array, barred: Barred) -> tuple[Array, Array]:
        near, squares = _least(_squares(self.means[rows], self.means), barred)
        return near, self.finished(squares)

    def between(self, rows: Array, columns: Array) -> Array:
        return self.finished(_squares(self.means[rows], self.means[columns]))

    def unfinished(self, faces: Array) -> Array:
        return _squares(self.means[faces], self.means)

    def finished(self, values: Array) -> Array:
        return self.finish(np.maximum(values, 0, dtype=float) * self.unit)


class FromShortlist(FromMeans):
    """For l2. The average lies between the distance of the means and the root of the mean square,
    so the means rule out most groups, and only the faces of the others are compared."""

    def __init__(self, distance: L2, features: Array) -> None:
        super().__init__(distance, features)
        self.faces, self.spread = self.means.copy(), np.zeros(len(features), np.float32)

    def regroup(self, into: Array, gone: Array, share: Array, kept: Array) -> None:
        super().regroup(into, gone, share, kept)
        self.spread = self.means[:, -2] - np.einsum("ij,ij->i", *[self.means[:, :-2]] * 2)

    def nearest(self, rows: Array, barred: Barred) -> tuple[Array, Array]:
        squares = _squares(self.means[rows], self.means)
        squares[barred] = np.inf
        squares -= (np.minimum(squares.min(axis=1), 4) + self.spread[rows])[:, None]
        listed = squares.min(axis=0) <= self.spread + _ROUNDING
        listed[rows[0]] = True  # in case all are barred
        columns, among = np.flatnonzero(listed), listed[barred[1]]
        barred = barred[0][among], np.searchsorted(columns, barred[1][among])
        near, distances = _least(self.between(rows, columns), barred)
        return columns[near], distances

    def between(self, rows: Array, columns: Array) -> Array:
        return FromFaces.between(self, rows, columns) * np.sqrt([self.unit])

    def _prepared(self, faces: Array) -> Array:
        return self.faces[faces]

    def _pairs(self, faces: Array, others: Array) -> Array:
        squares = _squares(self.faces[faces], others)
        return np.sqrt(np.abs(squares, out=squares), out=squares)


class FromTable(FromFaces):
    """Once few groups are left: a merged group's distances are the mean of its parts'."""

    def __init__(self, source: FromFaces, threads: int) -> None:
        self.places = np.arange(count := source.members.shape[0])
        self.table = np.empty((count, count))

        def fill(some: slice) -> None:
            block = source.between(self.places[some], self.places[some.start :])
            self.table[some, some.start :], self.table[some.start :, some] = block, block.T

        list(in_parts(fill, count, BATCH, threads))

    def regroup(self, into: Array, gone: Array, share: Array, kept: Array) -> None:
        a, b, share = self.places[into], self.places[gone], share[:, None]
        self.places = self.places[kept]
        for some in row_blocks(len(a), len(self.table), 2**20):
            i, j, weight = a[some], b[some], share[some]
            rows = (1 - weight) * self.table[i] + weight * self.table[j]
            rows[:, i] = (1 - weight.T) * rows[:, i] + weight.T * rows[:, j]
            self.table[i], self.table[:, i] = rows, rows.T

    def nearest(self, rows: Array, barred: Barred) -> tuple[Array, Array]:
        return _least(self.table[self.places[rows]].take(self.places, axis=1), barred)


def averages_for(distance: Distance, features: Array) -> FromFaces:
    """The quickest way that this distance allows."""
    finish = type(distance).finish if is_built_in(distance) and len(features) > FEW else None
    if isinstance(distance, Cosine) and finish is Cosine.finish:
        return FromMeans(distance, features)
    if isinstance(distance, L2) and finish is L2.finish:
        return FromShortlist(distance, features)
    return FromFaces(distance, features)


def by_content(features: Array) -> tuple[Array, Array]:
    """An order, and the rows in it, so that ties and rounding do not follow that of the files."""
    rows = np.ascontiguousarray(features)
    order = np.argsort(rows.view(np.dtype((np.void, rows[0].nbytes))).ravel(), kind="stable")
    return order, rows[order]


def _squares(rows: Array, columns: Array) -> Array:
    """The mean squared distances between groups, from their rows of ``FromMeans.means``."""
    return np.column_stack([-2 * rows[:, :-2], rows[:, -1], rows[:, -2]]) @ columns.T


def _least(block: Array, barred: Barred) -> tuple[Array, Array]:
    block[barred] = np.inf
    near = block.argmin(axis=1)
    return near, block[np.arange(len(block)), near]
