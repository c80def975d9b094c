"""Cleaning up when the process is told to end."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Python turns only Ctrl-C into an exception. Each system has some of these.
_ENDING = ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK", "SIGXCPU")


class _Stopped(BaseException):
    pass


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A signal that would end the process runs the ``finally`` blocks inside first, then ends it.

    Signals that the program handles or ignores, as under ``nohup``, are left alone.
    """
    received: list[int] = []

    def stop(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second one must not cut the cleaning short
            raise _Stopped

    known = [s for s in signal.Signals if s.name in _ENDING]
    allowed = threading.current_thread() is threading.main_thread()
    taken = [s for s in known if allowed and signal.getsignal(s) is signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, stop)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
