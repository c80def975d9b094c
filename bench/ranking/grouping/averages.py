"""The average distance between groups of faces: from their faces, their means, or a table."""

from itertools import chain, combinations_with_replacement, islice
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from bench.arrays import Array
from bench.contract import Distance
from bench.metrics.fixed.vectors import L2, Cosine
from bench.ranking.exact.blocks import checked_distances, is_built_in
from bench.representations.sizes import row_blocks
from bench.threads import in_parts, in_threads

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# So many faces are compared in float64, and so many groups get a table of all with all.
FEW = 2048
BATCH, _TILE = 256, 2048  # groups that are searched for at once, and among
_BLOCK_VALUES = 2**24
_LARGE, _MOST_SUMS, _REMEMBERED = 16, 1024, 4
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
        # Without its sums, a large group that grows face by face would meet all faces each time.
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
        if small.any():
            block[small] = self.between(rows[small], np.arange(block.shape[1]))
        return _least(block, barred)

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

        def meet(tile: tuple[slice, slice]) -> tuple[Array, ...]:
            block = _squares(self.means[tile[0]], self.means[tile[1]])
            most = block.max(axis=1), block.max(axis=0)
            itself = np.diag_indices(len(block) if tile[0] == tile[1] else 0)
            return *most, *_least(block, itself), block.min(axis=0)

        near, floor = np.full(len(self.means), -1), np.full(len(self.means), np.inf, np.float32)
        self.farthest = most = np.zeros_like(floor)  # as a square, for the bounds of l2
        tiles = list(combinations_with_replacement(row_blocks(len(near), 2, _TILE), 2))
        met = in_threads(meet, tiles, threads)
        for (a, b), (most_a, most_b, found, least_a, least_b) in zip(tiles, met, strict=True):
            most[a] = np.maximum(most[a], most_a)
            most[b] = np.maximum(most[b], most_b)
            floor[b] = np.minimum(floor[b], least_b)
            near[a] = np.where(least_a <= floor[a], b.start + found, near[a])
            floor[a] = np.minimum(floor[a], least_a)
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
            block[np.searchsorted(unsure, i[here]), j[here]] = np.inf
            found, distances = self._in_tile(block, rows[unsure], start, floors, least[unsure])
            nearer = distances < least[unsure]
            near[unsure[nearer]], least[unsure[nearer]] = found[nearer], distances[nearer]
        return near, least

    def _in_tile(
        self, squares: Array, rows: Array, start: int, floors: Array, least: Array
    ) -> tuple[Array, Array]:
        """The nearest among the groups from ``start`` on. It matters only if below ``least``."""
        found = squares.argmin(axis=1)
        return start + found, self.finished(squares[np.arange(len(rows)), found])

    def between(self, rows: Array, columns: Array) -> Array:
        return self.finished(_squares(self.means[rows], self.means[columns]))

    def unfinished(self, faces: Array) -> Array:
        return _squares(self.means[faces], self.means)

    def finished(self, values: Array) -> Array:
        return self.finish(np.maximum(values, 0, dtype=float) * self.unit)


class FromShortlist(FromMeans):
    """For l2. The mean square bounds the average distance closely from below, so it rules out most
    groups, and only the faces of the others are compared."""

    def start(self, threads: int) -> tuple[Array, Array]:
        from bench.ranking.grouping.kernels import ROUNDING

        near, floor = super().start(threads)
        squares = np.column_stack([floor**2 / self.unit, self.farthest, self.means[:, -2]])
        limits = np.sqrt(np.maximum(squares + ROUNDING * np.array([-1, 1, 1]), 0))
        # For a group's faces: the least and greatest distance to any face, the greatest to the
        # centre of all, and their spread, which is the mean square to their own mean.
        self.shapes = np.column_stack([limits, np.zeros(len(near))])
        self.features, faces = self.means.copy(), np.arange(len(near))
        # Each group's first and last face, and each face's next in its group.
        self.ends, self.next = np.c_[faces, faces], np.full(len(faces), -1)
        self.begun, self.lock = np.full((len(faces), _REMEMBERED, 3), -1.0), Lock()
        return near, floor

    def regroup(self, into: Array, gone: Array, share: Array, kept: Array) -> None:
        low, highs, spread = self.shapes[:, 0], self.shapes[:, 1:3], self.shapes[:, 3]
        low[into] = np.minimum(low[into], low[gone])
        highs[into] = np.maximum(highs[into], highs[gone])
        gap = np.square(self.means[into, :-2] - self.means[gone, :-2]).sum(axis=1)
        spread[into] += share * (spread[gone] - spread[into] + (1 - share) * gap)
        larger, smaller = self.ends[np.where(share > 0.5, [gone, into], [into, gone])]
        self.next[larger[:, 1]], self.ends[into] = smaller[:, 0], np.c_[larger[:, 0], smaller[:, 1]]
        self.shapes, self.ends = self.shapes[kept], self.ends[kept]
        super().regroup(into, gone, share, kept)

    def _in_tile(
        self, squares: Array, rows: Array, start: int, floors: Array, least: Array
    ) -> tuple[Array, Array]:
        from bench.ranking.grouping.kernels import nearest_groups

        members = self.features, self.members.indptr, self.ends, self.next, self.begun
        groups, near = (self.shapes, floors, self.unit**0.5), squares.argmin(axis=1)
        with self.lock:  # it writes to `begun`
            nearest_groups(members, groups, (rows, start, squares), near, least)
        return near, least

    def between(self, rows: Array, columns: Array) -> Array:
        return FromFaces.between(self, rows, columns) * np.sqrt([self.unit])

    def _pairs(self, faces: Array, others: Array) -> Array:
        squares = _squares(self.features[faces], others)
        return np.sqrt(np.abs(squares, out=squares), out=squares)


class FromTable(FromFaces):
    """Once few groups are left: a merged group's distances are the mean of its parts'."""

    def __init__(self, source: FromFaces, threads: int) -> None:
        self.members, self.places = source.members, np.arange(count := source.members.shape[0])
        # In the source's unit, so that float32 cannot overflow.
        self.table, self.unit = np.empty((count, count), source.dtype), source.finished(np.ones(1))

        def fill(some: slice) -> None:
            block = source.between(self.places[some], self.places[some.start :]) / self.unit
            self.table[some, some.start :], self.table[some.start :, some] = block, block.T

        list(in_parts(fill, count, BATCH, threads))

    def regroup(self, into: Array, gone: Array, share: Array, kept: Array) -> None:
        a, b, share = self.places[into], self.places[gone], share[:, None].astype(self.table.dtype)
        self.places = self.places[kept]
        for some in row_blocks(len(a), len(self.table), 2**20):
            i, j, weight = a[some], b[some], share[some]
            rows = (1 - weight) * self.table[i] + weight * self.table[j]
            rows[:, i] = (1 - weight.T) * rows[:, i] + weight.T * rows[:, j]
            self.table[i], self.table[:, i] = rows, rows.T

    def nearest(self, rows: Array, barred: Barred, floors: Array) -> tuple[Array, Array]:
        near, least = _least(self.table[self.places[rows]].take(self.places, axis=1), barred)
        return near, least * self.unit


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
