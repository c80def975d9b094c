"""A cell's scores by person and by group."""

from typing import Any

import numpy as np
import pandas as pd

from bench.results.run import Run
from bench.results.scores import cell_scores, trial_scores, with_intervals
from bench.statistics.estimates import estimate

# These need a group's impostors too, which its queries' values leave out.
_WHOLE = ("eer", "auc")


def per_person(run: Run, cell: int) -> pd.DataFrame:
    """A row per person who has a scored query, pooled over trials."""
    trials = trial_scores(run, cell)
    weights = np.concatenate([trial.weights for trial in trials])
    faces = np.concatenate([trial.faces for trial in trials])[weights > 0]
    values = np.hstack([trial.values for trial in trials]).T[weights > 0]
    who, weights = run.faces["person"][faces], weights[weights > 0]
    totals = pd.DataFrame(values * weights[:, None], columns=trials[0].names).groupby(who)
    table = totals.sum(min_count=1).div(pd.Series(weights).groupby(who).sum(), axis=0)
    return table.assign(person=table.index, queries=pd.Series(faces).groupby(who).nunique())


def per_group(run: Run, cell: int) -> pd.DataFrame:
    """A row per value of the data's group column, with intervals.

    A group's queries search the whole gallery, and thresholds are those set on all queries.
    A group with no scored query has no scores.
    """
    rows, trials = [], trial_scores(run, cell)
    person, records = run.faces["person"], run.manifest.cells[cell].trials
    # As for the whole cell: resampling a small group's faces would make it look the surest.
    resampled = cell_scores(run)[cell].estimate.resampled
    of_queries = [run.faces["group"][t.faces] for t in trials] if "group" in run.faces else []
    for group in np.unique(run.faces.get("group", [])):
        parts = [t.among(of == group) for t, of in zip(trials, of_queries, strict=True)]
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
