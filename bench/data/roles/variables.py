"""A file of named arrays to faces, with any split that the names give."""

import re
from fnmatch import fnmatchcase
from posixpath import basename, dirname

import numpy as np

from bench.arrays import Array
from bench.data.array_files import Variables
from bench.data.faces import Draft
from bench.data.images.flattened import are_images
from bench.data.labels import as_text, is_whole, path_key
from bench.data.messages import Guess, listed, quoted, shell_word
from bench.data.options import ReadOptions
from bench.data.roles.by_shape import (
    AXES,
    NOT_FACES,
    OutsideFacts,
    described,
    label_count,
    match_shapes,
    may_be_faces,
    meaning_within,
    which_axis,
)
from bench.data.roles.ledger import BY_NAME, UNUSED, note
from bench.data.vocabulary import IMAGE_SUFFIX, SPLITS, split_within, squashed
from bench.errors import InputError, nearest

_INDEX_WORDS = {"", "idx", "idxs", "ind", "inds", "index", "indices", "indexes", "rows"}
# A few matrices with the same, much larger, number of rows are rather models of the same faces.
_MOST_PHOTOS_PER_ARRAY = 10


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
    stored: dict[str, Array], variables: Variables, options: ReadOptions, outside: OutsideFacts
) -> tuple[Draft, set[str]]:
    """One matrix of faces, one for each split, or an array for each person or photo."""
    arrays = {name: array.squeeze() for name, array in stored.items()}
    is_chosen = options.variable or options.labels or outside.count
    parts = {} if is_chosen else _by_split(arrays) or _by_position(arrays)
    found = {k: match_shapes(p, options, outside, variables.from_matlab) for k, p in parts.items()}
    if found:
        used = {name for _, names in found.values() for name in names}
        return _joined({key: draft for key, (draft, _) in found.items()}), used
    is_named = options.variable or options.labels
    if not is_named and (keyed := _by_key(stored, variables, options, outside)):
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
        if part.labels is None:
            joined.why_unlabelled = part.why_unlabelled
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


def _by_key(
    stored: dict[str, Array], variables: Variables, options: ReadOptions, outside: OutsideFacts
) -> Draft | None:
    """If the variables are named after people or photos, and hold nothing but their faces."""
    keys = {variables.stored_as.get(name, name): array for name, array in stored.items()}
    # A group for each person or photo may hold boxes and the like beside the faces.
    beside = [k for k in keys if "/" in k and meaning_within(basename(k)) in NOT_FACES]
    keys = {key: keys[key] for key in sorted(keys.keys() - set(beside), key=path_key)}
    leaves = {basename(key) for key in keys}
    is_grouped = all("/" in key for key in keys)
    if is_grouped and len(leaves) == 1:
        keys = {dirname(key): array for key, array in keys.items()}
    arrays = list(keys.values())
    if len(arrays) < 2 or any(array.dtype.kind not in "iuf" for array in arrays):
        return None
    is_meant = [meaning_within(key) or split_within(key)[0] for key in keys if "/" not in key]
    if 2 * sum(map(bool, is_meant)) >= len(keys):
        return None
    draft = Draft(from_matlab=variables.from_matlab)
    if beside:
        note(draft, UNUSED, listed(beside), BY_NAME)
    if _are_photos(keys):
        draft.samples = np.stack([array.squeeze() for array in arrays])
        draft.names = as_text(np.array(list(keys)))
        note(draft, "faces", listed(keys), Guess("each variable is one face, under its name"))
        return draft
    lengths = {size for array in arrays if array.squeeze().ndim > 1 for size in array.shape}
    lists = [label_count(array.squeeze()) for array in arrays]
    if outside.count or set(lists) & lengths or any(key.startswith("arr_") for key in keys):
        return None
    if is_grouped and 1 < len(leaves) < len(keys):
        raise InputError(
            f"Each group holds {listed(sorted(leaves))}. Keep only the faces, by passing each "
            f"other one as in --ignore {shell_word('*.' + max(leaves))}."
        )
    if (stacks := _stacks(keys, options, variables.from_matlab)) is None:
        return None
    photos = [len(stack) for stack in stacks]
    if len(set(photos)) == 1 and photos[0] > _MOST_PHOTOS_PER_ARRAY * len(stacks) / 2:
        raise InputError(
            f"{described(keys)} could be one person each, or the same faces several times. For "
            "people, save one matrix and its labels; else pass --labels FILE and --variable, as "
            f"in --variable {shell_word(next(iter(stored)))}."
        )
    draft.samples = np.concatenate(stacks)
    draft.labels = as_text(np.repeat(list(keys), photos))
    note(draft, "person", f"the variables {listed(keys)}", Guess("each holds faces"))
    return draft


def _are_photos(keys: dict[str, Array]) -> bool:
    arrays = [array.squeeze() for array in keys.values()]
    if len({array.shape for array in arrays}) > 1 or len(arrays) < 3:
        return False
    folders = [dirname(key) for key in keys]
    is_filed = 1 < len(set(folders)) < len(folders) or all(map(IMAGE_SUFFIX.search, keys))
    if arrays[0].ndim == 2 and not is_filed:
        return are_images(np.stack(arrays[:50]))
    return is_filed or arrays[0].ndim == 1 or arrays[0].shape[2:] == (3,)


def _stacks(keys: dict[str, Array], options: ReadOptions, from_matlab: bool) -> list[Array] | None:
    """Each person's faces along the first axis, if there is one way to have them all alike."""
    arrays = [np.atleast_2d(array) for array in keys.values()]
    ways = [[np.moveaxis(a, axis, 0) for a in arrays] for axis in AXES[options.faces_in]]
    ways = [way for way in ways if len({stack.shape[1:] for stack in way}) == 1]
    if len(ways) > 1 and from_matlab:
        raise which_axis(keys)
    return ways[0] if ways else None
