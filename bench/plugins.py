"""Loading users' methods: from a Python file, or from a ``facebench.plugins`` entry point."""

import functools
import glob
import importlib
import linecache
import sys
import traceback
from collections import Counter
from collections.abc import Iterable
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

import cloudpickle

from bench.errors import InputError

ENTRY_POINT_GROUP = "facebench.plugins"
_NOT_USERS = {"bench", "ilmnn", *sys.stdlib_module_names} - {"__main__"}

_plugins: set[str] = set()
_neighbours: dict[str, list[str]] = {}


def describe(error: BaseException) -> str:
    """The error in one line, with the last line of the user's own code that it passed through."""
    place = ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        package, file = frame.f_globals.get("__name__", ""), Path(frame.f_code.co_filename)
        installed = {"site-packages", "dist-packages"} & {*file.parts} or file.suffix == ".pyx"
        if not installed and package.partition(".")[0] not in _NOT_USERS:
            # Code that was sent to a worker knows its file only through its globals.
            file = file if file.is_file() else Path(frame.f_globals.get("__file__") or file)
            code = linecache.getline(str(file), line).strip()
            where = file.name if code else frame.f_code.co_name
            place = f" ({where}, line {line}{code and ': '}{code})"
    return " ".join(f"{type(error).__name__}: {error}{place}".split())


def is_plugin(module: ModuleType) -> bool:
    return any(f"{module.__name__}.".startswith(f"{name}.") for name in _plugins)


def load_plugins(files: str | Path | Iterable[str | Path] = ()) -> None:
    """Import the installed plug-ins and these files; their decorators register their methods."""
    _load_entry_points()
    patterns = [files] if isinstance(files, str | Path) else files
    stems: Counter[str] = Counter()
    for path in dict.fromkeys(path for pattern in patterns for path in _matches(pattern)):
        stems[stem := path.stem.replace(".", "_")] += 1
        _load_file(path, f"facebench_plugin_{stem}" + f"_{stems[stem]}" * (stems[stem] > 1))


def _matches(pattern: str | Path) -> list[Path]:
    """The file, or those that match its wildcards: not every shell expands them."""
    path = Path(pattern).expanduser()
    names = [path] if path.is_file() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    if files := sorted(file for file in map(Path, names) if file.is_file()):
        # A pattern such as plugins/* also matches notes and weights.
        return [file for file in files if file.suffix == ".py"] or files[:1]
    raise InputError(f"There is no plug-in file {pattern}.")


def _adopt(module: ModuleType) -> None:
    _plugins.add(module.__name__)
    # Workers get the code with each job, so they need no copy of the plug-in.
    cloudpickle.register_pickle_by_value(module)


@functools.cache
def _load_entry_points() -> None:
    for point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            point.load()
        except Exception as error:
            raise InputError(f"The installed plug-in {point.name} fails: {error!r}") from error
        _adopt(sys.modules[point.module.partition(".")[0]])


def _load_file(path: Path, name: str) -> None:
    module = ModuleType(name)
    module.__file__ = str(path.resolve())
    sys.modules[module.__name__] = module
    folder = path.resolve().parent
    for name in _neighbours.pop(module.__name__, []):
        sys.modules.pop(name, None)  # to be read again, as they may have been edited too
    imported = set(sys.modules)
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    linecache.checkcache()
    try:
        # Not through the import system, whose bytecode cache misses an edit within one second.
        exec(compile(path.read_bytes(), module.__file__, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"The plug-in {path} fails: {describe(error)}") from error
    finally:
        sys.path.remove(str(folder))
    _adopt(module)
    _neighbours[module.__name__] = [n for n in set(sys.modules) - imported if _lies_in(folder, n)]
    for name in _neighbours[module.__name__]:
        _adopt(sys.modules[name])


def _lies_in(folder: Path, module: str) -> bool:
    file = Path(getattr(sys.modules[module], "__file__", None) or "")
    place = folder.joinpath(*module.split("."))
    return file in (place.with_suffix(".py"), place / "__init__.py")


def neighbours(module: ModuleType) -> list[ModuleType]:
    """The modules that a plug-in file imported from its own folder."""
    return [sys.modules[name] for name in _neighbours.get(module.__name__, [])]
