"""Files whose variables are named after people or photos, and hold nothing but their faces."""

import re
from collections import Counter
from collections.abc import Callable
from posixpath import basename, dirname
from typing import Any

import numpy as np

from bench.arrays import Array
from bench.data.faces import UNUSED, Draft, OutsideFacts
from bench.data.labels import as_text, label_count, path_key
from bench.data.options import ReadOptions
from bench.data.roles.paths import numbered_photos
from bench.data.standard_form import are_images
from bench.data.vocabulary import IMAGE_SUFFIX, meaning_within, split_within
from bench.errors import InputError
from bench.messages import BY_NAME, Guess, described, listed, shell_word

NOT_FACES = ("landmarks", "box", "description", "score")
_AXES = {"rows": [0], "columns": [-1], None: [0, -1]}
# A few matrices with the same, much larger, number of rows are rather models of the same faces.
_MOST_PHOTOS_PER_PERSON = 5


def read_by_key(
    draft: Draft, found: dict[str, Array | str], options: ReadOptions, outside: OutsideFacts
) -> bool:
    """Fill in the draft, if the variables are such."""
    # A group for each person or photo may hold boxes and the like beside the faces.
    beside = [k for k in found if "/" in k and meaning_within(basename(k)) in NOT_FACES]
    every = {key: np.asarray(found[key]) for key in sorted(found.keys() - {*beside}, key=path_key)}
    stored = {key: array for key, array in every.items() if array.size > 1}
    leaves, is_grouped = set(map(basename, stored)), all("/" in key for key in stored)
    keys = {dirname(k): a for k, a in stored.items()} if is_grouped and len(leaves) == 1 else stored
    arrays = [array.squeeze() for array in keys.values()]
    meant = [k for k in keys if "/" not in k and (meaning_within(k) or split_within(k)[0])]
    if len(keys) < max(2, 2 * len(meant) + 1) or any(a.dtype.kind not in "iuf" for a in arrays):
        return False
    lengths = {size for array in arrays if array.ndim > 1 for size in array.shape}
    has_labels = outside.labels or lengths & set(map(label_count, arrays))

    def stacks(axis: int) -> list[Array]:
        found = [np.moveaxis(np.atleast_2d(array), axis, 0) for array in keys.values()]
        return found if len({stack.shape[1:] for stack in found}) == 1 else []

    is_numbered = all(re.search(r"\d", leaf) for leaf in leaves) and len(leaves) > 1
    if is_numbered and (is_grouped or numbered_photos([*keys])) and (odd := _without_face(every)):
        if not options.skip_incomplete:
            raise InputError(
                f"Most hold one face, but not {listed(odd)}. Mend them, or leave such photos out "
                "with --skip-incomplete."
            )
        lacking = np.full_like(next(a for k, a in keys.items() if k not in odd), np.nan, np.float32)
        keys = every | dict.fromkeys(odd, lacking)
        arrays = [array.squeeze() for array in keys.values()]
    if _are_photos(list(keys), arrays):
        draft.samples, draft.names = np.stack(arrays), as_text(np.array(list(keys)))
        draft.note("faces", listed(keys), Guess("each is one face, under its name"))
    elif has_labels or any(key.startswith("arr_") for key in keys):
        return False
    elif is_grouped and is_numbered and (videos := stacks(0)):
        names = [f"{k}/{n}" for k, rows in zip(keys, videos, strict=True) for n in range(len(rows))]
        draft.samples, draft.names = np.concatenate(videos), as_text(np.array(names))
        draft.note("faces", listed(keys), Guess("each is a folder of faces, as a video is"))
    elif is_grouped and 1 < len(leaves) < len(keys):
        raise InputError(
            f"Each group holds {listed(sorted(leaves))}. Keep only the faces, by passing each "
            f"other one as in --ignore {shell_word('*.' + max(leaves))}."
        )
    elif not any(map(stacks, _AXES[options.faces_in])):
        return False
    else:
        people = stacks(face_axis(draft, keys, options, lambda axis: bool(stacks(axis))))
        photos = [len(stack) for stack in people]
        if len(set(photos)) == 1 and photos[0] > _MOST_PHOTOS_PER_PERSON * len(people):
            raise InputError(
                f"{described(keys)} could be one person each, or the same faces several times. "
                "For people, save one matrix and its labels; else pass --labels FILE and "
                f"--variable, as in --variable {shell_word(min(stored).replace('/', '.'))}."
            )
        draft.samples, draft.labels = np.concatenate(people), as_text(np.repeat(list(keys), photos))
        draft.note("person", f"the variables {listed(keys)}", Guess("each holds faces"))
    if beside:
        draft.note(UNUSED, listed(beside), BY_NAME)
    return True


def _without_face(arrays: dict[str, Array]) -> list[str]:
    """Those that hold no face or several, if most hold one vector."""
    shapes = {key: array.squeeze().shape for key, array in arrays.items()}
    [(usual, count)] = Counter(shapes.values()).most_common(1)
    is_usual = len(usual) == 1 and count > len(shapes) / 2
    return [key for key, shape in shapes.items() if is_usual and shape != usual]


def _are_photos(keys: list[str], arrays: list[Array]) -> bool:
    if len({array.shape for array in arrays}) > 1 or len(arrays) < 3:
        return False
    is_filed = 1 < len(set(map(dirname, keys))) < len(keys) or all(map(IMAGE_SUFFIX.search, keys))
    if arrays[0].ndim == 2 and (not is_filed or arrays[0].min() < 0):
        return are_images(np.stack(arrays[:50]))
    return is_filed or arrays[0].ndim == 1 or arrays[0].shape[2:] == (3,)


def face_axis(
    draft: Draft, faces: dict[str, Array], options: ReadOptions, fit: Callable[[int], Any]
) -> int:
    """The first or the last, whichever fits better. numpy's habit is the first; MATLAB has none."""
    axes = _AXES[options.faces_in]
    if draft.from_matlab and len(axes) > 1 and fit(0) == fit(-1):
        raise InputError(
            f"{described(faces)} could hold a face per row or per column, and no labels tell. Say "
            "which with --faces-in rows (the first axis) or --faces-in columns (the last)."
        )
    return max(axes, key=fit)
