"""Getting every job's outcome: from the cache if it is there, else from the chosen machines."""

import inspect
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from threadpoolctl import ThreadpoolController

from bench.arrays import digest
from bench.data.faces import Faces
from bench.pipeline.looking import Looker
from bench.plugins import is_plugin
from bench.running.cache import Cache, cache_folder, cache_limit
from bench.running.cluster import run_on_cluster
from bench.running.code_hashes import CodeHashes, is_users
from bench.running.fitter import Fitter
from bench.running.job import Job, JobResult
from bench.running.python_objects import PythonObject
from bench.running.trial import is_plain, perform
from bench.running.worker_pool import WorkerPool
from bench.signals import unwinding_on_signals
from bench.threads import cpu_count

# Called with the jobs done, how many of those came from the cache, and the jobs in all.
Progress = Callable[[int, int, int], None]

_UNTIMED = "It cannot be sent to a worker process, so --cell-timeout could not stop it."


@dataclass(frozen=True)
class Resources:
    """Where and with how much a run is computed. None of it changes a score."""

    jobs: int | None = None
    scheduler: str | None = None
    cache: bool = True
    memory_mb: int = 256
    cell_timeout: float | None = None

    @property
    def cores(self) -> int:
        return self.jobs or cpu_count()

    @contextmanager
    def fitter(self, faces: Faces) -> Iterator[Fitter]:
        """A fitter on the cache, or without one on its scratch folder."""
        limit = cache_limit()
        with (
            unwinding_on_signals(),
            tempfile.TemporaryDirectory(prefix="facebench-", ignore_cleanup_errors=True) as name,
        ):
            cache = Cache(cache_folder() if self.cache else Path(name))
            yield Fitter(faces, cache, Path(name), self.memory_mb)
            cache.trim(limit)

    @contextmanager
    def looker(self, progress: Progress = Looker.progress) -> Iterator[Looker]:
        """Each of its threads runs a network on one core, so no result depends on their number."""
        limit, hashes = cache_limit(), CodeHashes()
        cache = Cache(cache_folder()) if self.cache else None
        folder = cache.folder / "features" if cache else None
        with unwinding_on_signals(), ThreadpoolController().limit(limits=1):
            yield Looker(
                cache, lambda s: digest(str(s), hashes.of(s)), self.cores, progress, folder
            )
        if cache:
            cache.trim(limit)


def execute(
    faces: Faces, jobs: Sequence[Job], resources: Resources, progress: Progress
) -> list[JobResult]:
    with resources.fitter(faces) as fitter:
        keys = [fitter.key_of(job) for job in jobs]
        outcomes = [fitter.cache.get("cells", key) for key in keys]
        missing = _in_working_order({n: job for n, job in enumerate(jobs) if outcomes[n] is None})
        cached = len(jobs) - len(missing)
        progress(cached, cached, len(jobs))
        if resources.scheduler and missing:
            finishing = run_on_cluster(fitter, missing, resources.scheduler, resources.cell_timeout)
        else:
            finishing = run_locally(fitter, missing, staying_here(jobs, resources.cores), resources)
        with closing(finishing):
            for done, (position, outcome) in enumerate(finishing, start=cached + 1):
                outcomes[position] = outcome
                # A failure may be the machine's, so the next run tries again.
                if outcome.status != "failed" and resources.cache:
                    fitter.cache.put("cells", keys[position], outcome)
                progress(done, cached, len(jobs))
        return outcomes


def staying_here(jobs: Sequence[Job], cores: int) -> list[bool]:
    """Jobs go to workers, unless all are plain, or they are the caller's own code on one core."""
    all_plain, one_core = all(map(is_plain, jobs)), min(cores, len(jobs)) == 1
    return [all_plain or (one_core and _is_callers_own(job)) for job in jobs]


def _is_callers_own(job: Job) -> bool:
    """Whether it adds steps, and none is a plug-in's or a library's that was registered."""
    steps = (*job.representation.walk(), *job.metric.walk())
    added = [step.component for step in steps if not step.component.is_built_in]
    modules = [inspect.getmodule(c.factory) for c in added if not isinstance(c, PythonObject)]
    imported = [module for module in modules if module and module.__name__ != "__main__"]
    return bool(added) and all(is_users(module) and not is_plugin(module) for module in imported)


def run_locally(
    fitter: Fitter, jobs: dict[int, Job], stays: list[bool], resources: Resources
) -> Generator[tuple[int, JobResult], None, None]:
    """The position and outcome of each job, as they finish."""
    cores, timeout = resources.cores, resources.cell_timeout
    here = [n for n in jobs if stays[n] and not timeout]
    if apart := {n: job for n, job in jobs.items() if timeout or not stays[n]}:
        workers = min(cores, len(apart))
        pool = WorkerPool(replace(fitter, threads=cores // workers), timeout)
        with closing(pool.perform_all(apart, workers)) as finishing:
            for position, outcome in finishing:
                if outcome.mishap == "unsendable":
                    here.append(position)
                else:
                    yield position, outcome
    fitter = replace(fitter, threads=cores)
    for n in here:
        yield n, JobResult("failed", _UNTIMED) if timeout else perform(fitter, jobs[n])


def _in_working_order(jobs: dict[int, Job]) -> dict[int, Job]:
    """One job of each representation first, then the rest by representation.

    Workers then compute different features at once instead of waiting for the same ones, and
    later find a representation's features and PCA still in memory.
    """
    groups: dict[tuple[str, str], list[int]] = {}
    for n, job in jobs.items():
        groups.setdefault((job.split.fingerprint, str(job.representation)), []).append(n)
    firsts = {first: jobs[first] for first, *_ in groups.values()}
    return firsts | {n: jobs[n] for group in groups.values() for n in group}
