"""Natural order: s2 before s10."""

import re
from collections.abc import Iterable

_NUMBER = re.compile(r"0*([0-9]+)")


def natural_key(text: str) -> str:
    """Sorts as the text does, but with numbers by value; 007 and 7 fall back on their spelling.

    The key is one string, so that a million labels sort in a second or two.
    """
    return _NUMBER.sub(lambda number: f"\2{chr(len(number[1]))}{number[1]}", text) + "\0" + text


def naturally_sorted(texts: Iterable[str]) -> list[str]:
    return sorted(texts, key=natural_key)


def path_key(path: str) -> str:
    """Natural order folder by folder: all of Ann/ comes before Ann Lee/."""
    return natural_key(path.replace("/", "\1"))
