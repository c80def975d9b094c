"""Lists of pairs of faces. The published forms that are no tables are first made into one."""

import functools
import hashlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import xxhash

from bench.arrays import Array
from bench.data.faces import Draft
from bench.data.formats import format_of
from bench.data.labels import natural_key
from bench.data.options import AS_FOUND, PAIR_ROLES, ReadOptions
from bench.data.roles.pair_rows import PairRoles
from bench.data.roles.pair_words import flag_meaning, names_score
from bench.data.roles.truth import Truth, find_truth, people_in_names
from bench.data.tables.column import Column, titles
from bench.data.tables.lists import (
    Coded,
    both_sides,
    counts_rows,
    is_flag,
    numbers_in,
    read_list,
    refuse_empty,
)
from bench.data.tables.table_files import text_lines
from bench.data.vocabulary import IMAGE_SUFFIX
from bench.errors import InputError
from bench.messages import about, listed, quoted

_WORD = re.compile(r"[^\s,;|\"]+")
_HEAD_ROWS, _RAGGED_ROWS = 20, 20_000
_KINDS = {"same.txt": 1, "diff.txt": 0}
# What a bare number means of the score file, where the list is its key.
_OF_SCORES = ("--ignore", "--group", "pair", "people", "attack")


@dataclass(frozen=True, eq=False)
class PairList:
    """``n`` pairs.

    Attributes:
        names: Each face or template that the list mentions, as it is written there.
        sides: ``(2, n)`` positions in ``names``.
        same: Whether each pair is of one person; None if the list does not say.
        fold: Each pair's fold, from 0; None if the list has no folds.
        notes: How it was read, and which flags meant something to it.
        ways_out: The flags to follow ``same`` whatever else says, and to do without it. None once
            the user has given the first.
        people: Of a key, those whom its names give.
    """

    names: Array
    sides: Array
    same: Array | None
    fold: Array | None
    notes: Draft
    ways_out: tuple[str, str] | None
    people: Coded | None


def read_pairs(path: Path, options: ReadOptions = AS_FOUND, is_key: bool = False) -> PairList:
    if not path.exists():
        raise InputError(f"There is no pair list at {path}: name one with --pairs FILE.")
    with about(path):
        if path.suffix.lower() in (".bin", ".pkl", ".pickle"):
            raise InputError(
                "This is a pickle, as InsightFace's .bin files are, and opening one can run any "
                "code. If you trust it, unpack it into photos and a list: docs/guides/pairs.md "
                "has the few lines that do so."
            )
        if not path.is_file():
            return _read(path, options, is_key)
        # A run asks for its list several times.
        with path.open("rb") as file:
            content = hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
        found = _cached(path.absolute(), options, is_key, content)
        pa.default_memory_pool().release_unused()
        return found


def _read(path: Path, options: ReadOptions, is_key: bool, *_content: str) -> PairList:
    if path.is_dir():
        columns, how = _from_folders(path, options), "Read same.txt and diff.txt of each fold."
    elif _is_lfw(path, options.encoding):
        columns, how = _from_lfw(text_lines(path, options.encoding)), "Read LFW's form."
    else:
        columns, how = read_list(path, options)
        columns = _from_line_pairs(columns) or columns
    roles = PairRoles(columns, options, how, "pairs", PAIR_ROLES, _OF_SCORES * is_key)
    for column in (sides := roles.find_pair(is_needed=True)):
        refuse_empty(column)
    scored = [
        c for c in roles.of_kind("number") if c.has_fractions and names_score(c.name) is not False
    ]
    truth = find_truth(roles, [column.values() for column in scored[:20]], of_scores=False)
    people = people_in_names(roles, truth.same) if is_key and truth else None
    fold = None if is_key else roles.find_fold()
    roles.close()
    found = PairList(
        *both_sides(sides),
        truth.same if truth else None,
        fold.coded[1] if fold and fold.distinct > 1 else None,
        roles.draft,
        _ways_out(roles, truth),
        people and people.people,
    )
    if not is_key:
        _refuse_people(found, sides)
    return found


def _ways_out(roles: PairRoles, truth: Truth | None) -> tuple[str, str] | None:
    if not truth or roles.stated & {"same", "different", "people"}:
        return None
    if not truth.flag:
        return roles.offer("people", *truth.sides), roles.ignoring(*truth.sides)
    role = "different" if flag_meaning(truth.flag.name) == "different" else "same"
    return roles.offer(role, truth.flag), roles.ignoring(truth.flag)


def _refuse_people(found: PairList, sides: list[Column]) -> None:
    """A person's name would match their folder, which is then compared with itself."""
    is_itself = found.sides[0] == found.sides[1]
    are_genuine = is_itself.mean() > 0.3 if found.same is None else (is_itself == found.same).all()
    if is_itself.any() and are_genuine:
        raise InputError(
            f"{sides[0].holding(int(is_itself.argmax()))} on both sides, so {titles(sides)} "
            "name people and not photos. Write a photo's path on each side."
        )


_cached = functools.lru_cache(maxsize=2)(_read)


def _table(rows: list[tuple[object, ...]]) -> list[Column]:
    """Two names, and perhaps a flag and a fold."""
    named = zip(("photo1", "photo2", "same", "fold"), zip(*rows, strict=True), strict=False)
    return [
        Column(name, pa.chunked_array([list(map(str, cells))]), number)
        for number, (name, cells) in enumerate(named, start=1)
    ]


def _lfw_pair(cells: list[str]) -> tuple[str, str, int] | None:
    """The two photos of ``name 1 4`` or of ``name 1 other 2``, and 1 for one person."""
    if len(cells) == 5 and cells[4] == str(int(cells[0] == cells[2])):
        cells = cells[:4]
    if len(cells) == 3:
        cells = [*cells[:2], cells[0], cells[2]]
    if len(cells) != 4 or not (cells[1].isdecimal() and cells[3].isdecimal()):
        return None
    first, second = (f"{cells[n]}/{cells[n]}_{int(cells[n + 1]):04d}" for n in (0, 2))
    return first, second, int(cells[0] == cells[2])


def _is_lfw(path: Path, encoding: str | None) -> bool:
    """Its rows have three cells or four. A list of one kind of pair must show it by its names."""
    lines = islice(text_lines(path, encoding), _RAGGED_ROWS) if format_of(path) == "text" else ()
    every = [_WORD.findall(line[:1000]) for _, line in lines]
    rows = [row for row in every if _lfw_pair(row)]
    if (
        len(rows) > 0.8 * len(every)
        and np.bincount(list(map(len, rows)), minlength=5)[3:].min() > len(rows) / 50
    ):
        return len(rows) > 2
    head = [row for row in every[:_HEAD_ROWS] if _lfw_pair(row)]
    head = [row for row in head if not any(map(str.isdecimal, row[:-1:2][:2]))]
    # A plain list can look alike, with its flag and its fold after each name.
    is_plain = any("0" in row[:4] or IMAGE_SUFFIX.search(row[0]) or is_flag(row[0]) for row in head)
    return 2 * len(head) > len(every[:_HEAD_ROWS]) and not is_plain


def _from_lfw(lines: Iterable[tuple[int, str]]) -> list[Column]:
    rows, stated = list[tuple[object, ...]](), []
    for number, line in lines:
        cells = _WORD.findall(line)
        if pair := _lfw_pair(cells):
            rows.append(pair)
        elif rows and not cells[0].startswith("#"):
            raise InputError(
                f"Line {number} is {quoted(' '.join(cells))}, where LFW's form has a name "
                "and two numbers, or a name, a number, a name and a number. Mend it."
            )
        elif all(map(str.isdecimal, cells)):
            stated = list(map(int, cells))
    folds, size = [1, 0, *stated][-2:] if len(stated) != 1 else [1, *stated]
    if stated and len(rows) != 2 * folds * size:
        raise InputError(
            f"Its first line promises {2 * folds * size:,} pairs, and it has {len(rows):,}. "
            "Restore the others, or delete that line to have folds made."
        )
    return _table([(*row, n // (2 * size)) for n, row in enumerate(rows)] if folds > 1 else rows)


def _from_line_pairs(columns: list[Column]) -> list[Column] | None:
    """A face on each line. In CALFW's and CPLFW's form, a 0 beside it marks two people."""
    columns = [c for c in columns if len(columns) == 1 or not (c.is_numeric and counts_rows(c))]
    names = [column for column in columns if len(columns) == 1 or not column.is_numeric]
    if len(names) != 1 or len(columns) > 2:
        return None
    [name], rest = names, [column for column in columns if column not in names]
    marks = numbers_in(rest[0]) if rest else np.zeros(len(name))
    unequal = np.flatnonzero(marks[:-1:2] != marks[1::2])
    if len(unequal) or len(marks) % 2:
        row = 2 * unequal[0] + 1 if len(unequal) else len(marks) - 1
        raise InputError(
            f"{(rest or names)[0].holding(row)}. With one name on a line, each two lines are "
            "a pair, and carry the same number if any. Otherwise write two names on each line."
        )
    flags = [(marks[::2] > 0).astype(int)] * len(rest)
    return _table(list(zip(name.texts[::2], name.texts[1::2], *flags, strict=True)))


def _from_folders(folder: Path, options: ReadOptions) -> list[Column]:
    """CFP's form: a folder for each fold, whose files hold numbers from the lists of photos."""
    inner = sorted(filter(Path.is_dir, folder.iterdir()), key=lambda one: natural_key(one.name))
    folds = [one for one in (folder, *inner) if any((one / name).exists() for name in _KINDS)]
    if not folds:
        deeper = sorted({str(file.parent.parent) for file in folder.glob("**/same.txt")})
        raise InputError(
            "A folder of pairs has same.txt and diff.txt in a folder for each fold, as CFP's "
            "Protocol/Split/FP does." + f" Pass one of {listed(deeper)}." * bool(deeper)
        )
    plain = ReadOptions(encoding=options.encoding)
    photos, rows = _numbered_photos(folder.resolve(), plain), list[tuple[object, ...]]()
    for fold, one in enumerate(folds):
        for name, same in _KINDS.items():
            with about((one / name).relative_to(folder)):
                sides = read_list(one / name, plain)[0]
                if len(sides) != 2:
                    raise InputError("Each line must have two photos, or their numbers.")
                both = map(_photos_meant, sides, photos)
                rows += [(*two, same, fold) for two in zip(*both, strict=True)]
    return _table(rows)


def _numbered_photos(folder: Path, options: ReadOptions) -> list[dict[str, str]]:
    """For each side, the photos by number: under FP, Pair_list_F.txt and Pair_list_P.txt."""
    above = (folder, *folder.parents[:4])
    found = {file.stem[10:]: file for one in above[::-1] for file in one.glob("Pair_list_*.txt")}
    kinds = (one.name for one in above if len(one.name) == 2 and set(one.name) <= found.keys())
    sides = []
    for kind in next(kinds, [*found] * 2 if len(found) == 1 else ""):
        with about(found[kind].name):
            lines = [
                line.split(maxsplit=1) for _, line in text_lines(found[kind], options.encoding)
            ]
            sides.append({cells[0]: cells[-1].strip() for cells in lines})
    return sides or [{}, {}]


def _photos_meant(column: Column, photos: dict[str, str]) -> list[str]:
    cells = column.texts.tolist()
    if column.is_numeric and (odd := [n for n, cell in enumerate(cells) if cell not in photos]):
        raise InputError(
            f"{column.holding(odd[0])}, which is the number of no photo. The numbers come from "
            "lists in a folder above: under FP, from Pair_list_F.txt and Pair_list_P.txt."
        )
    return [photos.get(cell, cell) for cell in cells]


def flags_heeded(path: Path, options: ReadOptions, after_table: bool) -> ReadOptions:
    """Those of the flags that are for this list. ``after_table``: bare numbers are another's."""

    def only(is_kept: Callable[[str, str], bool]) -> ReadOptions:
        ignore, group, column = (
            tuple(text for text in getattr(options, name) if is_kept(name, text))
            for name in ("ignore", "group", "column")
        )
        return replace(options, ignore=ignore, group=group, column=column)

    if after_table:
        options = replace(only(lambda _, text: not re.fullmatch(r"[\d-]+", text)), header=None)
    if not (options.ignore or options.group or options.column):
        return options
    heeded = read_pairs(path, options).notes.heeded
    return only(lambda name, text: f"--{name} {text}" in heeded)
