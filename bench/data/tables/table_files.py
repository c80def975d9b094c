"""The one reader of tables: delimited text, JSON or Parquet, of faces, labels, pairs or scores."""

import csv
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from bench.data import limits
from bench.data.formats import format_of
from bench.data.options import AS_FOUND, ReadOptions
from bench.data.tables.column import Column
from bench.data.tables.dialect import SEPARATORS, find_separator, find_start
from bench.data.tables.records import Crowds, open_records, read_json
from bench.data.vocabulary import stem_of
from bench.errors import InputError
from bench.messages import counted, one_line, parsing, quoted

_HEAD_ROWS, _MOST_HEAD_LINES = 40, 50_000
_BLOCK_BYTES = 2**23
# Labels and ids stand among this many columns at either end, or have a name of their own.
_EDGE = 4
_LONG_SERIES = 32
# A comma in a number that cannot be marking thousands.
_DECIMAL_COMMA = re.compile(r"\b0,\d|\d,(\d\d?|\d{4,})(?!\d)")

# How PostgreSQL and MySQL write that a cell has no value.
_NULLS = ["\\N", "NULL"]

# A list is of pairs or scores. In a library, a photo's faces need not be one person's.
Holds = Literal["faces", "library", "list"] | None
_OF_FACES = ("faces", "library")


class NoRowsError(InputError):
    """The table has a header and nothing under it."""


def text_lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    """The lines that hold more than separators, each with its number."""
    limits.refuse_past(limits.TEXT_BYTES, path.stat().st_size, "The text", limits.USE_NPY)
    try:
        with path.open(encoding=encoding or "utf-8") as file:
            for number, line in enumerate(file, start=1):
                if "\0" in line:
                    raise UnicodeError("it holds zero bytes")
                if line.strip(' \t\n\xa0\ufeff,;|"\x1a') not in ("", "\\."):  # the end of a dump
                    yield number, line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise InputError(
            f"It is not {encoding or 'UTF-8'} text ({one_line(error)}). Save it as CSV in UTF-8, "
            "or name its encoding: --encoding cp1252 or utf-16, say."
        ) from None


def read_table(
    path: Path, options: ReadOptions = AS_FOUND, holds: Holds = None
) -> tuple[list[Column], str]:
    """The columns, and a sentence on how they were read."""
    crowds: Crowds = "skip" if options.skip_incomplete else "refuse"
    crowds = crowds if holds == "faces" else "keep"
    if (kind := format_of(path)) == "text":
        columns, how = _read_text(path, options, holds)
    elif kind == "json":
        columns, how = read_json(text_lines(path, options.encoding), crowds), "of JSON"
    elif kind == "parquet":
        from bench.data.tables.parquet import read_parquet

        columns, how = read_parquet(path), "of Parquet"
    else:
        raise InputError("It is no table. Save it as CSV, JSON or Parquet.")
    if holds in _OF_FACES and kind != "json":
        columns = open_records(columns, crowds)
    return columns, f"Read {counted(len(columns[0]), 'row')} {how}."


def _read_text(path: Path, options: ReadOptions, holds: Holds) -> tuple[list[Column], str]:
    lines = text_lines(path, options.encoding)
    if not (head := _head(lines)):
        raise InputError("It is empty.")
    texts = [line.rstrip("\n") for line in head.values()]
    separator = find_separator(texts, path.parent, holds == "list")
    rows = _rows(head, separator)
    titles, header = find_start(list(rows.values()), options.header, holds == "list")
    starts = list(rows)[titles + any(header) :]
    if not starts:
        raise NoRowsError("It has a header, but no rows.")
    packed = _plain_features(header, options) if holds in _OF_FACES else []
    below = ((number, line) for number, line in head.items() if number >= starts[0])
    columns = _parsed(chain(below, lines), separator, header, packed)
    # A spreadsheet leaves empty columns at either side.
    used = [n for n, column in enumerate(columns) if column.name or column.kind != "empty"] or [0]
    return columns[used[0] : used[-1] + 1], (
        (f"separated by {SEPARATORS[separator]}, " if header[1:] else "of one value, ")
        + (f"under the header on line {[*rows][titles]}" if any(header) else "with no header")
        + (f"; passed over {counted(titles, 'title line')}" if titles else "")
    )


def _head(lines: Iterator[tuple[int, str]]) -> dict[int, str]:
    """The lines of the first rows. NumPy prints an embedding in one cell over many."""
    head, quotes, rows = {}, 0, 0
    for number, line in islice(lines, _MOST_HEAD_LINES):
        head[number], quotes = line, quotes + line.count('"')
        if (rows := rows + 1 - quotes % 2) == _HEAD_ROWS:
            break
    return head


def _rows(lines: dict[int, str], separator: str) -> dict[int, list[str]]:
    """By the line where each starts: a quoted cell may span several."""
    # The module's own limit is less than an embedding in one cell can take.
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_BYTES))
    texts = map(_single_spaced, lines.values()) if separator == " " else lines.values()
    reader, rows, taken = csv.reader(texts, delimiter=separator, skipinitialspace=True), {}, 0
    with parsing("a table"):
        for row in reader:
            rows[list(lines)[taken]], taken = [cell.strip() for cell in row], reader.line_num
    return rows


def _single_spaced(line: str) -> str:
    return " ".join(line.split()) + "\n"


def _plain_features(names: list[str], options: ReadOptions) -> list[int]:
    """The columns whose spelling cannot matter: inside a long series, and named by no flag."""
    sizes, stated = Counter(map(stem_of, names)), (one.partition("=")[2] for one in options.column)
    flagged = {text.lower() for text in (options.labels, *options.group, *stated) if text}
    return [
        column
        for column in range(_EDGE, len(names) - _EDGE)
        if sizes[stem_of(names[column])] >= _LONG_SERIES
        and not flagged & {names[column].lower(), str(column + 1)}
    ]


def _parsed(
    lines: Iterable[tuple[int, str]], separator: str, header: list[str], packed: list[int]
) -> list[Column]:
    """The ``packed`` columns as numbers, and pixels as bytes, which is less than their text."""

    def note(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "error"

    ragged: list[pyarrow.csv.InvalidRow] = []
    content, numbers, line = bytearray(), array("i"), ""
    for number, line in lines:
        content += (_single_spaced(line) if separator == " " else line).encode()
        numbers.append(number)
    mark = "," if separator != "," and _DECIMAL_COMMA.search(line) else "."
    types = {str(column): pa.string() for column in range(len(header))}
    reading = pyarrow.csv.ReadOptions(
        column_names=list(types), use_threads=False, block_size=_BLOCK_BYTES
    )
    splitting = pyarrow.csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, invalid_row_handler=note
    )
    for kind in (pa.uint8(), pa.float64(), pa.string()):
        types |= dict.fromkeys(map(str, packed), kind)
        typing = pyarrow.csv.ConvertOptions(
            column_types=types, null_values=["", *_NULLS], decimal_point=mark
        )
        try:
            table = pyarrow.csv.read_csv(pa.BufferReader(content), reading, splitting, typing)
            break
        except pa.ArrowInvalid as error:
            for row in ragged:
                start = content.find(f"\n{row.text}".encode()) + 1 if row.number > 1 else 0
                raise InputError(
                    f"Line {numbers[content.count(10, 0, start)]} has "
                    f"{counted(row.actual_columns, 'cell')} where the table has {len(header)}: "
                    f"{quoted(row.text[:40])}. Mend or delete that line."
                ) from None
            if kind == pa.string():
                raise InputError(f"Cannot be read as a table ({one_line(error)}).") from error
    if len(table) < len(numbers) and content.count(b'"') % 2:
        raise InputError(f"A quotation mark in row {len(table)} is never closed. Mend it.")
    has_nulls = any(null.encode() in content for null in _NULLS)
    del content
    columns = [_trimmed(c, has_nulls) if c.type == pa.string() else c for c in table.columns]
    places = numbers if len(table) == len(numbers) else ()
    return [Column(header[n], cells, n + 1, places) for n, cells in enumerate(columns)]


def _trimmed(cells: pa.ChunkedArray, has_nulls: bool) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(cells)
    return pc.if_else(pc.is_in(cells, pa.array(_NULLS)), "", cells) if has_nulls else cells
