"""Small pieces of messages."""

import os
import shlex
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from bench.errors import InputError

BY_NAME = "by name"
_LONGEST_QUOTE = 120


class Guess(str):
    """A sentence on how data was read that rests on a look at its values or shapes."""


def guesses_in(reading: Iterable[str]) -> tuple[str, ...]:
    return tuple(str(sentence) for sentence in reading if isinstance(sentence, Guess))


def quoted(text: object) -> str:
    """A user's text on one line, with control characters made visible."""
    plain = str(text)
    return repr(plain if len(plain) <= _LONGEST_QUOTE else plain[:_LONGEST_QUOTE] + "...")


def listed(texts: Iterable[Any], most: int = 4, show: Callable[[Any], str] = quoted) -> str:
    items = list(texts)
    shown = ", ".join(map(show, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def shell_word(text: str) -> str:
    """Text as it must be typed after a flag. Windows' cmd knows only double quotes."""
    word = shlex.quote(text)
    return f'"{text}"' if os.name == "nt" and word != text else word


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sized(shape: Iterable[int]) -> str:
    return "x".join(map(str, shape))


def described(arrays: dict[str, Any]) -> str:
    return listed(arrays, 8, lambda name: f"{quoted(name)} ({sized(arrays[name].shape)})")


def one_line(error: BaseException) -> str:
    return " ".join(str(error).split()).rstrip(".")[:200] or type(error).__name__


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Report a parser's failure as bad input. On damaged bytes, parsers raise every type."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Cannot be read as {kind} ({one_line(error)}). It may be damaged or cut short: "
            "save or download it again."
        ) from error


@contextmanager
def about(name: object) -> Iterator[None]:
    """Start the messages raised inside with the name of the file that they concern."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error.__cause__
    except OSError as error:
        raise InputError(f"{name}: {one_line(error)}.") from error
