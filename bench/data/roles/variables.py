"""A file of named arrays to faces, with any split that the names give."""

import re
from fnmatch import fnmatchcase

import numpy as np

from bench.arrays import Array
from bench.data.arrays.array_files import Variables
from bench.data.faces import Draft
from bench.data.labels import is_whole
from bench.data.messages import Guess, listed, quoted, shell_word
from bench.data.options import ReadOptions
from bench.data.roles.by_key import by_key
from bench.data.roles.by_shape import (
    OutsideFacts,
    label_count,
    match_shapes,
    may_be_faces,
    meaning_within,
)
from bench.data.roles.ledger import UNUSED, note
from bench.data.vocabulary import SPLITS, split_within, squashed
from bench.errors import InputError, nearest

_INDEX_WORDS = {"", "idx", "idxs", "ind", "inds", "index", "indices", "indexes", "rows"}


def read_variables(variables: Variables, options: ReadOptions, outside: OutsideFacts) -> Draft:
    every = [*variables.arrays, *variables.unread]
    ignored = {glob: [name for name in every if fnmatchcase(name, glob)] for glob in options.ignore}
    gone = {name for names in ignored.values() for name in names}
    stored = {name: a for name, a in variables.arrays.items() if a.size > 1 and name not in gone}
    arrays = {name: array.squeeze() for name, array in stored.items()}
    unread = {name: why for name, why in variables.unread.items() if name not in gone}
    for flag, name in ("--variable", options.variable), ("--labels", options.labels):
        if name in unread:
            raise InputError(f"{quoted(name)} {unread[name]}.")
        if name and name not in arrays:
            raise InputError(
                f"{flag} {quoted(name)} is no variable here"
                f"{', nor a file' * (flag == '--labels')}. {nearest(name, arrays)}"
            )
    causes = "".join(f" {quoted(name)} {why}." for name, why in list(unread.items())[:2])
    try:
        draft, used = _arranged(stored, variables, options, outside)
    except InputError as error:
        raise InputError(f"{error}{causes}") from None
    draft.why_unlabelled += causes
    _refuse_unread(unread, used, options, needs_person=outside.labelling == "here")
    draft.heeded |= {f"--ignore {glob}" for glob, names in ignored.items() if names}
    used |= _name_people(draft, {n: a for n, a in arrays.items() if n not in used})
    if unused := [name for name in every if name not in used]:
        note(draft, UNUSED, listed(unused), "no readable entry for each face, or not chosen")
    return draft


def _arranged(
    stored: dict[str, Array],
    variables: Variables,
    options: ReadOptions,
    outside: OutsideFacts,
) -> tuple[Draft, set[str]]:
    """One matrix of faces, one for each split, or an array for each person or photo."""
    arrays = {name: array.squeeze() for name, array in stored.items()}
    is_chosen = options.variable or options.labels or outside.count
    parts = {} if is_chosen else _by_split(arrays) or _by_position(arrays)
    if parts:
        found = {
            key: match_shapes(part, options, outside, variables.from_matlab)
            for key, part in parts.items()
        }
        used = {name for _, names in found.values() for name in names}
        return _joined({key: draft for key, (draft, _) in found.items()}), used
    if not (options.variable or options.labels) and (
        keyed := by_key(stored, variables, options, outside)
    ):
        return keyed, set(stored)
    draft, used = match_shapes(arrays, options, outside, variables.from_matlab)
    return draft, used | _split_by_indices(draft, arrays)


def _by_split(arrays: dict[str, Array]) -> dict[str, dict[str, Array]]:
    parts = {}
    for split in SPLITS:
        part = {name: array for name, array in arrays.items() if split_within(name)[0] == split}
        if any(map(may_be_faces, part, part.values())):
            parts[split] = part
    return parts if len(parts) > 1 else {}


def _by_position(arrays: dict[str, Array]) -> dict[str, dict[str, Array]]:
    """numpy.savez calls what has no name arr_0, arr_1...: the nth matrix has the nth labels."""
    faces = [name for name, array in arrays.items() if may_be_faces(name, array)]
    labels = [name for name in arrays if name not in faces]
    if not (1 < len(faces) == len(labels) and all(re.fullmatch(r"arr_\d+", n) for n in arrays)):
        return {}
    pairs = list(zip(faces, labels, strict=True))
    if any(len(arrays[matrix]) != label_count(arrays[vector]) for matrix, vector in pairs):
        return {}
    return {pair[0]: {name: arrays[name] for name in pair} for pair in pairs}


def _refuse_unread(
    unread: dict[str, str], used: set[str], options: ReadOptions, needs_person: bool
) -> None:
    """What is named as the features or the labels is not passed over for something that is not."""
    found = set(map(meaning_within, used))
    wanted = set() if options.variable else {"features"}
    if needs_person and not options.labels and not found & {"label", "maybe_label"}:
        wanted |= {"label", "maybe_label"}
    for name, why in unread.items():
        if meaning_within(name) in wanted - found:
            raise InputError(
                f"{quoted(name)} {why}. To do without it, pass --ignore {shell_word(name)}."
            )


def _joined(drafts: dict[str, Draft]) -> Draft:
    parts = list(drafts.values())
    if len({part.samples.shape[1:] for part in parts}) > 1:
        raise InputError(
            f"The faces of its {' and '.join(drafts)} variables differ in shape. "
            "Pick one with --variable NAME and its labels with --labels NAME."
        )
    joined = Draft(from_matlab=parts[0].from_matlab)
    for field in ("samples", "labels", "names", "landmarks"):
        values = [getattr(part, field) for part in parts]
        if all(value is not None for value in values):
            setattr(joined, field, np.concatenate(values))
    for role in dict.fromkeys(role for part in parts for role in part.columns):
        if lacking := [key for key, part in drafts.items() if role not in part.columns]:
            raise InputError(
                f"Only some of its splits have a {role}, and not {listed(lacking)}. Save it for "
                "all, or leave it out with --ignore NAME."
            )
        joined.columns[role] = np.concatenate([part.columns[role] for part in parts])
    for part in parts:
        joined.reading += part.reading
        joined.warnings += part.warnings
        joined.parts += part.parts
        joined.why_unlabelled = (
            part.why_unlabelled if part.labels is None else joined.why_unlabelled
        )
    joined.heeded = set.intersection(*(part.heeded for part in parts))
    if set(drafts) <= set(SPLITS):
        joined.columns["split"] = np.repeat(list(drafts), [len(part.samples) for part in parts])
        note(joined, "split", ", ".join(drafts), "the variables' names")
    else:
        why = Guess("to score one alone, pass --variable and --labels")
        note(joined, "joined as different photos, with no split", listed(drafts), why)
    return joined


def _split_by_indices(draft: Draft, arrays: dict[str, Array]) -> set[str]:
    """Take the split from lists of rows such as train_idx and query_idx; return their names."""
    lists = {
        name: array.astype(np.int64)
        for name, array in arrays.items()
        if split_within(name)[0] and squashed(split_within(name)[1]) in _INDEX_WORDS
        if array.ndim == 1 and is_whole(array)
    }
    if len(lists) < 2 or "split" in draft.columns:
        return set()
    count = len(draft.samples)
    every = np.concatenate(list(lists.values()))
    first = _first_number(every, count, draft.from_matlab)
    if first is None or len(np.unique(every)) < len(every):
        raise InputError(
            f"{listed(lists)} could give the split, but they overlap or are not rows. Mend them, "
            f"or pass {' '.join(f'--ignore {shell_word(name)}' for name in lists)}."
        )
    split = np.full(count, "", dtype=object)
    for name, rows in lists.items():
        split[rows - first] = split_within(name)[0]
    draft.columns["split"] = split.astype(str)
    note(draft, "split", listed(lists), Guess(f"lists of rows, which count from {first}"))
    return set(lists)


def _first_number(positions: Array, length: int, from_matlab: bool) -> int | None:
    """Whether positions in a list of this length count from 0 or 1; None if they do not fit."""
    low, high = int(positions.min()), int(positions.max())
    likeliest = (1, 0) if from_matlab else (0, 1)
    return next((first for first in likeliest if first <= low and high < length + first), None)


def _name_people(draft: Draft, unused: dict[str, Array]) -> set[str]:
    """Replace numbered people by their entries in a table of names; return the table's name."""
    tables = {
        name: array
        for name, array in unused.items()
        if array.ndim == 1 and array.dtype.kind == "U" and len(set(array.tolist())) == len(array)
        if meaning_within(name) in ("label", "maybe_label") or "name" in name.lower()
        if not any(word in name.lower() for word in ("feature", "col", "file", "split"))
    }
    if len(tables) != 1 or draft.labels is None:
        return set()
    ((name, table),) = tables.items()
    if not all(label.isdecimal() and len(label) < 10 for label in set(draft.labels.tolist())):
        return set()
    numbers = draft.labels.astype(np.int64)
    first = _first_number(numbers, len(table), draft.from_matlab)
    if first is None or len(np.unique(numbers)) < len(set(draft.labels.tolist())):
        return set()
    draft.labels = table[numbers - first]
    note(draft, "people's names", quoted(name), Guess(f"one for each label, counting from {first}"))
    return {name}
