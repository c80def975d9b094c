"""How loops are compiled, and kept on disk for the next process."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import register_jitable

from bench.arrays import digest

# Kernels allocate nothing, so they can do without numba's atomic reference counts.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# For what only compiled code calls: with no entry from Python it compiles sooner.
inner: Callable[[Callable[..., Any]], Any] = register_jitable(**_OPTIONS)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a loop that Python calls.

    Numba keeps it with all that it calls, but notices changes to its own file only. So the name
    that it is kept under carries a hash of the other files.
    """
    function.__qualname__ += f"_{_sources(Path(function.__code__.co_filename).parent)}"
    return njit(cache=True, nogil=True, **_OPTIONS)(function)


@functools.cache
def _sources(folder: Path) -> str:
    here = Path(__file__).parent
    shared = map(Path.read_bytes, [here.parent / "base.py", *sorted(here.glob("*.py"))])
    beside = map(Path.read_bytes, sorted(folder.glob("*.py")))
    return digest(*shared, *(code for code in beside if __name__.encode() in code))[:12]
