"""Timing a method fairly, and keeping what it warns of."""

import builtins
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, TypeVar

from bench.arrays import seconds_saved_by_sharing

T = TypeVar("T")
_ABOUT_LIBRARIES = (DeprecationWarning, PendingDeprecationWarning, FutureWarning, ResourceWarning)
_IMPORTING = "facebench:import"


@dataclass
class Timing:
    seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)

    def __add__(self, other: "Timing") -> "Timing":
        return Timing(self.seconds + other.seconds, self.warnings + other.warnings)


@contextmanager
def stopwatch() -> Iterator[Timing]:
    """What the work would cost alone: compiling is left out, and shared work is counted in."""
    timing = Timing()
    paused = None
    with warnings.catch_warnings(record=True) as caught, ExitStack() as stack:
        # Work that needs numba loads it beforehand, so as not to be charged for that either.
        if events := sys.modules.get("numba.core.event"):
            paused = events.TimingListener()
            for kind in "numba:compiler_lock", _IMPORTING:
                stack.enter_context(events.install_listener(kind, paused))
        warnings.simplefilter("always")
        start = time.perf_counter()
        saved = seconds_saved_by_sharing()
        yield timing
        elapsed = time.perf_counter() - start + seconds_saved_by_sharing() - saved
    timing.seconds = max(0.0, elapsed - (paused.duration if paused and paused.done else 0))
    messages = (str(w.message) for w in caught if not issubclass(w.category, _ABOUT_LIBRARIES))
    timing.warnings = list(dict.fromkeys(" ".join(message.split()) for message in messages))


def timed(work: Callable[[], T]) -> tuple[T, Timing]:
    with stopwatch() as timing:
        return work(), timing


def leave_out_imports() -> None:
    """For a worker: no pipeline is charged for being the first there to need a library."""
    from numba.core.event import trigger_event

    def marked(name: str, *others: Any, load: Any = builtins.__import__, **more: Any) -> Any:
        with nullcontext() if name in sys.modules else trigger_event(_IMPORTING):
            return load(name, *others, **more)

    builtins.__import__ = marked
