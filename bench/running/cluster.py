"""Running jobs on a Dask cluster. Workers get the data and the plug-ins, and share no files."""

import math
import shutil
import threading
import uuid
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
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

# How often the data is sent, if every worker that holds it dies.
_ATTEMPTS = 4

# On a Dask worker: each run's processes, or None once it has ended.
_pools: dict[str, WorkerPool | None] = {}
_lock = threading.Lock()


def run_on_cluster(
    fitter: Fitter, jobs: dict[int, Job], address: str, timeout: float | None
) -> Generator[tuple[int, JobResult], None, None]:
    """The position and outcome of each job, as they finish."""
    with _connect(address) as client:
        run_id, unfinished = f"facebench-{uuid.uuid4().hex}", dict(jobs)
        # A plain array pickles without a copy, which a memory map does not.
        faces = with_arrays(fitter.faces, np.asarray)
        try:
            for _ in range(_ATTEMPTS):
                with suppress(CancelledError, OSError):
                    workers = _check_workers(client, address)
                    # On every worker, so that the data outlives any of them.
                    [data] = client.scatter([faces], broadcast=True, hash=False)
                    setting = (data, run_id, fitter.memory_mb, timeout)
                    for position, result in _gather(client, unfinished, workers, setting):
                        del unfinished[position]
                        yield position, result
                if not unfinished or client.status != "running":
                    break
        finally:
            if client.status == "running":
                with suppress(OSError):
                    client.run(_end_run, run_id, on_error="ignore")
    if unfinished:
        raise InputError(f"The cluster at {address} was lost. The same command resumes the run.")


def _connect(address: str) -> Any:
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs the [cluster] extra: pip install '.[cluster]'.")
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from None


def _check_workers(client: Any, address: str) -> int:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError:
        raise InputError(f"No worker joined {address} within {WORKER_SECONDS} s.") from None
    try:
        code = client.run(own_code)
    except ImportError:
        raise InputError(f"facebench is not installed on the workers of {address}.") from None
    if others := sorted(worker for worker in code if code[worker] != own_code()):
        raise InputError(f"These workers run another version of facebench: {', '.join(others)}.")
    return len(code)


def _gather(
    client: Any, jobs: dict[int, Job], workers: int, setting: tuple[Any, ...]
) -> Iterator[tuple[int, JobResult]]:
    from distributed import KilledWorker, as_completed

    parts = [(p, part) for p, job in jobs.items() for part in blocks(job, workers)]
    futures = {}
    for n, (position, part) in enumerate(parts):
        if (packed := pack(part)) is None:
            raise InputError(f"{part.representation} × {part.metric} cannot be sent to workers.")
        futures[client.submit(_perform, *setting, packed, pure=False, priority=-n)] = position, part
    arrived: dict[int, dict[int, JobResult]] = {}
    for future in as_completed(futures, loop=client.loop):
        position, part = futures[future]
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = JobResult("failed", "Every worker that tried it died.")
        future.release()
        which, count = part.block
        done = arrived.setdefault(position, {})
        done[which] = outcome
        if len(done) == count:
            yield position, _joined([done.pop(n) for n in range(count)])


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


def _perform(
    faces: Faces, run_id: str, memory_mb: int, timeout: float | None, packed: bytes
) -> JobResult:
    """In a process of its own, so that no cell can take a Dask worker down."""
    from distributed import get_worker

    folder = Path(get_worker().local_directory) / run_id
    with _lock:
        if run_id not in _pools:
            _pools[run_id] = WorkerPool(Fitter(faces, Cache(folder), folder, memory_mb), timeout)
        pool = _pools[run_id]
    if pool is None:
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
