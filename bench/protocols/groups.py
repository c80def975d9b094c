"""A column's values as a few levels, and the groups that a face or a pair of faces is in.

A group's *key* is text that holds its column, its place in order and its one or two levels. With
several columns, an attempt has their keys joined. A name with neither mark is a key of ``group``.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from bench.arrays import Array

if TYPE_CHECKING:
    from bench.data.faces import Faces

_FIELDS, _KEYS = "\x1f", "\x1e"
_BINS, _MOST_UNBINNED = 5, 10
# A column called group may number its groups.
_MOST_NUMBERED = 50


class Key(NamedTuple):
    column: str
    place: int
    group: str
    other_group: str = ""

    def __str__(self) -> str:
        return _FIELDS.join(map(str, self))

    @property
    def name(self) -> str:
        return f"{self.group} / {self.other_group}" if self.other_group else self.group


def keys_in(joined: str) -> list[Key]:
    fields = (part.split(_FIELDS) for part in joined.split(_KEYS) if part)
    return [Key(f[0], int(f[1]), *f[2:]) if f[1:] else Key("group", 0, *f) for f in fields]


@dataclass(frozen=True, eq=False)
class Levels:
    """Each face's ``code`` is a position among the ``names``, or -1 where the column is empty."""

    column: str
    names: list[str]
    code: Array

    @classmethod
    def of(cls, column: str, values: Array) -> "Levels":
        """Numbers with many values go into bins of about equal size."""
        if values.dtype.kind != "f":
            code, names = pd.factorize(values.astype(str, copy=False), sort=True)
            blank = int("" in names[:1])
            return cls(column, names[blank:].tolist(), code - blank)
        known = np.isfinite(values)
        if len(edges := np.unique(values[known])) <= _MOST_UNBINNED:
            names = [_number(value) for value in edges]
        else:
            least, edges = edges[0], _edges(values[known], *edges[:2])
            texts = [_number(edge) for edge in edges]
            between = (f"{low} to {high}" for low, high in pairwise(texts))
            names = [f"under {texts[0]}", *between, f"{texts[-1]} and over"]
            edges = np.append(least, edges)
        return cls(column, names, np.where(known, np.searchsorted(edges, values, "right") - 1, -1))

    def is_of_people(self, person: Array) -> bool:
        """Whether all photos of a person agree, as with sex but not with lighting."""
        known, own = self.code >= 0, np.empty(person.max() + 1, self.code.dtype)
        own[person[known]] = self.code[known]
        return bool((own[person[known]] == self.code[known]).all())

    def of_pairs(self, sides: Array, of_people: bool) -> Array:
        """A code for each of ``(2, n)`` pairs. People of two groups are a pair of neither."""
        low, high = np.sort(self.code[sides], axis=0)
        if of_people:
            return np.where(low == high, low, -1)
        return np.where(low < 0, -1, self.pair_code(low, high))

    def pair_code(self, low: Any, high: Any) -> Any:
        return (low + 1) * len(self.names) + high

    def key(self, code: int) -> Key:
        """Of a face's code or a pair's."""
        low, high = divmod(int(code), len(self.names))
        names = (self.names[low - 1], self.names[high]) if low else (self.names[high], "")
        return Key(self.column, int(code), *names)


def _edges(values: Array, least: float, second: float) -> Array:
    """Short numbers, so that a bin's name says exactly what is in it."""
    edges = np.quantile(values, np.arange(1, _BINS) / _BINS, method="higher")
    edges = np.unique(edges.clip(second).astype(float))
    gaps = np.diff(edges, prepend=least, append=np.inf)
    digits = 1 - np.floor(np.log10(np.minimum(gaps[:-1], gaps[1:]))).astype(int)
    return np.array([*map(round, edges.tolist(), digits.tolist())])


def _number(value: float) -> str:
    return f"{value:.15g}".replace("-", "−")


def joined_keys(coded: Sequence[tuple[Levels, Array]]) -> tuple[Array, Array]:
    """From each column's codes for some attempts: the joined keys, and each attempt's position."""
    position = np.zeros(len(coded[0][1]), np.int64)
    for _, code in coded:
        position = pd.factorize(position * (code.max(initial=0) + 2) + code)[0]
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(position), prepend=-1))
    keys = ((str(one.key(code[at])) for one, code in coded if code[at] >= 0) for at in firsts)
    return np.array([_KEYS.join(own) for own in keys], str), position


def group_columns(faces: "Faces") -> dict[str, Array]:
    """Those that ``--group`` names, or else the one called so."""
    if faces.grouped_by or "group" not in faces.columns:
        return {name: faces.attributes[name] for name in faces.grouped_by}
    texts = faces.columns["group"].astype(str)
    with suppress(ValueError):
        if len(set(texts.tolist())) > _MOST_NUMBERED:
            return {"group": np.where(texts == "", "nan", texts).astype(float)}
    return {"group": texts}


def groupings(faces: "Faces") -> list[Levels]:
    return [Levels.of(*column) for column in group_columns(faces).items()]


def of_pairs(faces: "Faces", sides: Array, own: Mapping[str, Array]) -> Array | None:
    """The joined keys of ``(2, n)`` pairs of rows, which may have group columns of their own."""
    coded = [(one, one.code) for one in (Levels.of(*column) for column in own.items())]
    for one in (one for one in groupings(faces) if one.column not in own):
        coded.append((one, one.of_pairs(sides, one.is_of_people(faces.person))))
    return np.take(*joined_keys(coded)) if coded else None


def readable(joined: Array) -> Array:
    """Joined keys as the names of their groups."""
    code, distinct = pd.factorize(joined)
    return np.array([", ".join(key.name for key in keys_in(one)) for one in distinct], str)[code]


def of_faces(faces: "Faces") -> Array:
    """Each face's levels in all the group columns, as one name."""
    coded = [(one, one.code) for one in groupings(faces)]
    return readable(np.take(*joined_keys(coded))) if coded else np.full(len(faces), "")


def stored_columns(stored: Mapping[str, Array]) -> dict[str, Array]:
    """By name, the ``column.NUMBER`` arrays of a run's faces or of a trial."""
    return {str(name): stored[f"column.{n}"] for n, name in enumerate(stored.get("columns", ()))}


def beside(own: Mapping[str, Array], measured: Mapping[str, Array]) -> dict[str, Array]:
    """A column of the user's keeps its name."""
    return {**own, **{f"{n} (measured)" if n in own else n: v for n, v in measured.items()}}


def to_store(columns: Mapping[str, Array]) -> dict[str, Array]:
    arrays = {f"column.{n}": values for n, values in enumerate(columns.values())}
    return arrays | {"columns": np.array([*columns], str)} if columns else {}


def stored_groupings(faces: Mapping[str, Array]) -> list[Levels]:
    """Earlier formats have one ``group``, as text."""
    if "grouped_by" not in faces:
        return [Levels.of("group", faces["group"].astype(str))] if "group" in faces else []
    columns = stored_columns(faces)
    return [Levels.of(name, columns[name]) for name in faces["grouped_by"].tolist()]
