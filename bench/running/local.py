"""Running jobs on this machine: in one single-threaded process per core, or in this one."""

import inspect
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from bench.plugins import is_plugin
from bench.running.fitter import Fitter
from bench.running.job import Job, JobResult
from bench.running.worker import is_plain, perform
from bench.running.worker_pool import CannotLoadError, WorkerDiedError, WorkerPool, pack

_UNTIMED = JobResult(
    "failed", "It cannot be sent to a worker process, so --cell-timeout could not stop it."
)


def staying_here(jobs: Sequence[Job], cores: int) -> list[bool]:
    """Jobs go to workers, unless all are plain, or they are the caller's own code on one core."""
    all_plain, one_core = all(map(is_plain, jobs)), min(cores, len(jobs)) == 1
    return [all_plain or (one_core and _is_callers_own(job)) for job in jobs]


def _is_callers_own(job: Job) -> bool:
    steps = (*job.method.representation.walk(), *job.method.metric.walk())
    modules = [inspect.getmodule(s.component.factory) for s in steps if not s.component.is_built_in]
    return bool(modules) and not any(module and is_plugin(module) for module in modules)


def run_locally(
    fitter: Fitter,
    jobs: Sequence[Job],
    positions: list[int],
    cores: int,
    scratch: Path,
    timeout: float | None,
) -> Generator[tuple[int, JobResult], None, None]:
    """The position and outcome of each job at ``positions``, as they finish."""
    stays = [False] * len(jobs) if timeout else staying_here(jobs, cores)
    here, apart = [n for n in positions if stays[n]], deque(n for n in positions if not stays[n])
    if workers := min(cores, len(apart)):
        pool = WorkerPool(replace(fitter, threads=cores // workers), scratch, timeout)
        with ThreadPoolExecutor(workers) as threads, closing(pool):
            yield from _in_workers(pool, threads, jobs, apart, workers, here)
    fitter = replace(fitter, threads=cores)
    for position in here:
        yield position, _UNTIMED if timeout else perform(fitter, jobs[position])


def _in_workers(
    pool: WorkerPool,
    threads: ThreadPoolExecutor,
    jobs: Sequence[Job],
    waiting: deque[int],
    workers: int,
    left_here: list[int],
) -> Iterator[tuple[int, JobResult]]:
    running: dict[Future[JobResult], int] = {}
    died: deque[int] = deque()
    while waiting or running:
        while waiting and len(running) < workers:
            position = waiting.popleft()
            if (packed := pack(jobs[position])) is None:
                left_here.append(position)
            else:
                running[threads.submit(pool.perform, packed)] = position
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            position = running.pop(future)
            try:
                yield position, future.result()
            except CannotLoadError:
                left_here.append(position)
            except WorkerDiedError as error:
                if workers > 1:
                    died.append(position)
                else:
                    yield position, JobResult("failed", str(error))
    if died:  # the memory may have run out because of the other jobs
        yield from _in_workers(pool, threads, jobs, died, 1, left_here)
