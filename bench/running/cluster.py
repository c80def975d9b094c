"""Running jobs on a Dask cluster. Workers get the data and the plug-ins, and share no files."""

import math
import shutil
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from bench.data.faces import Faces
from bench.errors import InputError
from bench.metrics.stages import Stages
from bench.running.cache import Cache
from bench.running.code_hashes import own_code
from bench.running.fitter import Fitter
from bench.running.job import Job, JobResult, worst
from bench.running.memory_maps import with_arrays
from bench.running.worker_pool import WorkerPool, pack
from bench.tasks.ranked import Ranked

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
# A cell with more query-gallery pairs than this is spread over the workers.
BLOCK_PAIRS = 2 * 10**8

# How often the data is sent, if a worker dies while taking it.
_ATTEMPTS = 4

# On a Dask worker: each run's processes, or None once it has ended.
_pools: dict[str, WorkerPool | None] = {}
_lock = threading.Lock()


def run_on_cluster(
    fitter: Fitter, jobs: dict[int, Job], address: str, timeout: float | None
) -> Generator[tuple[int, JobResult], None, None]:
    """The position and outcome of each job, as they finish."""
    with _connect(address) as client:
        run = _Run(client, address, fitter, timeout)
        try:
            yield from run.gather(jobs)
        except (CancelledError, OSError):
            lost = f"The cluster at {address} was lost. The same command resumes the run."
            raise InputError(lost) from None
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_end_run, run.name, on_error="ignore")


def _connect(address: str) -> Any:
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs the [cluster] extra: pip install '.[cluster]'.")
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None


@dataclass
class _Run:
    """Each worker keeps the data in its own directory. Were it an input of the jobs, Dask's memory
    manager would drop the copies that are not in use, and jobs would queue up at the last one."""

    client: Any
    address: str
    fitter: Fitter
    timeout: float | None
    name: str = field(default_factory=lambda: f"facebench-{uuid.uuid4().hex}")

    def gather(self, jobs: dict[int, Job]) -> Iterator[tuple[int, JobResult]]:
        from distributed import KilledWorker

        workers = self._supply()
        parts = [(p, part) for p, job in jobs.items() for part in blocks(job, workers)]
        futures, finished = dict[Any, int](), SimpleQueue[Any]()

        def submit(n: int) -> None:
            if (packed := pack(part := parts[n][1])) is None:
                pipeline = f"{part.representation} × {part.metric}"
                raise InputError(f"{pipeline} cannot be sent to workers.")
            future = self.client.submit(_perform, self.name, packed, pure=False, priority=-n)
            futures[future] = n
            future.add_done_callback(finished.put)

        for n in range(len(parts)):
            submit(n)
        arrived: dict[int, dict[int, JobResult]] = defaultdict(dict)
        while futures:
            future = self._patiently(finished.get)
            position, part = parts[n := futures.pop(future)]
            try:
                outcome = self._patiently(future.result)
            except KilledWorker:
                outcome = JobResult("failed", "Every worker that tried it died.")
            future.release()
            if outcome is None:  # its worker has joined since, or was restarted
                self._supply()
                submit(n)
                continue
            (which, count), done = part.block, arrived[position]
            done[which] = outcome
            if len(done) == count:
                yield position, _joined([done.pop(n) for n in range(count)])

    def _patiently(self, wait: Callable[..., Any]) -> Any:
        """For as long as there is a worker. Dask would wait for ever."""
        while True:
            with suppress(Empty, TimeoutError):
                return wait(timeout=WORKER_SECONDS)
            self._await_worker()

    def _await_worker(self) -> None:
        try:
            self.client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"No worker joined {self.address} in {WORKER_SECONDS} s.") from None

    def _workers(self) -> dict[str, bool]:
        """By address, whether each has the data."""
        self._await_worker()
        try:
            code = self.client.run(own_code)
        except ImportError:
            raise InputError(
                f"facebench is not installed on the workers of {self.address}."
            ) from None
        if others := ", ".join(sorted(worker for worker in code if code[worker] != own_code())):
            raise InputError(f"These workers run another version of facebench: {others}.")
        return self.client.run(_has_run, self.name)

    def _supply(self) -> int:
        """Give the data to the workers that lack it, and count them all. It is sent to one, from
        which the others fetch it."""
        from distributed import KilledWorker

        # A plain array pickles without a copy, which a memory map does not.
        faces = with_arrays(self.fitter.faces, np.asarray)
        for _ in range(_ATTEMPTS):
            with suppress(CancelledError, KilledWorker, OSError):
                workers = self._workers()
                if lacking := [worker for worker, has in workers.items() if not has]:
                    [data] = self.client.scatter([faces], workers=lacking, hash=False)
                    start = _start_run, self.name, data, self.fitter.memory_mb, self.timeout
                    loosely = partial(self.client.submit, pure=False, allow_other_workers=True)
                    self.client.gather([loosely(*start, workers=[one]) for one in lacking])
                return len(workers)
        raise OSError("The data did not reach the workers.")


def blocks(job: Job, workers: int) -> list[Job]:
    """The job, cut into blocks of queries if it is large and its queries are independent."""
    if not job.task.divisible or Stages.of(job.metric).reranks:
        return [job]
    queries, gallery = len(job.split.query), len(job.split.gallery)
    count = min(math.ceil(queries * gallery / BLOCK_PAIRS), 4 * workers, queries)
    return [replace(job, block=(which, count)) for which in range(count)]


def _joined(blocks: list[JobResult]) -> JobResult:
    """The result of a job from those of its blocks of queries, in order."""
    result = worst(blocks)
    if len(blocks) == 1 or not result.trial:
        return result
    first, *others = (block.outcome for block in blocks if isinstance(block.outcome, Ranked))
    result.trial.query_seconds = sum(block.trial.query_seconds for block in blocks if block.trial)
    return replace(result, outcome=first.followed_by(others))


def _has_run(run_id: str) -> bool:
    return run_id in _pools


def _start_run(run_id: str, faces: Faces, memory_mb: int, timeout: float | None) -> None:
    from distributed import get_worker

    folder = Path(get_worker().local_directory) / run_id
    with _lock:
        if run_id not in _pools:
            _pools[run_id] = WorkerPool(Fitter(faces, Cache(folder), folder, memory_mb), timeout)


def _perform(run_id: str, packed: bytes) -> JobResult | None:
    """In a process of its own, so that no cell can take a Dask worker down. None without data."""
    if run_id not in _pools:
        return None
    if (pool := _pools[run_id]) is None:
        return JobResult("failed", "The run has ended.")
    result = pool.perform(packed)
    # The first death may be the machine's fault.
    return pool.perform(packed) if result.mishap == "died" else result


def _end_run(run_id: str, dask_worker: Any) -> None:
    with _lock:
        pool, _pools[run_id] = _pools.get(run_id), None
    if pool:
        pool.close()
    shutil.rmtree(Path(dask_worker.local_directory) / run_id, ignore_errors=True)
