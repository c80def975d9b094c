"""The fields of a command's inputs as its flags, and back again as words."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import Field, fields
from typing import Annotated, Any

import typer

from bench.api.inputs import DataInputs, flag_of, number_type
from bench.api.twins import parameter
from bench.data.options import ReadOptions
from bench.errors import InputError

Command = Callable[..., None]
_READING = {field.name: field for field in fields(ReadOptions)}
_PANELS = {
    "What to take": ("data", "embeddings", "run", "pairs", "skip_missing", "scores", "impostors"),
    "What to write": ("out", "overwrite", "thumbnails"),
    "Computing": ("jobs", "cache", "scheduler", "memory_mb", "cell_timeout"),
    "Reading the data": (*_READING,),
}


def flag(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


def switch(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def with_inputs(kind: type[DataInputs]) -> Callable[[Command], Command]:
    """Give a command that takes its inputs a flag for each of their fields."""
    options = {field.name: field for field in fields(kind) if field.metadata}
    flagged = [f for f in options.values() if f.default is None or f.name not in kind.arguments]
    parameters = [_argument(options[name]) for name in kind.arguments]
    parameters += map(_flag, [*flagged, *(_READING[name] for name in kind.reads)])

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**typed: Any) -> None:
            # Only what was typed, so that no default overrides what a run remembers.
            given = {p.name: v for p in parameters if (v := typed[p.name]) not in (p.default, [])}
            for name in kind.arguments:
                if f"{name}_" in given:
                    if name in given:
                        raise InputError(f"The {name} is given twice: leave out --{name}.")
                    given[name] = given.pop(f"{name}_")
            reading = {name: given.pop(name) for name in kind.reads if name in given}
            turned_off = {name: False for name in given if options[name].default is True}
            command(kind(**given | turned_off, reading=reading))

        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {p.name: p.annotation for p in parameters}
        return with_flags

    return decorate


def _argument(field: Field[Any]) -> inspect.Parameter:
    shown = typer.Argument(metavar=field.name.upper(), help=field.metadata["help"])
    typed: Any = list[str] if "many" in field.metadata else str
    return parameter(f"{field.name}_", field.default, annotation=Annotated[typed | None, shown])


def _flag(field: Field[Any]) -> inspect.Parameter:
    about, default = field.metadata, field.default
    name, is_switch = flag_of(field), not about["metavar"]
    if is_switch and default is None:
        name += f"/--no-{name[2:]}"
    typed: Any = bool if is_switch else number_type(field) or str
    if "many" in about or default == ():
        typed, default = list[typed], None
    shown = typer.Option(
        name,
        metavar=about["metavar"],
        help=about["help"] + " Repeatable." * ("many" in about),
        show_default=not is_switch and bool(default),
        rich_help_panel=next((title for title in _PANELS if field.name in _PANELS[title]), None),
    )
    default = False if default is True else default  # its flag turns it off
    return parameter(field.name, default, annotation=Annotated[typed | None, shown])


def words(inputs: DataInputs, given: dict[str, Any]) -> Iterator[str]:
    """What was typed to give these values."""
    for name, value in given.items():
        word = inputs.flag(name)
        if isinstance(value, bool):
            yield word if value or word.startswith("--no-") else f"--no-{word[2:]}"
        else:
            for one in value if isinstance(value, list) else [value]:
                yield from (word, str(one))
