"""A table's cells as numbers, lists or text, or a message that names the cell."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.arrays import Array
from bench.data import limits
from bench.data.labels import as_labels, is_whole, spelled
from bench.data.messages import Guess, quoted
from bench.data.options import ReadOptions
from bench.data.roles.evidence import EXAMPLES, Entries, Kind, are_files
from bench.data.tables.table_files import Holds, TableFile, read_table
from bench.data.vocabulary import MISSING, NUMBER, meaning_of
from bench.errors import InputError

_FEWEST_IN_VECTOR = 4
_BLOCK_BYTES = 2**22
_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"^-?[1-9]\d{0,2}(,\d{3})+$"
# What programs print around a list: array(, np.float32(, dtype=float32, device='cuda:0'.
_WRAPPING = (
    r"(dtype|shape|device|\w*grad\w*)=(\([^)]*\)|<[^>]*>|'[^']*'|[\w.]+)|[A-Za-z][\w.]*\(|[(){};|]"
)
_WITH_DECIMAL_COMMAS = re.compile(r"(-?\d+(,\d+)?([eE][-+]?\d+)?([;|] ?| |$))+")
# CSV that is written for spreadsheets has a ' before what they would take for a formula.
_GUARDED = r"^'([-+=@])"
_SKIP = "leave such rows out with --skip-incomplete"


def _is_text(cells: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def _is_number(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def _items(text: str) -> list[str]:
    return re.sub(rf"{_WRAPPING}|[\[\],]", " ", text).split()


class Column(Entries):
    def __init__(self, table: TableFile, position: int) -> None:
        self.table, self.cells, self.number = table, table.columns[position], position + 1
        self.name = table.header[position]
        self.title = quoted(self.name) if self.name else f"column {self.number}"
        # The fields of a struct are named face.embedding, face.box.x and so on.
        self.meaning = meaning_of(self.name)
        if self.meaning is None and self.name in table.nested:
            self.meaning = meaning_of(self.name.rpartition(".")[2])

    def __len__(self) -> int:
        return len(self.cells)

    def place(self, row: int) -> str:
        return f"{self.table.place(row)}, {self.title},"

    @cached_property
    def examples(self) -> list[str]:
        # Arrow's take would first copy all the column's chunks into one.
        cells = [self.cells[r].as_py() for r in range(0, len(self), max(1, len(self) // EXAMPLES))]
        if not any(cells) and _is_text(self.cells):
            cells = self.cells.filter(pc.not_equal(self.cells, ""))[:EXAMPLES].to_pylist()
        return [str(cell) for cell in cells if cell not in (None, "")]

    @cached_property
    def kind(self) -> Kind:
        """What most of the cells hold."""
        kind = self.cells.type
        if self.cells.null_count == len(self):
            return "empty"
        if _is_number(kind):
            return "number"
        if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
            is_file = pc.max(pc.binary_length(self.cells)).as_py() > 100
            return "image" if is_file and self.meaning != "features" else "text"
        inner = kind
        while hasattr(inner, "value_type"):
            inner = inner.value_type
        if inner is not kind and (_is_number(inner) or pa.types.is_boolean(inner)):
            return "vector"
        return self._kind_of_text() if _is_text(self.cells) else "text"

    def _kind_of_text(self) -> Kind:
        if not self.examples:
            return "empty"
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
        return "file" if are_files(cells) else "text"

    def _is_list(self, cell: str) -> bool:
        items = _items(cell[:400])
        fewest = 2 if self.meaning == "features" and cell[0] == "[" else _FEWEST_IN_VECTOR
        is_numbers = all(NUMBER.fullmatch(item) or item == "nan" for item in items[:3])
        return len(items) >= fewest and is_numbers and not re.match(_GROUPED, cell)

    @cached_property
    def texts(self) -> Array:
        if self.kind == "vector":
            return as_labels(vectors(self))
        if _is_text(self.cells):
            coded = self.cells.fill_null("").combine_chunks().dictionary_encode()
            plain = pc.replace_substring_regex(coded.dictionary, _GUARDED, r"\1")
            return spelled(plain.to_pylist())[coded.indices.to_numpy()]
        if self.kind == "number" and not self.cells.null_count:
            return as_labels(self.cells.to_numpy())
        cells = self.cells.to_pylist()
        plain = [str(cell) if isinstance(cell, list | dict) else cell for cell in cells]
        return as_labels(np.array(plain, dtype=object))

    def values(self, stop: int | None = None) -> Array:
        return as_floats(self.cells[:stop])

    @cached_property
    def distinct(self) -> int:
        if pa.types.is_nested(self.cells.type):
            return len(set(map(str, self.cells.to_pylist())))
        return len(self.cells.unique())

    @property
    def is_short(self) -> bool:
        return (
            _is_text(self.cells)
            and pc.max(pc.utf8_length(self.cells)).as_py() <= limits.LABEL_CHARACTERS
        )

    @property
    def length(self) -> int:
        if _is_text(self.cells):
            return max(len(_items(cell)) for cell in self.examples)
        return int(np.size(self.cells.drop_null()[0].as_py()))


def read_columns(path: Path, options: ReadOptions, holds: Holds = None) -> list[Column]:
    """Without the empty columns that a spreadsheet leaves at either side."""
    table = read_table(path, options, holds)
    columns = [Column(table, position) for position in range(len(table.columns))]
    used = [n for n, column in enumerate(columns) if column.name or column.kind != "empty"]
    return columns[used[0] : used[-1] + 1] if used else columns


def _cast(cells: pa.ChunkedArray) -> pa.ChunkedArray | None:
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def as_floats(cells: pa.ChunkedArray) -> Array:
    """NaN for what is no number."""
    if not (_is_text(cells) or _is_number(cells.type)):
        return np.full(len(cells), np.nan)
    if _is_text(cells) and (parsed := _cast(cells)) is not None:
        cells = parsed
    elif _is_text(cells):
        cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
        cells = _cast(pc.if_else(pc.match_substring_regex(cells, _PLAIN_NUMBER), cells, None))
    return np.asarray(cells.to_numpy(), dtype=float)


def _fits_bytes(values: Array) -> bool:
    return bool(values.min() >= 0 and values.max() <= 255 and is_whole(values))


def numbers(columns: Sequence[Column], may_lack: bool = False) -> Array:
    """The columns side by side, with decimal commas understood if the table uses them alone."""
    plain = [c.cells[:0].to_numpy().dtype for c in columns if not c.cells.null_count]
    is_typed = len(plain) == len(columns) and all(dtype.kind in "iuf" for dtype in plain)
    dtype = np.result_type(*set(plain)) if is_typed else np.dtype(float)
    # Beside pixels that were read as bytes, the first and last few are still text.
    wider = (c.values() for c in columns if c.cells.type != pa.uint8() or c.cells.null_count)
    if not is_typed and np.uint8 in plain and all(map(_fits_bytes, wider)):
        dtype = np.dtype(np.uint8)
    matrix = np.empty((len(columns[0]), len(columns)), dtype)
    # Where a model found no face, the whole row is NaN.
    failed = [
        row
        for row in np.flatnonzero(np.isnan(columns[0].values())).tolist()
        if all(str(column.cells[row].as_py()).lower() == "nan" for column in columns)
    ]
    for position, column in enumerate(columns):
        values = column.cells.to_numpy() if is_typed else column.values()
        for row in np.setdiff1d(np.flatnonzero(~np.isfinite(values)), failed).tolist():
            cell = column.cells[row].as_py()
            is_missing = cell is None or str(cell).lower() in MISSING
            if not (is_missing and may_lack):
                held = "is empty or NaN" if cell in (None, "") else f"holds {quoted(cell)}"
                can_skip = is_missing and column.kind != "empty"
                raise InputError(
                    f"{column.place(row)} {held}, where a finite number is needed. Mend it, or "
                    + (f"{_SKIP}." if can_skip else f"pass --ignore {column.argument}.")
                )
        matrix[:, position] = values
    _check_decimal_commas([column for column in columns if _is_text(column.cells)], columns)
    return matrix


def _check_decimal_commas(written: list[Column], every: Sequence[Column]) -> None:
    def cells_with(mark: str) -> Iterator[tuple[Column, str]]:
        for column in written:
            if (row := pc.index(pc.match_substring(column.cells, mark), True).as_py()) >= 0:
                yield column, f"{column.place(row)} holds {quoted(column.cells[row].as_py())}"

    if not (commas := list(cells_with(","))):
        return
    comma = commas[0][1]
    for _, point in cells_with("."):
        raise InputError(f"{comma}, but {point}. Write all numbers with one decimal mark.")
    for column, _ in commas:
        cells = column.cells.filter(pc.match_substring(column.cells, ","))
        if not pc.all(pc.match_substring_regex(cells, _GROUPED)).as_py():
            column.table.reading.append(Guess("Commas in numbers are decimal marks."))
            return
    raise InputError(
        f"{comma}, where the comma could mark decimals or thousands. "
        "Save the numbers with decimal points and no thousands separator."
    )


def vectors(column: Column, may_lack: bool = False) -> Array:
    """A column with a list of numbers in each cell, or lists of lists; NaN where it has none."""
    if isinstance(column.cells.type, pa.FixedShapeTensorType) and not column.cells.null_count:
        return np.asarray(column.cells.combine_chunks().to_numpy_ndarray())
    step = max(1, len(column) * _BLOCK_BYTES // max(1, column.cells.nbytes))
    shape: list[int] = []
    found, lacking = None, np.ones(len(column), bool)
    for start in range(0, len(column), step):
        lists = column.cells[start : start + step].combine_chunks()
        lists = _split(lists, column) if _is_text(lists) else getattr(lists, "storage", lists)
        is_filled = pc.list_value_length(lists).fill_null(0).to_numpy() > 0
        if not (may_lack or is_filled.all()):
            raise InputError(
                f"{column.place(start + int(is_filled.argmin()))} is empty, as when no face was "
                f"found. Fill it in, or {_SKIP}."
            )
        if len(rows := start + np.flatnonzero(is_filled)):
            values = _flattened(lists.filter(pa.array(is_filled)), shape, rows, column)
            if _is_text(column.cells) and _fits_bytes(values):
                values = values.astype(np.uint8)
            found = np.zeros((len(column), *shape), values.dtype) if found is None else found
            found = found.astype(np.result_type(found, values), copy=False)
            found[rows], lacking[rows] = values.reshape(-1, *shape), False
    if found is None:
        raise InputError(f"Every list in {column.title} is empty.")
    if lacking.any():
        least = float if _is_text(column.cells) else np.float32
        found = found.astype(np.result_type(found, least), copy=False)
        found[lacking] = np.nan
    return found


def _split(cells: pa.Array, column: Column) -> pa.Array:
    """Lists as Python, NumPy, PyTorch, R and SQL print them, or numbers with a separator."""
    examples = [cell.strip("[]() ") for cell in column.examples if len(cell) > 6]
    if all(
        re.search("[;| ]", c) and _WITH_DECIMAL_COMMAS.fullmatch(c[:200].rstrip("-+,eE"))
        for c in examples
    ):
        cells = pc.replace_substring(cells, ",", ".")
    is_missing = pc.is_in(
        pc.utf8_lower(pc.utf8_slice_codeunits(cells, 0, 9)), pa.array(MISSING, cells.type)
    )
    if pc.any(pc.match_substring_regex(cells, "[({;|]")).as_py():
        cells = pc.replace_substring_regex(cells, _WRAPPING, " ")
    for mark in "[],":
        cells = pc.replace_substring(cells, mark, " ")
    cells = pc.utf8_trim_whitespace(cells)
    return pc.ascii_split_whitespace(
        pc.if_else(pc.or_(is_missing, pc.equal(cells, "")), None, cells)
    )


def _flattened(lists: pa.Array, shape: list[int], rows: Array, column: Column) -> Array:
    """The numbers in the lists. The first rows to be read fill in the ``shape`` that all have."""
    depth = 0
    while hasattr(lists.type, "value_type"):
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
        if depth == len(shape):
            shape.append(int(np.bincount(lengths).argmax()))
        if len(odd := np.flatnonzero(lengths != shape[depth])):
            raise InputError(
                f"{column.place(rows[odd[0] * len(rows) // len(lengths)])} has {lengths[odd[0]]} "
                f"values where others have {shape[depth]}. Mend or delete the row."
            )
        lists, depth = lists.flatten(), depth + 1
    parsed = _cast(lists) if _is_text(lists) or pa.types.is_decimal(lists.type) else lists
    if parsed is None:
        raise InputError(
            f"The lists in {column.title} hold more than numbers (cut short with '...'?). "
            "Save them in full, as list.tolist() gives them."
        )
    return np.asarray(parsed.to_numpy(zero_copy_only=False))
