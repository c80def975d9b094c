"""One model's view of a library: its merges, before any label or answer bends them."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from bench.arrays import Array
from bench.library.known import Known, Pair, pair_of, sets_of
from bench.library.threshold import Belief, Judged, stakes
from bench.metrics.space import Space
from bench.ranking.grouping.linkage import merges
from bench.ranking.grouping.tree import by_first_face

# So many of a group's faces stand for it.
_SAMPLE = 32
_NEAR = 0.02  # in gaps: merges this close in height tell the same


def spread_over(rows: Array, most: int = _SAMPLE) -> Array:
    return rows[:: -(-len(rows) // most)]


class Model:
    """``start`` is a threshold that was found on other people, if there is one."""

    def __init__(self, name: str, space: Space, start: float | None = None) -> None:
        self.name, self.space, self.start = name, space, start
        self.tree = merges(space)

    @cached_property
    def _layout(self) -> tuple[Array, Array, Array]:
        """With the faces in the order of the tree's leaves: each node's first place, the faces,
        and the merge between each face and the next."""
        tree = self.tree
        sizes = np.r_[np.ones(tree.faces, int), tree.size].tolist()
        first, between = [0] * len(sizes), np.empty(tree.faces - 1, int)
        for merge in reversed(range(len(tree.size))):
            left, right, at = tree.left[merge], tree.right[merge], first[tree.faces + merge]
            first[left], first[right] = at, at + sizes[left]
            between[first[right] - 1] = merge
        return np.array(first), np.argsort(first[: tree.faces]), between

    def joining(self, pairs: Collection[Pair] | Array) -> Array:
        """The merge that first puts each pair in one group."""
        first, _, between = self._layout
        places = np.sort(first[np.array(list(pairs), int).reshape(-1, 2)], axis=1)
        return np.array([between[start:stop].max() for start, stop in places.tolist()], int)

    def distances_within(self, rows: Array) -> Array:
        """Each face's mean distance from the others of these."""
        some, features = spread_over(rows), self.space.gallery
        found = self.space.distance.pairwise(features[rows], features[some])
        return np.mean(found, axis=1, where=rows[:, None] != some)

    def _typical(self, node: int) -> int:
        first, leaves, _ = self._layout
        if node < self.tree.faces:
            return node
        size = self.tree.size[node - self.tree.faces]
        rows = spread_over(leaves[first[node] : first[node] + size])
        return int(rows[self.distances_within(rows).argmin()])

    def belief(self, known: Known, aside: Collection[Pair] = ()) -> Belief:
        """Answers that are set ``aside`` were asked for another purpose, and would mislead."""
        asked = {p: s for p, s in known.answers.items() if s is not None and p not in aside}
        answered = Judged(self.tree.height[self.joining(asked)], np.array([*asked.values()]))
        # Neighbours among the labelled leaves: one pair for each merge with labels on both sides.
        rows = self._layout[1][known.labels[self._layout[1]] != ""]
        heights = self.tree.height[self.joining(np.column_stack([rows[:-1], rows[1:]]))]
        labelled = Judged(heights, known.labels[rows[:-1]] == known.labels[rows[1:]])
        return Belief(self.tree, answered, labelled, self.start)

    def questions(self, belief: Belief, known: Known) -> Iterator[Pair]:
        """A typical face from either side of merges that might go either way, spread so that
        however few are answered, they cover the heights that are in doubt."""
        tree = self.tree
        # Merges are drawn in proportion to their stakes, which is how they count in the groups.
        worth = np.log(stakes(tree)) + np.random.default_rng(0).gumbel(size=len(tree.size))
        worth[self.joining(known.answers)] = -np.inf
        for number in range(int(np.isfinite(worth).sum())):
            wrong = 0.15 + 0.7 * ((0.5 + number * 0.618034) % 1)
            off = np.abs(tree.height - belief.height_at(wrong)) / (_NEAR * belief.gap)
            worth[merge := np.argmax(worth - off)] = -np.inf
            pair = pair_of(self._typical(tree.left[merge]), self._typical(tree.right[merge]))
            if known.is_open(pair):
                yield pair

    def groups(self, threshold: float, known: Known) -> Array:
        """Each face's group, with nothing that is known contradicted."""
        free = self.tree.cut(threshold)
        if not (known.apart or known.together):
            return free
        bound = merges(self.space, up_to=threshold, apart=known.apart, together=known.together)
        return _followed(bound.cut(threshold), free, known)


def _followed(groups: Array, free: Array, known: Known) -> Array:
    """A label or a "same" moves one face. The group that it leaves follows it, where it can."""
    sizes, bars, into = np.bincount(groups), known.bars(groups), np.arange(groups.max() + 1)
    sizes[groups[known.is_linked]] = len(groups) * 2  # these stay where they are
    for rows in sets_of(free):
        if len(homes := set(groups[rows[known.is_linked[rows]]].tolist())) == 1:
            [home], (others, counts) = homes, np.unique(groups[rows], return_counts=True)
            for other in others[2 * counts > sizes[others]].tolist():
                if not bars[home] & bars[other]:
                    into[other] = home
                    bars[home] |= bars[other]
    return by_first_face(into[groups])
