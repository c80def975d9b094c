"""Pairs of faces with their distances and people, whatever measured them."""

from dataclasses import dataclass, replace
from typing import Final, Self

import numpy as np

from bench.arrays import Array, numbered
from bench.contract import Distance
from bench.threads import in_parts

_PART = 2**17
# Each person's part in the AUC, which only its interval uses, is taken from so many pairs.
_PLACED_PAIRS = 2**16
_PLACES = 2**12
# Pairs measured by one call of a distance that only gives whole matrices.
_AT_ONCE = 16
# From so many values on, a list is worth loading the compiled loops for; they hold all its rows.
_LONG_LIST, _MOST_HELD = 2**27, 2**26
_EDGES: Final = "left", "right"


@dataclass(frozen=True, eq=False)
class Side:
    """The genuine pairs, or the impostor pairs."""

    distances: Array
    owners: tuple[Array, ...]  # one or two arrays that say whom each pair counts for, from 0
    group: Array | None = None  # each pair's position among the groups' names

    def among(self, rows: Array | slice) -> "Side":
        group = None if self.group is None else self.group[rows]
        return Side(self.distances[rows], tuple(owner[rows] for owner in self.owners), group)

    def within(self, thresholds: Array, size: int, threads: int) -> Array:
        """A row for each threshold of each owner's pairs at or below it; and a last row of all."""
        order, levels = np.argsort(thresholds), len(thresholds) + 1

        def count(part: slice) -> Array:
            level = np.zeros(len(self.distances[part]), np.uint8)
            for threshold in thresholds:
                level += (self.distances[part] > threshold).view(np.uint8)
            slots = np.multiply([owner[part] for owner in self.owners], levels, dtype=np.intp)
            slots += level
            return np.bincount(slots.ravel(), minlength=size * levels)

        parts = in_parts(count, len(self.distances), max(_PART, size * levels), threads)
        counts = sum(parts, np.zeros(size * levels, np.int64))
        return np.cumsum(counts.reshape(size, levels), axis=1).T[[*np.argsort(order), -1]]

    def nearer(self, others: Array, pairs: Array, independent: bool) -> Array:
        """By owner, the share of ``others`` that is farther, summed over their ``pairs``."""
        count = len(self.distances)
        some: Array | slice = slice(None)
        if count > _PLACED_PAIRS:
            some = np.sort(np.random.default_rng(0).choice(count, _PLACED_PAIRS, replace=False))
        if len(others) > _PLACED_PAIRS:
            others = others[((np.arange(_PLACES) + 0.5) * len(others) / _PLACES).astype(np.int64)]
        distances = self.distances[some]
        # Values are found much sooner in ascending order.
        order, shares = np.argsort(distances), np.empty(len(distances))
        places = sum(np.searchsorted(others, distances[order], side) for side in _EDGES)
        shares[order] = 1 - places / (2 * len(others))
        owners = np.concatenate([owner[some] for owner in self.owners])
        excess = np.bincount(owners, np.tile(shares - shares.mean(), len(self.owners)), len(pairs))
        # Chance deviations grow as the root of the number of pairs; a person's, as the number.
        growth = count / len(distances)
        return pairs * shares.mean() + excess * (np.sqrt(growth) if independent else growth)


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Both kinds of pair. A genuine pair has one owner; an impostor pair has both of its people.

    Attributes:
        labels: What each owner is called.
        independent: Nobody is named, so the owners are random blocks of pairs, one for each pair.
        sign: What turned the source's scores into distances: -1 for similarities.
        groups: Their names, if pairs have groups.
        failed: The genuine and the impostor pairs that have no score, and are in neither side.
        photos: Each owner's, where all pairs were compared and only the close impostors are listed.
    """

    genuine: Side
    impostors: Side
    labels: Array
    independent: bool = False
    sign: float = 1.0
    groups: Array | None = None
    failed: tuple[Side, ...] = ()
    photos: Array | None = None

    @classmethod
    def of_pairs(cls, distances: Array, same: Array, people: Array, group: Array | None) -> Self:
        """From each pair's distance and group, and ``(2, n)`` people, who become the labels."""
        labels, owners = numbered(people)
        names, code = (None, None) if group is None else np.unique(group, return_inverse=True)
        genuine, impostors = (
            Side(distances[kind], tuple(o[kind] for o in own), None if code is None else code[kind])
            for kind, own in ((same, owners[:1]), (~same, owners))
        )
        return cls(genuine, impostors, labels, groups=names)

    def in_group(self, code: int) -> Self:
        sides = self.genuine, self.impostors, *self.failed
        genuine, impostors, *failed = (side.among(np.asarray(side.group) == code) for side in sides)
        return replace(self, genuine=genuine, impostors=impostors, failed=tuple(failed))


def pair_distances(distance: Distance, vectors: Array, sides: Array, threads: int = 1) -> Array:
    """The distance within each of ``(2, n)`` pairs of rows."""
    from bench.metrics.fixed.base import batch_rows
    from bench.ranking.exact.blocks import checked_distances, is_built_in

    is_long = sides.shape[1] * vectors.shape[1] >= _LONG_LIST
    if is_built_in(distance) and is_long and vectors.size <= _MOST_HELD:
        from bench.metrics.fixed.kernels.listed_pairs import reduce_listed

        distance.check(vectors, vectors)
        rows = distance.embed(vectors)
        return distance.finish(reduce_listed(int(distance.reduction), rows, sides, threads))

    def measure(part: slice) -> Array:
        first, second = vectors[sides[0, part]], vectors[sides[1, part]]
        if is_built_in(distance):
            return distance.paired(first, second)
        return checked_distances(distance, first, second, _AT_ONCE).diagonal()

    step = batch_rows(vectors.shape[1]) if is_built_in(distance) else _AT_ONCE
    return np.concatenate(list(in_parts(measure, sides.shape[1], step, threads=1)))
