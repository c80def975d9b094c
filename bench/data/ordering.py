"""Natural order: s2 before s10."""

import functools
import re

_NUMBER = re.compile(r"0*([0-9]+)")


def natural_key(text: str) -> str:
    """Sorts as the text does, but with numbers by value; 007 and 7 fall back on their spelling.

    The key is one string, so that a million labels sort in a second or two.
    """
    stem = text.rstrip("0123456789")
    if stem == text:
        return f"{_numbers_by_length(text)}\0{text}"
    number = text[len(stem) :].lstrip("0") or "0"
    return f"{_numbers_by_length(stem)}\2{chr(len(number))}{number}\0{text}"


# Labels mostly share what comes before their last number.
@functools.lru_cache(maxsize=1024)
def _numbers_by_length(text: str) -> str:
    return _NUMBER.sub(lambda number: f"\2{chr(len(number[1]))}{number[1]}", text)


def path_key(path: str) -> str:
    """Natural order folder by folder: all of Ann/ comes before Ann Lee/."""
    return natural_key(path.replace("/", "\1"))
