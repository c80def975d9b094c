"""What separates the cells of a text table, where it starts, and whether it has a header.

``csv.Sniffer`` finds the separator. No library tells a title, a header or a space between cells
from the data, since that takes knowing what faces, labels and pairs look like.
"""

import csv
import re
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from bench.data.formats import on_disk
from bench.data.vocabulary import (
    IMAGE_SUFFIX,
    KINDS,
    MISSING,
    NUMBER,
    meaning_of,
    names_side,
    squashed,
    stem_of,
)
from bench.errors import InputError
from bench.messages import counted

SEPARATORS = {"\t": "tabs", "|": "bars", ";": "semicolons", ",": "commas", " ": "spaces"}
_NO_SEPARATOR = "\x1f"
_HEADINGS = {"label", "maybe_label", "path", "same", "score", "features"}
_MOST_TITLE_LINES = 12
# The sniffer lets one line in ten differ, and that one would be the header.
_SNIFFED_LINES = 9
# What is left at the edge where ann,0.1;0.2;0.3 is cut at its semicolons.
_HALF_CUT = re.compile(r"([^.]*\w|.*/.*)[,;| ]-?\d+\.\d+|-?\d+\.\d+[,;| ]([^.]+|.*/.*)|\d+ -?\d+")

Rows = list[list[str]]


def find_separator(lines: list[str], folder: Path, is_list: bool) -> str:
    """In a list of pairs or scores, spaces separate even words if nothing else does."""
    # It sees only the marks: its search for quoted cells is quadratic, and O'Neil misleads it.
    plain = re.sub(r'"[^"]*"?|[^"\t|;,\n]+', "_", "\n".join(lines)).split("\n")
    # In the order of preference: a cell is likeliest to hold a comma, and never holds a tab.
    marks = [mark for mark in "\t|;," if 2 * sum(mark in line for line in plain) >= len(plain)]
    if not marks:
        return " " if _is_spaced(lines[-1], folder, is_list) else _NO_SEPARATOR
    sniffer = csv.Sniffer()
    sniffer.preferred = marks
    for titles in range(min(_MOST_TITLE_LINES, len(plain)) if marks[0] != "\t" else 0):
        with suppress(csv.Error):
            sample = "\n".join(plain[titles:][:_SNIFFED_LINES])
            return sniffer.sniff(sample, "".join(marks)).delimiter
    return marks[0]


def _is_spaced(line: str, folder: Path, is_list: bool) -> bool:
    """Spaces count only beside numbers or files, since names have them too."""
    row = line.split()
    if len(row) < 2 or on_disk(folder, line.strip()):
        return False
    ends_in_file = _has_image(row[-1:]) and (_numbers_in(row[:1]) or on_disk(folder, row[-1]))
    ends_in_score = NUMBER.fullmatch(row[-1]) and "." in row[-1].rstrip(".")
    return bool(
        is_list or _numbers_in(row) > 1 or _has_image(row[:1]) or ends_in_file or ends_in_score
    )


def _numbers_in(row: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in row)


def _has_image(row: list[str]) -> bool:
    return any(IMAGE_SUFFIX.search(cell) for cell in row)


def find_start(head: Rows, header: bool | None, is_list: bool) -> tuple[int, list[str]]:
    """The position of the first row that is no title, and the header; all empty if it is none."""
    # On a tie the later, since titles come first.
    width = Counter(map(len, reversed(head))).most_common(1)[0][0]
    first = head[:_MOST_TITLE_LINES]
    for position, row in enumerate(first if header is not False else ()):
        if _has_image(row) or _numbers_in(row) > width / 2:
            break
        is_wide = sum(map(bool, row)) >= width - (row[0][:1] != "#")  # R omits a name
        is_wide |= len(row) > 1 and all(map(meaning_of, row)) and meaning_of(row[-1]) == "features"
        if is_wide and not _numbers_in(row) and _has_heading(row, head[position + 1 :], is_list):
            return position, _fitted(*head[position:][:2])
    start = next((n for n, row in enumerate(first) if not _is_title(row, width, is_list)), 0)
    if header or (header is None and _is_header(head[start], head[start + 1 :])):
        return start, _fitted(*head[start:][:2])
    if width > 3 and any(map(_HALF_CUT.fullmatch, head[-1][:2] + head[-1][-1:])):
        raise InputError(
            "Its rows could be cut into cells at two different marks. Save it with commas and a "
            "header, and with any list of numbers in quotation marks."
        )
    return start, [""] * width


def _has_heading(row: list[str], below: Rows, is_list: bool) -> bool:
    """A word that recurs below is a value, and so is 'target' above 'nontarget'."""
    words = set(row) - {cell for other in below for cell in other}
    above = zip(row, below[0] if below else (), strict=False)
    words -= {word for word, cell in above if {squashed(word), squashed(cell)} <= KINDS.keys()}
    if row[0].startswith("#") and below and below[0][0].startswith("#"):
        return False
    # Above p7 and p12, p1 and p2 are names too.
    stems = {stem_of(cell) for other in below for cell in other}
    sides = [word for word in words if is_list and names_side(word) and stem_of(word) not in stems]
    return len(sides) > 1 or bool(
        {*_HEADINGS, *["index"] * (not is_list)} & set(map(meaning_of, words))
    )


def _is_title(row: list[str], width: int, is_list: bool) -> bool:
    filled = [cell for cell in row if cell]
    if row[0].startswith("#") and len(row) not in (width, width + 1):
        return True
    if is_list and len(row) < width and re.fullmatch(r"\d+(\s\d+)?", " ".join(filled)):
        return True  # the number of pairs
    is_short = len(filled) < width and len(filled) <= max(1, min(3, width // 3))
    is_words = not (_has_image(row) or _numbers_in(row[:1])) and _numbers_in(row) <= (width > 8)
    return bool(is_short and row[0] and is_words)


def _is_header(row: list[str], below: Rows) -> bool:
    """Whether a row has words, or column numbers, above what is otherwise numbers or files."""
    if _has_image(row) or not below or (len(row) == 1 and re.search(r"\d\W\d", row[0])):
        return False
    if row == ["0", "1"]:
        return "." in below[0][0]
    counts = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 8]
    runs = sum(after == before + 1 for before, after in pairwise(counts))
    is_counting = runs >= max(2, len(row) - 4) or runs >= max(len(counts) - 1, len(row) / 2, 4)
    if row == ["", "0"] or (is_counting and counts[0] <= 1) or (row[1:] and _has_image(below[0])):
        return True
    above_numbers = [
        cell
        for cell, *rest in zip(row[::-1], *(other[::-1] for other in below[:5]), strict=False)
        if _numbers_in(rest) > len(rest) / 2
    ]
    words = [cell for cell in above_numbers if cell.lower() not in MISSING]
    return len(words) - _numbers_in(words) > len(above_numbers) / 2


def _fitted(header: list[str], row: list[str] | None = None) -> list[str]:
    """The header, with a name for each cell of the first row."""
    names, row = [header[0].lstrip("# "), *header[1:]], row or header
    if header[0] == "#" and len(names) == len(row) + 1:
        names = names[1:]
    while len(names) > len(row) and not names[-1]:
        names.pop()
    if not any(row[len(names) :]):
        return names + [""] * (len(row) - len(names))
    # A program may write one name over all the values of an embedding.
    if meaning_of(names[-1]) == "features" and len(row) > len(names) + 1:
        return names[:-1] + [f"{names[-1]}{n}" for n in range(len(row) - len(names) + 1)]
    # R leaves out the name of its column of row names.
    if len(names) == len(row) - 1 and names[0]:
        return ["", *names]
    raise InputError(
        f"The header has {counted(len(names), 'cell')}, but the next row has {len(row)}. "
        "Is the separator also the decimal mark, or inside a name?"
    )
