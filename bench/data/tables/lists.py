"""The cells of pair lists and score files: flags, numbers, and two columns of names."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.arrays import Array
from bench.data.labels import spelled
from bench.data.options import ReadOptions
from bench.data.tables.column import Column
from bench.data.tables.table_files import read_table
from bench.data.vocabulary import ANSWERS, KINDS, MISSING, squashed
from bench.errors import InputError

_HEAD_ROWS = 2000

# Distinct texts, and positions among them.
Coded = tuple[Array, Array]


def read_list(path: Path, options: ReadOptions) -> tuple[list[Column], str]:
    """The columns that hold anything or have a name, and how they were read."""
    columns, reading = read_table(path, options, "list")
    if all(column.kind == "empty" for column in columns):
        raise InputError("It is empty.")
    pa.default_memory_pool().release_unused()
    return [column for column in columns if column.name or column.kind != "empty"], reading


def counts_rows(column: Column, restarting: bool = False) -> bool:
    """Whether it only numbers the rows, as pandas does; or, ``restarting``, those of each fold."""
    start = column.values(_HEAD_ROWS)
    if len(start) < 3 or start[0] not in (0, 1):
        return False
    is_next = np.diff(start) == 1
    return bool(is_next.mean() > 0.6 and (is_next | (restarting & (start[1:] == start[0]))).all())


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


def _answer(text: str) -> bool | None:
    if number := re.fullmatch(r"([-+−]?[01])([.,]0*)?([eE]\+?0+)?", text):
        return number[1] in ("1", "+1")
    return ANSWERS.get(squashed(text))


def names_kinds(column: Column) -> bool:
    """Whether its cells say in words what a pair is: genuine or impostor, and not yes or no."""
    return column.mostly(lambda cell: squashed(cell) in KINDS)


def is_flag(text: str) -> bool:
    return _answer(text) is not None or squashed(text) in KINDS


def holds_flags(column: Column) -> bool:
    """Not if 0 and 1 are among other numbers, as in folds or scores. Any other cell is a slip."""
    if not column.mostly(is_flag):
        return False
    is_plain = (re.fullmatch(r"-?[0-9]+([.,]0*)?", text) for text in column.coded[0])
    return not (column.distinct > 2 and (column.has_fractions or all(is_plain)))


def flags_in(column: Column, is_opposite: bool = False, allowed: Collection[str] = ()) -> Array:
    """Which pairs are of one person. Opposite, 1 and yes mean two; 'genuine' still means one.

    The texts that are ``allowed`` give None.
    """
    texts, rows = column.coded
    answers = (_answer(text) for text in texts)
    same = [
        KINDS.get(squashed(text)) if answer is None else answer != is_opposite
        for text, answer in zip(texts, answers, strict=True)
    ]
    is_odd = np.array([one is None for one in same]) & ~np.isin(texts, [*allowed])
    if is_odd.any():
        row = int(np.argmax(is_odd[rows]))
        raise InputError(
            f"{column.holding(row)}, where same or different is needed: write 1 or 0, yes or no."
        )
    return np.array(same)[rows]


def refuse_empty(column: Column) -> None:
    texts, rows = column.coded
    if "" in texts:
        row = int(np.argmax((texts == "")[rows]))
        raise InputError(f"{column.holding(row)}: fill it in, or delete the row.")


def both_sides(sides: list[Column]) -> Coded:
    """The names in two columns, and ``(2, n)`` positions among them."""
    (first, in_first), (second, in_second) = (column.coded for column in sides)
    texts = np.append(spelled(first.tolist()), spelled(second.tolist()))
    names, position = np.unique(texts, return_inverse=True)
    position = position.astype(np.int32)
    return names, np.array([position[in_first], position[len(first) :][in_second]])


def renamed(coded: Coded, names: list[str]) -> Coded:
    """With another name for each, where those that now share one are merged."""
    merged, position = np.unique(names, return_inverse=True)
    if len(merged) == len(names) and (merged == names).all():
        return merged, coded[1]
    return merged, position.astype(np.int32)[coded[1]]
