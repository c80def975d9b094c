"""What pair lists and score files share: narrow tables of names, numbers and a flag."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.arrays import Array
from bench.data.messages import listed, quoted
from bench.data.options import ReadOptions
from bench.data.tables.cells import Column, as_floats
from bench.data.tables.table_files import read_table
from bench.data.vocabulary import IMAGE_SUFFIX, MISSING, NUMBER, SIDE_NAME, squashed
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
_EXAMPLES = 64
_PART_ROWS = 2**18


class ListColumn(Column):
    @cached_property
    def sample(self) -> list[str]:
        """Distinct cells from all over the column, without those that stand for no value."""
        rows = np.random.default_rng(0).integers(len(self), size=_EXAMPLES)
        cells = [self.cells[row].as_py() for row in [0, *rows.tolist(), len(self) - 1]]
        texts = dict.fromkeys(str(cell) for cell in cells if cell is not None)
        return [text for text in texts if text.lower() not in MISSING]

    def mostly(self, test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(cell)) for cell in self.sample) > len(self.sample)

    @property
    def is_numeric(self) -> bool:
        return self.mostly(NUMBER.fullmatch)

    @property
    def has_fractions(self) -> bool:
        return self.is_numeric and any(re.search(r"[.,]\d*[1-9]|[eE]-", c) for c in self.sample)

    @property
    def names_files(self) -> bool:
        return self.mostly(IMAGE_SUFFIX.search)

    @property
    def is_side(self) -> bool:
        """Whether it is named as one face of a pair."""
        return bool(SIDE_NAME.fullmatch(squashed(self.name)))

    @property
    def counts_rows(self) -> bool:
        """Whether it only numbers the rows, as pandas and R do."""
        if self.number != 1 or self.is_side or len(self) < 3:
            return False
        start = self.values(_EXAMPLES)
        return bool(start[0] in (0, 1) and (np.diff(start) == 1).all())

    @cached_property
    def coded(self) -> tuple[Array, Array]:
        """The distinct texts, and each row's position among them."""
        whole = self.cells.cast(pa.string()).fill_null("").dictionary_encode().combine_chunks()
        pa.default_memory_pool().release_unused()
        return whole.dictionary.to_numpy(zero_copy_only=False), whole.indices.to_numpy()

    def add_hashes(self, keys: Array) -> None:
        texts, rows = self.coded
        hashes = pd.util.hash_array(texts, categorize=False)
        for start in range(0, len(rows), _PART_ROWS):
            keys[start : start + _PART_ROWS] += hashes[rows[start : start + _PART_ROWS]]

    def holding(self, row: int) -> str:
        return f"{self.place(row)} holds {quoted(self.cells[int(row)].as_py())}"

    def numbers(self) -> Array:
        """NaN where a cell is empty or says that it has no value."""
        found = np.empty(len(self))
        for start in range(0, len(self), _PART_ROWS):
            found[start : start + _PART_ROWS] = as_floats(self.cells[start : start + _PART_ROWS])
        lacking = np.flatnonzero(np.isnan(found))
        for row, cell in zip(lacking.tolist(), self.cells.take(lacking).to_pylist(), strict=True):
            if str(cell).lower().lstrip("+-") not in MISSING:
                raise InputError(f"{self.holding(row)}, which is no number. Mend or delete it.")
            if str(cell).lower().endswith("inf"):
                found[row] = float(cell)
        return found


def _flag(text: str) -> bool | None:
    if number := re.fullmatch(r"([-+−]?[01])([.,]0*)?([eE]\+?0+)?", text):
        return number[1] in ("1", "+1")
    return _WORDS.get(squashed(text))


def names_flags(name: str) -> bool:
    return any(pattern.fullmatch(squashed(name)) for pattern in (_FLAG_NAME, _OPPOSITE_NAME))


def _counts_on(column: ListColumn) -> bool:
    """Whether 0 and 1 are among other numbers, as in folds or scores. Any other cell is a slip."""
    is_plain = (re.fullmatch(r"-?[0-9]+([.,]0*)?", text) for text in column.coded[0])
    return column.distinct > 2 and (column.has_fractions or all(is_plain))


def find_flags(among: Iterable[ListColumn]) -> tuple[ListColumn, Array] | None:
    """The column that says which pairs are of one person, and what it says."""
    found = [c for c in among if c.mostly(lambda cell: _flag(cell) is not None)]
    found = [c for c in found if names_flags(c.name)] or [c for c in found if not _counts_on(c)]
    if len(found) > 1:
        raise InputError(
            f"{listed((column.title for column in found), show=str)} could each say which pairs "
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


def read_list(path: Path, encoding: str | None) -> list[ListColumn]:
    """The columns that hold anything."""
    table = read_table(path, ReadOptions(encoding=encoding), "list")
    columns = [ListColumn(table, position) for position in range(len(table.columns))]
    if not (columns := [column for column in columns if column.sample or column.kind != "empty"]):
        raise InputError("It is empty.")
    pa.default_memory_pool().release_unused()
    return columns
