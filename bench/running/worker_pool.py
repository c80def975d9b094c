"""Worker processes that take one job at a time, so that a crash or a hang costs that job alone.

These are plain subprocesses. A multiprocessing pool would run the user's script again, lose every
job when one worker dies, and could not be started by a Dask worker, which is a daemon.
"""

import atexit
import math
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from typing import Any, NamedTuple

import cloudpickle

from bench.errors import StorageError
from bench.metrics.stages import Stages
from bench.running.cache import Cache
from bench.running.code_hashes import is_users
from bench.running.fitter import Fitter
from bench.running.job import Job, JobResult
from bench.running.memory_maps import by_name, with_arrays

_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
# Replies have the real standard output to themselves, from before anything can print.
# Ctrl-C is the parent's to handle.
_START = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
requests, replies = os.dup(0), os.dup(1)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.path[:] = sys.argv[1:]
from bench.running.worker_main import serve
serve(requests, replies)
"""
# Starting a worker takes longer than a small run, so a run takes over those of one this recent.
KEPT_SECONDS = 60
_kept: list["_Worker"] = []


class Workplace(NamedTuple):
    """What a worker needs besides the job. It may have served another run before."""

    fitter_file: Path
    timeout: float | None
    folder: Path
    environment: dict[str, str]
    import_path: list[str]


def pack(job: Job) -> bytes | None:
    """None if it cannot leave this process: a method may hold an open file or session."""
    # A map may name a plug-in as its default distance, which a worker then has to look up.
    distance = Stages.of(job.metric).distance.component
    parcel = job, None if distance.is_built_in else distance
    # The user's modules go with their present values, or failing that are imported anew.
    for by_value in (sys.modules.keys() - cloudpickle.list_registry_pickle_by_value(), ()):
        with suppress(Exception), ExitStack() as stack:
            for name in by_value:
                if is_users(module := sys.modules[name]) and module.__name__ == name != "__main__":
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            return cloudpickle.dumps(parcel)
    return None


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-P", "-u", "-c", _START, *map(str, sys.path)]
        self.process: Any = Popen(command, stdin=PIPE, stdout=PIPE, env=os.environ | _ONE_THREAD)
        self.usable_until = math.inf

    def ask(self, place: Workplace | None, packed: bytes = b"") -> Any:
        """A job's result, or an error. With no ``place`` it leaves: True if it can be kept."""
        self.usable_until = math.inf if place else time.monotonic() + KEPT_SECONDS
        with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
            pickle.dump((place, packed), self.process.stdin)
            self.process.stdin.flush()
            # A reply is a pickle. faulthandler, which keeps the time, writes "Timeout" instead.
            if self.process.stdout.peek(1).startswith(b"T") and place:
                self.stop()
                reason = f"It timed out after {place.timeout:g} s (--cell-timeout)."
                return JobResult("failed", reason)
            return pickle.loads(pickle.load(self.process.stdout))
        with suppress(TimeoutExpired):
            self.process.wait(5)  # its pipes close a moment before its exit status is known
        code = self.stop()
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        reason = f"Its worker process died ({how}): it crashed, or ran out of memory."
        return JobResult("failed", reason, mishap="died")

    def stop(self) -> int:
        self.process.kill()
        with suppress(OSError), self.process:  # closes the pipes
            pass
        return self.process.wait()


class WorkerPool:
    """Starts a worker for each thread that needs one. ``close`` ends those that are busy."""

    def __init__(self, fitter: Fitter, timeout: float | None) -> None:
        travelling = replace(fitter, faces=with_arrays(fitter.faces, by_name))
        Cache(fitter.scratch).put("features", "faces", travelling)
        file, environment = fitter.scratch / "features" / "faces", os.environ | _ONE_THREAD
        self._place = Workplace(file, timeout, Path.cwd(), environment, list(sys.path))
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._lock = threading.Lock()
        self._closed = False

    def perform(self, packed: bytes) -> JobResult:
        with self._lock:
            if self._closed:
                raise StorageError("The run has ended.")
            self._busy.add(worker := _living(self._idle) or _living(_kept) or _Worker())
        reply = worker.ask(self._place, packed)
        with self._lock:
            self._busy.remove(worker)
            self._idle.append(worker)
        if isinstance(reply, Exception):
            raise reply
        return reply

    def perform_all(
        self, jobs: dict[int, Job], workers: int
    ) -> Generator[tuple[int, JobResult], None, None]:
        """Each job's position and outcome, as they finish. Closes the pool."""

        def send(job: Job) -> JobResult:
            with self._lock:  # packing changes cloudpickle's settings for a moment
                packed = None if self._closed else pack(job)
            return self.perform(packed) if packed else JobResult("failed", mishap="unsendable")

        died = []
        with ThreadPoolExecutor(workers) as threads, closing(self):
            positions = {threads.submit(send, job): n for n, job in jobs.items()}
            for future in as_completed(positions):
                if future.result().mishap == "died" and workers > 1:
                    died.append(positions[future])
                else:
                    yield positions[future], future.result()
            for n in died:  # the memory may have run out because of the others
                yield n, threads.submit(send, jobs[n]).result()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.process.kill()  # the thread that waits for it does the rest
                worker.process.wait()
            while idle := _living(self._idle):
                if idle.ask(None) is True:
                    _kept.append(idle)
                else:
                    idle.stop()


def _living(workers: list[_Worker]) -> _Worker | None:
    with suppress(IndexError):  # none is left
        while worker := workers.pop():
            if worker.process.poll() is None and time.monotonic() < worker.usable_until:
                return worker
            worker.stop()
    return None


@atexit.register
def _stop_kept() -> None:
    while worker := _living(_kept):
        worker.stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_kept.clear)
