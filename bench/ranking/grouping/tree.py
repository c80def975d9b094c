"""The merges of a clusterer, from which the groups at any threshold follow."""

from dataclasses import dataclass

import numpy as np

from bench.arrays import Array


@dataclass(frozen=True, eq=False)
class Tree:
    """Merges by ascending height, numbered as SciPy does: face ``i`` is node ``i``, and merge
    ``k`` makes node ``faces + k``. Groups that must stay apart, or lie beyond the height that was
    asked for, leave fewer than ``faces - 1`` merges. Those that were given have height ``-inf``.
    """

    faces: int
    left: Array
    right: Array
    height: Array
    size: Array

    def cut(self, threshold: float) -> Array:
        """Each face's group after the merges up to ``threshold``, numbered by first face."""
        made = int(np.searchsorted(self.height, threshold, side="right"))
        top = np.arange(self.faces + made)
        top[self.left[:made]] = top[self.right[:made]] = top[self.faces :].copy()
        while not np.array_equal(higher := top[top], top):
            top = higher
        return by_first_face(top[: self.faces])


def by_first_face(groups: Array) -> Array:
    """The same groups, numbered from 0 in the order in which they first appear."""
    faces, first = np.arange(len(groups)), np.full(groups.max(initial=0) + 1, len(groups))
    np.minimum.at(first, groups, faces)
    return (np.cumsum(first[groups] == faces) - 1)[first[groups]]
