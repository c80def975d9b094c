"""Scores: verification by another system, of which only a score for each pair is known."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bench.arrays import Array
from bench.comparisons.listed import Comparisons
from bench.errors import UndefinedError
from bench.statistics.query_scores import QueryScores
from bench.tasks.cases import Cases
from bench.tasks.setup import Setup
from bench.tasks.tally import PairTask, Tally, tally_fields
from bench.tasks.task import Arrays


@dataclass(frozen=True, eq=False, kw_only=True)
class Scored(Tally):
    """Its queries are people or, where the file names none, random blocks of pairs."""

    sign: Array  # turns the file's scores into distances and back: -1 for similarities
    independent: Array  # whether the queries are blocks
    # Each query's "genuine" and "impostors" pairs that have no score, if any has.
    failed: dict[str, Array] = field(default_factory=dict)
    # From the third format on, what ``diagnosis.columns.kept_scores`` gives.
    cases: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def tallied(cls, found: Comparisons, units: Array, limit: float | None, threads: int) -> Self:
        """``units`` has the run's number for each label; ``limit`` is in the file's units."""
        fields = tally_fields(found, units, None if limit is None else found.sign * limit, threads)
        if any(len(side.distances) for side in found.failed):
            counts = (np.bincount(np.ravel(s.owners), minlength=len(units)) for s in found.failed)
            fields["failed"] = dict(zip(("genuine", "impostors"), counts, strict=True))
        sign, independent = np.array(found.sign), np.array(found.independent)
        return cls(queries=units, sign=sign, independent=independent, **fields)

    def in_own_units(self, thresholds: Array) -> Array:
        return self.sign * thresholds

    def counted(self) -> dict[str, Array]:
        return {}


class Scores(PairTask[Scored]):
    name = "scores"
    outcome = Scored
    leading = ("auc", "tar_at_0.01")

    def run(self, setup: Setup) -> Scored:
        raise UndefinedError("this task is for the files that --scores names")

    def scores(self, outcome: Scored, person: Array, ranks: Iterable[int] = ()) -> QueryScores:
        scores = super().scores(outcome, person)
        return replace(scores, stands_for="block" if outcome.independent else "person")

    def cases(self, outcome: Scored, faces: Arrays, threshold: float | None) -> Cases | None:
        if not (own := dict(outcome.cases)):
            return None
        fields = ("people", "genuine", "wrong", "distance", "threshold", "totals")
        each, rows = {name: own.pop(name) for name in fields}, np.arange(len(own["rows"]))
        found = Cases.of("fnmr", np.array([rows, 0 * rows - 1]), faces["person"], **each)
        return replace(found, paired=False, own=own, independent=bool(outcome.independent))

    def group_counts(self, outcome: Scored, faces: Arrays, threshold: float | None) -> Arrays:
        if not outcome.groups:
            return {}
        shown = outcome.in_own_units(outcome.groups["threshold"])
        return outcome.groups | {"threshold": shown, "independent": outcome.independent}
