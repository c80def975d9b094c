"""The fields of a command's inputs as its flags, and back again as words."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import MISSING, Field, fields
from typing import Annotated, Any

import typer

from bench.api.inputs import DataInputs
from bench.data.options import ReadOptions
from bench.errors import InputError

Command = Callable[..., None]
_READING = {field.name: field for field in fields(ReadOptions)}


def flag(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def switch(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def with_inputs(kind: type[DataInputs]) -> Callable[[Command], Command]:
    """Give a command that takes its inputs a flag for each of their fields."""
    options = {field.name: field for field in fields(kind) if field.metadata}

    def decorate(command: Command) -> Command:
        def with_flags(**typed: Any) -> None:
            for name in kind.arguments:
                if (value := typed.pop(f"{name}_")) is not None:
                    if typed.get(name) is not None:
                        raise InputError(f"The {name} is given twice: leave out --{name}.")
                    typed[name] = value
            given = {name: value for name, value in typed.items() if value not in (None, [], ())}
            # The flag of a field that is on by default turns it off.
            own = {
                k: not v if options[k].default is True else v
                for k, v in given.items()
                if k in options
            }
            command(kind(**own, reading={k: v for k, v in given.items() if k in _READING}))

        arguments = [_argument(options[name]) for name in kind.arguments]
        flagged = [f for f in options.values() if f.default is None or f.name not in kind.arguments]
        parameters = [*arguments, *map(_flag, [*flagged, *map(_READING.__getitem__, kind.reads)])]
        functools.update_wrapper(with_flags, command)
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_flags

    return decorate


def _parameter(name: str, default: Any, annotation: Any) -> inspect.Parameter:
    default = inspect.Parameter.empty if default is MISSING else default
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )


def _argument(field: Field[Any]) -> inspect.Parameter:
    shown = typer.Argument(metavar=field.name.upper(), help=field.metadata["help"])
    return _parameter(f"{field.name}_", field.default, Annotated[str | None, shown])


def _flag(field: Field[Any]) -> inspect.Parameter:
    about, default = field.metadata, field.default
    name, is_switch = about.get("flag", "--" + field.name.replace("_", "-")), not about["metavar"]
    if is_switch and default is None:
        name += f"/--no-{name[2:]}"
    typed = about.get("typed") or (bool if is_switch else list[str] if default == () else str)
    shown = typer.Option(
        name,
        metavar=about["metavar"],
        help=about["help"],
        show_default=not is_switch and bool(default),
        rich_help_panel="Reading the data" if field in _READING.values() else about.get("panel"),
    )
    default = False if default is True else None if default == () else default
    return _parameter(field.name, default, Annotated[typed | None, shown])


def words(inputs: DataInputs, given: dict[str, Any]) -> Iterator[str]:
    """What was typed to give these values."""
    for name, value in given.items():
        word = inputs.flag(name)
        if isinstance(value, bool):
            yield word if value or word.startswith("--no-") else f"--no-{word[2:]}"
        else:
            for one in value if isinstance(value, list) else [value]:
                yield from (word, str(one))
