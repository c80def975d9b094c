"""The average distance between groups of faces: from their faces, their means, or a table."""

from itertools import chain, islice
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
BATCH, _TILE = 256, 2048  # groups that are searched for at once, and among
_BLOCK_VALUES = 2**24
_LARGE, _MOST_SUMS = 16, 1024
Barred = tuple[Array, ...]  # rows and columns of the pairs that must stay apart


class FromFaces:
    """For any distance: every face of one group is compared with every face of the other."""

    members: "csr_array"  # groups × faces
    dtype: type[np.floating] = np.float64

    def __init__(self, distance: Distance, features: Array) -> None:
        self.distance, self.features = distance, features
        # A large group's summed distances to every face, and for each face, the sum that it is in.
        self.sums, self.summed = dict[int, Array](), np.full(len(features), -1)

    def start(self, threads: int) -> tuple[Array, Array]:
        """Each face's nearest, or -1, and a distance within which it has no other."""
        return np.full(len(self.features), -1), np.full(len(self.features), -np.inf)

    def regroup(self, into: Array, gone: Array, share: Array, kept: Array) -> None:
        """Take note that ``gone`` joined ``into``, of which it is this share, and who is left, in
        their new order."""

    def nearest(self, rows: Array, barred: Barred, floors: Array) -> tuple[Array, Array]:
        """Each of these groups' nearest other group, and its distance. No group has another
        within its floor, and the floors ascend."""
        block = np.empty((len(rows), self.members.shape[0]))
        if (small := self._fill_large(rows, block)).any():
            block[small] = self.between(rows[small], np.arange(block.shape[1]))
        return _least(block, barred)

    def _fill_large(self, rows: Array, block: Array) -> Array:
        """Gives which rows are left. A large group that grows face by face would otherwise be
        compared with all faces each time."""
        sizes = np.diff(self.members.indptr)
        small = sizes[rows] < max(_LARGE, len(self.features) // _MOST_SUMS)
        large = self.members[rows[~small]]
        new = large.indices[self.summed[large.indices] < 0]
        blocks = row_blocks(len(new), len(self.features), _BLOCK_VALUES)
        of_new = (row for some in blocks for row in self._pairs(new[some], self.features))
        for n, at in enumerate(np.flatnonzero(~small)):
            faces = large.indices[large.indptr[n] : large.indptr[n + 1]]
            parts, sums = self.summed[faces], np.zeros(len(self.features), self.dtype)
            old = map(self.sums.pop, np.unique(parts[parts >= 0]))
            for row in chain(old, islice(of_new, np.sum(parts < 0))):
                sums += row
            self.sums[faces[0]], self.summed[faces] = sums, faces[0]
            block[at] = self.members @ sums / sizes / len(faces)
        return small

    def between(self, rows: Array, columns: Array) -> Array:
        left, right = self.members[rows], self.members[columns]
        others, by_face = self.features[right.indices], left[:, left.indices].tocsc()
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

    def start(self, threads: int) -> tuple[Array, Array]:
        """Each pair is met once, so a face's nearest is known only if that comes after it."""

        def onwards(some: slice) -> tuple[slice, Array, Array, Array]:
            block = _squares(self.means[some], self.means[some.start :])
            return some, *_least(block, np.diag_indices(len(block))), block.min(axis=0)

        near, floor = np.full(len(self.means), -1), np.full(len(self.means), np.inf, np.float32)
        for some, found, least, of_columns in in_parts(onwards, len(near), BATCH, threads):
            near[some] = np.where(least <= floor[some], some.start + found, -1)
            floor[some.start :] = np.minimum(floor[some.start :], of_columns)
            floor[some] = np.where(near[some] < 0, floor[some], least)
        return near, self.finished(floor)

    def regroup(self, into: Array, gone: Array, share: Array, kept: Array) -> None:
        self.means[into] += share[:, None] * (self.means[gone] - self.means[into])
        self.means = self.means[kept]

    def nearest(self, rows: Array, barred: Barred, floors: Array) -> tuple[Array, Array]:
        near, least = np.zeros(len(rows), np.int64), np.full(len(rows), np.inf)
        for start in range(0, len(floors), _TILE):
            if not len(unsure := np.flatnonzero(least > floors[start])):
                break
            block = _squares(self.means[rows[unsure]], self.means[start : start + _TILE])
            i, j = barred[0], barred[1] - start
            here = (least[i] > floors[start]) & (j >= 0) & (j < _TILE)
            found, squares = _least(block, (np.searchsorted(unsure, i[here]), j[here]))
            nearer = (distances := self.finished(squares)) < least[unsure]
            near[unsure[nearer]], least[unsure[nearer]] = start + found[nearer], distances[nearer]
        return near, least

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
        FromFaces.__init__(self, distance, self.means.copy())
        self.bare, self.spread = self.means[:, :-2].copy(), np.zeros(len(features), np.float32)

    def regroup(self, into: Array, gone: Array, share: Array, kept: Array) -> None:
        super().regroup(into, gone, share, kept)
        self.spread = self.means[:, -2] - np.einsum("ij,ij->i", *[self.means[:, :-2]] * 2)

    def nearest(self, rows: Array, barred: Barred, floors: Array) -> tuple[Array, Array]:
        from bench.ranking.grouping.kernels import nearest_groups

        members = self.bare, self.members.indptr.astype(int), self.members.indices.astype(int)
        small = self._fill_large(rows, squares := self.unfinished(rows))
        near, least = _least(squares, barred)
        unsure = np.where(small & (least < np.inf), rows, -1)
        nearest_groups(members, unsure, squares, self.spread, near, least)
        return near, least * np.sqrt([self.unit])

    def between(self, rows: Array, columns: Array) -> Array:
        return FromFaces.between(self, rows, columns) * np.sqrt([self.unit])

    def _pairs(self, faces: Array, others: Array) -> Array:
        squares = _squares(self.features[faces], others)
        return np.sqrt(np.abs(squares, out=squares), out=squares)


class FromTable(FromFaces):
    """Once few groups are left: a merged group's distances are the mean of its parts'."""

    def __init__(self, source: FromFaces, threads: int) -> None:
        self.members, self.places = source.members, np.arange(count := source.members.shape[0])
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

    def nearest(self, rows: Array, barred: Barred, floors: Array) -> tuple[Array, Array]:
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
