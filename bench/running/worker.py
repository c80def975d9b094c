"""Running one job to its outcome, in this process or another."""

import functools
import pickle
from contextlib import AbstractContextManager
from dataclasses import replace
from importlib import import_module

from threadpoolctl import ThreadpoolController

from bench.errors import StorageError, UndefinedError
from bench.running.job import Job, Outcome
from bench.running.trial import run_trial
from bench.running.tuning import choose
from bench.running.workbench import Workbench

# Loaded on first use, their thread pools would be missed, and one cell charged for the loading.
_LOADED_FIRST = ("sklearn.cluster", "sklearn.mixture", "sklearn.svm", "scipy.cluster.hierarchy")


@functools.cache
def _thread_pools() -> ThreadpoolController:
    for library in _LOADED_FIRST:
        import_module(library)
    return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    """Holds BLAS and OpenMP to one thread, so that no score depends on the number of cores."""
    return _thread_pools().limit(limits=1)


def perform(bench: Workbench, job: Job) -> Outcome:
    """Whatever a method raises ends its own cell only."""
    try:
        with one_thread():
            choice = choose(bench, job)
            trial, arrays = run_trial(bench, replace(job, method=choice.method))
    except StorageError:
        raise
    except UndefinedError as error:
        return Outcome("skipped", str(error))
    except (Exception, SystemExit) as error:
        return Outcome("failed", " ".join(f"{type(error).__name__}: {error}".split()))
    trial = trial.model_copy(update={"tuned": choice.settings, "validation": choice.score})
    return Outcome("ok", trial=trial, arrays=arrays)


def perform_packed(bench: Workbench, packed: bytes) -> Outcome:
    """Jobs travel packed, so that a plug-in which cannot be loaded here fails its own cell only."""
    try:
        job = pickle.loads(packed)
    except Exception as error:
        return Outcome("failed", f"A worker cannot load this method: {error!r}")
    return perform(bench, job)
