"""One method with settled arguments on one split: fit on its training faces, then answer."""

from dataclasses import dataclass, replace

import numpy as np

from bench.arrays import Array, digest
from bench.contract import SubsampleNote
from bench.errors import UndefinedError
from bench.metrics.features import Features
from bench.metrics.quantize import quantized_bytes
from bench.metrics.stages import Stages
from bench.pipeline.intake import Intake
from bench.pipeline.pipeline import Pipeline
from bench.protocols.pair_folds import PairSplit
from bench.protocols.templates import is_pooled
from bench.results.manifest import Trial
from bench.running.fitter import Encoder, Fitter
from bench.running.job import Job, JobResult
from bench.running.learned_pictures import learned_arrays
from bench.running.stopwatch import Timing, stopwatch
from bench.tasks.setup import Setup


@dataclass(frozen=True)
class Fitted:
    """A pipeline, the features of the faces asked for before its maps, and what they cost."""

    pipeline: Pipeline
    features: list[Features]
    feature_cost: Timing
    fit_cost: Timing


def fit(fitter: Fitter, job: Job, sides: list[Array], keep_features: bool = True) -> Fitted:
    """The one way in which a pipeline is fitted, to be scored or to be deployed."""
    method, train, stages = job.method, job.split.train, Stages.of(job.method.metric)
    for step in method.metric.steps:
        if step.component.learned and not len(train):
            raise UndefinedError(
                f"{step.component.name} is learned, and there are no training faces"
            )
    encoder, encoded = _encode(fitter, job, sides, keep_features)
    learned, fitting = fitter.learned(method, encoder, stages.learning, job.seed)
    specs, intake = (str(method.representation), str(method.metric)), Intake.of(fitter.faces)
    pipeline = Pipeline(
        *specs, intake, encoder.chain, learned, stages, job.seed, source=(fitter.faces, train)
    )
    cost = sum((cost for _, cost in encoded), encoder.cost)
    return Fitted(pipeline, [features for features, _ in encoded], cost, fitting)


def run_trial(fitter: Fitter, job: Job, keep_features: bool = True) -> JobResult:
    method, split, stages = job.method, job.split, Stages.of(job.method.metric)
    asked, searched = job.task.rows(split)
    if split.degradation and stages.reranks and np.isin(asked, searched).any():
        raise UndefinedError(
            "a re-ranker would see the clean photos of the degraded queries: use closed_set"
        )
    alike = np.array_equal(asked, searched) and not split.degradation
    fitted = fit(fitter, job, [asked] if alike else [asked, searched], keep_features)
    chain, learned = fitted.pipeline.chain, fitted.pipeline.learned
    with stopwatch() as answering:
        mapped = [learned.apply(features) for features in fitted.features]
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
        )
        if is_pooled(fitter.faces, split) and not job.task.role:
            setup = setup.pooled()
        elif is_pooled(fitter.faces, split):
            setup.notes.append(f"A {job.task.role} takes single photos, so none were pooled.")
        outcome = job.task.run(setup)
    warned = (fitted.feature_cost + fitted.fit_cost + answering).warnings
    steps, feature_size = (
        method.representation.steps + stages.learning.steps,
        mapped[0].values.shape[1],
    )
    notes = [*chain.notes_, *learned.notes, *setup.notes, *warned]
    trial = Trial(
        split=0,
        seed=job.seed,
        feature_size=feature_size,
        feature_seconds=fitted.feature_cost.seconds,
        fit_seconds=fitted.fit_cost.seconds + setup.fit_seconds,
        query_seconds=max(0.0, answering.seconds - setup.fit_seconds),
        bytes_per_face=quantized_bytes(steps, feature_size, len(split.train)),
        notes=list(dict.fromkeys(notes)),
        subsampled=any(isinstance(note, SubsampleNote) for note in notes),
    )
    if index := setup.index:
        trial.fit_seconds += index.build_seconds
        trial.query_seconds, trial.bytes_per_face = index.query_seconds, index.bytes_per_face
    pictures = learned_arrays(learned, chain.image_shape_ if job.pictures else None)
    return JobResult("ok", trial=trial, outcome=outcome, pictures=pictures)


def _encode(
    fitter: Fitter, job: Job, sides: list[Array], keep: bool
) -> tuple[Encoder, list[tuple[Features, Timing]]]:
    """The fitted representation, and the features of each set of rows."""
    method, split, seed = job.method, job.split, job.run_seed
    is_fold = isinstance(split, PairSplit) and len(split.train)
    if not is_fold or any(step.component.learned for step in method.representation.walk()):
        encoder = fitter.encoder(method, split.train, job.seed, keep)
        return encoder, [
            fitter.encode(method, encoder, split, rows, seed, keep, asking=side == 0)
            for side, rows in enumerate(sides)
        ]
    # With nothing to fit, all folds share the features of all faces.
    encoder = fitter.encoder(method, np.arange(0), job.seed, keep=True)
    features, cost = fitter.encode(method, encoder, split, np.arange(len(fitter.faces)), seed, True)
    train, labels = features.take(split.train), fitter.faces.person[split.train]
    key = digest(encoder.key, split.train)
    return replace(encoder, key=key, train=train, labels=labels), [(features.take(*sides), cost)]
