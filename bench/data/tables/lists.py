"""What pair lists and score files share: narrow tables of names, numbers and a flag."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.arrays import Array
from bench.data.options import ReadOptions
from bench.data.tables.column import Column, titles
from bench.data.tables.table_files import read_table
from bench.data.vocabulary import MISSING, NUMBER, names_side, squashed
from bench.errors import InputError

_SAME = "true t yes y same match matched genuine mated mate positive pos target client wahr vrai"
_DIFFERENT = (
    "false f no n different diff mismatch mismatched nonmatch nomatch notsame impostor imposter "
    "nonmated nonmate negative neg nontarget falsch faux"
)
_WORDS = dict.fromkeys(_SAME.split(), True) | dict.fromkeys(_DIFFERENT.split(), False)
_FLAG_NAME = re.compile(
    r"(is)?(same|match|genuine|mated?)(person|identity|id)?|(true|pair)?labels?"
    r"|target|y|ytrue|(ground)?truth|gt|actual|flag|class|type"
)
_OPPOSITE_NAME = re.compile(r"(is)?(diff(erent)?|impost[eo]r|mismatch|non(match|mated))")


def read_list(path: Path, encoding: str | None) -> tuple[list[Column], str]:
    """The columns that hold anything, and how they were read."""
    columns, reading = read_table(path, ReadOptions(encoding=encoding), "list")
    if not (columns := [column for column in columns if column.kind != "empty"]):
        raise InputError("It is empty.")
    pa.default_memory_pool().release_unused()
    return columns, reading


def counts_rows(column: Column) -> bool:
    """Whether it only numbers the rows, as pandas and R do."""
    if column.number != 1 or names_side(column.name) or len(column) < 3:
        return False
    start = column.values(64)
    return bool(start[0] in (0, 1) and (np.diff(start) == 1).all())


def numbers_in(column: Column) -> Array:
    """NaN where a cell is empty or says that it has no value."""
    found = np.require(column.values(), requirements="W")
    lacking = np.flatnonzero(np.isnan(found))
    for row, cell in zip(lacking.tolist(), column.cells.take(lacking).to_pylist(), strict=True):
        if str(cell).lower().lstrip("+-") not in MISSING:
            raise InputError(f"{column.holding(row)}, which is no number. Mend or delete it.")
        if str(cell).lower().endswith("inf"):
            found[row] = float(cell)
    return found


def _flag(text: str) -> bool | None:
    if number := re.fullmatch(r"([-+−]?[01])([.,]0*)?([eE]\+?0+)?", text):
        return number[1] in ("1", "+1")
    return _WORDS.get(squashed(text))


def names_flags(name: str) -> bool:
    return any(pattern.fullmatch(squashed(name)) for pattern in (_FLAG_NAME, _OPPOSITE_NAME))


def _counts_on(column: Column) -> bool:
    """Whether 0 and 1 are among other numbers, as in folds or scores. Any other cell is a slip."""
    is_plain = (re.fullmatch(r"-?[0-9]+([.,]0*)?", text) for text in column.coded[0])
    return column.distinct > 2 and (column.has_fractions or all(is_plain))


def find_flags(among: Iterable[Column]) -> tuple[Column, Array] | None:
    """The column that says which pairs are of one person, and what it says."""
    found = [c for c in among if c.mostly(lambda cell: _flag(cell) is not None)]
    found = [c for c in found if names_flags(c.name)] or [c for c in found if not _counts_on(c)]
    if len(found) > 1:
        raise InputError(
            f"{titles(found)} could each say which pairs "
            "are of one person. Call the right one 'same', and no other."
        )
    if not found:
        return None
    [column] = found
    texts, rows = column.coded
    known = np.array([_flag(text) is not None for text in texts])
    if not known.all():
        raise InputError(
            f"{column.holding(int(np.argmin(known[rows])))}, where same or different is needed: "
            "write 1 or 0, true or false."
        )
    same = np.array([_flag(text) for text in texts])
    if _OPPOSITE_NAME.fullmatch(squashed(column.name)):
        # Under 'impostor', 1 and yes mean two people; the word 'genuine' still means one.
        answers = ("true", "false", "t", "f", "yes", "no", "y", "n")
        same ^= [bool(NUMBER.fullmatch(text)) or text.lower() in answers for text in texts]
    return column, same[rows]
