"""One pipeline fitted to be used, by the very steps that fit it to be scored."""

import numpy as np

from bench.arrays import Array
from bench.data.faces import Faces
from bench.errors import InputError, UndefinedError
from bench.metrics.features import Features
from bench.metrics.stages import Stages
from bench.pipeline.pipeline import Pipeline
from bench.protocols.split import Split
from bench.running.code_hashes import CodeHashes
from bench.running.execution import Resources
from bench.running.job import Job
from bench.running.trial import one_thread, tune
from bench.spec import Spec, Sweep
from bench.tasks.task import task_of

Specs = tuple[Spec, Spec]


def check_deployable(specs: Specs) -> None:
    if any(spec.choices(Sweep) for spec in specs):
        raise InputError("This takes one pipeline: write tune(a, b) in place of [a, b].")
    if Stages.of(specs[1]).decision:
        raise InputError(f"'{specs[1]}' gives no distances to search by: drop its last step.")


def fit_pipeline(
    faces: Faces, specs: Specs, train: Array, rows: Array, seed: int, resources: Resources
) -> tuple[Pipeline, Features]:
    """Tune and fit on the faces ``train``. Also gives the mapped features of the faces ``rows``."""
    job = _job(specs, train, seed)
    try:
        with resources.fitter(faces) as fitter, one_thread(job):
            settled, *_ = tune(fitter, job)
            pipeline, [features], *_ = fitter.fit(settled, [rows])
            return pipeline, pipeline.learned.apply(features)
    except UndefinedError as error:
        raise InputError(f"This pipeline cannot be fitted: {error}.") from None


def validated(faces: Faces, specs: Specs, rows: Array, seed: int) -> float:
    """Its mAP on some of these faces' people, fitted on the others; NaN if that is undefined."""
    job = _job(specs, rows, seed, validate=True)
    try:
        with Resources(cache=False).fitter(faces) as fitter, one_thread(job):
            *_, score = tune(fitter, job)
            return score or 0.0
    except UndefinedError:
        return np.nan


def _job(specs: Specs, train: Array, seed: int, validate: bool = False) -> Job:
    split = Split(train, np.arange(0), np.arange(0))
    return Job(*specs, CodeHashes().of(*specs), task_of(split), split, seed, seed, validate)
