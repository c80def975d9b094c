"""Every name, argument and flag that a release's manual shows is still there.

Defaults may improve: CHANGELOG.md lists each that did, and test_stored.py holds the scores.
Run as a script with a release installed, this prints that release's ``signatures.json``.
"""

import ast
import inspect
import json
import os
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import bench
import ilmnn

RELEASES = sorted(Path(__file__).parent.glob("format*/signatures.json"))
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")
REQUIRED = "required"


def parameters(function):
    """Name to (kind, default), in order."""
    found = inspect.signature(function).parameters.values()
    return {
        p.name: [p.kind.name, REQUIRED if p.default is p.empty else repr(p.default)]
        for p in found
        if p.name != "self"
    }


def members(name, cls):
    """The signatures of the public methods that a class does not inherit from another library."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith(("bench", "ilmnn"))]
    for member in sorted({key for base in ours for key in vars(base) if key[0] != "_"}):
        method = getattr(cls, member)
        # scikit-learn writes set_fit_request and its like into each subclass.
        if callable(method) and not member.endswith("_request"):
            yield f"{name}.{member}", parameters(method)


def python_signatures():
    found = dict(members("pipeline", type(bench.fit(([[0, 1], [1, 0]], ["a", "b"])))))
    for package in (bench, ilmnn):
        for name in package.__all__:
            thing, name = getattr(package, name), f"{package.__name__}.{name}"
            is_error = inspect.isclass(thing) and issubclass(thing, Exception)
            found[name] = {} if is_error else parameters(thing)
            if inspect.isclass(thing):
                found.update(members(name, thing))
    return found


def spec_signatures():
    return {f"{row.role} {row.name}": row.signature for row in bench.methods().itertuples()}


def spec_arguments(signature):
    call = ast.parse(signature, mode="eval").body
    return {word.arg for word in getattr(call, "keywords", [])}


def flags(help_text):
    plain = re.sub(r"\x1b\[[\d;]*m", "", help_text)
    return sorted(set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", plain)))


def breaks(old, new):
    """The ways in which a call that suited the old parameters could now fail."""
    found = []
    old_order, new_order = ([n for n in one if one[n][0] in POSITIONAL] for one in (old, new))
    if new_order[: len(old_order)] != old_order:
        found.append(f"the positional arguments {old_order} became {new_order}")
    for name, (kind, default) in old.items():
        if kind in VARIADIC:
            if kind not in [now for now, _ in new.values()]:
                found.append(f"*{name} is gone")
        elif name not in new:
            found.append(f"{name} is gone")
        elif new[name][0] not in (kind, "POSITIONAL_OR_KEYWORD"):
            found.append(f"{name} became {new[name][0]}")
        elif default != REQUIRED == new[name][1]:
            found.append(f"{name} became required")
    for name, (kind, default) in new.items():
        if name not in old and kind not in VARIADIC and default == REQUIRED:
            found.append(f"{name} is new and required")
    return found


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.parent.name)
def released(request):
    return json.loads(request.param.read_text("utf-8"))


def test_python_calls_keep_their_arguments(released):
    today = python_signatures()
    found = {
        name: breaks(old, today[name]) if name in today else ["it is gone"]
        for name, old in released["python"].items()
    }
    assert {name: problems for name, problems in found.items() if problems} == {}


def test_specs_keep_their_roles_and_arguments(released):
    today = spec_signatures()
    assert released["specs"].keys() - today.keys() == set()
    for name, signature in released["specs"].items():
        assert spec_arguments(signature) <= spec_arguments(today[name]), name


def test_commands_keep_their_flags(released, bench_command):
    for command, old in released["commands"].items():
        status, text, _ = bench_command(command, "-h")
        assert (command, status, set(old) - set(flags(text))) == (command, 0, set())


def test_no_folder_has_the_name_of_a_function():
    assert not {module.name for module in pkgutil.iter_modules(bench.__path__)} & {*bench.__all__}


@pytest.mark.parametrize(
    ("changed", "is_broken"),
    [
        (lambda a, b=1, *, c=2, **rest: None, False),
        (lambda a=0, b=1, c=2, *, d=3, **others: None, False),
        (lambda b=1, a=0, *, c=2, **rest: None, True),
        (lambda a, d=0, b=1, *, c=2, **rest: None, True),
        (lambda a, *, b=1, c=2, **rest: None, True),
        (lambda a, /, b=1, *, c=2, **rest: None, True),
        (lambda a, b=1, *, c=3, **rest: None, False),
        (lambda a, b=1, *, c, **rest: None, True),
        (lambda a, b=1, *, d=2, **rest: None, True),
        (lambda a, b=1, *, c=2, d, **rest: None, True),
        (lambda a, b=1, *, c=2: None, True),
    ],
)
def test_what_counts_as_a_break(changed, is_broken):
    old = parameters(lambda a, b=1, *, c=2, **rest: None)
    assert bool(breaks(old, parameters(changed))) == is_broken


if __name__ == "__main__":
    import typer

    from bench.cli.app import app

    os.environ["COLUMNS"] = "200"
    commands = {
        name: flags(subprocess.check_output([sys.executable, "-m", "bench", name, "-h"], text=True))
        for name in sorted(typer.main.get_command(app).commands)
    }
    parts = {"python": python_signatures(), "specs": spec_signatures(), "commands": commands}
    lines = {
        part: ",\n".join(f"  {json.dumps(key)}: {json.dumps(entries[key])}" for key in entries)
        for part, entries in parts.items()
    }
    print("{" + ",\n".join(f'"{part}": {{\n{text}\n}}' for part, text in lines.items()) + "}")
