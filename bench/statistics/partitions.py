"""How well groups agree with people. Every measure is a ratio of totals over the table of people
by groups, so the measures without any one person follow exactly from that person's part of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bench.arrays import Array
from bench.statistics.query_scores import QueryScores


class Totals(NamedTuple):
    """Over all faces, or with a value for each person."""

    faces: Array
    precision: Array  # the sum over faces
    recall: Array
    right_pairs: Array  # of one person, in one group
    grouped_pairs: Array
    true_pairs: Array
    people: Array  # who have several faces
    split: Array
    groups: Array  # that have several faces
    mixed: Array

    def measures(self) -> dict[str, Array]:
        bcubed = _share(self.precision, self.faces), _share(self.recall, self.faces)
        pairs = (_share(self.right_pairs, n) for n in (self.grouped_pairs, self.true_pairs))
        found = _with_f("bcubed", *bcubed) | _with_f("pairwise", *pairs)
        found["split_people"] = _share(self.split, self.people, 0)
        return found | {"mixed_groups": _share(self.mixed, self.groups, 0)}


class Partition:
    """Faces by person and by group. Only the cells of that table that hold a face are kept."""

    def __init__(self, person: Array, group: Array) -> None:
        self.own = np.unique(person, return_inverse=True)[1]
        cells, self.cell = np.unique(self.own * len(group) + group, return_inverse=True)
        self.person, self.group = np.divmod(cells, len(group))
        self.count = np.bincount(self.cell).astype(float)
        self.photos, self.size = np.bincount(self.own), np.bincount(group)
        self.spread, self.people = np.bincount(self.person), np.bincount(self.group)
        self.squares = np.bincount(self.group, self.count**2)

    def totals(self) -> Totals:
        return self._totals(np.sum, _of_groups(self.size, self.squares, self.people), np.sum)

    def scores(self, faces: Array) -> QueryScores:
        """Each face's own view of each measure, and the jackknife over people."""
        count, size = self.count[self.cell], self.size[self.group][self.cell]
        photos, whole = self.photos[self.own], self.totals()
        split, mixed = self.spread[self.own] > 1, self.people[self.group][self.cell] > 1
        pairs, one = (count - 1, size - 1, photos - 1), np.ones(len(faces))
        own = Totals(one, count / size, count / photos, *pairs, one, split, one, mixed).measures()
        exact = {name: float(value) for name, value in whole.measures().items()}
        measured = np.array([*exact.values()])[:, None]
        without = Totals(*np.array(whole)[:, None] - np.array(self._by_person())).measures()
        # Values whose mean moves as the measure does when a person is taken out.
        sway = measured + (measured - [*without.values()]) * (len(faces) / self.photos - 1)
        values = np.array([*own.values()])
        return QueryScores(tuple(own), faces, values, one, exact=exact, sway=sway[:, self.own])

    def _by_person(self) -> Totals:
        size, squares, people = (of[self.group] for of in (self.size, self.squares, self.people))
        left = _of_groups(size - self.count, squares - self.count**2, people - 1)
        lost = _of_groups(size, squares, people) - left
        return self._totals(lambda cells: np.bincount(self.person, cells), lost, np.asarray)

    def _totals(self, gather: Callable, of_groups: Array, of_people: Callable) -> Totals:
        precision, grouped, groups, mixed = map(gather, of_groups)
        count, photos = self.count, self.photos
        recall, right = gather(count**2 / photos[self.person]), gather(count * (count - 1))
        by_person = photos, photos * (photos - 1), photos > 1, self.spread > 1
        faces, true, people, split = map(of_people, by_person)
        return Totals(faces, precision, recall, right, grouped, true, people, split, groups, mixed)


def _of_groups(size: Array, squares: Array, people: Array) -> Array:
    """What groups add to the totals of precision, grouped pairs, groups and mixed groups."""
    return np.array([squares / np.maximum(size, 1), size * (size - 1), size > 1, people > 1])


def _share(part: Array, whole: Array, of_nothing: float = 1) -> Array:
    return np.where(whole > 0, part / np.where(whole > 0, whole, 1), of_nothing)


def _with_f(name: str, precision: Array, recall: Array) -> dict[str, Array]:
    f = _share(2 * precision * recall, precision + recall, 0)
    return {f"{name}_f": f, f"{name}_precision": precision, f"{name}_recall": recall}
