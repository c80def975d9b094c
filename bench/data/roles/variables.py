"""Named arrays to faces, found by shape. Those with an entry per face are read as a table."""

import math
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.arrays import Array
from bench.data.array_files import MATLAB, read_arrays
from bench.data.faces import PER_FACE, UNUSED, Draft, OutsideFacts
from bench.data.labels import as_labels, is_whole, label_count
from bench.data.options import ReadOptions
from bench.data.roles.columns import give_the_rest
from bench.data.roles.keyed import NOT_FACES, face_axis, read_by_key
from bench.data.roles.ledger import Roles
from bench.data.tables.column import Column
from bench.data.vocabulary import SPLITS, meaning_within, split_within, squashed
from bench.errors import InputError, nearest
from bench.messages import Guess, described, listed, quoted, shell_word

Arrays = dict[str, Array]

_INDEX_WORDS = {"", "idx", "idxs", "ind", "inds", "index", "indices", "indexes", "rows"}
_PERSON = {"label", "maybe_label"}


def read_variables(path: Path, kind: str, options: ReadOptions, outside: OutsideFacts) -> Draft:
    draft, gone, found = Draft(from_matlab=kind in MATLAB), set(), read_arrays(path, kind)
    if kind == "npy" and len(found) == 1:  # the file's name says nothing of its array
        found = {key if meaning_within(key) is None else "array": a for key, a in found.items()}
    # Flags name what an HDF5 group holds as they do a struct's fields.
    dotted = {key: key.replace("/", ".") if kind in ("hdf5", "mat73") else key for key in found}
    every = list(dotted.values())
    for glob in options.ignore:
        hits = {name for name in every if fnmatchcase(name, glob) or _unsplit(name) == glob}
        draft.heeded |= {f"--ignore {glob}"} if hits else set()
        gone |= hits
    found = {key: value for key, value in found.items() if dotted[key] not in gone}
    arrays = {dotted[k]: a.squeeze() for k, a in found.items() if not isinstance(a, str)}
    arrays = {name: array for name, array in arrays.items() if array.size > 1}
    unread = {dotted[key]: why for key, why in found.items() if isinstance(why, str)}
    _refuse_unread(unread, arrays, options, outside)
    causes = "".join(f" {quoted(name)} {why}." for name, why in list(unread.items())[:2])
    is_chosen = options.variable or options.labels in arrays
    parts = {} if is_chosen or outside.labels else _by_split(arrays) or _by_position(arrays)
    may_be_keyed = not (parts or options.variable or options.labels)
    try:
        if may_be_keyed and read_by_key(draft, found, options, outside):
            used = set(arrays)
        else:
            used = _by_shape(draft, parts or {"": arrays}, options, outside)
            used |= _split_by_indices(draft, arrays)
    except InputError as error:
        raise InputError(f"{error}{causes}") from None
    draft.why_unlabelled += causes
    used |= _name_people(draft, {name: a for name, a in arrays.items() if name not in used})
    if unused := [name for name in every if name not in used]:
        draft.note(UNUSED, listed(unused), "no readable entry for each face, or not chosen")
    return draft


def _refuse_unread(
    unread: dict[str, str], arrays: Arrays, options: ReadOptions, outside: OutsideFacts
) -> None:
    """What is named as the features or the labels is not passed over for something that is not."""
    found = set(map(meaning_within, arrays))
    wanted = set() if options.variable else {"features"}
    lacks_person = not options.labels and not found & _PERSON
    wanted |= _PERSON if outside.labelling == "here" and lacks_person else set()
    # Without its names, the rows would be matched to another file's by their order.
    is_matched = outside.labelling != "here" and (lacks_person or outside.labels)
    naming = {"path", "index", "maybe_label", *[None] * outside.labels_have_names}
    has_names = any(a.dtype.kind in "US" and meaning_within(n) in naming for n, a in arrays.items())
    for name, why in unread.items():
        if is_matched and not has_names and meaning_within(name) in naming:
            raise InputError(
                f"{quoted(name)} {why}. Without the faces' names, its rows cannot be matched "
                "with those of another file."
            )
        if name in (options.variable, options.labels) or meaning_within(name) in wanted - found:
            raise InputError(
                f"{quoted(name)} {why}. To do without it, pass --ignore {shell_word(name)}."
            )


def _unsplit(name: str) -> str:
    """What X_train and X_test are called together."""
    return split_within(name)[1]


def _may_be_faces(name: str, array: Array) -> bool:
    is_numbers = array.ndim in (2, 3, 4) and array.dtype.kind in "biuf"
    return is_numbers and meaning_within(name) not in NOT_FACES and label_count(array) is None


def _by_split(arrays: Arrays) -> dict[str, Arrays]:
    parts = {}
    for split in SPLITS:
        part = {name: array for name, array in arrays.items() if split_within(name)[0] == split}
        if any(map(_may_be_faces, part, part.values())):
            parts[split] = part
    return parts if len(parts) > 1 else {}


def _by_position(arrays: Arrays) -> dict[str, Arrays]:
    """numpy.savez calls what has no name arr_0, arr_1...: the nth matrix has the nth labels."""
    faces = [name for name, array in arrays.items() if _may_be_faces(name, array)]
    labels = [name for name in arrays if name not in faces]
    is_paired = [len(arrays[name]) for name in faces] == [label_count(arrays[n]) for n in labels]
    if not (len(faces) > 1 and is_paired and all(re.fullmatch(r"arr_\d+", n) for n in arrays)):
        return {}
    return {x: {x: arrays[x], y: arrays[y]} for x, y in zip(faces, labels, strict=True)}


def _by_shape(
    draft: Draft, parts: dict[str, Arrays], options: ReadOptions, outside: OutsideFacts
) -> set[str]:
    """The faces of all the parts and what goes with them; returns the variables that this took."""
    stacks, beside = {}, dict[str, Arrays]()
    for part in parts.values():
        name, faces = _faces_in(draft, part, options, outside)
        stacks[name] = faces
        for other, array in part.items():
            if other != name and (entries := _entries(other, array, len(faces))) is not None:
                key = re.sub(r"^arr_\d+$", "arr", _unsplit(other)) if len(parts) > 1 else other
                beside.setdefault(key, {})[other] = entries
    if len({faces.shape[1:] for faces in stacks.values()}) > 1:
        raise InputError(
            f"The faces {described(stacks)} differ in shape. "
            "Pick one with --variable NAME and its labels with --labels NAME."
        )
    draft.samples = np.concatenate(list(stacks.values())) if len(stacks) > 1 else faces
    columns, used = [], set(stacks)
    for key, pieces in beside.items():
        meaning = meaning_within(key)
        if len(pieces) == len(parts):
            used |= pieces.keys()
            if (values := np.concatenate(list(pieces.values()))).ndim > 1:
                draft.landmarks = values
                draft.note("landmarks", listed(pieces), "by name")
            else:
                columns.append(_column(key, values, listed(pieces)))
        elif meaning in (*_PERSON, *PER_FACE, "track"):
            raise InputError(
                f"Only some of its splits have a variable like {listed(pieces)}. Save it for "
                f"all and name them alike, or pass --ignore {shell_word(key)}."
            )
    options = replace(options, ignore=(), features=())
    give_the_rest(Roles(columns, options, draft, outside))
    if parts.keys() <= set(SPLITS):
        draft.columns["split"] = np.repeat(list(parts), list(map(len, stacks.values())))
        draft.note("split", ", ".join(parts), "the variables' names")
    elif len(parts) > 1:
        why = Guess("to score one alone, pass --variable and --labels")
        draft.note("joined as different photos, with no split", listed(parts), why)
    unfit = {n: a for n, a in part.items() if n not in used and label_count(a)}
    draft.why_unlabelled = (
        f"No labels fit the faces {described({n: part.get(n, a) for n, a in stacks.items()})}"
        + (f"; {described(unfit)} cannot be one per face" if unfit else "")
        + f". Pass --labels FILE{', or --labels NAME' if columns else ''}."
    )
    return used


def _faces_in(
    draft: Draft, arrays: Arrays, options: ReadOptions, outside: OutsideFacts
) -> tuple[str, Array]:
    """The variable that holds the faces, with a face along its first axis."""
    lists = {name: count for name, array in arrays.items() if (count := label_count(array))}
    # Lists of rows, such as train_idx, have any length; labels and file names tell the most.
    telling = [n for n in lists if meaning_within(n) != "index" or not split_within(n)[0]]
    counts = {lists[n] for n in ([options.labels] if options.labels in lists else telling or lists)}
    found = {name: array for name, array in arrays.items() if _may_be_faces(name, array)}
    if chosen := options.variable:
        if chosen not in arrays:
            hint = nearest(chosen, arrays)
            raise InputError(f"--variable {quoted(chosen)} is no variable here. {hint}")
        found = {chosen: arrays[chosen]} if arrays[chosen].ndim > 1 else {}
    if not found:
        held = described({chosen: arrays[chosen]} if chosen else arrays) or "nothing"
        raise InputError(f"Faces must be a matrix or a stack of images, but it holds {held}.")
    lengths = counts | {outside.labels}
    fitting = {n: a for n, a in found.items() if {a.shape[0], a.shape[-1]} & lengths} or found
    (name, array), *rivals = fitting.items()
    if rivals:
        raise InputError(
            f"Several variables could be the faces: {described(fitting)}. "
            f"Pick one with --variable, as in --variable {shell_word(name)}."
        )

    def fits(axis: int) -> tuple[bool, ...]:
        count = array.shape[axis]
        is_alike = array.size // count == outside.values_per_face
        return is_alike, count in counts, count == outside.labels

    axis = face_axis(draft, fitting, options, fits)
    why = "the only matrix" if len(found) == 1 else Guess("the only matrix as long as the labels")
    place = "" if array.ndim > 2 else f", one per {('row', 'column')[axis]}"
    draft.note("faces", described(fitting) + place, "--variable" if chosen else why)
    return name, np.moveaxis(array, axis, 0)


def _entries(name: str, values: Array, count: int) -> Array | None:
    """The variable, if it has a value, a one-hot row or landmarks for each face."""
    if values.ndim == 1:
        return values if len(values) == count else None
    if label_count(values) == count:
        return as_labels(values).astype(np.int64)
    fits = count in (values.shape[0], values.shape[-1]) and values.size % (2 * count) == 0
    if meaning_within(name) != "landmarks" or values.dtype.kind not in "iuf" or not fits:
        return None
    points = values if len(values) == count else np.moveaxis(values, -1, 0)
    is_xy_first = points.ndim == 3 and points.shape[1] == 2 != points.shape[2]
    points = points.swapaxes(1, 2) if is_xy_first else points
    is_pairs = points.ndim == 2 or math.prod(points.shape[2:]) == 2
    return points.reshape(count, -1, 2) if is_pairs else None


def _column(name: str, values: Array, title: str) -> Column:
    if values.dtype.kind == "f":
        values = values.astype(np.float32 if values.itemsize <= 4 else float)
    # Arrow takes only this machine's byte order.
    native = values.astype(values.dtype.newbyteorder("="), copy=False)
    column = Column(name, pa.chunked_array([native]))
    column.title, column.meaning = title, meaning_within(name)
    return column


def _split_by_indices(draft: Draft, arrays: Arrays) -> set[str]:
    """Take the split from lists of rows such as train_idx and query_idx; return their names."""
    lists = {
        name: array.astype(np.int64)
        for name, array in arrays.items()
        if split_within(name)[0] and squashed(_unsplit(name)) in _INDEX_WORDS
        if array.ndim == 1 and is_whole(array)
    }
    if len(lists) < 2 or "split" in draft.columns:
        return set()
    every = np.concatenate(list(lists.values()))
    first = _first_number(every, len(draft), draft.from_matlab)
    if first is None or len(np.unique(every)) < len(every):
        raise InputError(
            f"{listed(lists)} could give the split, but they overlap or are not rows. Mend them, "
            f"or pass {' '.join(f'--ignore {shell_word(name)}' for name in lists)}."
        )
    split = np.full(len(draft), "", dtype=object)
    for name, rows in lists.items():
        split[rows - first] = split_within(name)[0]
    draft.columns["split"] = split.astype(str)
    draft.note("split", listed(lists), Guess(f"lists of rows, which count from {first}"))
    return set(lists)


def _first_number(positions: Array, length: int, from_matlab: bool) -> int | None:
    """Whether positions in a list of this length count from 0 or 1; None if they do not fit."""
    low, high = int(positions.min()), int(positions.max())
    likeliest = (1, 0) if from_matlab else (0, 1)
    return next((first for first in likeliest if first <= low and high < length + first), None)


def _name_people(draft: Draft, unused: Arrays) -> set[str]:
    """Replace numbered people by their entries in a table of names; return the table's name."""
    tables = {
        name: array
        for name, array in unused.items()
        if array.ndim == 1 and array.dtype.kind == "U" and len(set(array.tolist())) == len(array)
        if meaning_within(name) in _PERSON or "name" in name.lower()
        if not any(word in name.lower() for word in ("feature", "col", "file", "split"))
    }
    if len(tables) != 1 or draft.labels is None:
        return set()
    ((name, table),) = tables.items()
    if not all(re.fullmatch(r"0|[1-9][0-9]{0,8}", label) for label in set(draft.labels.tolist())):
        return set()
    numbers = draft.labels.astype(np.int64)
    if (first := _first_number(numbers, len(table), draft.from_matlab)) is None:
        return set()
    draft.labels = table[numbers - first]
    draft.note("people's names", quoted(name), Guess(f"one for each label, counting from {first}"))
    return {name}
