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
from bench.data.messages import BY_NAME, Guess, described, listed, shell_word
from bench.data.options import ReadOptions
from bench.data.roles.paths import numbered_photos
from bench.data.standard_form import are_images
from bench.data.vocabulary import IMAGE_SUFFIX, meaning_within, split_within
from bench.errors import InputError

NOT_FACES = ("landmarks", "box", "description", "score")
_AXES = {"rows": [0], "columns": [-1], None: [0, -1]}
# A few matrices with the same, much larger, number of rows are rather models of the same faces.
_MOST_PHOTOS_PER_PERSON = 5


def read_by_key(
    draft: Draft, found: dict[str, Array | str], options: ReadOptions, outside: OutsideFacts
) -> bool:
    """Fill in the draft, if the variables are such."""
    if _read_photos(draft, found, options):
        return True
    stored = {key: a for key, a in found.items() if not isinstance(a, str) and a.size > 1}
    # A group for each person or photo may hold boxes and the like beside the faces.
    beside = [k for k in stored if "/" in k and meaning_within(basename(k)) in NOT_FACES]
    keys = {key: stored[key] for key in sorted(stored.keys() - set(beside), key=path_key)}
    leaves, is_grouped = set(map(basename, keys)), all("/" in key for key in keys)
    if is_grouped and len(leaves) == 1:
        keys = {dirname(key): array for key, array in keys.items()}
    arrays = [array.squeeze() for array in keys.values()]
    meant = [k for k in keys if "/" not in k and (meaning_within(k) or split_within(k)[0])]
    if len(keys) < max(2, 2 * len(meant) + 1) or any(a.dtype.kind not in "iuf" for a in arrays):
        return False
    lengths = {size for array in arrays if array.ndim > 1 for size in array.shape}
    has_labels = outside.labels or lengths & set(map(label_count, arrays))

    def stacks(axis: int) -> list[Array]:
        found = [np.moveaxis(np.atleast_2d(array), axis, 0) for array in keys.values()]
        return found if len({stack.shape[1:] for stack in found}) == 1 else []

    if _are_photos(list(keys), arrays):
        draft.samples, draft.names = np.stack(arrays), as_text(np.array(list(keys)))
        draft.note("faces", listed(keys), Guess("each variable is one face, under its name"))
    elif has_labels or any(key.startswith("arr_") for key in keys):
        return False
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


def _read_photos(draft: Draft, found: dict[str, Array | str], options: ReadOptions) -> bool:
    """Variables that are named as photos and mostly hold a vector, where some have none or two."""
    keys = sorted(found, key=path_key)
    shapes = [np.squeeze(found[key]).shape for key in keys]
    [(usual, count)] = Counter(shapes).most_common(1) or [((), 0)]
    is_named = all(re.search(r"\d", basename(key)) or IMAGE_SUFFIX.search(key) for key in keys)
    if len(usual) != 1 or not len(keys) / 2 < count < len(keys) or not is_named:
        return False
    if not (numbered_photos(keys) or all("/" in key or IMAGE_SUFFIX.search(key) for key in keys)):
        return False
    odd = {key for key, shape in zip(keys, shapes, strict=True) if shape != usual}
    if not options.skip_incomplete:
        raise InputError(
            f"Most hold one face of {usual[0]:,} values, but not {listed(sorted(odd))}. Mend "
            "them, or leave such photos out with --skip-incomplete."
        )
    lacking = np.full(usual, np.nan, np.float32)
    draft.samples = np.stack([lacking if key in odd else np.squeeze(found[key]) for key in keys])
    draft.names = as_text(np.array(keys))
    return True


def _are_photos(keys: list[str], arrays: list[Array]) -> bool:
    if len({array.shape for array in arrays}) > 1 or len(arrays) < 3:
        return False
    is_filed = 1 < len(set(map(dirname, keys))) < len(keys) or all(map(IMAGE_SUFFIX.search, keys))
    if arrays[0].ndim == 2 and not is_filed:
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
