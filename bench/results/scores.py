"""A run's stored arrays turned into scores: of each cell, and of its people and groups."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from cachetools import cached

from bench.protocols.groups import stored_groupings
from bench.results.run import Run
from bench.statistics.estimates import Estimate, estimate
from bench.statistics.query_scores import QueryScores

T = TypeVar("T")
# These need a group's impostors too, or count other things than its queries.
_WHOLE = ("eer", "auc", "pairwise", "split_people", "mixed_groups")


def once_per_run(function: Callable[[Run], T]) -> Callable[[Run], T]:
    """Keep the result for as long as the run lives. Callers must not change it."""
    return cached(WeakKeyDictionary(), key=lambda run: run)(function)


def trial_scores(run: Run, cell: int) -> list[QueryScores]:
    task, person = run.task(cell), run.faces["person"]
    trials = [task.scores(outcome, person, run.manifest.ranks) for outcome in run.outcomes(cell)]
    # A comparison may leave out queries, where each has a score of its own.
    if (asking := run.faces.get("asking")) is None or trials[0].false_alarms or trials[0].exact:
        return trials
    return [trial.among(asking[trial.faces]) for trial in trials]


def pooled(run: Run, cell: int, trials: list[QueryScores]) -> Estimate:
    return estimate(trials, [t.split for t in run.manifest.cells[cell].trials], run.faces["person"])


@once_per_run
def cell_scores(run: Run) -> dict[int, Estimate]:
    """By position, for the cells that ran."""
    ran = (index for index, cell in enumerate(run.manifest.cells) if cell.status == "ok")
    return {cell: pooled(run, cell, trial_scores(run, cell)) for cell in ran}


def banded(*names: str) -> list[str]:
    """The columns of these figures, each followed by those of its interval."""
    return [name + end for name in names for end in ("", "_low", "_high")]


def with_intervals(scores: Estimate) -> dict[str, float]:
    figures = np.column_stack([scores.values, *scores.intervals()]).ravel()
    return dict(zip(banded(*scores.names), figures.tolist(), strict=True))


def per_person(run: Run, cell: int) -> pd.DataFrame:
    """A row per person who has a scored query, pooled over trials."""
    trials = trial_scores(run, cell)
    weights = np.concatenate([trial.weights for trial in trials])
    faces = np.concatenate([trial.faces for trial in trials])[weights > 0]
    values = np.hstack([trial.values for trial in trials])[:, weights > 0]
    who, weights = run.faces["person"][faces], weights[weights > 0]
    people, own = np.unique(who, return_inverse=True)
    means = [np.bincount(own, measure * weights) / np.bincount(own, weights) for measure in values]
    queries = np.bincount(own[np.unique(faces, return_index=True)[1]])
    columns = dict(zip(trials[0].names, means, strict=True))
    return pd.DataFrame(columns | {"person": people, "queries": queries}, index=people)


def per_group(run: Run, cell: int, column: int = 0) -> pd.DataFrame:
    """A row per level of one of the run's group columns, with intervals.

    A group's queries search the whole gallery, and thresholds are those set on all queries.
    A group with no scored query has no scores.
    """
    rows, trials, groupings = [], trial_scores(run, cell), stored_groupings(run.faces)
    person, records = run.faces["person"], run.manifest.cells[cell].trials
    # As for the whole cell: resampling a small group's faces would make it look the surest.
    resampled = cell_scores(run)[cell].resampled
    for code, group in enumerate(["", *groupings[column].names] if groupings else [], start=-1):
        parts = [trial.among(groupings[column].code[trial.faces] == code) for trial in trials]
        row: dict[str, Any] = {"group": str(group), "people": 0, "queries": 0}
        if kept := [index for index, part in enumerate(parts) if part.weights.any()]:
            splits = [records[index].split for index in kept]
            scores = estimate([parts[index] for index in kept], splits, person, resampled)
            row |= {"people": scores.people, "queries": int(scores.photos.sum())}
            found = with_intervals(scores).items()
            row |= {name: np.nan if name.startswith(_WHOLE) else v for name, v in found}
        if kept or group:
            rows.append(row)
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=["group", "people", "queries"])
