"""Labelled faces under a distance: who is near a photo, and how far it is from a person."""

from collections.abc import Callable

import numpy as np

from bench.arrays import Array
from bench.errors import InputError
from bench.metrics.space import Distance, Space
from bench.ranking.exact.blocks import checked_distances, cut, finished
from bench.ranking.exact.counting import rank
from bench.ranking.exact.matches import run_values
from bench.ranking.ranking import Search
from bench.threads import in_threads

_SAMPLE, _QUERIES_PER_THREAD, _BLOCK_VALUES = 64, 2048, 2**19
_Summary = Callable[[Array, Array, Array], list[Array]]


class People:
    """Photos are known by their place among the vectors, and people count from 0.

    Attributes:
        person: Each photo's person.
        photos, starts: How many each person has, and how many all earlier people have.
        sampled: Whether a photo is among the 64 or fewer that stand for its person in a mean.
    """

    def __init__(self, distance: Distance, vectors: Array, labels: Array, threads: int) -> None:
        self.distance, self.vectors, self.threads = distance, vectors, threads
        _, self.person, self.photos = np.unique(labels, return_inverse=True, return_counts=True)
        # Shuffled, so that a person's first photos are a fair sample.
        self._order = np.lexsort((np.random.default_rng(0).random(len(labels)), self.person))
        self.starts = np.cumsum(self.photos) - self.photos
        self.sampled = np.argsort(self._order) - self.starts[self.person] < _SAMPLE

    def strangers(self, photos: Array, k: int, done: Callable[[int], object] = int) -> list[Array]:
        """Each photo's ``k`` nearest of other people, and their distances, which are infinite once
        those run out. ``done`` hears how many of the photos have theirs."""
        found, rows = [(np.empty((0, k), int), np.empty((0, k)))], np.arange(len(self.person))
        for part in cut(np.ones(len(photos)), self.threads * _QUERIES_PER_THREAD, 1):
            asking = photos[part]
            space = Space(self.distance, self.vectors[asking], self.vectors, asking, rows)
            # A search leaves out the faces that share both a query's person and its camera.
            sides = self.person[asking], self.person
            ranking = rank(Search(space, *sides, *sides, neighbours=k, threads=self.threads))
            _check_finite(ranking.distances[ranking.neighbours >= 0])
            found.append((ranking.neighbours, ranking.distances))
            done(part.stop)
        return [np.vstack(arrays) for arrays in zip(*found, strict=True)]

    def measure(
        self, photos: Array, people: Array, summarise: _Summary, most: float = np.inf
    ) -> Array:
        """``(figures, photos)``: what ``summarise(photos, others, distances)`` makes of a matrix
        with a row for each photo, and a column for each of ``most`` photos of its ``people``."""
        sizes, width = np.minimum(self.photos[people], most).astype(int), self.vectors.shape[1]
        order = np.lexsort((people, sizes))
        alike = np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1)
        blocks = [a[part] for a in alike for part in cut(sizes[a] + width, _BLOCK_VALUES, 1)]

        def work(block: Array) -> list[Array]:
            starts, size = self.starts[people[block]], sizes[block[0]]
            queries, runs = self.vectors[photos[block]], (self._order, starts, starts + size)
            values = run_values(self.distance, queries, self.vectors, runs)
            distances = _check_finite(finished(self.distance, values)).reshape(-1, size)
            others = self._order[starts[:, None] + np.arange(size)]
            return summarise(photos[block], others, distances)

        return np.hstack(list(in_threads(work, blocks, self.threads)))[:, np.argsort(order)]

    def mean_distance(self, photos: Array, people: Array) -> Array:
        if not len(photos):
            return np.empty(0)
        return self.measure(photos, people, lambda _, __, d: [d.mean(axis=1)], _SAMPLE)[0]

    def closest_photos(self, one: int, other: int) -> tuple[int, int]:
        a, b = (np.flatnonzero(self.sampled & (self.person == p)) for p in (one, other))
        distances = checked_distances(self.distance, self.vectors[a], self.vectors[b], _SAMPLE)
        return a[distances.argmin() // len(b)], b[distances.argmin() % len(b)]


def _check_finite(distances: Array) -> Array:
    if not np.isfinite(distances).all():
        raise InputError("The metric gave an infinite distance: it must give every pair a number.")
    return distances
