"""What a cached result depends on besides the data: arguments, code, files and libraries."""

import functools
import inspect
import os
import sys
import sysconfig
import uuid
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any, TypeGuard

import cloudpickle
import xxhash

from bench.arrays import digest
from bench.pipeline import pins
from bench.plugins import is_plugin, neighbours
from bench.registry import Component
from bench.representations.sizes import memory_limit
from bench.spec import Spec, Step

LIBRARIES = ("numpy", "scipy", "scikit-learn", "scikit-image", "numba", "kmedoids", "faiss-cpu")

_ROOT = Path(__file__).parents[2]
_PRESENTING = ("advice", "api", "cli", "diagnosis", "report")
_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


@functools.cache
def installed_version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


@functools.cache
def own_code() -> str:
    """A hash of all of facebench's code that computes: any of it may change a built-in's result."""
    hashes = []
    for package in ("bench", "ilmnn"):
        for folder, inner, names in os.walk(_ROOT / package):
            passed_over = _PRESENTING if Path(folder) == _ROOT / "bench" else ()
            inner[:] = sorted({*inner} - {"__pycache__", *passed_over})
            files = (Path(folder, name) for name in sorted(names) if name.endswith(".py"))
            # A cluster's machines may end their lines differently.
            hashes += [xxhash.xxh3_64_hexdigest(f.read_bytes().replace(b"\r", b"")) for f in files]
    return digest(*hashes)


class CodeHashes:
    """Hashes of code. One serves one run, so that files changed between runs are read again."""

    def __init__(self) -> None:
        # The limit decides which cells are skipped, and those are cached too.
        self._base = digest(own_code(), memory_limit(), *map(installed_version, LIBRARIES))
        self._code: dict[int, str] = {}

    def of(self, *specs: Spec) -> dict[str, str]:
        """A hash for each step by its name, and under "" one for facebench and its libraries."""
        hashes = {"": self._base}
        for step in (step for spec in specs for step in spec.walk()):
            name = step.component.name
            hashes[name] = digest(sorted({self._step(step), hashes.get(name, "")}))
        return hashes

    def _step(self, step: Step) -> str:
        component = step.component
        if id(component.factory) not in self._code:
            self._code[id(component.factory)] = _code_hash(component)
        # With their places, because a cached step goes on reading from where it was fitted.
        return digest(self._code[id(component.factory)], pins.of(Spec((step,))))


def _code_hash(component: Component) -> str:
    if component.is_built_in:
        return _installation(component.extra[1]) if component.extra else ""
    module = inspect.getmodule(component.factory)
    reached = {m.__name__: m for m in _modules_reached(module)}
    sources = [_module_hash(reached[name]) for name in sorted(reached)]
    if module is not None and is_plugin(module):
        return digest(*sources)
    # A notebook's function, a closure or an estimator has state that no source file shows.
    try:
        return digest(cloudpickle.dumps(component.factory), *sources)
    except Exception:  # its state cannot be read, so no earlier result can be trusted
        return uuid.uuid4().hex


def _modules_reached(start: ModuleType | None) -> list[ModuleType]:
    """This module, and what the user's own modules among those reached refer to."""
    reached = [start] if start else []
    for module in filter(is_users, reached):  # the list grows meanwhile
        used = [*map(_home, list(vars(module).values())), *neighbours(module)]
        reached += [m for m in dict.fromkeys(used) if m is not None and m not in reached]
    return reached


def _home(value: Any) -> ModuleType | None:
    if isinstance(value, ModuleType):
        return value
    name = getattr(value, "__module__", None)
    return sys.modules.get(name) if isinstance(name, str) else None


def is_users(module: object) -> TypeGuard[ModuleType]:
    """Whether it is a plug-in or a script of the user's, and no installed library."""
    if type(module) is not ModuleType:  # asking a lazy module anything would load it
        return False
    file = vars(module).get("__file__")
    ours = module.__name__.partition(".")[0] in ("bench", "ilmnn")
    theirs = isinstance(file, str) and not (file.startswith(_INSTALLED) or "-packages" in file)
    return is_plugin(module) or (theirs and not ours)


def _module_hash(module: ModuleType) -> str:
    file = Path(getattr(module, "__file__", None) or "")
    if is_users(module) and file.is_file():
        return xxhash.xxh3_128_hexdigest(file.read_bytes())
    return str(getattr(sys.modules.get(module.__name__.partition(".")[0]), "__version__", ""))


def _installation(module: str) -> str:
    """Changes when a library is installed anew. Finding its version takes a search of them all."""
    file = getattr(find_spec(module), "origin", None)
    return digest(file, file and Path(file).stat().st_mtime_ns)
