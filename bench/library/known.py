"""What is known of who is who: labels, answers, and which faces share a photo."""

from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from bench.arrays import Array
from bench.errors import InputError

Pair = tuple[int, int]  # two faces' positions, the lower first
Answers = Mapping[Pair, bool | None]  # same, different, or asked and not answered


def pair_of(one: int, other: int) -> Pair:
    return int(min(one, other)), int(max(one, other))


def sets_of(values: Array) -> list[Array]:
    """The positions that hold each value, by ascending value."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.unique(values[order], return_index=True)[1][1:])


class Known:
    """The faces that are one person, and those that are not.

    Args:
        labels: Each face's person, or the empty text.
        photos: Equal for the faces of one photo. They are two people, unless a label or an answer
            says otherwise, as of a collage.
    """

    def __init__(
        self, labels: Array, photos: Array, answers: Answers, name_of: Callable[[int], str] = str
    ) -> None:
        self.labels, self.answers = labels, answers
        people = [rows for rows in sets_of(labels) if labels[rows[0]]]
        linked = DisjointSet(range(len(labels)))
        for rows in people:
            for row in rows.tolist():
                linked.merge(int(rows[0]), row)
        for pair in (pair for pair, same in answers.items() if same):
            linked.merge(*pair)
        self._person = np.array([linked[row] for row in range(len(labels))])
        self.together = [rows for rows in sets_of(self._person) if len(rows) > 1]
        self.is_linked = np.bincount(self._person)[self._person] > 1
        stated = [np.array(pair) for pair, same in answers.items() if same is False]
        stated += [np.array([rows[0] for rows in people])] * bool(people)
        for rows in stated:
            for clash in (rows[some] for some in sets_of(self._person[rows]) if len(some) > 1):
                one, other = (name_of(row) for row in clash[:2])
                raise InputError(
                    f"By the labels and answers, {one} and {other} are both one person and two "
                    "people. Correct the answers that link them."
                )
        shared = (rows for rows in sets_of(photos) if len(rows) > 1)
        self.apart = stated + [r[np.unique(self._person[r], return_index=True)[1]] for r in shared]
        self._barred = self.bars(self._person)

    def bars(self, groups: Array) -> dict[int, set[int]]:
        """For each group, the sets of ``apart`` that it has a face in. Two that share one clash."""
        found = defaultdict(set)
        for number, rows in enumerate(self.apart):
            for group in groups[rows].tolist():
                found[group].add(number)
        return found

    def same(self, pair: Pair) -> bool | None:
        one, other = self._person[list(pair)].tolist()
        if one == other:
            return True
        return False if self._barred[one] & self._barred[other] else None

    def is_open(self, pair: Pair) -> bool:
        return pair not in self.answers and self.same(pair) is None
