"""Timing a method fairly, and keeping what it warns of."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

from bench.arrays import seconds_saved_by_sharing

_ABOUT_LIBRARIES = (DeprecationWarning, PendingDeprecationWarning, FutureWarning, ResourceWarning)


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
    compiling: list[float] = []
    with warnings.catch_warnings(record=True) as caught, ExitStack() as stack:
        # Work that needs numba loads it beforehand, so as not to be charged for that either.
        if events := sys.modules.get("numba.core.event"):
            stack.enter_context(events.install_timer("numba:compiler_lock", compiling.append))
        warnings.simplefilter("always")
        start = time.perf_counter()
        saved = seconds_saved_by_sharing()
        yield timing
        elapsed = time.perf_counter() - start + seconds_saved_by_sharing() - saved
    timing.seconds = max(0.0, elapsed - sum(compiling))
    messages = (str(w.message) for w in caught if not issubclass(w.category, _ABOUT_LIBRARIES))
    timing.warnings = list(dict.fromkeys(" ".join(message.split()) for message in messages))
