"""Running one job to its outcome, in this process or another."""

import functools
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib import import_module

from threadpoolctl import ThreadpoolController

from bench.errors import StorageError, UndefinedError
from bench.metrics.fixed.base import FixedDistance
from bench.plugins import describe
from bench.protocols.pair_folds import PairSplit
from bench.running.fitter import Fitter
from bench.running.job import Job, JobResult
from bench.running.trial import run_trial
from bench.running.tuning import choose

_NUMERICAL = ("numba", "scipy.cluster.hierarchy")
_LEARNING = ("sklearn.cluster", "sklearn.mixture", "sklearn.svm")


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
    features = [step.component for step in job.method.representation.steps]
    metric = [step.component for step in job.method.metric.steps]
    return (
        not (job.split.degradation or any(job.split.misalignment))
        and type(job.task).__module__.startswith("bench.")
        and all(c.is_built_in for c in features + metric)
        and all(c.stored or (c.keeps_layout and not c.images) for c in features)
        and all(FixedDistance in getattr(c.factory, "__mro__", ()) for c in metric)
    )


def perform(fitter: Fitter, job: Job, load_all: bool = True) -> JobResult:
    """Whatever a method raises ends its own cell only."""
    try:
        with one_thread(job, load_all):
            choice = choose(fitter, job)
            result = run_trial(fitter, replace(job, method=choice.method))
    except StorageError:
        raise
    except UndefinedError as error:
        return JobResult("skipped", str(error))
    except (Exception, SystemExit) as error:
        return JobResult("failed", describe(error))
    assert result.trial is not None
    trial = result.trial.model_copy(update={"tuned": choice.settings, "validation": choice.score})
    return replace(result, trial=trial)
