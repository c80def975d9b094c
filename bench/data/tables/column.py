"""One column of a table, or one variable with an entry per face, and what its cells look like."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.arrays import Array
from bench.data.labels import as_labels, is_whole, spelled
from bench.data.vocabulary import IMAGE_SUFFIX, MISSING, NUMBER, meaning_of
from bench.errors import InputError
from bench.messages import listed, quoted, shell_word

Kind = Literal["empty", "number", "vector", "file", "image", "text"]

FIRST_ROWS = 1000
PART_ROWS = 2**18
GROUPED = r"^-?[1-9]\d{0,2}(,\d{3})+$"
# What programs print around a list: array(, np.float32(, dtype=float32, device='cuda:0'.
WRAPPING = (
    r"(dtype|shape|device|\w*grad\w*)=(\([^)]*\)|<[^>]*>|'[^']*'|[\w.]+)|[A-Za-z][\w.]*\(|[(){};|]"
)
_EXAMPLES = 32
FEWEST_IN_VECTOR = 4
_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
# CSV that is written for spreadsheets has a ' before what they would take for a formula.
_GUARDED = r"^'([-+=@])"


class Column:
    """Text files give cells of trimmed text, so that 007 stays 007.

    Attributes:
        number: Its position from 1; 0 for a variable.
        lines: The line of the file that each row is on, if each has one.
        meaning: What the name says, as ``meaning_of`` gives it.
        prefix: What a flag needs before its number, where that would mean another table's column.
    """

    def __init__(
        self, name: str, cells: pa.ChunkedArray, number: int = 0, lines: Sequence[int] = ()
    ) -> None:
        self.name, self.cells, self.number, self.lines = name, cells, number, lines
        self.title = quoted(name) if name else f"column {number}"
        self.meaning = meaning_of(name)
        self.prefix = ""
        self.is_nameless = not name.strip("0123456789")
        self.is_text = cells.type in (pa.string(), pa.large_string())

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def argument(self) -> str:
        """What to type after a flag to mean this one."""
        is_numbered = self.number and self.is_nameless
        return shell_word(self.prefix + (str(self.number) if is_numbered else self.name))

    def among(self, kept: Array) -> "Column":
        """With only the rows that are marked."""
        lines = np.asarray(self.lines)[kept] if len(self.lines) else ()
        return Column(self.name, self.cells.filter(kept), self.number, lines)  # type: ignore[arg-type]

    def place(self, row: int) -> str:
        line = f"Line {self.lines[row]}" if len(self.lines) else f"Row {row + 1}"
        return f"{line}, {self.title},"

    def holding(self, row: int) -> str:
        cell = self.cells[int(row)].as_py()
        held = "is empty or NaN" if cell in (None, "") else f"holds {quoted(cell)}"
        return f"{self.place(row)} {held}"

    @cached_property
    def examples(self) -> list[str]:
        """Cells from all over the column, but for empty ones."""
        # Even steps could meet only the diagonal of a list of all pairs.
        drawn = np.random.default_rng(0).choice(len(self), min(len(self), _EXAMPLES), replace=False)
        # Arrow's take would first copy all the column's chunks into one.
        cells = [self.cells[row].as_py() for row in sorted({0, *drawn.tolist()})]
        if not any(cells) and self.is_text:
            cells = self.cells.filter(pc.not_equal(self.cells, ""))[:_EXAMPLES].to_pylist()
        return [str(cell) for cell in cells if cell not in (None, "")]

    def mostly(self, test: Callable[[str], object]) -> bool:
        """Whether most of the different values among the examples pass the test."""
        cells = {cell for cell in self.examples if cell.lower() not in MISSING}
        return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)

    @property
    def is_numeric(self) -> bool:
        """Unlike ``kind``, true even if a word such as 'failed' recurs among the numbers."""
        return self.mostly(NUMBER.fullmatch)

    @cached_property
    def has_fractions(self) -> bool:
        numbers = _parsed(pa.chunked_array([self.examples], pa.string())).to_numpy()
        return self.is_numeric and not is_whole(numbers[np.isfinite(numbers)])

    def refuse_slip(self) -> None:
        """Among numbered folds or templates, a lone word would count as one more."""
        if self.is_numeric and len(odd := np.flatnonzero(~np.isfinite(self.values()))) == 1:
            raise InputError(f"{self.holding(odd[0])}, where the others hold numbers. Mend it.")

    @cached_property
    def kind(self) -> Kind:
        """What most of the cells hold."""
        kind = inner = self.cells.type
        while hasattr(inner, "value_type"):
            inner = inner.value_type
        if self.cells.null_count == len(self) or (self.is_text and not self.examples):
            return "empty"
        if _is_number(inner) or (inner is not kind and pa.types.is_boolean(inner)):
            return "number" if inner is kind else "vector"
        if kind in (pa.binary(), pa.large_binary()):
            is_file = pc.max(pc.binary_length(self.cells)).as_py() > 100
            return "image" if is_file and self.meaning != "features" else "text"
        return self._kind_of_text() if self.is_text else "text"

    def _kind_of_text(self) -> Kind:
        cells = [cell for cell in self.examples if cell.lower() not in MISSING]
        lists = [cell for cell in cells if len(cell) > 6 and self._is_list(cell)]
        if lists and 2 * len(lists) >= len([cell for cell in cells if cell != "[]"]):
            return "vector"
        words = [cell for cell in cells if not NUMBER.fullmatch(cell)]
        # A lone word among numbers is a slip, to be reported; one that recurs is somebody's name.
        if not words or (
            2 * len(words) < len(cells) and pc.sum(pc.equal(self.cells, words[0])).as_py() == 1
        ):
            return "number"
        return "file" if self.mostly(IMAGE_SUFFIX.search) else "text"

    def _is_list(self, cell: str) -> bool:
        items = _items(cell[:400])
        fewest = 2 if self.meaning == "features" and cell[0] == "[" else FEWEST_IN_VECTOR
        is_numbers = all(NUMBER.fullmatch(item) or item == "nan" for item in items[:3])
        return len(items) >= fewest and is_numbers and not re.match(GROUPED, cell)

    @property
    def length(self) -> int:
        """The number of values in one cell."""
        if self.is_text:
            return max(len(_items(cell)) for cell in self.examples)
        return int(np.size(self.cells.drop_null()[0].as_py()))

    @cached_property
    def coded(self) -> tuple[Array, Array]:
        """The distinct cells as they are written, and each row's position among them."""
        whole = self.cells.cast(pa.string()).fill_null("").dictionary_encode().combine_chunks()
        plain = pc.replace_substring_regex(whole.dictionary, _GUARDED, r"\1")
        pa.default_memory_pool().release_unused()
        return plain.to_numpy(zero_copy_only=False), whole.indices.to_numpy()

    @cached_property
    def texts(self) -> Array:
        """The cells as labels."""
        if self.is_text:
            return spelled(self.coded[0].tolist())[self.coded[1]]
        if self.kind == "number" and not self.cells.null_count:
            return as_labels(self.cells.to_numpy())
        cells = self.cells.to_pylist()
        plain = [str(cell) if isinstance(cell, list | dict) else cell for cell in cells]
        return as_labels(np.array(plain, dtype=object))

    def values(self, stop: int | None = None) -> Array:
        """As floats, with NaN for what is no number."""
        cells = self.cells[:stop]
        found = np.full(len(cells), np.nan)
        for start in range(0, len(cells), PART_ROWS) if self.is_text else ():
            found[start : start + PART_ROWS] = _parsed(cells[start : start + PART_ROWS]).to_numpy()
        return np.asarray(cells.to_numpy(), float) if _is_number(cells.type) else found

    @cached_property
    def distinct(self) -> int:
        if pa.types.is_nested(self.cells.type):
            return len(set(map(str, self.cells.to_pylist())))
        return len(self.cells.unique())

    @property
    def repeats(self) -> bool:
        return self.kind not in ("vector", "image") and self.distinct < len(self)

    @cached_property
    def is_whole(self) -> bool:
        parts = map(self.values, (FIRST_ROWS, None))
        return self.kind == "number" and all(is_whole(part[~np.isnan(part)]) for part in parts)

    @property
    def is_discrete(self) -> bool:
        return self.kind in ("text", "file") or self.is_whole

    @property
    def forms_groups(self) -> bool:
        """Whether the values could say who is who."""
        return self.is_discrete and self.repeats and self.distinct > 1


def _is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _items(text: str) -> list[str]:
    return re.sub(rf"{WRAPPING}|[\[\],]", " ", text).split()


def _parsed(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
        is_number = pc.match_substring_regex(cells, _PLAIN_NUMBER)
        return pc.if_else(is_number, cells, None).cast(pa.float64())


def stacked(tables: list[list[Column]]) -> list[Column]:
    """Tables one below the other, with the columns that all of them have."""
    if len(tables) == 1:
        return tables[0]
    each = [{column.name or column.number: column for column in table} for table in tables]
    found = []
    for key in (key for key in each[0] if all(key in table for table in each)):
        parts = [part for table in each for part in table[key].cells.cast(pa.string()).chunks]
        found.append(Column(each[0][key].name, pa.chunked_array(parts), each[0][key].number))
    if not found or len({len(table) for table in tables if not table[0].name}) > 1:
        raise InputError("These files do not have the same columns.")
    return found


def titles(several: Sequence[Column], most: int = 5) -> str:
    return listed(several, most, lambda column: column.title)


def flags_for(flag: str, several: Sequence[Column]) -> str:
    """The flag as it must be typed to mean all of these: many columns go by ranges of numbers."""
    numbers = sorted(column.number for column in several if column.number)
    if len(numbers) <= 3:
        return " ".join(f"{flag} {column.argument}" for column in several)
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    flag += f" {several[0].prefix}"
    return " ".join(f"{flag}{run[0]}" + f"-{run[-1]}" * (len(run) > 1) for run in runs)
