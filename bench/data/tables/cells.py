"""Columns to a matrix of numbers, or a message that names the cell."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.arrays import Array
from bench.data.labels import is_whole
from bench.data.tables.column import GROUPED, WRAPPING, Column
from bench.data.vocabulary import MISSING
from bench.errors import InputError
from bench.messages import Guess

_BLOCK_BYTES = 2**22
_WITH_DECIMAL_COMMAS = re.compile(r"(-?\d+(,\d+)?([eE][-+]?\d+)?([;|] ?| |$))+")
_SKIP = "leave such rows out with --skip-incomplete"


def matrix(columns: list[Column], may_lack: bool, reading: list[str]) -> Array:
    """Numbers and lists side by side. With ``may_lack``, NaN stands for a missing value."""
    single = [column for column in columns if column.kind != "vector"]
    if len(single) == len(columns):
        parts = [_numbers(columns, may_lack)]
    else:
        parts = [_numbers([c], may_lack) if c in single else vectors(c, may_lack) for c in columns]
    if _has_decimal_commas([column for column in single if column.is_text]):
        reading.append(Guess("Commas in numbers are decimal marks."))
    return parts[0] if len(parts) == 1 else np.hstack([p.reshape(len(p), -1) for p in parts])


def _fits_bytes(values: Array) -> bool:
    return bool(values.min() >= 0 and values.max() <= 255 and is_whole(values))


def _numbers(columns: Sequence[Column], may_lack: bool) -> Array:
    plain = [c.cells[:0].to_numpy().dtype for c in columns if not c.cells.null_count]
    is_typed = len(plain) == len(columns) and all(dtype.kind in "iuf" for dtype in plain)
    dtype = np.result_type(*set(plain)) if is_typed else np.dtype(float)
    # Beside pixels that were read as bytes, the first and last few are still text.
    wider = (c.values() for c in columns if c.cells.type != pa.uint8() or c.cells.null_count)
    if not is_typed and np.uint8 in plain and all(map(_fits_bytes, wider)):
        dtype = np.dtype(np.uint8)
    found = np.empty((len(columns[0]), len(columns)), dtype)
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
                can_skip = is_missing and column.kind != "empty"
                raise InputError(
                    f"{column.holding(row)}, where a finite number is needed. Mend it, or "
                    + (f"{_SKIP}." if can_skip else f"pass --ignore {column.argument}.")
                )
        found[:, position] = values
    return found


def _has_decimal_commas(columns: list[Column]) -> bool:
    """Commas are decimal marks if there is no other, and they cannot be marking thousands."""

    def first(mark: str) -> str | None:
        rows = ((c, pc.index(pc.match_substring(c.cells, mark), True).as_py()) for c in columns)
        return next((column.holding(row) for column, row in rows if row >= 0), None)

    if not (comma := first(",")):
        return False
    if point := first("."):
        raise InputError(f"{comma}, but {point}. Write all numbers with one decimal mark.")
    written = (c.cells.filter(pc.match_substring(c.cells, ",")) for c in columns)
    if all(pc.all(pc.match_substring_regex(w, GROUPED), min_count=0).as_py() for w in written):
        raise InputError(
            f"{comma}, where the comma could mark decimals or thousands. "
            "Save the numbers with decimal points and no thousands separator."
        )
    return True


def vectors(column: Column, may_lack: bool = False) -> Array:
    """A column with a list of numbers in each cell, or lists of lists; NaN where it has none."""
    if isinstance(column.cells.type, pa.FixedShapeTensorType) and not column.cells.null_count:
        return np.asarray(column.cells.combine_chunks().to_numpy_ndarray())
    step = max(1, len(column) * _BLOCK_BYTES // max(1, column.cells.nbytes))
    shape: list[int] = []
    found, lacking = None, np.ones(len(column), bool)
    for start in range(0, len(column), step):
        lists = column.cells[start : start + step].combine_chunks()
        lists = _split(lists, column) if column.is_text else getattr(lists, "storage", lists)
        is_filled = pc.list_value_length(lists).fill_null(0).to_numpy() > 0
        if not (may_lack or is_filled.all()):
            raise InputError(
                f"{column.place(start + int(is_filled.argmin()))} is empty, as when no face was "
                f"found. Fill it in, or {_SKIP}."
            )
        if len(rows := start + np.flatnonzero(is_filled)):
            values = _flattened(lists.filter(pa.array(is_filled)), shape, rows, column)
            if column.is_text and _fits_bytes(values):
                values = values.astype(np.uint8)
            found = np.zeros((len(column), *shape), values.dtype) if found is None else found
            found = found.astype(np.result_type(found, values), copy=False)
            found[rows], lacking[rows] = values.reshape(-1, *shape), False
    if found is None:
        raise InputError(f"Every list in {column.title} is empty.")
    if lacking.any():
        least = float if column.is_text else np.float32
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
        cells = pc.replace_substring_regex(cells, WRAPPING, " ")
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
    try:
        if column.is_text or pa.types.is_decimal(lists.type):
            lists = lists.cast(pa.float64())
    except pa.ArrowInvalid:
        raise InputError(
            f"The lists in {column.title} hold more than numbers (cut short with '...'?). "
            "Save them in full, as list.tolist() gives them."
        ) from None
    return np.asarray(lists.to_numpy(zero_copy_only=False))
