"""A list of pairs is one job for a method that learns nothing, and a job a fold otherwise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from bench.data.faces import Faces
from bench.protocols.pair_folds import PairSplit
from bench.running.execution import Progress, Resources, execute
from bench.running.job import Job, JobResult, worst
from bench.spec import learns
from bench.tasks.pairs import Paired, Pairs, joined, task_for_list

_NO_ROOM = "the folds share so many people that none are left to learn from and set a threshold on"


def execute_in_folds(
    faces: Faces, jobs: Sequence[Job], resources: Resources, progress: Progress
) -> list[JobResult]:
    parts = [_fold_jobs(job) for job in jobs]
    results = iter(execute(faces, [part for own in parts for part in own], resources, progress))
    return [
        _join([next(results) for _ in own], faces, job.threshold)
        for job, own in zip(jobs, parts, strict=True)
    ]


def _fold_jobs(job: Job) -> list[Job]:
    trains = learns(job.representation, job.metric)
    if not (trains and isinstance(job.task, Pairs) and isinstance(job.split, PairSplit)):
        return [job]
    folds = [fold for fold in map(job.split.for_learning, job.split.scored) if fold]
    if len(folds) < len(job.split.scored):
        return []
    job = replace(job, task=task_for_list(job.split.same))
    return [replace(job, split=f, pictures=job.pictures and f is folds[0]) for f in folds]


def _join(folds: list[JobResult], faces: Faces, threshold: float | None) -> JobResult:
    if len(folds) < 2:
        return folds[0] if folds else JobResult("skipped", _NO_ROOM)
    trials = [fold.trial for fold in folds if fold.trial]
    if len(trials) < len(folds):
        return worst(folds)
    validations = [trial.validation for trial in trials if trial.validation is not None]
    together = {
        "feature_size": max(trial.feature_size for trial in trials),
        "feature_seconds": fmean(trial.feature_seconds for trial in trials),
        "fit_seconds": fmean(trial.fit_seconds for trial in trials),
        "query_seconds": sum(trial.query_seconds for trial in trials),
        "tuned": {name: _votes([t.tuned[name] for t in trials]) for name in trials[0].tuned},
        "validation": fmean(validations) if validations else None,
    }
    outcomes = [fold.outcome for fold in folds if isinstance(fold.outcome, Paired)]
    return replace(
        folds[0],
        trial=trials[0].model_copy(update=together),
        outcome=joined(outcomes, faces.person, threshold),
    )


def _votes(values: list[Any]) -> Any:
    counts = Counter(map(str, values)).most_common()
    return values[0] if len(counts) == 1 else " or ".join(f"{v} ({n}×)" for v, n in counts)
