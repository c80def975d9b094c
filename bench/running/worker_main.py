"""A worker process's own loop: take a job, keep its time, reply."""

import faulthandler
import os
import pickle
import sys
import threading
import time
from queue import Empty, SimpleQueue
from typing import BinaryIO

import cloudpickle
from numba.core import event

from bench.errors import StorageError
from bench.registry import adopt
from bench.running.cache import read_entry
from bench.running.code_hashes import is_users
from bench.running.fitter import Fitter
from bench.running.job import JobResult
from bench.running.stopwatch import leave_out_imports
from bench.running.trial import one_thread, perform
from bench.running.worker_pool import KEPT_SECONDS, Workplace

Requests = SimpleQueue[tuple[Workplace | None, bytes]]


def serve(request_pipe: int, reply_pipe: int) -> None:
    requests = Requests()
    threading.Thread(target=_listen, args=(request_pipe, requests), daemon=True).start()
    replies = os.fdopen(reply_pipe, "wb")
    if hasattr(os, "register_at_fork"):  # a method's own processes would hide that this one died
        os.register_at_fork(after_in_child=replies.close)
    leave_out_imports()
    fitter = None
    while True:
        try:
            place, packed = requests.get(timeout=None if fitter else 2 * KEPT_SECONDS)
        except Empty:
            os._exit(0)
        reply: object
        try:
            if place is None:
                fitter = None
                reply = _leave()
            else:
                fitter = fitter or _move_to(place)
                reply = _perform(fitter, packed, place.timeout, replies)
        except StorageError as error:
            reply = error
        pickle.dump(cloudpickle.dumps(reply), replies)
        replies.flush()


def _listen(pipe: int, requests: Requests) -> None:
    """The pipe closes when the parent ends, however it ends, so no worker is left behind."""
    try:
        stream = os.fdopen(pipe, "rb")
        while True:
            requests.put(pickle.load(stream))
    finally:
        os._exit(1)


def _move_to(place: Workplace) -> Fitter:
    os.chdir(place.folder)
    os.environ.clear()
    os.environ.update(place.environment)
    sys.path[:] = place.import_path
    return read_entry(place.fitter_file)


def _leave() -> bool:
    """Whether another run may have this process. A user's module may be edited before then."""
    os.chdir(os.sep)
    return not any(map(is_users, list(sys.modules.values())))


def _perform(fitter: Fitter, packed: bytes, timeout: float | None, replies: BinaryIO) -> JobResult:
    try:
        job, distance = pickle.loads(packed)
    except Exception as error:
        reason = f"A worker cannot load this method: {error!r}"
        return JobResult("failed", reason, mishap="unsendable")
    if distance:
        adopt(distance)
    if timeout is None:
        return perform(fitter, job, load_all=False)
    with one_thread(job):  # it loads the libraries, which is not the cell's time
        try:
            with event.install_listener("numba:compiler_lock", _Deadline(timeout, replies)):
                return perform(fitter, job)
        finally:
            faulthandler.cancel_dump_traceback_later()


class _Deadline(event.Listener):
    """Ends this process when its time is up, even in native code. Compiling stops the clock."""

    def __init__(self, seconds: float, replies: BinaryIO) -> None:
        self._left, self._replies, self._pauses = seconds, replies, 1
        self.on_end(None)  # starts the clock

    def on_start(self, _: object) -> None:
        self._pauses += 1
        if self._pauses == 1:
            faulthandler.cancel_dump_traceback_later()
            self._left -= time.monotonic() - self._since

    def on_end(self, _: object) -> None:
        self._pauses -= 1
        if not self._pauses:
            self._since: float = time.monotonic()
            faulthandler.dump_traceback_later(max(self._left, 1e-3), file=self._replies, exit=True)
