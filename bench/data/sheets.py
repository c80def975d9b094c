"""Delimited text and Parquet files as named columns, whatever their dialect."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from bench.data import limits
from bench.data.options import ReadOptions
from bench.data.roles import IMAGE_SUFFIX, role_of
from bench.data.wording import counted, one_line, parsing, quoted
from bench.errors import InputError

NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?")
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", "inf", "-inf"}
_DELIMITERS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_NO_DELIMITER = "\x1f"
_HEAD_LINES = 40
_MOST_TITLE_LINES = 12

Rows = list[list[str]]


@dataclass
class Sheet:
    """A table. Text files give columns of text, so that 007 stays 007.

    Attributes:
        header: The columns' names; None if the file has none.
        lines: The line of the file that each row is on; None for Parquet.
    """

    columns: list[pa.Array]
    header: list[str] | None
    lines: list[int] | None = None
    reading: list[str] = field(default_factory=list)

    def name(self, column: int) -> str:
        return self.header[column] if self.header else ""

    def title(self, column: int) -> str:
        return quoted(self.name(column)) if self.name(column) else f"column {column + 1}"

    def place(self, row: int, column: int) -> str:
        line = f"Line {self.lines[row]}" if self.lines else f"Row {row + 1}"
        return f"{line}, {self.title(column)},"


def read_parquet(path: Path) -> Sheet:
    with parsing("a Parquet file"), pyarrow.parquet.ParquetFile(path) as file:
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        size = sum(max(4 * chunk.num_values, chunk.total_uncompressed_size) for chunk in chunks)
        limits.refuse_past(limits.ARRAY_BYTES, size, "Its columns", limits.USE_NPY)
        table = file.read()
        columns = [column.combine_chunks() for column in table.columns]
    if not table.num_rows:
        raise InputError("It has no rows.")
    plain = [c.dictionary_decode() if pa.types.is_dictionary(c.type) else c for c in columns]
    return Sheet(plain, table.column_names)


def read_delimited(path: Path, options: ReadOptions) -> Sheet:
    lines, numbers = _filled_lines(path, options.encoding)
    delimiter = _delimiter(lines[:_HEAD_LINES])
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    head = _cells(lines[:_HEAD_LINES], delimiter)
    width = _usual_width(head)
    start, has_header = _find_start(head, width, options.header)
    first = start + has_header
    if first == len(lines):
        raise InputError("It has a header, but no rows.")
    header = _fitted(head[start], head[first], numbers[start]) if has_header else None
    width = len(header) if header else width
    columns = _parse(lines[first:], numbers[first:], delimiter, width)
    layout = f"separated by {_DELIMITERS[delimiter]}" if width > 1 else "of one value"
    reading = (
        f"Read {counted(len(columns[0]), 'row')} {layout}, "
        + (f"under the header on line {numbers[start]}" if has_header else "with no header")
        + (f"; passed over {counted(start, 'title line')}." if start else ".")
    )
    return Sheet(columns, header, numbers[first:], [reading])


def _filled_lines(path: Path, encoding: str | None) -> tuple[list[str], list[int]]:
    """The lines that hold more than separators, and their numbers."""
    limits.refuse_past(limits.TEXT_BYTES, path.stat().st_size, "The text", limits.USE_NPY)
    way_out = "Save it as CSV in UTF-8, or name its encoding: --encoding cp1252 or utf-16, say."
    try:
        text = path.read_text(encoding=encoding or "utf-8-sig")
    except UnicodeError as error:
        raise InputError(
            f"It is not {encoding or 'UTF-8'} text ({one_line(error)}). {way_out}"
        ) from None
    if "\0" in text:
        raise InputError(f"It holds zero bytes, so is not {encoding or 'UTF-8'} text. {way_out}")
    lines = text.removeprefix("\ufeff").split("\n")
    numbers = [number for number, line in enumerate(lines, 1) if line.strip(' \t\xa0,;|"\x1a')]
    if not numbers:
        raise InputError("It is empty.")
    return [lines[number - 1] for number in numbers], numbers


def _cells(lines: list[str], delimiter: str) -> Rows:
    with parsing("a table"):
        rows = [
            next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in lines
        ]
    return [[cell.strip() for cell in row] for row in rows]


def _usual_width(rows: Rows) -> int:
    """The commonest number of cells; on a tie the later, since titles come first."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0]


def _numbers_in(row: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in row)


def _has_image(row: list[str]) -> bool:
    return any(IMAGE_SUFFIX.search(cell) for cell in row)


def _is_bracketed(row: list[str]) -> bool:
    """Whether the row was cut inside a list such as [0.1, 0.2]."""
    return any(cell.count("[") != cell.count("]") for cell in row)


def _delimiter(lines: list[str]) -> str:
    """The separator that cuts out the most numbers. Spaces count only between numbers or files."""
    scores = {}
    for delimiter in "\t;,|":
        if 2 * sum(delimiter in line for line in lines) >= len(lines):
            rows = _cells(lines[-5:], delimiter)
            if _usual_width(rows) > 1 and not (scores and _is_bracketed(rows[-1])):
                scores[delimiter] = sum(map(_numbers_in, rows))
    if scores:
        return max(scores, key=scores.__getitem__)
    row = lines[-1].split()
    is_spaced = _numbers_in(row) > 1 or (len(row) > 1 and _has_image(row[:1]))
    return " " if is_spaced else _NO_DELIMITER


def _is_header(row: list[str], below: Rows) -> bool:
    """Whether a row has words, or column numbers, above what is otherwise numbers or files."""
    if _has_image(row):
        return False
    if len(row) > 1 and below and _has_image(below[0]):
        return True
    counts = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 8]
    runs = sum(after == before + 1 for before, after in pairwise(counts))
    if row == ["", "0"] or (runs >= max(2, len(row) - 4) and counts[0] <= 1):
        return True
    above_numbers = [
        cell
        for cell, *rest in zip(row[::-1], *(other[::-1] for other in below[:5]), strict=False)
        if rest and _numbers_in(rest) > len(rest) / 2
    ]
    words = [cell for cell in above_numbers if cell.lower() not in MISSING]
    return len(words) - _numbers_in(words) > len(above_numbers) / 2


def _find_start(head: Rows, width: int, header: bool | None) -> tuple[int, bool]:
    """The position of the first row that is no title, and whether it is a header."""
    for position, row in enumerate(head[:_MOST_TITLE_LINES] if header is not False else ()):
        filled = [cell for cell in row if cell]
        if _has_image(row) or _numbers_in(row) > width / 2:
            break
        is_wide = len(filled) >= width - 1 and not _numbers_in(row)
        if is_wide and {"label", "maybe_label", "path"} & set(map(role_of, filled)):
            return position, True
    for position, row in enumerate(head[:_MOST_TITLE_LINES]):
        filled = [cell for cell in row if cell]
        is_short = len(filled) < width and len(filled) <= max(1, min(3, width // 3))
        is_comment = row[0].startswith("#") and len(row) not in (width, width + 1)
        is_title = is_short and row[0] and not _has_image(row) and not _numbers_in(row[:1])
        if not (is_comment or (is_title and _numbers_in(row) <= (width > 8))):
            return position, _is_header(row, head[position + 1 :]) if header is None else header
    return 0, bool(header)


def _fitted(header: list[str], row: list[str], line: int) -> list[str]:
    """The header, with a name for each cell of the first row."""
    names = [header[0].lstrip("# "), *header[1:]]
    if header[0] == "#" and len(names) == len(row) + 1:
        names = names[1:]
    while len(names) > len(row) and not names[-1]:
        names.pop()
    if len(names) < len(row) and not any(row[len(names) :]):
        return names + [""] * (len(row) - len(names))
    # R leaves out the name of its column of row names.
    if len(names) == len(row) - 1:
        return ["", *names]
    if len(names) < len(row):
        raise InputError(
            f"The header on line {line} has {counted(len(names), 'cell')}, but the next row "
            f"has {len(row)}. Is the separator also the decimal mark, or inside a name?"
        )
    return names


def _parse(lines: list[str], numbers: list[int], delimiter: str, width: int) -> list[pa.Array]:
    def note(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip" if len(ragged) == 1 else "error"

    ragged: list[pyarrow.csv.InvalidRow] = []
    names = [str(column) for column in range(width)]
    content = "\n".join([*lines, ""]).encode()
    try:
        table = pyarrow.csv.read_csv(
            io.BytesIO(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**25),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=note
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"Cannot be read as a table ({one_line(error)}).") from error
    if ragged:
        row = ragged[0]
        raise InputError(
            f"Line {numbers[row.number - 1]} has {counted(row.actual_columns, 'cell')} where the "
            f"table has {width}: {quoted(row.text[:40])}. Mend or delete that line."
        )
    return [pc.utf8_trim_whitespace(column.combine_chunks()) for column in table.columns]
