"""Prints the API page from the docstrings: python docs/write_api.py > docs/reference/api.md

Annotations and members inherited from other libraries are left out, since their text differs
between versions of Python and of those libraries.
"""

import functools
import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import bench
import ilmnn
from bench.api.result import Result

PACKAGES = (bench, ilmnn)
INTRODUCTION = """\
# Python API

Generated from the docstrings by `docs/write_api.py`. The names that specs use are in
[Methods](methods.md), and the decorators in [Adding a method](../guides/extending.md).
The estimators of `ilmnn` also have scikit-learn's usual methods, such as `fit_transform`.
An argument that means what it does in `bench.run` is described only there."""
TABLES = {"Args:": "Argument", "Attributes:": "Attribute", "Raises:": "Error"}
WIDTH = 100


def is_ours(thing: Any) -> bool:
    return getattr(thing, "__module__", "").split(".")[0] in ("bench", "ilmnn")


def own_docstring(thing: Any) -> str:
    text = inspect.cleandoc(thing.__doc__ or "")
    # A dataclass with no docstring is given its signature as one.
    return "" if inspect.isclass(thing) and text.startswith(f"{thing.__name__}(") else text


def inline(text: str) -> str:
    return re.sub(r":(?:func|class|meth|attr):(?=`)", "", text).replace("``", "`")


def markdown(docstring: str) -> Iterator[str]:
    """The blocks of a docstring in Google's style."""
    # A block runs up to the next paragraph that is not indented.
    for block in filter(None, re.split(r"\n\n+(?=\S)", docstring)):
        heading, _, body = block.partition("\n")
        body = textwrap.dedent(body)
        if heading in TABLES:
            rows = [f"| {TABLES[heading]} | Meaning |", "|---|---|"]
            for entry in re.split(r"\n+(?=\S)", body):
                name, _, meaning = " ".join(entry.split()).partition(": ")
                rows.append(f"| `{name}` | " + inline(meaning).replace("|", r"\|") + " |")
            yield "\n".join(rows)
        elif heading in ("Example:", "Examples:"):
            yield f"```pycon\n{body}\n```"
        elif re.fullmatch(r"\w+:", heading):
            yield f"**{heading}** {inline(' '.join(body.split()))}"
        else:
            prose, _, formula = block.partition("::\n\n")
            yield inline(prose) + ":" * bool(formula)
            if formula:
                yield f"```text\n{textwrap.dedent(formula)}\n```"


def call(name: str, function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def members(cls: type) -> Iterator[str]:
    """A row for each public method and property."""
    bases = [vars(base) for base in cls.__mro__ if is_ours(base)]
    for name in sorted({name for base in bases for name in base if not name.startswith("_")}):
        member = getattr(cls, name, None)
        if isinstance(member, property | functools.cached_property):
            shown = name
        elif inspect.isroutine(member) and is_ours(member):
            shown = call(name, member)
        else:
            continue
        texts = (own_docstring(base[name]) for base in bases if name in base)
        text = " ".join(inline(next(filter(None, texts), "")).split()).replace("|", r"\|")
        yield f"| `{shown}` | {text} |"


def without_shared_arguments(name: str, docstring: str) -> str:
    shared = set() if name == "bench.run" else set(own_docstring(bench.run).splitlines())
    lines = docstring.splitlines()
    return "\n".join(line for line in lines if not (line.startswith(" ") and line in shared))


def entry(name: str, thing: Any, is_called: bool = True) -> Iterator[str]:
    yield f"### `{name}`"
    if inspect.isclass(thing) and issubclass(thing, Exception):
        yield f"A kind of `{thing.__bases__[0].__name__}`."
    elif is_called and not inspect.isabstract(thing):
        lines = textwrap.fill(call(name, thing), WIDTH, subsequent_indent="    ")
        yield f"```text\n{lines}\n```"
    yield from markdown(without_shared_arguments(name, own_docstring(thing)))
    if inspect.isclass(thing) and (rows := list(members(thing))):
        yield "\n".join(["| Member | Meaning |", "|---|---|", *rows])


def returned_classes(public: list[Any]) -> list[type]:
    """Classes that users get from a function, and never import."""
    returned = (inspect.signature(f).return_annotation for f in public if inspect.isfunction(f))
    return [
        cls
        for cls in dict.fromkeys(returned)
        if inspect.isclass(cls) and is_ours(cls) and cls not in public
    ]


def page() -> Iterator[str]:
    yield INTRODUCTION
    for package in PACKAGES:
        public = {name: getattr(package, name) for name in package.__all__}
        yield f"## `{package.__name__}`"
        for name in sorted(
            public, key=lambda name: (inspect.isclass(public[name]), name != "run", name)
        ):
            yield from entry(f"{package.__name__}.{name}", public[name])
        unimported = [Result] if package is bench else []
        for cls in [*returned_classes(list(public.values())), *unimported]:
            yield from entry(cls.__name__, cls, is_called=False)


if __name__ == "__main__":
    print("\n\n".join(page()))
