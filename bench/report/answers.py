"""How one cell answered each query, and one query as the page shows it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.results.run import Run
from bench.results.scores import trial_scores
from bench.tasks.classification import Classified
from bench.tasks.ranked import NOT_FOUND, Ranked

_SHOWN_NEIGHBOURS = 10


@dataclass(frozen=True, eq=False)
class Answers:
    """One entry for each query of each split, from the split's first trial.

    Attributes:
        key: The split and the face in one number: the same question in every cell of a board.
        position: In its trial's arrays.
        score: The query's part in the measure, from 0 to a perfect 1; NaN if unmatched.
        first: The rank of the first true match, or -1 for a classifier.
        matches: How many true matches there are, or -1 for a classifier.
        intruder: A face of the person taken for the query's: the nearest wrong face if it ranks
            above a true match, or any face of a wrongly named person. -1 if there is none.
        confidence: Higher when the first answer is surer.
    """

    run: Run
    cell: int
    measure: str
    outcomes: list[Ranked | Classified]
    key: Array
    trial: Array
    position: Array
    face: Array
    person: Array
    score: Array
    first: Array
    matches: Array
    intruder: Array
    confidence: Array

    @classmethod
    def of(cls, run: Run, cell: int, measure: str) -> "Answers":
        record, everyone = run.manifest.cells[cell], run.faces["person"]
        task, outcomes, scores = run.task(cell), run.outcomes(cell), trial_scores(run, cell)
        measure, parts = task.measure(measure).plain or measure, []
        splits, trials = np.unique([trial.split for trial in record.trials], return_index=True)
        for split, trial in zip(splits, trials, strict=True):
            own = scores[trial]
            values = task.measures()[measure].merit(own.values[own.names.index(measure)])
            parts.append(
                {
                    "key": split * len(everyone) + own.faces.astype(np.int64),
                    "trial": np.full(len(values), trial),
                    "position": np.arange(len(values)),
                    "face": own.faces,
                    "person": everyone[own.faces],
                    "score": np.where(own.weights > 0, values, np.nan),
                    **_first_answers(outcomes[trial], everyone),
                }
            )
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return cls(run, cell, measure, outcomes, **joined)

    def example(self, entry: int) -> dict[str, Any]:
        outcome = self.outcomes[self.trial[entry]]
        query = {"query": int(self.face[entry])}
        if isinstance(outcome, Classified):
            return query | {"predicted": int(outcome.predicted[self.position[entry]])}
        found = outcome.neighbours[self.position[entry], :_SHOWN_NEIGHBOURS]
        shown = query | {"found": found[found >= 0].tolist()}
        if np.isnan(self.score[entry]):
            return shown
        return shown | {
            "first": None if self.first[entry] == NOT_FOUND else int(self.first[entry]),
            "matches": int(self.matches[entry]),
            "score": round(float(self.score[entry]), 3),
        }

    def lowest(self, among: Array, count: int, *orders: Array) -> list[int]:
        """The entries lowest in ``orders``, one a person, so that no one person fills a list."""
        entries = np.flatnonzero(among)
        entries = entries[np.lexsort([order[entries] for order in reversed(orders)])]
        _, firsts = np.unique(self.person[entries], return_index=True)
        return entries[np.sort(firsts)[:count]].tolist()


def _first_answers(outcome: Ranked | Classified, everyone: Array) -> dict[str, Array]:
    person = everyone[outcome.queries]
    if isinstance(outcome, Classified):
        none, named = np.full(len(person), -1), outcome.predicted
        people, portraits = np.unique(everyone, return_index=True)
        intruder = np.where(named != person, portraits[np.searchsorted(people, named)], -1)
        confidence = outcome.confidence
        return {"first": none, "matches": none, "intruder": intruder, "confidence": confidence}
    neighbours, matches = outcome.neighbours, np.diff(outcome.offsets)
    wrong = everyone[neighbours] != person[:, None]
    nearest = np.arange(len(person)), wrong.argmax(axis=1)
    return {
        "first": outcome.first_match,
        "matches": matches,
        "intruder": np.where(wrong[nearest] & (nearest[1] < matches), neighbours[nearest], -1),
        "confidence": -outcome.distances[:, 0],
    }
