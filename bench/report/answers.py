"""How one cell answered each query, and one query as the page shows it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.results.breakdown import per_query
from bench.results.run import Run
from bench.scoring.measures import MAIN_MEASURE, MEASURES

_SHOWN_NEIGHBOURS = 10


def merit(measure: str, values: Array) -> Array:
    """An error rate as one minus itself, so that higher is better."""
    return values if MEASURES[measure].higher_is_better else 1 - values


@dataclass(frozen=True, eq=False)
class Answers:
    """One entry for each query of each split, from the split's first trial.

    Attributes:
        key: The split and the face in one number: the same question in every cell of a board.
        position: In its trial's arrays.
        score: The query's part in the main measure, from 0 to a perfect 1; NaN if unmatched.
        first: The rank of the first true match.
        named: The person of the first answer.
        nearest: The row of the nearest face, or -1 for a classifier.
        confidence: Higher when the first answer is surer.
    """

    run: Run
    cell: int
    key: Array
    trial: Array
    position: Array
    face: Array
    person: Array
    score: Array
    first: Array
    named: Array
    nearest: Array
    confidence: Array

    @classmethod
    def of(cls, run: Run, cell: int) -> "Answers":
        record, everyone = run.manifest.cells[cell], run.faces["person"]
        splits = np.array([trial.split for trial in record.trials])
        kept = np.sort(np.unique(splits, return_index=True)[1])
        table, measure = per_query(run, cell), MAIN_MEASURE[record.task]
        among = np.isin(table["trial"].to_numpy(), kept)
        trial, position, face, person, score, first = (
            table[name].to_numpy()[among]
            for name in ("trial", "position", "face", "person", measure, "first_match")
        )
        trials = [run.arrays[cell, number] for number in kept]
        if record.task == "classification":
            named = np.concatenate([arrays["predicted"] for arrays in trials])
            confidence = np.concatenate([arrays["confidence"] for arrays in trials])
            nearest = np.full(len(face), -1)
        else:
            nearest = np.concatenate([arrays["neighbours"][:, 0] for arrays in trials])
            confidence = -np.concatenate([arrays["distances"][:, 0] for arrays in trials])
            named = np.where(nearest >= 0, everyone[nearest], -1)
        key, score = splits[trial] * len(everyone) + face, merit(measure, score)
        return cls(
            run, cell, key, trial, position, face, person, score, first, named, nearest, confidence
        )

    def example(self, entry: int) -> dict[str, Any]:
        arrays = self.run.arrays[self.cell, self.trial[entry]]
        query = {"query": int(self.face[entry])}
        if "predicted" in arrays:
            return query | {"predicted": int(self.named[entry])}
        found = arrays["neighbours"][self.position[entry], :_SHOWN_NEIGHBOURS]
        shown = query | {"found": found[found >= 0].tolist()}
        if np.isnan(self.score[entry]):
            return shown
        return shown | {
            "first": int(self.first[entry]),
            "score": round(float(self.score[entry]), 3),
        }

    def lowest(self, among: Array, count: int, *orders: Array) -> list[int]:
        """The entries lowest in ``orders``, one a person, so that no one person fills a list."""
        entries = np.flatnonzero(among)
        entries = entries[np.lexsort([order[entries] for order in reversed(orders)])]
        _, firsts = np.unique(self.person[entries], return_index=True)
        return entries[np.sort(firsts)[:count]].tolist()
