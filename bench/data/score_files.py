"""Scores that another system gave to pairs: a table of them, or one file for each kind."""

import re
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.arrays import Array
from bench.data.array_files import read_npy
from bench.data.labels import doubts, spelled
from bench.data.messages import Guess, about, guesses_in, quoted
from bench.data.tables.column import PART_ROWS, Column, titles
from bench.data.tables.lists import counts_rows, find_flags, names_flags, numbers_in, read_list
from bench.data.vocabulary import IMAGE_SUFFIX, squashed
from bench.errors import InputError, nearest

_DISTANCE_NAME = re.compile(r"dist|dissim|euclid|^l[12]$")
_SIMILARITY_NAME = re.compile(r"similar|^(cos(ine)?)?sim$")
_SCORE_NAME = re.compile(rf"score|^cos(ine)?$|{_DISTANCE_NAME.pattern}|{_SIMILARITY_NAME.pattern}")
_PERSON_NAMES = (
    r"subject|person|identity|individual",
    r"id\d?$|^id|label|class|name",
    "claim|real",
)
# By their number of columns, where Bob's files have the claimed and the real identity.
_BOB = {4: (1, 2), 5: (1, 3)}
_MOST_GROUPS = 50

# Distinct texts, and positions among them.
Coded = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class Scores:
    """``n`` pairs, with NaN for a comparison that failed.

    Attributes:
        is_distance: What the name of the scores' column says, if it does.
        people: Labels, and ``(2, n)`` positions among them.
        keys: A number for each pair that depends on the names in its row alone.
        guesses: The sentences of ``reading`` that rest on a look at the values.
    """

    values: Array
    same: Array
    reading: list[str] = field(default_factory=list)
    is_distance: bool | None = None
    people: Coded | None = None
    groups: Coded | None = None
    keys: Array | None = None
    guesses: tuple[str, ...] = ()


def read_scores(
    path: Path, impostors: Path | None = None, group: str | None = None, encoding: str | None = None
) -> Scores:
    """With ``impostors``, ``path`` holds the genuine scores."""
    if impostors is None:
        with about(path):
            scores = _from_table(*read_list(path, encoding), group)
        pa.default_memory_pool().release_unused()  # the text took more than the scores do
        return scores
    if group:
        raise InputError("--group needs one table with the scores, the flags and that column.")
    (own, name), (others, _) = (_of_one_kind(one, encoding) for one in (path, impostors))
    return Scores(
        np.concatenate([own, others]),
        np.repeat([True, False], [len(own), len(others)]),
        [f"Read {len(own):,} genuine scores, and {len(others):,} of impostors ({impostors.name})."],
        _is_distance(name),
    )


def _is_distance(name: str) -> bool | None:
    if _DISTANCE_NAME.search(squashed(name)):
        return True
    return False if _SIMILARITY_NAME.search(squashed(name)) else None


def _of_one_kind(path: Path, encoding: str | None) -> tuple[Array, str]:
    with about(path):
        if path.suffix.lower() == ".npy":
            values = read_npy(path)
            if values.dtype.kind not in "iuf" or np.squeeze(values).ndim > 1:
                raise InputError(f"It holds {values.dtype} {values.shape}, not a list of scores.")
            return np.array(values, float).ravel(), ""
        every, _ = read_list(path, encoding)
        columns = [column for column in every if not counts_rows(column)]
        column = _score_column(columns or every)
        others = [other for other in columns if other is not column]
        if others and not (column.has_fractions or column.name) and len(every) == 2:
            raise InputError("Its commas could be separators or decimal marks: use decimal points.")
        flags = find_flags(others)
        if flags and np.ptp(flags[1] * 1):
            raise InputError(f"It has both kinds of pair, by {flags[0].title}: drop --impostors.")
        return numbers_in(column), column.name


def _score_column(columns: list[Column]) -> Column:
    numeric = [column for column in columns if column.is_numeric]
    named = [column for column in numeric if _SCORE_NAME.search(squashed(column.name))]
    found = named or [column for column in numeric if column.has_fractions] or numeric
    if len(found) != 1:
        what = titles(found) or "no column"
        raise InputError(
            f"The scores could be in {what}. Give each system a file with one column called "
            "'score', and write numbers with decimal points."
        )
    return found[0]


def _from_table(columns: list[Column], how: str, group_name: str | None) -> Scores:
    left = [column for column in columns if len(columns) < 3 or not counts_rows(column)]
    if len(left) > _MOST_GROUPS or sum(column.has_fractions for column in left) > 10:
        raise InputError("It has too many numbers in a row for scores. Embeddings go to --data.")
    group = _group_column(left, group_name)
    left = [column for column in left if column is not group]
    is_bob = len(columns) in _BOB and not columns[0].name and left[-1].is_numeric
    claimed = [columns[n - 1] for n in _BOB[len(columns)]] if is_bob else []
    is_numbered = all(column.is_numeric for column in claimed)
    flags = find_flags(column for column in left if not (is_numbered and column in claimed))
    left = [column for column in left if not flags or column is not flags[0]]
    score = (
        left[-1]
        if is_bob and not any(column.has_fractions for column in left)
        else _score_column(left)
    )
    left.remove(score)

    same = flags[1] if flags and (np.ptp(flags[1] * 1) or not claimed) else None
    sides, people = _people(left, claimed, same)
    if same is None and people is None:
        raise InputError(
            "Nothing in it says which pairs are of one person. Add a column 'same' (1 or 0) or "
            "'person1' and 'person2', or give the other kind of score with --impostors FILE."
        )
    found = [f"scores in {score.title}"]
    found += [f"same or different in {flags[0].title}"] if flags and same is not None else []
    found += [f"people in {sides[0].title} and {sides[1].title}"] if people else []
    found += [f"groups in {group.title}"] if group else []
    is_named = _SCORE_NAME.search(squashed(score.name)) and (
        names_flags(flags[0].name) if flags and same is not None else sides[0].name
    )
    reading = [how, (str if is_named else Guess)(f"Found {', '.join(found)}.")]
    reading += map(Guess, doubts(people[0].tolist()) if people else ())
    unused = [c for c in left if c not in sides and c.name and c.distinct <= _MOST_GROUPS]
    if unused and not group:
        reading.append(f"--group could take {titles(unused)}.")
    named = sides if people else [c for c in left if not c.is_numeric and c not in unused]
    return Scores(
        numbers_in(score),
        people[1][0] == people[1][1] if people else np.asarray(same),
        list(map(str, reading)),
        _is_distance(score.name),
        people,
        group.coded if group else None,
        _keys(named) if len(named) > 1 else None,
        guesses_in(reading),
    )


def _keys(names: list[Column]) -> Array:
    keys = np.zeros(len(names[0]), np.uint64)
    for texts, rows in (column.coded for column in names):
        hashes = pd.util.hash_array(texts, categorize=False)
        for start in range(0, len(rows), PART_ROWS):
            keys[start : start + PART_ROWS] += hashes[rows[start : start + PART_ROWS]]
    return keys


def _group_column(columns: list[Column], name: str | None) -> Column | None:
    if name is None:
        return next((column for column in columns if column.meaning == "group"), None)
    for column in columns:
        if squashed(name) in (squashed(column.name), str(column.number)):
            return column
    raise InputError(f"It has no column {quoted(name)}. {nearest(name, [c.name for c in columns])}")


def _people(
    columns: list[Column], claimed: list[Column], same: Array | None
) -> tuple[list[Column], Coded | None]:
    """Two columns that are equal just where a pair is of one person, and the people in them."""
    choices = [claimed] if claimed else []
    for pattern in _PERSON_NAMES:
        named = [column for column in columns if re.search(pattern, squashed(column.name))]
        choices += [named] * (len(named) == 2)
    if same is not None or len(columns) == 2:
        choices += map(list, combinations(columns[:8], 2))
    for sides in choices:
        (first, in_first), (second, in_second) = (column.coded for column in sides)
        texts = np.append(first, second)
        if all(column.kind == "file" for column in sides):
            if same is None:  # a guess at the people in file names needs flags to check it
                continue
            texts = np.array([_person_in(text) for text in texts], object)
        if not all(map(str.isascii, texts)):
            texts = spelled(texts.tolist())
        labels, position = np.unique(texts, return_inverse=True)
        position = position.astype(np.int32)
        people = np.array([position[in_first], position[len(first) :][in_second]])
        equal = people[0] == people[1]
        if "" in labels and same is None:
            side, row = np.argwhere(people == 0)[0]
            raise InputError(f"{sides[side].holding(row)}: name the person, or delete the row.")
        if "" not in labels and (equal.any() if same is None else np.array_equal(equal, same)):
            return sides, (labels.astype(str), people)
    return [], None


def _person_in(path: str) -> str:
    *folders, name = re.split(r"[/\\]", IMAGE_SUFFIX.sub("", path))
    stem = re.fullmatch(r"(.+)[_-]\d+", name)
    return folders[-1] if folders else stem[1] if stem else name
