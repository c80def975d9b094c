"""Lists of pairs of faces: LFW's own form, or a table of two names and a flag."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from bench.arrays import Array
from bench.data.formats import format_of
from bench.data.messages import about, quoted
from bench.data.options import ReadOptions
from bench.data.tables.column import Column, titles
from bench.data.tables.lists import counts_rows, find_flags, numbers_in, read_list
from bench.data.tables.table_files import text_lines
from bench.data.vocabulary import IMAGE_SUFFIX, names_side, squashed
from bench.errors import InputError

_FOLD_NAME = re.compile(r"(cv|k)?folds?(id|no|number|index)?|split|set")
_WORD = re.compile(r"[^\s,;|\"]+")
_MOST_FOLDS = 100
_HEAD_ROWS = 20


@dataclass(frozen=True, eq=False)
class PairList:
    """``n`` pairs.

    Attributes:
        names: Each face that the list mentions, as it is written there.
        sides: ``(2, n)`` positions in ``names``.
        same: Whether each pair is of one person; None if the list does not say.
        fold: Each pair's fold, from 0; None if the list has no folds.
        group: Each pair's group, as text; None if the list has none.
    """

    names: Array
    sides: Array
    same: Array | None
    fold: Array | None = None
    group: Array | None = None


def read_pairs(path: Path, encoding: str | None = None) -> PairList:
    if not path.exists():
        raise InputError(f"There is no pair list at {path}: name one with --pairs FILE.")
    encoding = ReadOptions(encoding=encoding).encoding  # refuses an unknown one
    with about(path):
        if path.suffix.lower() in (".bin", ".pkl", ".pickle"):
            raise InputError(
                "This is a pickle, as InsightFace's .bin files are, and opening one can run any "
                "code. If you trust it, unpack it into photos and a list: docs/guides/pairs.md "
                "has the few lines that do so."
            )
        if _is_lfw(path, encoding):
            return _from_lfw(text_lines(path, encoding))
        return _from_table(read_list(path, encoding)[0])


def _lfw_names(cells: list[str]) -> tuple[str, str] | None:
    """The two photos of ``name 1 4`` or of ``name 1 other 2``."""
    if len(cells) == 3:
        cells = [*cells[:2], cells[0], cells[2]]
    if len(cells) != 4 or [cell.isdecimal() for cell in cells] != [False, True, False, True]:
        return None
    first, second = (f"{cells[n]}/{cells[n]}_{int(cells[n + 1]):04d}" for n in (0, 2))
    return first, second


def _is_lfw(path: Path, encoding: str | None) -> bool:
    """LFW's rows differ in length, so it is no table."""
    lines = islice(text_lines(path, encoding), _HEAD_ROWS) if format_of(path) == "text" else ()
    head = [_WORD.findall(line[:1000]) for _, line in lines]
    rows = [row for row in head if _lfw_names(row)]
    # A plain list can look alike, with its flag and its fold after each name.
    is_plain = any("0" in row or IMAGE_SUFFIX.search(row[0]) for row in rows)
    return 2 * len(rows) > len(head) and not is_plain


def _from_lfw(lines: Iterable[tuple[int, str]]) -> PairList:
    names, same, stated = [], [], []
    for number, line in lines:
        cells = _WORD.findall(line)
        if pair := _lfw_names(cells):
            names.append(pair)
            same.append(len(cells) == 3 or cells[0] == cells[2])
        elif names and not cells[0].startswith("#"):
            raise InputError(
                f"Line {number} is {quoted(' '.join(cells))}, where LFW's form has a name "
                "and two numbers, or a name, a number, a name and a number. Mend it."
            )
        elif all(map(str.isdecimal, cells)):
            stated = list(map(int, cells))
    folds, size = [1, 0, *stated][-2:] if len(stated) != 1 else [1, *stated]
    if stated and len(names) != 2 * folds * size:
        raise InputError(
            f"Its first line promises {2 * folds * size:,} pairs, and it has {len(names):,}. "
            "Restore the others, or delete that line to have folds made."
        )
    distinct, sides = np.unique(np.array(names).T.ravel(), return_inverse=True)
    fold = np.arange(len(names)) // (2 * size) if folds > 1 else None
    return PairList(distinct, sides.reshape(2, -1), np.array(same), fold)


def _from_table(columns: list[Column]) -> PairList:
    left = [c for c in columns if not c.has_fractions]
    if len(left) > 3 or (len(left) == 3 and not (left[1].is_numeric or left[2].is_numeric)):
        left = [column for column in left if not counts_rows(column)]
    if len(left) == 2 and left[1].is_numeric and not left[0].is_numeric:
        return _from_line_pairs(*left)

    def take(found: list[Column]) -> Column | None:
        if found:
            left.remove(found[0])
        return found[0] if found else None

    fold = take([c for c in left if _FOLD_NAME.fullmatch(squashed(c.name))])
    group = take([c for c in left if c.meaning == "group"])
    flags = find_flags(left)
    take([flags[0]] if flags else [])
    if len(left) > 2 and not fold:
        few = [c for c in left if c.is_numeric and c.distinct <= _MOST_FOLDS]
        fold = take(few if len(few) == 1 and not few[0].name else [])
    choices = [c for c in left if c.kind == "file"], [c for c in left if names_side(c.name)]
    faces = next((choice for choice in choices if len(choice) == 2), left)
    if len(faces) != 2:
        raise InputError(
            "A pair list needs two columns of names and one that says same or different (1 or 0), "
            f"and may have 'fold' and 'group'. Left as names here: "
            f"{titles(faces) or 'nothing'}."
        )
    for column in (*faces, *([fold] if fold else [])):
        texts, rows = column.coded
        if "" in texts:
            row = int(np.argmax((texts == "")[rows]))
            raise InputError(f"{column.holding(row)}: fill it in, or delete the row.")
    (first, in_first), (second, in_second) = (column.coded for column in faces)
    names, position = np.unique(np.append(first, second).astype(str), return_inverse=True)
    sides = np.array([position[in_first], position[len(first) + in_second]], np.int32)
    return PairList(
        names,
        sides,
        flags[1] if flags else None,
        fold.coded[1] if fold and fold.distinct > 1 else None,
        np.take(group.coded[0].astype(str), group.coded[1]) if group else None,
    )


def _from_line_pairs(name: Column, flag: Column) -> PairList:
    """CALFW's and CPLFW's form: a face on each line, with 0 for a pair of two people."""
    marks, (names, rows) = numbers_in(flag), name.coded
    unequal = np.flatnonzero(marks[:-1:2] != marks[1::2])
    if len(unequal) or len(marks) % 2:
        row = 2 * unequal[0] + 1 if len(unequal) else len(marks) - 1
        raise InputError(
            f"{flag.holding(row)}. With one name on a line, each two lines are a pair and "
            "carry the same number. Otherwise write two names and a flag on each line."
        )
    return PairList(names.astype(str), rows.reshape(-1, 2).T, marks[::2] > 0)
