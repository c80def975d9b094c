"""A run's stored arrays turned into scores, once per run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached

from bench.results.run import Run
from bench.statistics.estimates import Estimate, estimate
from bench.statistics.query_scores import QueryScores

T = TypeVar("T")


@dataclass(frozen=True)
class CellScores:
    """A cell's estimate, and its thresholds averaged over trials."""

    estimate: Estimate
    thresholds: dict[str, float]


def once_per_run(function: Callable[[Run], T]) -> Callable[[Run], T]:
    """Keep the result for as long as the run lives. Callers must not change it."""
    return cached(WeakKeyDictionary(), key=lambda run: run)(function)


def trial_scores(run: Run, cell: int) -> list[QueryScores]:
    task, person = run.task(cell), run.faces["person"]
    return [task.scores(outcome, person, run.manifest.ranks) for outcome in run.outcomes(cell)]


@once_per_run
def cell_scores(run: Run) -> dict[int, CellScores]:
    """By position, for the cells that ran."""
    scores = {}
    for index, cell in enumerate(run.manifest.cells):
        if cell.status == "ok":
            trials = trial_scores(run, index)
            thresholds = {
                name: float(np.mean([trial.thresholds[name] for trial in trials]))
                for name in trials[0].thresholds
            }
            splits = [trial.split for trial in cell.trials]
            scores[index] = CellScores(estimate(trials, splits, run.faces["person"]), thresholds)
    return scores


def banded(*names: str) -> list[str]:
    """The columns of these figures, each followed by those of its interval."""
    return [name + end for name in names for end in ("", "_low", "_high")]


def with_intervals(scores: Estimate) -> dict[str, float]:
    figures = np.column_stack([scores.values, *scores.intervals()]).ravel()
    return dict(zip(banded(*scores.names), figures.tolist(), strict=True))
