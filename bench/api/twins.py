"""A command's Python twin, and what a command shows while the work that they share goes on."""

import functools
import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import MISSING, Field, fields
from inspect import Parameter
from typing import TYPE_CHECKING, Any, TypeVar

from bench.api.inputs import DataInputs

if TYPE_CHECKING:
    from bench.data.faces import Faces
    from bench.running.execution import Progress

Given = TypeVar("Given", bound=DataInputs)
T = TypeVar("T")


class Watcher:
    """Told what is going on. This one, Python's, says nothing."""

    def read(self, faces: "Faces") -> None:
        """Before the long work, so that a misreading is seen before its results are."""

    def note(self, sentences: Sequence[str]) -> None:
        """What has been found out about the data since it was read."""

    def working(self, doing: str) -> AbstractContextManager["Progress"]:
        return nullcontext(lambda done, cached, total: None)


SILENT = Watcher()


def twin(kind: type[Given]) -> Callable[[Callable[[Given], T]], Callable[..., T]]:
    """Give a function of inputs their fields as its arguments, with their help in its docstring."""
    options = {f.name: f for f in fields(kind) if f.metadata}
    names = [*kind.positional, *(name for name in options if name not in kind.positional)]
    parameters = [parameter(n, options[n].default, by_position=n in kind.positional) for n in names]
    parameters.append(Parameter("reading", Parameter.VAR_KEYWORD))
    meanings = [f"{name}: {_meaning(options[name])}" for name in names]
    meanings.append("**reading: How to read the data; see `load`.")

    def decorate(function: Callable[[Given], T]) -> Callable[..., T]:
        signature = inspect.signature(function).replace(parameters=parameters)

        @functools.wraps(function)
        def call(*positional: Any, **keywords: Any) -> T:
            return function(kind(**signature.bind(*positional, **keywords).arguments))

        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__doc__ = "\n    ".join([f"{inspect.getdoc(function)}\n\nArgs:", *meanings])
        return call

    return decorate


def parameter(name: str, default: Any, by_position: bool = False, **more: Any) -> Parameter:
    kind = Parameter.POSITIONAL_OR_KEYWORD if by_position else Parameter.KEYWORD_ONLY
    return Parameter(name, kind, default=Parameter.empty if default is MISSING else default, **more)


def _meaning(option: Field[Any]) -> str:
    text = option.metadata["help"] + " May be a list." * ("many" in option.metadata)
    if option.default is True:  # its flag turns it off
        text = f"If False: {text[0].lower()}{text[1:]}"
    return f"{text} {option.metadata.get('python', '')}".strip()
