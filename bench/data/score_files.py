"""Scores that other systems gave to pairs: a table, with a key or not, or a file of each kind."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.arrays import Array
from bench.data.array_files import read_npy
from bench.data.faces import UNUSED
from bench.data.labels import folded
from bench.data.options import AS_FOUND, PAIR_ROLES, SCORE_ROLES, ReadOptions, idle_flags
from bench.data.pair_lists import PairList, read_pairs
from bench.data.roles.pair_rows import PairRoles
from bench.data.roles.score_columns import are_distances, check_guessed, find_scores
from bench.data.roles.truth import Truth, find_truth, is_named, people_in_names
from bench.data.score_keys import answers
from bench.data.tables.column import PART_ROWS, Column
from bench.data.tables.lists import Coded, both_sides, counts_rows, flags_in, read_list
from bench.errors import InputError
from bench.messages import about, counted, guesses_in

_OF_KEY = ("same", "different", "fold")


@dataclass(frozen=True, eq=False)
class Scores:
    """One system's ``n`` pairs, with NaN for a comparison that failed.

    Attributes:
        people: Labels, and ``(2, n)`` positions among them.
        names: Those of the two faces, in the same form.
        groups: The first of ``grouped_by``, or else the column ``group``.
        keys: A number for each pair that depends on the names in its row alone.
        guesses: The sentences of ``reading`` that rest on a look at the values.
        attributes: As those of ``Faces``, with a value for each pair.
    """

    values: Array
    same: Array
    reading: list[str] = field(default_factory=list)
    is_distance: bool = False
    people: Coded | None = None
    groups: Coded | None = None
    keys: Array | None = None
    guesses: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    names: Coded | None = None
    attributes: dict[str, Array] = field(default_factory=dict)
    grouped_by: tuple[str, ...] = ()


def read_systems(
    files: Mapping[str, Path],
    impostors: Sequence[Path] = (),
    options: ReadOptions = AS_FOUND,
    key: Path | None = None,
    skip_missing: bool = False,
) -> Iterator[tuple[str, Scores]]:
    """Each system under its file's name, or its column's where a file has several.

    ``impostors`` has a file for each of ``files``, which then hold the genuine scores.
    """
    if impostors and len(impostors) != len(files):
        raise InputError("Give one --impostors file for each --scores file, in the same order.")
    if impostors and (options.group or key or options.label_pattern):
        flag = "--pairs" if key else "--group" if options.group else "--label-pattern"
        raise InputError(
            f"{flag} needs both kinds of pair in one file, so --impostors cannot apply."
        )
    listing = read_pairs(key, replace(options, header=None, group=()), True) if key else None
    heeded = set(listing.notes.heeded) if listing else set()
    for at, (name, path) in enumerate(files.items()):
        if impostors:
            found = _from_two(Path(path), Path(impostors[at]), options, heeded)
        else:
            with about(path):
                found = _from_table(Path(path), options, heeded, listing, skip_missing)
        pa.default_memory_pool().release_unused()  # the text took more than the scores do
        if at == len(files) - 1:
            idle_flags(vars(options), heeded)
        for title, scores in found.items():
            yield name if len(found) == 1 else f"{name}: " * (len(files) > 1) + title, scores
        del found, scores


def _roles(path: Path, options: ReadOptions, has_key: bool = False) -> PairRoles:
    if path.suffix.lower() == ".npy":
        values = read_npy(path)
        if values.dtype.kind not in "iuf" or np.squeeze(values).ndim > 1 or not values.size:
            raise InputError(f"It holds {values.dtype} {values.shape}, not a list of scores.")
        columns = [Column("", pa.chunked_array([np.asarray(values, float).ravel()]), 1)]
        how = f"Read {counted(values.size, 'number')}."
    else:
        columns, how = read_list(path, options)
    roles = [role for role in (*PAIR_ROLES, *SCORE_ROLES) if not (has_key and role in _OF_KEY)]
    return PairRoles(columns, options, how, roles=roles)


def _from_table(
    path: Path, options: ReadOptions, heeded: set[str], key: PairList | None, skip_missing: bool
) -> dict[str, Scores]:
    roles = _roles(path, options, key is not None)
    if missing := [text for text in options.group if f"--group {text}" not in roles.draft.heeded]:
        roles.called(missing[0], "--group")
    scores = find_scores(roles)
    rows: Array | slice = slice(None)
    if key is None:
        truth = find_truth(roles, list(scores.values()), of_scores=True)
        assert truth
    else:
        kept, same = answers(roles, key, skip_missing)
        truth, rows = _keyed(roles, scores, kept, same), rows if kept.all() else kept
        # Rows that are left out must not sway what is found in the others.
        scores = {column: np.where(kept, values, np.nan) for column, values in scores.items()}
        roles.draft.reading += [type(line)(f"--pairs: {line}") for line in key.notes.reading]
    heeded |= roles.draft.heeded
    pairs = _pairs(roles, truth, rows)
    if key and not pairs.names:  # they go by order, so the key says who is in each
        names = (key.names, key.sides)
        pairs = replace(pairs, names=names, people=pairs.people or key.people, keys=_keys(names))
    return _systems(roles, scores, truth, pairs, rows)


def _keyed(roles: PairRoles, scores: dict[Column, Array], kept: Array, same: Array) -> Truth:
    """The key's answers, checked against the columns that are named as the truth."""
    roles.give(UNUSED, [c for c in roles.flags if c in roles.free and not is_named(c)], "--pairs")
    own = find_truth(roles, list(scores.values()), of_scores=False)
    if own and (odd := (own.same != same) & kept).any():
        sources = [own.flag] if own.flag else own.sides
        raise InputError(
            f"{sources[0].holding(int(odd.argmax()))}, but --pairs disagrees, on "
            f"{counted(odd.sum(), 'pair')} in all. To follow it, pass {roles.ignoring(*sources)}."
        )
    people = own if own and own.people else people_in_names(roles, same) if kept.all() else None
    if people and people is not own:
        roles.draft.warnings += people.warnings
    return people._replace(same=same, flag=None) if people else Truth(same)


def _pairs(roles: PairRoles, truth: Truth, rows: Array | slice) -> Scores:
    """All that the systems of a table share."""

    def among(coded: Coded | None) -> Coded | None:
        return coded and (coded[0], coded[1][..., rows])

    are_files = truth.sides and truth.sides[0].kind == "file"
    sides = list(truth.sides) if are_files else roles.find_pair(False)
    names, people = among(both_sides(sides) if sides else None), among(truth.people)
    return Scores(
        np.empty(0),
        truth.same[rows],
        people=people,
        names=names,
        groups=among(roles.coded_groups()),
        keys=_keys(named) if (named := names or people) else None,
    )


def _systems(
    roles: PairRoles,
    scores: dict[Column, Array],
    truth: Truth,
    pairs: Scores,
    rows: Array | slice = slice(None),
) -> dict[str, Scores]:
    """How the file was read is told with its first system."""
    check_guessed(roles, scores, truth.same)
    distances, notes, found = are_distances(roles, scores, truth), roles.draft, dict[str, Scores]()
    roles.close()
    attributes = {name: values[rows] for name, values in notes.attributes.items()}
    pairs = replace(pairs, attributes=attributes, grouped_by=tuple(notes.grouped_by))
    for column, values in scores.items():
        own = replace(pairs, values=values[rows], is_distance=distances[column])
        if not found:
            own = replace(
                own,
                reading=[*map(str, notes.reading)],
                guesses=guesses_in(notes.reading),
                warnings=tuple(notes.warnings),
            )
        is_unnamed = column.is_nameless or column.name in found
        found[f"column {column.number}" if is_unnamed else column.name] = own
    return found


def _from_two(
    genuine: Path, impostors: Path, options: ReadOptions, heeded: set[str]
) -> dict[str, Scores]:
    (roles, own), (_, others) = (_of_one_kind(one, options, heeded) for one in (genuine, impostors))
    with about(genuine):
        if len(own) + len(others) > 2 and [c.name for c in own] != [c.name for c in others]:
            raise InputError(f"It does not have the same columns of scores as {impostors.name}.")
        sizes = [len(next(iter(one.values()))) for one in (own, others)]
        same = np.repeat([True, False], sizes)
        scores = {
            c: np.append(own.pop(c), others.pop(d)) for c, d in zip([*own], [*others], strict=True)
        }
        roles.hold(list(roles.free))  # they have rows for the genuine pairs only
        roles.draft.reading.append(f"Read {sizes[1]:,} scores of impostors ({impostors.name}).")
        return _systems(roles, scores, Truth(same), Scores(np.empty(0), same))


def _of_one_kind(
    path: Path, options: ReadOptions, heeded: set[str]
) -> tuple[PairRoles, dict[Column, Array]]:
    with about(path):
        roles = _roles(path, options)
        is_whole = [c.is_whole and not (c.name or counts_rows(c)) for c in roles.free]
        if is_whole == [True, True] and len(roles.every) == 2:
            raise InputError("Its commas could be separators or decimal marks: use decimal points.")
        scores = find_scores(roles)
        for flag in (c for c in roles.flags if c in roles.free and np.ptp(flags_in(c) * 1)):
            raise InputError(
                f"By {flag.title}, it has both kinds of pair. Drop --impostors, or if that column "
                f"says something else, pass {roles.ignoring(flag)}."
            )
        heeded |= roles.draft.heeded
        return roles, scores


def _keys(names: Coded) -> Array:
    texts, sides = names
    hashes = pd.util.hash_array(
        np.array(list(map(folded, texts.tolist())), object), categorize=False
    )
    keys = np.empty(sides.shape[1], np.uint64)
    for start in range(0, len(keys), PART_ROWS):
        keys[start : start + PART_ROWS] = hashes[sides[:, start : start + PART_ROWS]].sum(axis=0)
    return keys
