"""The faces on which a threshold is set or checked, as all their pairs or the listed ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bench.advice.poor_photos import choosers, cutoff_for
from bench.arrays import Array
from bench.comparisons.from_faces import Crowd
from bench.comparisons.listed import Comparisons, pair_distances
from bench.data.faces import Faces
from bench.errors import InputError
from bench.messages import counted
from bench.metrics.features import Features
from bench.pipeline.pipeline import Pipeline
from bench.protocols import groups
from bench.protocols.pair_folds import PairSplit
from bench.protocols.templates import pool
from bench.statistics.nearest import UNKNOWN, Band, mean_and_band


@dataclass(frozen=True, eq=False)
class Sample:
    """Some ``rows`` of the faces, with those rows' ``features`` under a pipeline."""

    pipeline: Pipeline
    faces: Faces
    rows: Array
    features: Features
    listed: PairSplit | None
    threads: int

    def with_cutoff(self, share: float, fmr: float, seed: int, notes: list[str]) -> "Sample":
        """Some people choose the pipeline's cut-off, and the others are left to measure it."""
        chooses = choosers(self._person, seed)
        crowd, rows = self._only(chooses)._crowd()
        cutoff = cutoff_for(crowd, self.pipeline.measures(self.faces.take(rows)), share, fmr)
        notes.append(f"{crowd.people:,} people chose the cut-off, and set no threshold.")
        return replace(self._only(~chooses), pipeline=replace(self.pipeline, cutoff=cutoff))

    def turned_away(self, confidence: float) -> Band:
        """The share of a person's faces that are too poor to judge; unknown with no cut-off."""
        if not self.pipeline.cutoff:
            return UNKNOWN
        shares = np.bincount(self._person, self._too_poor) / np.bincount(self._person)
        return Band(*mean_and_band(shares, confidence).tolist())

    def compared(self, notes: list[str]) -> Crowd | Comparisons:
        """Without the faces that are too poor to judge, and without copies."""
        kept = self._only(~self._too_poor) if self.pipeline.cutoff else self
        if self.pipeline.cutoff and not kept._person.any():
            raise InputError(
                f"Faces with {self.pipeline.cutoff} are too poor to judge. That leaves fewer than "
                "two people."
            )
        if self.listed and self.listed.templates:
            rows, values = pool(self.faces, kept.rows, kept.features.values)
            kept = replace(kept, rows=rows, features=Features(values, kept.features.segments))
        crowd, rows = kept._crowd()
        source: Crowd | Comparisons
        if self.listed:
            source, copies = _listed_pairs(crowd, rows, self.listed)
            notes += self.listed.remarks
        else:
            source = crowd.without_copies()
            copies = len(crowd.person) - len(source.person)
        if copies:
            kind = "pair" if self.listed else "face"
            notes.append(f"Left out, as copies or near-copies: {counted(copies, kind)}.")
        return source

    @cached_property
    def _person(self) -> Array:
        everyone = self.listed.identity if self.listed else self.faces.person
        return np.unique(everyone[self.rows], return_inverse=True)[1]

    @cached_property
    def _too_poor(self) -> Array:
        assert self.pipeline.cutoff
        poor = self.pipeline.cutoff.too_poor(self.pipeline.measures(self.faces.take(self.rows)))
        return np.broadcast_to(poor, self.rows.shape)

    def _only(self, chosen: Array) -> "Sample":
        features = self.features.take(np.flatnonzero(chosen))
        return replace(self, rows=self.rows[chosen], features=features)

    def _crowd(self) -> tuple[Crowd, Array]:
        """Also gives the rows in the crowd's order."""
        order = np.argsort(self._person, kind="stable")
        space, rows = self.pipeline.space(self.features, self.features), self.rows[order]
        person, group = self._person[order], groups.of_faces(self.faces)[rows]
        return Crowd(space.distance, space.gallery[order], person, group, self.threads), rows


def _listed_pairs(crowd: Crowd, rows: Array, listed: PairSplit) -> tuple[Comparisons, int]:
    """The listed pairs among these rows, and how many were left out as a photo and its copy."""
    place = np.full(len(listed.identity), -1)
    place[rows] = np.arange(len(rows))
    sides = place[listed.sides]
    kept = sides.min(axis=0) >= 0
    own = kept & listed.same
    kept[own] = ~crowd.are_copies(*sides[:, own])
    if listed.same[kept].all():
        raise InputError("No listed pair of two people is left for the threshold: give more pairs.")
    sides = sides[:, kept]
    group = None if listed.group is None else groups.readable(listed.group[kept])
    distances = pair_distances(crowd.distance, crowd.vectors, sides)
    found = Comparisons.of_pairs(distances, listed.same[kept], crowd.person[sides], group)
    return found, int(np.sum(own & ~kept))
