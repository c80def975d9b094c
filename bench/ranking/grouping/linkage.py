"""Average linkage, by rounds in which groups that are each other's nearest are merged.

A merged group is never nearer to a third than the nearer of its parts was. So such pairs can merge
in any order, and a distance once found stays a floor: a group whose neighbour was merged need not
be searched for again until the merges have risen to that floor.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from bench.arrays import Array
from bench.errors import InputError
from bench.metrics.space import Space
from bench.ranking.exact.blocks import is_built_in
from bench.ranking.grouping.averages import (
    BATCH,
    FEW,
    FromFaces,
    FromMeans,
    FromTable,
    averages_for,
    by_content,
)
from bench.ranking.grouping.tree import Tree
from bench.threads import in_parts

RowSets = Iterable[Sequence[int] | Array]
# Where each search costs a pass over the faces, a table pays sooner: at a quarter of their number.
_LARGEST_TABLE = 15_000
_SEARCHED_SHARE = 0.02  # of the groups, in one round


def merges(
    space: Space,
    *,
    up_to: float | None = None,
    apart: RowSets | None = None,
    together: RowSets | None = None,
) -> Tree:
    """The average-linkage tree of the space's gallery, whatever the order of its rows.

    Args:
        up_to: Leave out the merges above this height, which is quicker.
        apart: Sets of positions in the gallery, no two of which may end in one group.
        together: Sets of positions that are one group from the start. They may overlap.
    """
    if (count := len(space.gallery)) < 2:
        return _tree(np.arange(count), [])
    order, features = by_content(space.gallery)
    sets, given = _incidence(apart, count)[order], _incidence(together, count)[order]
    with threadpool_limits(1):
        averages = averages_for(space.distance, features)
        groups = _Groups(averages, sets, space.threads)
        if given.nnz:
            joined = connected_components(_bipartite(given), directed=False)[1]
            groups.join(joined[:count], -np.inf)
            if groups.sets.nnz < sets.nnz:
                raise InputError("Some faces are said to be both one person and two people.")
        if is_built_in(space.distance) and (up_to is None or up_to >= 0):
            # Copies all have the same nearest face, so they would merge one in each round.
            free = (np.diff(sets.indptr) == 0) & (np.diff(given.indptr) == 0)
            is_copy = (features[1:] == features[:-1]).all(axis=1) & free[1:] & free[:-1]
            groups.join(np.cumsum(np.r_[True, ~is_copy]), 0.0)
        del features
        groups.grow(np.finfo(float).max if up_to is None else up_to)
    return _tree(order, groups.made)


class _Groups:
    """The groups that may still merge, by ascending ``floor``. ``near`` is -1 where only that is
    known."""

    def __init__(self, averages: FromFaces, sets: csr_array, threads: int) -> None:
        self.averages, self.sets, self.threads = averages, sets, threads
        self.near, self.floor = averages.start(threads)
        self.near[np.diff(sets.indptr) > 0] = -1  # it may be one that they must stay apart from
        self.faces = self.nodes = count = len(self.near)
        self.node = np.arange(count)
        self.height, self.size = np.full(count, -np.inf), np.ones(count, np.int64)
        self.made: list[tuple[Array, ...]] = []
        averages.members = _gathering(self.node, count)

    def join(self, labels: Array, height: float) -> None:
        """Merge the groups whose first faces have one label, two by two."""
        while True:
            members = self.averages.members
            own = labels[members.indices[members.indptr[:-1]]]
            order = np.argsort(own, kind="stable")
            nth = np.arange(len(own)) - np.searchsorted(own[order], own[order])
            if not len(second := np.flatnonzero(nth % 2)):
                return
            self._merge(order[second - 1], order[second], np.full(len(second), height))

    def grow(self, up_to: float) -> None:
        by_faces = type(self.averages) is not FromMeans
        tabled = max(FEW, min(self.faces // 4, _LARGEST_TABLE) * by_faces)
        while True:
            into, gone = self._pairs(up_to)
            self._merge(into, gone, self.floor[into], up_to)
            if len(self.node) < 2:
                return
            if len(self.node) <= tabled and not isinstance(self.averages, FromTable):
                self.averages = FromTable(self.averages, self.threads)
            self._search()

    def _search(self) -> None:
        """Find the nearest group of those that lack it and have the lowest floors."""
        floors, count = self.floor.copy(), len(self.node)
        last = min(max(2 * BATCH, int(_SEARCHED_SHARE * count)), count - 1)
        rows = np.flatnonzero((self.near < 0) & (floors <= floors[last]))

        def search(some: slice) -> None:
            own = rows[some]
            barred = np.arange(len(own)), own
            if self.sets.nnz:
                barred = tuple(np.hstack([barred, (self.sets[own] @ self.sets.T).nonzero()]))
            self.near[own], self.floor[own] = self.averages.nearest(own, barred, floors)

        list(in_parts(search, len(rows), BATCH, self.threads))

    def _pairs(self, up_to: float) -> tuple[Array, Array]:
        """Groups with their nearest, where that has nothing nearer. Each is in one pair at most."""
        ready = (self.near >= 0) & (self.floor <= np.minimum(self.floor[self.near], up_to))
        a, b = np.flatnonzero(ready), self.near[ready]
        claim = np.full(len(ready), len(ready))
        np.minimum.at(claim, np.r_[a, b], np.r_[a, a])
        won = (claim[a] == a) & (claim[b] == a)
        return a[won], b[won]

    def _merge(self, into: Array, gone: Array, heights: Array, up_to: float = np.inf) -> None:
        # Rounding must not put a merge below one of its parts.
        self.height[into] = np.max([heights, self.height[into], self.height[gone]], axis=0)
        self.size[into] += self.size[gone]
        self.made.append((self.node[into], self.node[gone], self.height[into], self.size[into]))
        self.node[into] = self.nodes + np.arange(len(into))
        self.nodes += len(into)
        self.floor[into] = np.minimum(self.floor[into], self.floor[gone])
        kept = np.delete(np.arange(len(self.node)), gone)
        kept = kept[self.floor[kept] <= up_to]
        kept, place = kept[np.argsort(self.floor[kept], kind="stable")], np.full(len(self.node), -1)
        place[kept] = np.arange(len(kept))
        unchanged = np.r_[place, -1]
        unchanged[into], place[gone], self.near[into] = -1, place[into], -1
        gather = _gathering(place, len(kept))
        self.averages.regroup(into, gone, self.size[gone] / self.size[into], kept)
        self.averages.members, self.sets = gather @ self.averages.members, gather @ self.sets
        self.near, self.floor = unchanged[self.near[kept]], self.floor[kept]
        self.node, self.height, self.size = self.node[kept], self.height[kept], self.size[kept]


def _gathering(place: Array, count: int) -> csr_array:
    """``(count, len(place))``: adds each row to its place, and drops those that have -1."""
    rows = np.flatnonzero(place >= 0)
    return csr_array((np.ones(len(rows), np.float32), (place[rows], rows)), (count, len(place)))


def _incidence(sets: RowSets | None, count: int) -> csr_array:
    """``(count, sets)``, one where a face is in a set."""
    listed = [np.asarray(rows, np.int64) for rows in (() if sets is None else sets)]
    faces = np.concatenate([np.empty(0, np.int64), *listed])
    which = np.repeat(np.arange(len(listed)), [len(rows) for rows in listed])
    return csr_array((np.ones(len(faces), np.float32), (faces, which)), (count, len(listed)))


def _bipartite(incidence: csr_array) -> csr_array:
    """The graph from faces to the sets that they are in, which are numbered after them."""
    faces, sets = incidence.nonzero()
    shape = (sum(incidence.shape),) * 2
    return csr_array((np.ones(len(faces)), (faces, sets + incidence.shape[0])), shape)


def _tree(order: Array, made: list[tuple[Array, ...]]) -> Tree:
    """Sort the merges by height, and number the faces as they were given."""
    nothing = (np.empty(0, np.int64),) * 4
    left, right, height, size = map(np.concatenate, zip(nothing, *made, strict=True))
    by_height = np.argsort(height, kind="stable")
    number = np.r_[order, len(order) + np.argsort(by_height)]
    left, right = np.sort([number[left[by_height]], number[right[by_height]]], axis=0)
    return Tree(len(order), left, right, height[by_height].astype(float), size[by_height])
