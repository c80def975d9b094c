"""One job to its result: settle tune(...) on validation faces, fit, then answer the task."""

import functools
import itertools
from collections import defaultdict
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from bench.arrays import digest
from bench.contract import SubsampleNote
from bench.errors import StorageError, UndefinedError
from bench.metrics.fixed.base import FixedDistance
from bench.metrics.quantize import quantized_bytes
from bench.metrics.stages import Stages
from bench.plugins import describe
from bench.protocols.groups import to_store
from bench.protocols.pair_folds import PairSplit
from bench.protocols.templates import is_pooled
from bench.results.manifest import IndexRecord, Trial
from bench.running.fitter import Fitter
from bench.running.job import Job, JobResult
from bench.running.learned_pictures import learned_arrays
from bench.running.stopwatch import stopwatch
from bench.spec import Settings, Spec, Tune, learns, merge_settings
from bench.tasks.examining.enrolment import enrolment
from bench.tasks.setup import Setup

_NUMERICAL = ("numba", "scipy.cluster.hierarchy")
_LEARNING = ("sklearn.cluster", "sklearn.mixture", "sklearn.svm")


def perform(fitter: Fitter, job: Job, load_all: bool = True) -> JobResult:
    """Whatever a method raises ends its own cell only."""
    try:
        with one_thread(job, load_all):
            job, settings, score = tune(fitter, job)
            return _answer(fitter, job, tuned=settings, validation=score)
    except StorageError:
        raise
    except UndefinedError as error:
        return JobResult("skipped", str(error))
    except (Exception, SystemExit) as error:
        return JobResult("failed", describe(error))


def tune(fitter: Fitter, job: Job) -> tuple[Job, Settings, float | None]:
    """The variant with the best mean score on validation faces, its values, and that score.

    Of equals, the first is taken. No test face is read.
    """
    variants = itertools.product(job.representation.variants(Tune), job.metric.variants(Tune))
    candidates = [
        (replace(job, representation=rep, metric=metric), merge_settings(first, second))
        for (rep, first), (metric, second) in variants
    ]
    if len(candidates) == 1 and not (job.validate or _is_open(candidates[0][0])):
        return *candidates[0], None
    key = digest("validation", fitter.key_of(job))
    validate = functools.partial(_validate, fitter, [candidate for candidate, _ in candidates])
    best, score, value = fitter.cache.remember("metrics", key, validate)
    job, settings = candidates[best]
    if _is_open(job):
        *first, last = job.metric.steps
        last = replace(last, arguments={**last.arguments, job.task.chooses: value})
        job = replace(job, metric=Spec((*first, last)))
        settings = settings | {f"{last.component.name}.{job.task.chooses}": value}
    return job, settings, score


def _is_open(job: Job) -> bool:
    """Whether the spec leaves an argument for the task to choose."""
    return bool(job.task.chooses) and job.metric.steps[-1].arguments.get(job.task.chooses) is None


def _validate(fitter: Fitter, jobs: list[Job]) -> tuple[int, float, Any]:
    """The best variant, its mean score, and what the task chose for it. Those that are undefined,
    such as chi2 after whitening, are passed over."""
    first, task = jobs[0], jobs[0].task
    fits = any(learns(job.representation, Stages.of(job.metric).learning) for job in jobs)
    folds = task.tuning_splits(fitter.faces, first.split, first.run_seed, fits)
    scores = np.full((len(folds), len(jobs)), np.nan)
    reason, outcomes = "no validation face has a true match", defaultdict[int, list[Any]](list)
    # Fold by fold, so that consecutive candidates find their features and PCA still in memory.
    for (f, fold), (j, job) in itertools.product(enumerate(folds), enumerate(jobs)):
        try:
            trial = replace(job, split=fold, pictures=False, block=(0, 1), threshold=None)
            outcome = _answer(fitter, trial, keep_features=False).outcome
            scores[f, j] = task.merit(outcome, fitter.faces.person)
            outcomes[j] += [outcome] * _is_open(job)
        except UndefinedError as error:
            reason = str(error)
    means, values = scores.mean(axis=0), {}
    if np.isnan(means).all():
        raise UndefinedError(reason)
    for j in (j for j, own in outcomes.items() if len(own) == len(folds)):
        means[j], values[j] = task.choose(outcomes[j])
    best = int(np.nanargmax(means))
    return best, float(means[best]), values.get(best)


def _answer(fitter: Fitter, job: Job, keep_features: bool = True, **tuning: Any) -> JobResult:
    split, stages = job.split, Stages.of(job.metric)
    asked, searched = job.task.rows(split)
    if split.degradation and stages.reranks and np.isin(asked, searched).any():
        reason = "a re-ranker would see the clean photos of the degraded queries: use closed_set"
        raise UndefinedError(reason)
    alike = np.array_equal(asked, searched) and not split.degradation
    sides = [asked] if alike else [asked, searched]
    pipeline, features, feature_cost, fit_cost = fitter.fit(job, sides, keep_features)
    chain, learned = pipeline.chain, pipeline.learned
    with stopwatch() as answering:
        mapped = [learned.apply(side) for side in features]
        setup = Setup(
            fitter.faces,
            split,
            stages,
            queries=mapped[0],
            gallery=mapped[-1],
            examples=learned.examples,
            seed=job.seed,
            block=job.block,
            memory_mb=fitter.memory_mb,
            threads=fitter.threads,
            threshold=job.threshold,
            folder=fitter.cache.folder / "metrics",
            examines=keep_features,
        )
        single = setup
        if is_pooled(fitter.faces, split) and not job.task.role:
            setup = setup.pooled()
        elif is_pooled(fitter.faces, split):
            setup.notes.append(f"A {job.task.role} takes single photos, so none were pooled.")
        outcome = job.task.run(setup)
    warned = (feature_cost + fit_cost + answering).warnings
    notes = [*chain.notes_, *learned.notes, *setup.notes, *warned]
    steps, size = job.representation.steps + stages.learning.steps, mapped[0].values.shape[1]
    trial = Trial(
        seed=job.seed,
        feature_size=size,
        feature_seconds=feature_cost.seconds,
        fit_seconds=fit_cost.seconds + setup.fit_seconds,
        query_seconds=max(0.0, answering.seconds - setup.fit_seconds),
        bytes_per_face=quantized_bytes(steps, size, len(split.train)),
        notes=list(dict.fromkeys(notes)),
        subsampled=any(isinstance(note, SubsampleNote) for note in notes),
        **tuning,
    )
    if index := setup.index:
        trial.fit_seconds += index.build_seconds
        trial.query_seconds, trial.bytes_per_face = index.query_seconds, index.bytes_per_face
        trial.index = IndexRecord(**index.faiss) if index.faiss else None
    pictures = learned_arrays(learned, chain.image_shape_ if job.pictures else None)
    if single.examines and job.seed == job.run_seed and not job.block[0]:
        pictures |= enrolment(single, learns(job.representation, job.metric), job.run_seed)
        pictures |= to_store(pipeline.measures(fitter.faces)) if pipeline.finder else {}
    return JobResult("ok", trial=trial, outcome=outcome, pictures=pictures)


@functools.cache
def _thread_pools(libraries: tuple[str, ...]) -> ThreadpoolController:
    for library in libraries:
        import_module(library)
    return ThreadpoolController()


def one_thread(job: Job, load_all: bool = True) -> AbstractContextManager[object]:
    """Holds BLAS and OpenMP to one thread, so that no score depends on the number of cores.

    It loads what the job may need, whose threads would be missed and whose loading would be timed.
    A worker sees to both in other ways, so it need not ``load_all``.
    """
    if is_plain(job):
        libraries: tuple[str, ...] = () if isinstance(job.split, PairSplit) else ("numba",)
    else:
        libraries = _NUMERICAL + _LEARNING * bool(load_all or job.task.role)
    return _thread_pools(libraries).limit(limits=1)


def is_plain(job: Job) -> bool:
    """Whether it only measures the data as it is, with a built-in fixed distance."""
    features = [step.component for step in job.representation.steps]
    metric = [step.component for step in job.metric.steps]
    return (
        not (job.split.degradation or any(job.split.misalignment))
        and type(job.task).__module__.startswith("bench.")
        and all(c.is_built_in for c in features + metric)
        and all(c.stored or (c.keeps_layout and not c.images) for c in features)
        and all(FixedDistance in getattr(c.factory, "__mro__", ()) for c in metric)
    )
