"""A file whose variables are named after people or photos, and hold nothing but their faces."""

from posixpath import basename, dirname

import numpy as np

from bench.arrays import Array
from bench.data.arrays.array_files import Variables
from bench.data.faces import Draft
from bench.data.images.flattened import are_images
from bench.data.labels import as_text, path_key
from bench.data.messages import Guess, listed, shell_word
from bench.data.options import ReadOptions
from bench.data.roles.by_shape import OutsideFacts, described, label_count, meaning_within
from bench.data.roles.ledger import BY_NAME, UNUSED, note
from bench.data.vocabulary import IMAGE_SUFFIX, split_within
from bench.errors import InputError

# A few matrices with the same, much larger, number of rows are rather models of the same faces.
_MOST_PHOTOS_PER_ARRAY = 10
_NOT_FACES = ("box", "landmarks", "score", "description")


def by_key(
    stored: dict[str, Array],
    variables: Variables,
    options: ReadOptions,
    outside: OutsideFacts,
) -> Draft | None:
    """None if the file is not of this kind."""
    keys = {variables.stored_as.get(name, name): array for name, array in stored.items()}
    # A group for each person or photo may hold boxes and the like beside the faces.
    beside = [k for k in keys if "/" in k and meaning_within(basename(k)) in _NOT_FACES]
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
        draft.samples, draft.names = (
            np.stack([a.squeeze() for a in arrays]),
            as_text(np.array(list(keys))),
        )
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
    note(
        draft,
        "person",
        f"the variables {listed(keys)}",
        Guess("each holds faces, and there are no labels"),
    )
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
    axes = {"rows": [0], "columns": [-1], None: [0, -1]}[options.faces_in]
    ways = [[np.moveaxis(array, axis, 0) for array in arrays] for axis in axes]
    ways = [way for way in ways if len({stack.shape[1:] for stack in way}) == 1]
    if len(ways) > 1 and from_matlab:
        raise InputError(
            f"{described(keys)} could hold a face per row or per column. Say which with "
            "--faces-in rows (the first axis) or --faces-in columns (the last)."
        )
    return ways[0] if ways else None
