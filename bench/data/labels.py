"""Labels and other per-face values: text that keeps different people apart, in natural order."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal

import numpy as np

from bench.arrays import Array
from bench.data import limits
from bench.data.vocabulary import SPLITS, split_named
from bench.errors import InputError
from bench.messages import listed, quoted

NUMERIC_ROLES = ("frame", "quality")
_WRITTEN_AS_FLOAT = re.compile(r"-?\d+[.,]0+|-?\d\.\d+e[+-]\d\d|-?\d([.,]\d+)?[eE]\+0\d")
_ROUNDED_BY_SPREADSHEET = re.compile(r"\d([.,]\d{1,5})?E\+\d\d")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
_UNKNOWN = {"-1", "?", "-", "none", "unknown", *_MISSING}
_UNNAMED = {*_UNKNOWN, "unnamed", "unlabelled", "unlabeled", "unassigned"}


def is_whole(values: Array) -> bool:
    if values.dtype.kind != "f":
        return values.dtype.kind in "biu"
    return bool(np.all(np.isfinite(values) & (values == np.rint(values))))


def is_one_hot(values: Array) -> bool:
    """Whether each row of a matrix is zero (or -1) but for a single 1."""
    if values.ndim != 2 or values.dtype.kind not in "biuf" or min(values.shape) < 2:
        return False
    return all(
        np.isin(rows, (-1, 0, 1)).all() and np.all(np.sum(rows == 1, axis=1) == 1)
        for rows in (values[:1], values)
    )


def label_count(array: Array) -> int | None:
    """How many faces the array could label."""
    if array.ndim == 1:
        is_ids = array.dtype.kind in "US" or is_whole(array[~np.isnan(array)])
        return len(array) if is_ids else None
    return next((len(matrix) for matrix in (array, array.T) if is_one_hot(matrix)), None)


def as_text(values: Array) -> Array:
    """One text per value; a missing value becomes the empty text."""
    if values.dtype.kind in "biuf":
        distinct, position = np.unique(values, return_inverse=True)
        return np.array([_text(value) for value in distinct.tolist()], dtype=str)[position]
    items = values.tolist()
    code: dict[object, int] = {}
    position = np.array([code.setdefault(item, len(code)) for item in items], dtype=np.intp)
    return spelled([_text(item) for item in code])[position]


def spelled(distinct: list[str]) -> Array:
    """Texts with accents and spaces spelled one way, and 7.0 as 7 if all are written so."""
    texts = [unicodedata.normalize("NFC", text).replace("\xa0", " ") for text in distinct]
    if len(longest := max(texts, key=len, default="")) > limits.LABEL_CHARACTERS:
        raise InputError(
            f"{quoted(longest)} is past the limit of {limits.LABEL_CHARACTERS} characters for "
            "a label or a name. Is a quotation mark left open?"
        )
    if all(_WRITTEN_AS_FLOAT.fullmatch(text) for text in texts):
        numbers = [Decimal(text.replace(",", ".")) for text in texts]
        if all(number == int(number) for number in numbers):
            texts = [str(int(number)) for number in numbers]
    return np.array(texts, dtype=str)


def _text(value: object) -> str:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise InputError(f"The text {value[:40]!r} is not UTF-8. Save it as str.") from None
    if isinstance(value, float):
        return "" if np.isnan(value) else str(int(value) if value.is_integer() else value)
    return "" if value is None or str(value) == "<NA>" else str(value)


def as_labels(values: Array) -> Array:
    """A vector of labels or a one-hot matrix, as text."""
    if values.ndim == 2 and 1 in values.shape:
        values = values.ravel()
    for matrix in (values, values.T):
        if is_one_hot(matrix):
            return as_text(matrix.argmax(axis=1))
    if values.ndim != 1:
        raise InputError(
            f"Labels must be one value per face, or one-hot rows; these have shape {values.shape}."
        )
    if values.dtype.kind == "f" and np.any(np.abs(values) > 2 / np.finfo(values.dtype).eps):
        raise InputError(
            f"The labels are too large for {values.dtype}, which rounds different ids to one. "
            "Save them as integers or text."
        )
    return as_text(values)


def as_column(role: str, values: Array, place: Callable[[int], str] | None = None) -> Array:
    """The values of a ``Faces.columns`` entry, checked. ``place`` names a row in a message."""

    def refuse(is_bad: Array, fault: str) -> None:
        for row in np.flatnonzero(is_bad)[:1].tolist():
            raise InputError(f"{place(row) if place else f'Face {row + 1}'} {fault}.")

    if role in NUMERIC_ROLES:
        try:
            numbers = values.astype(float)
        except (TypeError, ValueError):
            numbers = np.full(len(values), np.inf)
        is_still = np.isnan(numbers) & (role == "frame")
        refuse(~np.isfinite(numbers) & ~is_still, f"has no {role}, which must be a number")
        refuse((numbers < 0) & (role == "quality"), "has a negative quality, which is no weight")
        return numbers.astype(np.int64) if role == "frame" and is_whole(numbers) else numbers
    texts = as_text(values)
    distinct, position = np.unique(texts, return_inverse=True)
    if role != "group":
        refuse(np.isin(np.char.lower(distinct), list(_MISSING))[position], f"has no {role}")
    if role != "split":
        return texts
    if unknown := [text for text in distinct if not split_named(text)]:
        raise InputError(f"The split holds {listed(unknown)}, but takes only {', '.join(SPLITS)}.")
    return np.array([split_named(text) for text in distinct])[position]


def same_grouping(first: Array, second: Array) -> bool:
    pairs = set(zip(first.tolist(), second.tolist(), strict=True))
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def folded(text: str, match_case: bool = False) -> str:
    """What names share that differ only in letter case or Unicode form."""
    plain = text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\u2019", "'")
    return plain if match_case else plain.casefold()


def spelled_alike(distinct: list[str], match_case: bool) -> tuple[list[str], list[str]]:
    """Each name as the first of its spellings, and a warning if any has several."""
    first: dict[str, str] = {}
    plain = (folded(text, match_case) for text in distinct)
    names = list(map(first.setdefault, plain, distinct))
    merged = [f"{quoted(a)} is {quoted(b)}" for a, b in zip(distinct, names, strict=True) if a != b]
    warning = (
        "Names that differ only in letter case or Unicode form are taken as one: "
        f"{listed(merged, 3, str)}. If case tells people apart, pass --match-case."
    )
    return names, [warning] * bool(merged)


def one_spelling(texts: Array, match_case: bool) -> tuple[Array, list[str]]:
    """The same for a value per row."""
    distinct = sorted(set(texts.tolist()))
    names, warnings = spelled_alike(distinct, match_case)
    return np.array(names)[np.searchsorted(distinct, texts)] if warnings else texts, warnings


def unknown_among(people: list[str]) -> list[str]:
    """The labels by which people and tools say that nobody has named a face."""
    return [person for person in people if person.strip().casefold() in _UNNAMED]


def doubts(people: list[str]) -> list[str]:
    """Warnings about labels that may not mean what they are taken to mean."""
    found = []
    spellings = defaultdict(list)
    for person in people:
        spellings[" ".join(folded(person).split()).rstrip(".")].append(person)
    if alike := [person for group in spellings.values() if len(group) > 1 for person in group]:
        found.append(
            f"{listed(alike)} differ only in case, spaces or marks, and are different people."
        )
    if unknown := [person for word in sorted(_UNKNOWN) for person in spellings.get(word, ())]:
        found.append(
            f"All faces labelled {listed(unknown)} count as one person. "
            "If the label means that the person is unknown, leave those faces out."
        )
    if rounded := list(filter(_ROUNDED_BY_SPREADSHEET.fullmatch, people)):
        found.append(
            f"{listed(rounded)} look like long ids that a spreadsheet rounded, "
            "which merges different people. Export the column as text."
        )
    return found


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
