"""Nested records to columns with a row for each face: JSON, or a library's answer in a cell."""

import ast
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from bench.data.tables.column import FEWEST_IN_VECTOR, Column
from bench.data.vocabulary import IMAGE_SUFFIX, MISSING, meaning_of, meaning_within
from bench.errors import InputError
from bench.messages import one_line

# A column with no name is under its position.
Table = dict[str | int, list[Any]]
# What becomes of a photo with several faces, where its one label could be for any of them.
Crowds = Literal["refuse", "skip", "keep"]
_RECORD = re.compile(r"""\[?\s*\{\s*['"]\w+['"]\s*:""").match


def read_json(lines: Iterable[tuple[int, str]], crowds: Crowds) -> list[Column]:
    """One document, or one on each line."""
    numbered = dict(lines)
    text, at, documents = "".join(numbered.values()).rstrip(), 0, []
    decoder, gap = json.JSONDecoder(object_hook=_as_meant), re.compile(r"\s*")
    try:
        while (space := gap.match(text, at)) and space.end() < len(text):
            document, at = decoder.raw_decode(text, space.end())
            documents.append(document)
        return _columns(_flat({"": documents}, crowds))
    except json.JSONDecodeError as error:
        line = list(numbered)[error.lineno - 1]
        raise InputError(f"Line {line} is not JSON ({error.msg}). Mend it.") from None
    except (RecursionError, TypeError, ValueError) as error:
        raise InputError(f"Cannot be read as JSON ({one_line(error)}).") from None


def _as_meant(record: dict[str, Any]) -> Any:
    """JavaScript's typed arrays, and pandas' orientations 'split' and 'columns'."""
    values = [*record.values()]
    if values and _is_vector(values) and [*record] == [*map(str, range(len(values)))]:
        return values if any(isinstance(value, float) for value in values) else record
    if {"columns", "data"} <= record.keys():
        return [dict(zip(map(str, record["columns"]), row, strict=True)) for row in record["data"]]
    by_row = [value for value in values if isinstance(value, dict)]
    if by_row and all(map(str.isdecimal, by_row[0])) and any(map(meaning_of, record)):
        is_table = all(len(value) == len(by_row[0]) for value in values if _is_nested(value))
        if is_table and all([*value] == [*by_row[0]] for value in by_row):
            return {k: [*v.values()] if isinstance(v, dict) else v for k, v in record.items()}
    return record


def open_records(columns: list[Column], crowds: Crowds) -> list[Column]:
    """With a column for each field of the records in its cells, such as deepface returns."""
    if not (holding := [column for column in columns if _holds_records(column)]):
        return columns
    table: Table = {}
    for column in columns:
        cells = column.cells.to_pylist()
        if column in holding and column.is_text:
            cells = [_record(column, row, cell) for row, cell in enumerate(cells)]
        table[column.name if column.name and column.name not in table else column.number] = cells
    return _columns(_flat(table, crowds))


def _holds_records(column: Column) -> bool:
    """Only those with a vector are opened."""
    if column.is_text:
        first = column.cells[:8].to_pylist()
        may = any(not cell or cell[0] in "[{" or cell.lower() in MISSING for cell in first)
        return may and any(
            _RECORD(c) and re.search(r"\[[^]\[]*,.*,.*,", c) for c in column.examples
        )
    inner = getattr(column.cells.type, "value_type", pa.null())
    return pa.types.is_struct(inner) and any(pa.types.is_nested(field.type) for field in inner)


def _record(column: Column, row: int, cell: str) -> Any:
    """Written as JSON, or as Python prints it. Nothing in it is run."""
    if cell.lower() in MISSING:
        return None
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return _literal(ast.parse(cell, mode="eval").body)
    raise InputError(f"{column.holding(row)}, which is no whole record. Mend or empty the cell.")


def _literal(node: ast.expr | None) -> Any:
    match node:
        case ast.Call(args=[wrapped, *_]):  # array([...], dtype=float32), np.float64(0.9)
            return _literal(wrapped)
        case ast.List(items) | ast.Tuple(items):
            return [_literal(item) for item in items]
        case ast.Dict(keys, values):
            return {str(_literal(k)): _literal(v) for k, v in zip(keys, values, strict=True)}
        case ast.Name("nan"):
            return np.nan
    return ast.literal_eval(node or "")


def _is_nested(cell: Any) -> bool:
    return isinstance(cell, list | dict)


def _is_vector(cell: Any) -> bool:
    return (
        isinstance(cell, list) and bool(cell) and set(map(type, cell)) <= {int, float, type(None)}
    )


def _width(cell: Any) -> int:
    """The length of the longest vector inside, going by the first items of each list."""
    if isinstance(cell, dict):
        return max(map(_width, cell.values()), default=0)
    if not isinstance(cell, list):
        return 0
    return len(cell) if _is_vector(cell) else max(map(_width, [*filter(None, cell)][:4]), default=0)


def _flat(table: Table, crowds: Crowds) -> Table:
    """Fields become columns; and lists, or records under the names of people or photos, rows."""
    while True:
        firsts = {name: next(filter(None, cells), None) for name, cells in table.items()}
        for name, first in firsts.items():
            if isinstance(first, list) and first and _is_row(first):
                table[name] = [
                    dict(enumerate(c)) if isinstance(c, list) else c for c in table[name]
                ]
                firsts[name] = dict(enumerate(first))
        records = [name for name, first in firsts.items() if isinstance(first, dict)]
        if (listing := _list_of_rows(table, firsts)) is not None:
            table = _a_row_each(table, listing, crowds)
        elif not records:
            return table
        elif _is_keyed(records[0], cells := table[records[0]]):
            keys = [[*cell] if isinstance(cell, dict) else [] for cell in cells]
            values = [[*cell.values()] if isinstance(cell, dict) else [] for cell in cells]
            key = next(
                name for n in range(len(table) + 1) if (name := "sub" * n + "key") not in table
            )
            table = _a_row_each({key: keys} | table | {records[0]: values}, records[0], "keep")
        else:
            table = _with_fields(table, records[0])


def _is_row(items: list[Any]) -> bool:
    """Whether it is like ["ann", [0.1, 0.2]] or ["a.jpg", "b.jpg", 1], and not of one kind."""
    kinds = set(map(type, items)) - {type(None)}
    return str in kinds and len(kinds) > 1 and not _is_vector(items[:FEWEST_IN_VECTOR])


def _list_of_rows(table: Table, firsts: dict[str | int, Any]) -> str | int | None:
    """The column whose lists have an item for each face or pair, if one is left."""
    named = {name: meaning_within(str(name)) for name in table}
    lists = {n: first for n, first in firsts.items() if isinstance(first, list)}
    lists = {n: first for n, first in lists.items() if named[n] not in ("landmarks", "box")}
    outer = [
        n for n in lists if any(isinstance(c, list) and c and _is_nested(c[0]) for c in table[n])
    ]
    if len(next(iter(table.values()))) == 1:
        outer = outer or [name for name in lists if named[name] != "features"]
        return max(outer, key=lambda name: len(lists[name]), default=None)
    widest = max(lists, key=lambda n: (named[n] == "features", _width(lists[n])), default=None)
    return widest if widest in outer and _width(lists[widest]) >= FEWEST_IN_VECTOR else None


def _is_keyed(name: str | int, cells: list[Any]) -> bool:
    """Whether the keys are data, such as people's names, and not the names of fields."""
    records = [cell for cell in cells if isinstance(cell, dict)]
    keys = set(chain.from_iterable(records))
    values = [value for record in records for value in record.values() if value]
    if meaning_within(str(name)) in ("landmarks", "box") or not all(map(_is_nested, values)):
        return False
    is_alike = all(isinstance(value, dict) for value in values) or all(map(_width, values))
    is_data = len(keys) > min(map(len, records)) or all(re.search(r"\d$|\.", str(k)) for k in keys)
    is_whole_file = len(cells) == 1 and 2 * len(values) > len(keys)
    meant = sum(bool(meaning_within(str(key).rpartition("/")[2].replace(".", ""))) for key in keys)
    return is_alike and (is_data or is_whole_file) and 5 * meant < len(keys)


def _with_fields(table: Table, name: str | int) -> Table:
    """A field keeps its own name, unless that is taken or says less, as x of facial_area does."""
    records = [cell if isinstance(cell, dict) else {} for cell in table[name]]
    others = {other: cells for other, cells in table.items() if other != name}
    is_telling = meaning_of(str(name)) not in (None, "features")
    for field in dict.fromkeys(chain.from_iterable(records)):
        own = f"{name}.{field}" if is_telling or field in others else field
        others[own] = [record.get(field) for record in records]
    return others or {name: [None] * len(records)}


def _a_row_each(table: Table, name: str | int, crowds: Crowds) -> Table:
    """Lists that are as long in every row go along, item by item. Other cells are repeated."""
    is_whole_file = len(table[name]) == 1 and not any(map(_is_nested, table[name][0]))
    lists = [
        cell if isinstance(cell, list) and (is_whole_file or not _is_vector(cell)) else [cell]
        for cell in table[name]
    ]
    sizes = [len(items) for items in lists]
    along = [
        other
        for other, cells in table.items()
        if [len(cell) if isinstance(cell, list) else 1 for cell in cells] == sizes
    ]
    beside = {other: cells for other, cells in table.items() if other not in (name, *along)}
    found: Table = {}
    for other, cells in (table | {name: lists}).items():
        if other not in beside:
            each = (cell if isinstance(cell, list) else [cell] for cell in cells)
            found[other] = [item for items in each for item in items or [None]]
        elif len(cells) > 1 or not _is_nested(cells[0]):  # or it describes the file
            found[other] = [c for c, n in zip(cells, sizes, strict=True) for _ in range(n or 1)]
    if crowds != "keep" and max(sizes) > 1 and _rows_are_photos(beside, found[name], along):
        if crowds == "refuse":
            raise InputError(
                f"Row {np.argmax(np.array(sizes) > 1) + 1} has several faces of one photo, and "
                "its label could be for any. Keep one, or leave such rows out with "
                "--skip-incomplete."
            )
        lone = {
            n: [c if k < 2 else None for c, k in zip(table[n], sizes, strict=True)] for n in along
        }
        return _a_row_each(table | lone, name, "keep")
    return found


def _rows_are_photos(beside: Table, items: list[Any], along: list[str | int]) -> bool:
    """Not if each row is a person with their photos, or each face says whose it is."""
    first = next(filter(None, items), None)
    own = {meaning_of(str(name)) for name in (*along, *(first if isinstance(first, dict) else ()))}
    texts = [[str(cell) for cell in cells] for cells in beside.values()]
    if own & {"label", "maybe_label", "path"} or not texts:
        return False
    people = [
        cells
        for name, cells in zip(beside, texts, strict=True)
        if meaning_of(str(name)) == "label" or name == "name"
    ]
    has_files = any(IMAGE_SUFFIX.search(cells[0]) for cells in texts)
    return has_files or all(len(set(cells)) < len(cells) for cells in people or texts)


def _columns(table: Table) -> list[Column]:
    columns = []
    for number, (name, cells) in enumerate(table.items(), start=1):
        typed = None
        if isinstance(next(filter(None, cells), None), list):
            with suppress(pa.ArrowException, OverflowError):
                typed = pa.chunked_array([cells])
        if typed is None:
            texts = ["" if cell is None or cell != cell else str(cell).strip() for cell in cells]
            typed = pa.chunked_array([texts], pa.string())
        column = Column(name if isinstance(name, str) else "", typed, number)
        if (outer := meaning_of(column.name.partition(".")[0])) in ("landmarks", "box"):
            column.meaning = "description" if "." in column.name and outer != "box" else outer
        columns.append(column)
    if not len(columns[0]):
        raise InputError("It is empty.")
    return columns
