"""Which of a file's arrays holds the faces, and which have an entry for each: found by shape."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.data.faces import Draft
from bench.data.labels import as_labels, is_one_hot, is_whole
from bench.data.messages import Guess, listed, quoted, shell_word, sized
from bench.data.options import ReadOptions
from bench.data.roles.columns import for_variables
from bench.data.roles.evidence import Entries
from bench.data.roles.ledger import Labelling, Roles, note
from bench.data.vocabulary import meaning_of, split_within
from bench.errors import InputError

AXES = {"rows": [0], "columns": [-1], None: [0, -1]}
NOT_FACES = ("landmarks", "box", "description", "score")


@dataclass(frozen=True)
class OutsideFacts:
    """What is known before a file is read: whether it must have labels, and its likely shape."""

    labelling: Labelling = "here"
    count: int | None = None
    values_per_face: int | None = None


def meaning_within(name: str) -> str | None:
    """What a variable's name says, whatever struct and split it belongs to."""
    return meaning_of(split_within(name.rpartition(".")[2])[1])


def may_be_faces(name: str, array: Array) -> bool:
    is_numbers = array.ndim in (2, 3, 4) and array.dtype.kind in "biuf"
    return is_numbers and meaning_within(name) not in NOT_FACES and label_count(array) is None


def label_count(array: Array) -> int | None:
    """How many faces the array could label."""
    if array.ndim == 1:
        is_ids = array.dtype.kind in "US" or is_whole(array[~np.isnan(array)])
        return len(array) if is_ids else None
    return next((len(matrix) for matrix in (array, array.T) if is_one_hot(matrix)), None)


def described(arrays: dict[str, Array]) -> str:
    return listed(arrays, 8, lambda name: f"{quoted(name)} ({sized(arrays[name].shape)})")


def match_shapes(
    arrays: dict[str, Array], options: ReadOptions, outside: OutsideFacts, from_matlab: bool
) -> tuple[Draft, set[str]]:
    """The faces and all that goes with them, and the names of the variables that this took."""
    lists = {name: array for name, array in arrays.items() if label_count(array)}
    if name := options.labels:
        if name not in lists:
            raise InputError(
                f"--labels {described({name: arrays[name]})} holds neither texts, "
                "whole numbers nor one-hot rows."
            )
        lists = {name: lists[name]}
    # Lists of rows, such as train_idx, have any length; labels and file names tell the most.
    telling = {
        n: a for n, a in lists.items() if meaning_within(n) != "index" or not split_within(n)[0]
    }
    counts = {label_count(array) for array in (telling or lists).values()}
    name, why = _faces_variable(arrays, counts | {outside.count}, options.variable)
    array = arrays[name]
    axis = _face_axis({name: array}, counts, options, outside, from_matlab)
    draft = Draft(np.moveaxis(array, axis, 0), from_matlab=from_matlab)
    place = "" if array.ndim > 2 else f", one per {('row', 'column')[axis]}"
    note(draft, "faces", described({name: array}) + place, why)
    others = {other: values for other, values in arrays.items() if other != name}
    # Beside X_train, y_test is no rival of y_train, even if it is as long.
    split = split_within(name)[0]
    if split and any(split_within(other)[0] == split for other in lists):
        others = {n: a for n, a in others.items() if split_within(n)[0] in (split, None)}
    every = [e for other, values in others.items() if (e := _entries(other, values, len(draft)))]
    if options.labels not in (None, *(entries.name for entries in every)):
        raise InputError(f"--labels {described(lists)} does not fit {described({name: array})}.")
    roles = Roles(every, replace(options, ignore=()), draft, outside.labelling)
    for_variables(roles)
    if points := roles.one("landmarks"):
        draft.landmarks = points.array
    held = f"; {described(lists)} cannot be one per face" if lists and not every else ""
    draft.why_unlabelled = (
        f"No labels fit the faces {described({name: array})}{held}. Pass --labels FILE"
        + (", or --labels NAME." if every else ".")
    )
    return draft, {name, *(entries.name for entries in every)}


def _faces_variable(
    arrays: dict[str, Array], counts: set[Any], chosen: str | None
) -> tuple[str, str]:
    found = {name: array for name, array in arrays.items() if may_be_faces(name, array)}
    if chosen:
        is_numbers = arrays[chosen].ndim > 1 and arrays[chosen].dtype.kind in "biuf"
        found = {chosen: arrays[chosen]} if is_numbers else {}
    if not found:
        held = described({chosen: arrays[chosen]} if chosen else arrays) or "nothing"
        raise InputError(f"Faces must be a matrix or a stack of images, but it holds {held}.")
    fitting = {n: a for n, a in found.items() if {a.shape[0], a.shape[-1]} & counts} or found
    name, *rivals = fitting
    if rivals:
        raise InputError(
            f"Several variables could be the faces: {described(fitting)}. "
            f"Pick one with --variable, as in --variable {shell_word(name)}."
        )
    why = "the only matrix" if len(found) == 1 else Guess("the only matrix as long as the labels")
    return name, "--variable" if chosen else why


def _face_axis(
    faces: dict[str, Array],
    counts: set[Any],
    options: ReadOptions,
    outside: OutsideFacts,
    from_matlab: bool,
) -> int:
    (array,) = faces.values()
    axes = AXES[options.faces_in]
    fitting = [axis for axis in axes if array.shape[axis] in counts]
    if outside.values_per_face:
        alike = [a for a in axes if array.size // array.shape[a] == outside.values_per_face]
        return [*alike, *fitting, *axes][0]
    if outside.count:
        fitting = fitting or [axis for axis in axes if array.shape[axis] == outside.count]
    # numpy's habit is a face per row; MATLAB has none.
    if from_matlab and len(fitting or axes) > 1:
        unfit = ", and no labels fit either (--labels FILE gives them)"
        raise which_axis(faces, "" if fitting else unfit)
    return (fitting or axes)[0]


def which_axis(faces: dict[str, Array], remark: str = "") -> InputError:
    return InputError(
        f"{described(faces)} could hold a face per row or per column{remark}. Say which with "
        "--faces-in rows (the first axis) or --faces-in columns (the last)."
    )


def _entries(name: str, values: Array, count: int) -> Entries | None:
    """The variable, if it has a value, a one-hot row or landmarks for each face."""
    meaning = meaning_within(name)
    if values.ndim == 1:
        return Entries(name, values, meaning) if len(values) == count else None
    if label_count(values) == count:
        return Entries(name, as_labels(values).astype(np.int64), meaning)
    fits = count in (values.shape[0], values.shape[-1]) and values.size % (2 * count) == 0
    if meaning != "landmarks" or values.dtype.kind not in "iuf" or not fits:
        return None
    points = values if len(values) == count else np.moveaxis(values, -1, 0)
    is_xy_first = points.ndim == 3 and points.shape[1] == 2 != points.shape[2]
    points = points.swapaxes(1, 2) if is_xy_first else points
    is_pairs = points.ndim == 2 or math.prod(points.shape[2:]) == 2
    return Entries(name, points.reshape(count, -1, 2), meaning) if is_pairs else None
